//! Ask and tell.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::gain::Moments;
use super::guard::{Guard, Outcome};
use super::history::History;
use super::options::LARGEST_LOSS;
use super::{Builtin, Learner, Options, Params, Space};
use crate::{Error, Result};

/// How many past results are kept to recognise a repeated [`Tuner::tell`].
pub const REMEMBERED: usize = 1024;

/// While the gain is vague, the default and the recommended settings are each measured once in
/// this many rounds. Once it is clear, the gap grows to this share of the run.
const CHECK_GAP: u64 = 8;

/// The settings for one round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The round's number, from 1.
    pub id: u64,
    /// The settings to run.
    pub params: Params,
    /// Whether they are the defaults.
    pub is_default: bool,
}

/// What a [`Tuner::tell`] booked.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Told {
    /// The round's number.
    pub id: u64,
    /// The loss that was charged.
    pub loss: f64,
    /// Whether the round failed, and so was charged `max_loss`.
    pub failed: bool,
    /// Whether the round broke a stated bound. It is booked in full.
    pub out_of_bounds: bool,
    /// Whether this result had been told before, so that nothing changed.
    pub repeated: bool,
}

/// What a round plays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Play {
    Default,
    Proposal,
    Recommended,
}

/// A told round: its loss if it did not fail, the default's, and whether it broke a bound.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Past(Option<f64>, Option<f64>, bool);

/// A learner inside a guard. See the [module](super) for an example.
///
/// One round is open at a time. The same space, options and calls always give the same trials,
/// and a copy made through serde carries on as the original would.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tuner<L = Builtin> {
    pub(super) space: Space,
    pub(super) guard: Guard,
    pub(super) learner: L,
    /// The learner's next point, which waits until the guard admits it.
    pub(super) proposal: Vec<f64>,
    /// The open round's point.
    point: Vec<f64>,
    open: Option<Play>,
    past: VecDeque<Past>,
    pub(super) frozen: bool,
    pub(super) rounds: u64,
    pub(super) trials: u64,
    pub(super) failures: u64,
    pub(super) first_trial: Option<u64>,
    pub(super) loss: f64,
    pub(super) default_losses: Moments,
    pub(super) history: History,
    last_default: u64,
    last_recommended: u64,
    check_gap: u64,
}

impl Tuner {
    /// A tuner with the learner that `options` names.
    pub fn new(space: Space, options: Options) -> Result<Self> {
        options.promise()?;
        let learner = Builtin::new(space.axes(), &options)?;
        Self::with_learner(space, options, learner)
    }

    /// Refuses decoded state that a tuner could not have written.
    pub fn check(&self) -> Result<()> {
        let dimension = self.space.axes().len();
        let whole = self.options().promise()? == *self.guard.budget.promise()
            && self.guard.worst >= self.options().max_loss
            && self.learner.fits(dimension)
            && [&self.proposal, &self.point].iter().all(|point| point.len() == dimension)
            && self.past.len() as u64 == self.rounds.min(REMEMBERED as u64)
            && self.last_default.max(self.last_recommended).max(self.trials) <= self.rounds
            && self.guard.outages <= self.rounds;
        if whole { Ok(()) } else { Err(Error::State("the tuner's parts do not agree".into())) }
    }
}

impl<L: Learner> Tuner<L> {
    /// A tuner that guards any `learner`.
    pub fn with_learner(space: Space, options: Options, learner: L) -> Result<Self> {
        let origin = vec![0.0; space.axes().len()];
        let mut tuner = Self {
            space,
            guard: Guard::new(options)?,
            learner,
            proposal: origin.clone(),
            point: origin,
            open: None,
            past: VecDeque::new(),
            frozen: false,
            rounds: 0,
            trials: 0,
            failures: 0,
            first_trial: None,
            loss: 0.0,
            default_losses: Moments::default(),
            history: History::default(),
            last_default: 0,
            last_recommended: 0,
            check_gap: CHECK_GAP,
        };
        tuner.propose();
        Ok(tuner)
    }

    /// Opens a round. Until it is told, asking again gives the same one.
    pub fn ask(&mut self) -> Trial {
        if self.open.is_none() {
            self.open = Some(self.choose());
        }
        self.trial()
    }

    /// The open round, if there is one.
    pub fn pending(&self) -> Option<Trial> {
        self.open.map(|_| self.trial())
    }

    /// Books the loss of round `id`. NaN or an infinity means that the round failed.
    ///
    /// Telling the same result again does nothing, and telling another is refused.
    pub fn tell(&mut self, id: u64, loss: f64) -> Result<Told> {
        self.tell_with_baseline(id, loss, None)
    }

    /// As [`tell`](Self::tell), with the default's loss in the same round.
    ///
    /// The certain guard needs it for each trial that did not fail; a round at the default is its
    /// own baseline. The probable guard refuses it.
    pub fn tell_with_baseline(
        &mut self,
        id: u64,
        loss: f64,
        baseline_loss: Option<f64>,
    ) -> Result<Told> {
        let usable = |loss: &f64| loss.abs() <= LARGEST_LOSS;
        let loss = Some(loss).filter(usable);
        if let (Some(given), false) = (baseline_loss, self.guard.is_certain()) {
            return Err(Error::value("baseline_loss", "left out unless guard is certain", given));
        }
        let reported = baseline_loss.filter(usable);
        let Some(play) = self.open.filter(|_| id == self.rounds + 1) else {
            return self.repeat(id, loss, reported);
        };
        let distance = distance(&self.point);
        if self.guard.is_certain() && distance.is_some() && loss.is_some() && reported.is_none() {
            let given = baseline_loss.map_or("missing".into(), |given| format!("{given:?}"));
            return Err(Error::value("baseline_loss", "a number under the certain guard", given));
        }
        let charged = loss.unwrap_or(self.options().max_loss);
        let baseline_loss = match distance {
            Some(_) => reported.unwrap_or(self.options().min_baseline_loss),
            None => charged,
        };
        let outcome = Outcome { distance, loss: charged, baseline_loss };
        let out_of_bounds = if distance.is_none() && loss.is_none() {
            self.guard.book_outage();
            false
        } else {
            self.guard.book(outcome)
        };
        let past = Past(loss, reported, out_of_bounds);
        if self.past.len() == REMEMBERED {
            self.past.pop_front();
        }
        self.past.push_back(past);
        self.open = None;
        self.count(outcome, loss.is_none());
        if play == Play::Proposal {
            // A failure must never look better than a loss past the bound.
            self.teach(loss.unwrap_or(self.guard.worst), baseline_loss);
        }
        if self.history.is_due(self.rounds) {
            self.close_stretch();
        }
        Ok(self.told(id, past, false))
    }

    /// Stops the search, or resumes it. While frozen, rounds play the recommended settings, still
    /// under the guard, with an occasional default to keep the gain measured.
    pub fn set_frozen(&mut self, frozen: bool) {
        self.frozen = frozen;
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.guard.options
    }

    /// The parameters.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The number of rounds told.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// The settings that the learner believes are best. The summary says whether that is proven.
    pub fn recommended(&self) -> Params {
        self.space.params(self.learner.estimate())
    }

    fn trial(&self) -> Trial {
        let is_default = distance(&self.point).is_none();
        Trial { id: self.rounds + 1, params: self.space.params(&self.point), is_default }
    }

    /// Sets the next round's point.
    fn choose(&mut self) -> Play {
        let overdue = |last: u64| self.rounds + 1 - last >= self.check_gap;
        let wanted = if !self.guard.is_certain() && overdue(self.last_default) {
            Play::Default
        } else if self.frozen || (self.trials > 0 && overdue(self.last_recommended)) {
            Play::Recommended
        } else {
            Play::Proposal
        };
        if wanted == Play::Recommended {
            let estimate = self.space.axes().iter().zip(self.learner.estimate());
            self.point.iter_mut().zip(estimate).for_each(|(x, (axis, &at))| *x = axis.snap(at));
            if self.is_admitted() {
                return Play::Recommended;
            }
        }
        if wanted != Play::Default && !self.frozen {
            self.point.copy_from_slice(&self.proposal);
            if self.is_admitted() {
                return Play::Proposal;
            }
        }
        self.point.fill(0.0);
        Play::Default
    }

    fn is_admitted(&self) -> bool {
        distance(&self.point).is_none_or(|distance| self.guard.admits(distance))
    }

    fn propose(&mut self) {
        let axes = self.space.axes();
        self.learner.ask(axes, &mut self.proposal);
        self.proposal.iter_mut().zip(axes).for_each(|(x, axis)| *x = axis.snap(*x));
    }

    fn teach(&mut self, loss: f64, baseline_loss: f64) {
        let (loss, origin_loss) = match self.guard.is_certain() {
            true => (loss - baseline_loss, 0.0),
            false => (loss, self.default_losses.mean().unwrap_or(loss)),
        };
        self.learner.tell(self.space.axes(), loss, origin_loss);
        self.propose();
    }

    /// Adds a round to the totals, and to the evidence for the gain.
    fn count(&mut self, Outcome { distance, loss, baseline_loss }: Outcome, failed: bool) {
        self.rounds += 1;
        self.loss += loss;
        self.failures += u64::from(failed);
        let paired = self.guard.is_certain();
        let follows_a_trial = self.last_default + 1 < self.rounds;
        if distance.is_some() {
            self.trials += 1;
            self.first_trial.get_or_insert(self.rounds);
        } else {
            self.last_default = self.rounds;
        }
        if distance.is_none() || (paired && !failed) {
            if !failed {
                self.default_losses.add(baseline_loss);
            }
            // The budget runs out when all losses are high, so a wait for it is no fair sample.
            if paired || follows_a_trial {
                self.history.open.default.add(baseline_loss);
            }
        }
        let mut estimate = self.space.axes().iter().zip(self.learner.estimate()).zip(&self.point);
        if estimate.all(|((axis, &at), &x)| axis.snap(at) == x) {
            self.last_recommended = self.rounds;
            if distance.is_some() {
                self.history.open.recommended.add(if paired { loss - baseline_loss } else { loss });
            }
        }
    }

    fn close_stretch(&mut self) {
        self.history.close(self.stretch());
        let clear = self.gain().is_some_and(|gain| gain.low > gain.estimate * 2.0 / 3.0);
        let searched = self.first_trial.filter(|_| clear).map_or(0, |first| self.rounds - first);
        self.check_gap = CHECK_GAP.max(searched / CHECK_GAP);
    }

    /// The answer to a `tell` for any round but the open one.
    fn repeat(&self, id: u64, loss: Option<f64>, baseline_loss: Option<f64>) -> Result<Told> {
        let age = self.rounds.checked_sub(id).and_then(|age| usize::try_from(age).ok());
        match age.and_then(|age| self.past.iter().nth_back(age)) {
            Some(&past) if (past.0, past.1) == (loss, baseline_loss) => {
                Ok(self.told(id, past, true))
            }
            Some(Past(loss, baseline_loss, _)) => {
                let mut result = loss.map_or("failed".into(), |loss| format!("the loss {loss}"));
                if let Some(loss) = baseline_loss {
                    result += &format!(", with {loss} for the default");
                }
                Err(Error::ChangedLoss { round: id, result })
            }
            None => Err(Error::UnknownId(id.to_string())),
        }
    }

    fn told(&self, id: u64, Past(loss, _, out_of_bounds): Past, repeated: bool) -> Told {
        let charged = loss.unwrap_or(self.options().max_loss);
        Told { id, loss: charged, failed: loss.is_none(), out_of_bounds, repeated }
    }
}

/// A point's distance from the default, or `None` for the default itself.
pub(super) fn distance(point: &[f64]) -> Option<f64> {
    point.iter().any(|&x| x != 0.0).then(|| point.iter().map(|x| x * x).sum::<f64>().sqrt())
}
