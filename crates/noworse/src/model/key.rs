//! One key's learner and its two ledgers.

use serde::{Deserialize, Serialize};

use super::config::Config;
use super::default_baseline::DefaultBaseline;
use super::round::RoundContext;
use crate::guard::IssuedPrediction;
use crate::history::Score;
use crate::learn::{Feedback, Given, Learner, Signs, Workspace};
use crate::ledger::Ledger;
use crate::simd::Simd;
use crate::{Closed, Name, Prediction, Request, Row};

/// What rounds leave behind for the model as a whole, and the space they work in.
#[derive(Debug, Clone, Default)]
pub(super) struct Scratch {
    /// The round that is being predicted.
    pub issued: IssuedPrediction,
    pub work: Workspace,
    /// The pending row whose proposal `work` still holds, if nothing has been learned since.
    pub fresh: Option<u64>,
    pub fit_work: Workspace,
    pub scores: Vec<Score>,
    pub journal: Vec<Closed>,
}

/// The part of a key that learns. Its replayed and its live rounds both teach it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct KeyLearner {
    #[serde(rename = "learner")]
    pub corrections: Learner,
    #[serde(rename = "fallback")]
    pub default_baseline: DefaultBaseline,
    #[serde(default)]
    signs: Signs,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct KeyState {
    #[serde(rename = "mind")]
    pub learner: KeyLearner,
    pub replayed: Option<Box<Ledger>>,
    pub live: Option<Box<Ledger>>,
}

impl Scratch {
    #[inline]
    pub fn prediction(&self) -> Prediction {
        Prediction {
            values: self.issued.prediction.clone(),
            baseline: self.issued.baseline.clone(),
            repeated: false,
        }
    }
}

impl KeyState {
    pub fn new(config: &Config) -> Self {
        let learner = KeyLearner {
            corrections: Learner::new(config.setup),
            default_baseline: DefaultBaseline::new(config),
            signs: Signs::default(),
        };
        Self { learner, replayed: None, live: None }
    }

    pub fn is_sound(&self, config: &Config) -> bool {
        let mut ledgers = self.replayed.iter().chain(&self.live);
        self.learner.corrections.is_sound(config.setup)
            && self.learner.default_baseline.is_sound(config)
            && ledgers.all(|ledger| ledger.is_sound(&config.terms, config.setup.challengers))
    }

    #[inline]
    pub fn ledger(&self, live: bool) -> Option<&Ledger> {
        if live { self.live.as_deref() } else { self.replayed.as_deref() }
    }

    pub fn ledgers_mut(&mut self) -> impl Iterator<Item = &mut Ledger> {
        self.replayed.iter_mut().chain(&mut self.live).map(|ledger| &mut **ledger)
    }

    /// Whether a replay holds labels back.
    #[inline]
    pub fn holds_labels(&self) -> bool {
        self.ledger(false).is_some_and(|ledger| !ledger.held.is_empty())
    }

    #[inline(always)]
    pub fn context<'a>(
        &'a mut self,
        config: &'a Config,
        key: &'a str,
        live: bool,
        scratch: &'a mut Scratch,
    ) -> RoundContext<'a> {
        let ledger = if live { &mut self.live } else { &mut self.replayed };
        let ledger = ledger
            .get_or_insert_with(|| Box::new(Ledger::new(&config.terms, config.setup.challengers)));
        RoundContext { config, key, learner: &mut self.learner, ledger, scratch, live }
    }
}

/// Calls `then` with the request's row, in which the segment is one more category.
#[inline(always)]
pub(super) fn with_segment<T>(request: &Request<'_>, then: impl FnOnce(&Row<'_>) -> T) -> T {
    let (mut tokens, with_more);
    then(if request.segment.is_empty() {
        &request.row
    } else {
        tokens = Vec::with_capacity(request.row.tokens.len() + 1);
        tokens.extend_from_slice(request.row.tokens);
        tokens.push(Name::new("(segment)").child(request.segment.as_bytes()).id());
        with_more = Row { tokens: &tokens, ..request.row };
        &with_more
    })
}

impl KeyLearner {
    /// Fills in the proposal of `scratch.issued`, which has the request's baseline, and changes
    /// nothing else. Says whether the proposal or any challenger was faulty.
    #[inline(always)]
    pub fn propose<S: Simd>(
        &self,
        simd: S,
        config: Config,
        (request, row): (&Request<'_>, &Row<'_>),
        scratch: &mut Scratch,
    ) -> bool {
        let Scratch { issued, work, fit_work, fresh, .. } = scratch;
        *fresh = None;
        if request.baseline.is_empty() {
            self.default_baseline.baseline(config, row, &mut issued.baseline, fit_work);
        }
        issued.weight = request.weight;
        let (loss, mut faulty) = (config.terms.loss, false);
        if config.setup.challengers > 0 {
            request.challengers.clone_into(&mut issued.challengers);
            for challenger in issued.challengers.chunks_exact_mut(loss.outputs()) {
                if config.admit_prediction("challenger", challenger).is_err() {
                    challenger.fill(f64::NAN);
                    faulty = true;
                }
            }
        }
        let baseline = issued.baseline.under(loss);
        if let Some(proposal) = request.proposal {
            issued.proposal.set(proposal);
        } else {
            issued.proposal.set(baseline);
            let given = Given { row, baseline, challengers: &issued.challengers };
            let proposal = issued.proposal.under_mut(loss);
            self.corrections.propose(simd, config.setup, given, proposal, work);
            if config.prediction_range.is_none() && !loss.is_classification() {
                self.signs.keep_sign(baseline, proposal);
            }
        }
        faulty |= config.terms.repair(&mut issued.proposal, baseline);
        if let Some(range) = config.prediction_range {
            issued.proposal.iter_mut().for_each(|z| *z = z.clamp(range.low, range.high));
        }
        faulty
    }

    /// Counts the last proposal as issued.
    #[inline(always)]
    pub fn note_issue(&mut self, config: Config, issued: &IssuedPrediction) {
        if issued.weight > 0.0 {
            self.corrections.issue();
            if !config.terms.loss.is_classification() {
                self.signs.note_baseline(issued.baseline.under(config.terms.loss));
            }
        }
    }

    /// Notes a label's sign, and lets it move the baseline if that is the mean of past labels.
    #[inline(always)]
    pub fn note_label(&mut self, config: Config, y: f64, weight: f64) {
        if weight > 0.0 && !config.terms.loss.is_classification() {
            self.signs.note_label(y);
        }
        if weight > 0.0 && config.shape.is_some_and(|shape| !shape.has_baseline) {
            self.default_baseline.observe(config.terms.loss, y, weight);
        }
    }

    /// Learns from a settled round whose proposal `work` holds.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        config: Config,
        (row, issued, y): (&Row<'_>, &IssuedPrediction, f64),
        fresh: bool,
        work: &mut Workspace,
    ) {
        let baseline = issued.baseline.under(config.terms.loss);
        let feedback = Feedback { y, weight: issued.weight, baseline, share: issued.share };
        self.corrections.learn(simd, config.setup, (row, feedback), fresh, work);
    }
}
