//! The learner: it proposes a correction to the baseline's margin, and learns when the label comes.
//!
//! A row is encoded once, each candidate gives a correction, and the mixer blends them with the
//! baseline and any challengers. The promise does not depend on anything in this module.

mod adagrad;
mod auto;
mod columns;
mod explain;
mod head;
mod inputs;
mod kalman;
mod lanes;
mod mixer;
mod moves;
mod outage;
mod saved_pass;
mod scaler;
mod schedule;
mod seasons;
mod setup;
mod signs;
mod simd;
mod slopes;
mod table;
mod update;
mod work;

use serde::{Deserialize, Serialize};

use crate::{LearnerKind, Loss, Row};
use adagrad::Adagrad;
use auto::Auto;
use columns::Columns;
pub use explain::Effect;
use mixer::Mixer;
use outage::Outages;
pub(crate) use saved_pass::SavedForwardPass;
pub(crate) use setup::Setup;
pub(crate) use signs::Signs;
use simd::*;
pub(crate) use simd::{Simd, prefetch, prefetch_at, usual_simd};
use slopes::ErrorScale;
use update::EAGER_ROWS;
pub(crate) use work::Work;
use work::{Round, Stamp};

/// A label, with what the guard made of the proposal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Feedback<'a> {
    pub y: f64,
    pub weight: f64,
    pub baseline: &'a [f64],
    /// The share of the proposal that was played.
    pub share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Body {
    Auto(Auto),
    Adagrad(Adagrad),
    None,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Learner {
    body: Body,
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

impl Body {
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
            body: Body::new(setup, 0),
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

    /// Whether loaded state has the shape that `setup` implies.
    pub fn is_sound(&self, setup: Setup) -> bool {
        let columns = self.columns.names.len();
        let body = match (&self.body, setup.kind) {
            (Body::Auto(auto), LearnerKind::Auto) => auto.is_sound(setup, columns),
            (Body::Adagrad(adagrad), LearnerKind::Adagrad) => adagrad.is_sound(setup, columns),
            (Body::None, LearnerKind::None) => true,
            _ => false,
        };
        body && self.mixer.is_sound(setup.blocks()) && self.columns.is_sound()
    }

    /// Corrects `baseline` into `proposal`. It changes nothing, and leaves in `work` what
    /// [`learn`](Self::learn) needs. A challenger's entries are NaN where it has no prediction.
    #[inline(always)]
    pub fn propose<S: Simd>(
        &self,
        simd: S,
        setup: Setup,
        row: &Row<'_>,
        (baseline, challengers): (&[f64], &[f64]),
        proposal: &mut [f64],
        work: &mut Work,
    ) {
        let round = &mut work.round(setup);
        let stamp = Stamp { round: self.rounds, unknown: 0, unit: self.scale.unit };
        round.issued.begin(setup, stamp, baseline, challengers);
        self.blend(simd, setup, row, baseline, round);
        if (0..baseline.len()).all(|k| round.issued.mix(setup, k) == 0.0) {
            return proposal.copy_from_slice(baseline);
        }
        for (k, (z, &b)) in proposal.iter_mut().zip(baseline).enumerate() {
            *z = moves::apply(setup.loss, b, round.issued.mix(setup, k), self.scale.unit);
        }
        if proposal.len() > 1 {
            let sum: f64 = proposal.iter().sum();
            proposal.iter_mut().for_each(|p| *p /= sum);
        }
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
        work: &mut Work,
    ) {
        let round = &mut work.round(setup);
        let mut origin = feedback.baseline[0];
        if setup.repairs() {
            self.outages.learn(origin, feedback.y);
            origin = round.issued.margins[0];
        }
        let is_renewed = self.scale.observe(setup.loss, origin, feedback.y);
        self.labels = self.labels.wrapping_add(1);
        if feedback.weight != self.mean_weight {
            self.mean_weight +=
                (feedback.weight - self.mean_weight) / self.labels.clamp(1, 4096) as f64;
        }
        if is_renewed {
            self.renew(setup, row, work);
        } else if !fresh && self.scale.unit > 0.0 {
            self.forward(simd, setup, row, round);
            if setup.loss == Loss::Logistic {
                for (corrections, chances) in round.corrections.iter().zip(&mut *round.slopes) {
                    moves::logistic(feedback.baseline[0], corrections.get(simd), chances);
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
    fn renew(&mut self, setup: Setup, row: &Row<'_>, work: &mut Work) {
        self.body = Body::new(setup, self.columns.names.len());
        self.mixer = Mixer::new(setup.blocks());
        crate::vectorised!(work.level, simd => self.forward(simd, setup, row, &mut work.round(setup)));
    }

    /// Starts to fetch what a coming row will need.
    pub fn prefetch(&self, tokens: &[u32]) {
        match &self.body {
            Body::Auto(auto) => auto.table.prefetch(tokens),
            Body::Adagrad(adagrad) => adagrad.table.prefetch(tokens),
            Body::None => {}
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
        round: &mut Round<'_>,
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
        if let (LearnerKind::Auto, Body::Auto(auto)) = (setup.kind, &self.body) {
            auto.recall(simd, setup, &mut round.issued);
        }
        self.forward(simd, setup, row, round);
        moves::add(
            simd,
            setup.loss,
            baseline,
            round.corrections,
            round.issued.candidates,
            round.slopes,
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
    fn forward<S: Simd>(&self, simd: S, setup: Setup, row: &Row<'_>, round: &mut Round<'_>) {
        if setup.kind != LearnerKind::None {
            round.inputs.encode(simd, setup, &self.columns, row);
        }
        match (setup.kind, &self.body) {
            (LearnerKind::Auto, Body::Auto(auto)) => {
                auto.forward(simd, setup, (&self.columns, row), round)
            }
            (LearnerKind::Adagrad, Body::Adagrad(adagrad)) => {
                adagrad.forward(simd, setup, row, round)
            }
            _ => round.corrections.fill(Block::default()),
        }
    }
}
