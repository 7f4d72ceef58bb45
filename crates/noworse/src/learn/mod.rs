//! The learner: it proposes a correction to the baseline's margin, and learns when the label comes.
//!
//! A row is encoded once, each candidate gives a correction, and the mixer blends them with the
//! baseline and any challengers. The promise does not depend on anything in this module.

mod adagrad;
mod auto;
mod brake;
mod columns;
mod explain;
mod groups;
mod head;
mod inputs;
mod kalman;
mod lanes;
mod link;
mod mixer;
mod outage;
mod saved_pass;
mod scale;
mod scaler;
mod schedule;
mod seasons;
mod setup;
mod signs;
mod table;
mod update;
mod workspace;

use serde::{Deserialize, Serialize};

use crate::simd::*;
use crate::{LearnerKind, Link, Row};
use adagrad::Adagrad;
use auto::Auto;
pub(crate) use brake::Brake;
use columns::Columns;
pub use explain::Effect;
pub(crate) use groups::Given;
use groups::Groups;
use mixer::Mixer;
use outage::Outages;
pub(crate) use saved_pass::SavedForwardPass;
use scale::ErrorScale;
pub(crate) use setup::Setup;
pub(crate) use signs::Signs;
use update::EAGER_ROWS;
pub(crate) use workspace::Workspace;
use workspace::{IssueStamp, RoundBuffers};

/// A label, with what the guard made of the proposal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Feedback<'a> {
    pub y: f64,
    pub weight: f64,
    pub baseline: &'a [f64],
    /// The share of the proposal that was played.
    pub share: f64,
}

/// The candidates that the option `learner` chooses.
#[derive(Debug, Clone, Serialize, Deserialize)]
enum OwnCandidates {
    Auto(Auto),
    Adagrad(Adagrad),
    None,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Learner {
    #[serde(rename = "body")]
    own: OwnCandidates,
    #[serde(default)]
    groups: Groups,
    mixer: Mixer,
    columns: Columns,
    scale: ErrorScale,
    outages: Outages,
    /// Predictions issued, and labels learned from.
    rounds: u64,
    labels: u64,
    eager_until: u64,
    mean_weight: f64,
}

impl OwnCandidates {
    fn new(setup: Setup, columns: usize) -> Self {
        match setup.kind {
            LearnerKind::Auto => Self::Auto(Auto::new(setup, columns)),
            LearnerKind::Adagrad => Self::Adagrad(Adagrad::new(setup, columns)),
            LearnerKind::None => Self::None,
        }
    }
}

impl Learner {
    pub fn new(setup: Setup) -> Self {
        Self {
            own: OwnCandidates::new(setup, 0),
            groups: Groups::default(),
            mixer: Mixer::new(setup.blocks()),
            columns: Columns::default(),
            scale: ErrorScale::new(setup.loss),
            outages: Outages::default(),
            rounds: 0,
            labels: 0,
            eager_until: EAGER_ROWS,
            mean_weight: 0.0,
        }
    }

    /// Gives lanes to the groups of candidates that a saved model did not have.
    pub fn reopen(&mut self, setup: Setup) {
        self.mixer.widen(setup.blocks());
    }

    /// Whether loaded state has the shape that `setup` implies.
    pub fn is_sound(&self, setup: Setup) -> bool {
        let columns = self.columns.names.len();
        let own = match (&self.own, setup.kind) {
            (OwnCandidates::Auto(auto), LearnerKind::Auto) => auto.is_sound(setup, columns),
            (OwnCandidates::Adagrad(adagrad), LearnerKind::Adagrad) => {
                adagrad.is_sound(setup, columns)
            }
            (OwnCandidates::None, LearnerKind::None) => true,
            _ => false,
        };
        own && self.mixer.is_sound(setup.blocks()) && self.columns.is_sound()
    }

    /// Corrects the baseline into `proposal`. It changes nothing, and leaves in `work` what
    /// [`learn`](Self::learn) needs.
    #[inline(always)]
    pub fn propose<S: Simd>(
        &self,
        simd: S,
        setup: Setup,
        given @ Given { row, baseline, .. }: Given<'_>,
        proposal: &mut [f64],
        work: &mut Workspace,
    ) {
        let round = &mut work.round(setup);
        let stamp = IssueStamp { round: self.rounds, unknown: 0, unit: self.scale.unit };
        round.issued.begin(setup, stamp, given, &self.groups);
        self.blend(simd, setup, row, baseline, round);
        if (0..baseline.len()).all(|k| round.issued.mix(setup, k) == 0.0) {
            return proposal.copy_from_slice(baseline);
        }
        for (k, (z, &b)) in proposal.iter_mut().zip(baseline).enumerate() {
            *z = link::apply(setup.loss.link(), b, round.issued.mix(setup, k), self.scale.unit);
        }
        if setup.loss.link() == Link::Softmax {
            let sum: f64 = proposal.iter().sum();
            proposal.iter_mut().for_each(|p| *p /= sum);
        }
    }

    pub fn is_unused(&self) -> bool {
        self.rounds == 0
    }

    /// Counts the last proposal as issued.
    #[inline]
    pub fn issue(&mut self) {
        self.rounds = self.rounds.wrapping_add(1);
    }

    /// Learns from the round whose proposal `work` holds. Unless `fresh`, other labels may have
    /// come since, and the candidates are asked again: they learn from their present error, while
    /// the mixer judges them by what they issued.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        (row, feedback): (&Row<'_>, Feedback<'_>),
        fresh: bool,
        work: &mut Workspace,
    ) {
        let round = &mut work.round(setup);
        let mut origin = feedback.baseline[0];
        if setup.repairs() {
            self.outages.learn(origin, feedback.y);
            origin = round.issued.margins[0];
        }
        let is_renewed = self.scale.observe(setup.loss, origin, feedback.y);
        self.groups.learn(row, feedback);
        self.labels = self.labels.wrapping_add(1);
        if feedback.weight != self.mean_weight {
            self.mean_weight +=
                (feedback.weight - self.mean_weight) / self.labels.clamp(1, 4096) as f64;
        }
        if is_renewed {
            self.renew(setup, row, work);
        } else if !fresh && self.scale.unit > 0.0 {
            self.forward(simd, setup, row, round);
            if setup.loss.link() == Link::Logit {
                for (corrections, probabilities) in
                    round.corrections.iter().zip(&mut *round.derivatives)
                {
                    link::logistic(feedback.baseline[0], corrections.get(simd), probabilities);
                }
            }
        }
        if self.scale.unit > 0.0 {
            let round = &mut work.round(setup);
            self.descend(simd, setup, (row, feedback), round);
            if setup.kind != LearnerKind::None {
                self.observe(setup, row, round);
            }
        }
    }

    /// Forgets what was learned in another unit, and asks the new candidates about `row`.
    #[cold]
    fn renew(&mut self, setup: Setup, row: &Row<'_>, work: &mut Workspace) {
        self.own = OwnCandidates::new(setup, self.columns.names.len());
        self.mixer = Mixer::new(setup.blocks());
        crate::vectorised!(work.level, simd => self.forward(simd, setup, row, &mut work.round(setup)));
    }

    /// Starts to fetch what a coming row will need.
    pub fn prefetch(&self, tokens: &[u32]) {
        match &self.own {
            OwnCandidates::Auto(auto) => auto.table.prefetch(tokens),
            OwnCandidates::Adagrad(adagrad) => adagrad.table.prefetch(tokens),
            OwnCandidates::None => {}
        }
    }

    /// Leaves each candidate's move in `round.issued`, with their mix in the baseline's lane.
    #[inline(always)]
    fn blend<S: Simd>(
        &self,
        simd: S,
        setup: Setup,
        row: &Row<'_>,
        baseline: &[f64],
        round: &mut RoundBuffers<'_>,
    ) {
        let (lane, blocks) = (setup.baseline_lane(), setup.blocks());
        if setup.repairs() {
            let repaired = self.outages.repair(baseline[0]);
            if repaired != baseline[0] && self.scale.unit > 0.0 {
                round.issued.margins[0] = repaired;
                let shift = ((repaired - baseline[0]) / self.scale.unit).clamp(-1e9, 1e9) as f32;
                flat_mut(round.issued.candidates)[..lane].fill(shift);
            }
        }
        if let (LearnerKind::Auto, OwnCandidates::Auto(auto)) = (setup.kind, &self.own) {
            auto.recall(simd, setup, &mut round.issued);
        }
        self.forward(simd, setup, row, round);
        link::add_moves(
            simd,
            setup.loss.link(),
            baseline,
            round.corrections,
            round.issued.candidates,
            round.derivatives,
        );
        for output in 0..baseline.len() {
            let issued = &mut round.issued.candidates[output * blocks..][..blocks];
            let weights = &self.mixer.weights[..blocks];
            // The baseline's move is 0, so one other candidate needs no sum.
            let is_alone = lane == 1 && setup.challengers == 0;
            let mix = if is_alone {
                issued[0].0[0] * weights[0].0[0]
            } else {
                dot(simd, issued, weights)
            };
            let mix = V::splat(simd, mix);
            let block = &mut issued[lane / 8];
            block.set(is_lane(simd, lane / 8, lane).select(mix, block.get(simd)));
        }
    }

    /// Asks the candidates for their corrections. Matching the setup's kind too lets the compiler
    /// drop the other kinds where it knows the setup.
    #[inline(always)]
    fn forward<S: Simd>(&self, simd: S, setup: Setup, row: &Row<'_>, round: &mut RoundBuffers<'_>) {
        if setup.kind != LearnerKind::None {
            round.inputs.encode(simd, setup, &self.columns, row);
        }
        match (setup.kind, &self.own) {
            (LearnerKind::Auto, OwnCandidates::Auto(auto)) => {
                auto.forward(simd, setup, (&self.columns, row), round)
            }
            (LearnerKind::Adagrad, OwnCandidates::Adagrad(adagrad)) => {
                adagrad.forward(simd, setup, row, round)
            }
            _ => round.corrections.fill(Block::default()),
        }
    }
}
