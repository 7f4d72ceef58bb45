//! What a label does to a learner: gradients, the mixer's regrets, the candidates' steps, new columns.

use super::columns::Gathered;
use super::scaler::Change;
use super::workspace::RoundBuffers;
use super::{Feedback, Learner, OwnCandidates, Setup};
use crate::simd::*;
use crate::{LearnerKind, Loss, Row};

/// The columns' statistics see every row for this long after a new column, then one in `STRIDE`.
pub(super) const EAGER_ROWS: u64 = 128;
const STRIDE: u64 = 17;

/// Beside `adagrad` the mixer would take a fifth of the time, so after this many labels it judges
/// one round in `JUDGING_STRIDE`.
const EAGER_JUDGING: u64 = 4096;
const JUDGING_STRIDE: u64 = 5;

/// Log-odds are rough, so that a smaller change than this may be no change of the baseline.
const MARGIN_NOISE: f64 = 1e-4;

/// The mixer weighs a round by the share of its proposal that was played, as the pseudo-loss of
/// conservative projection does, but by at least this, so that it learns in shadow mode too.
const LEAST_SHARE: f32 = 0.2;

impl Learner {
    /// Steps the mixer and the candidates, whose present corrections `round` holds.
    #[inline(always)]
    pub(super) fn descend<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        (row, feedback): (&Row<'_>, Feedback<'_>),
        round: &mut RoundBuffers<'_>,
    ) {
        let (live, lane) = (setup.live_blocks(), setup.baseline_lane());
        if !setup.loss.is_classification() {
            // The baseline's lane is free, and so gives the gradient at the mix.
            let shift = if setup.repairs() {
                (round.issued.margins[0] - feedback.baseline[0]) / self.scale.unit
            } else {
                0.0
            };
            for output in 0..setup.loss.outputs() {
                let mix = V::splat(simd, round.issued.mix(setup, output) - shift as f32);
                let block = &mut round.corrections[output * live + lane / 8];
                block.set(is_lane(simd, lane / 8, lane).select(mix, block.get(simd)));
            }
        }
        let outcome = self.scale.outcome(round.issued.margins, feedback.y);
        setup.loss.derivatives(simd, outcome, round.corrections, round.derivatives);
        if setup.loss == Loss::Squared {
            self.scale.observe_mix(round.derivatives[lane / 8][0].0[lane % 8], self.labels);
        }
        let mut weight = 1.0;
        if feedback.weight != self.mean_weight {
            weight = (feedback.weight / self.mean_weight).clamp(1e-6, 1e3) as f32;
            for block in round.derivatives.as_flattened_mut() {
                block.set(block.get(simd) * weight);
            }
        }
        let step = self.scale.step(setup.loss);
        let is_judged = setup.kind != LearnerKind::Adagrad
            || self.labels < EAGER_JUDGING
            || self.labels.is_multiple_of(JUDGING_STRIDE);
        if is_judged && round.issued.stamp.unit == self.scale.unit {
            let share = (feedback.share as f32).max(LEAST_SHARE) * self.scale.precision();
            round.find_regrets(
                simd,
                setup,
                feedback,
                if setup.loss.is_classification() { share * weight } else { share / step },
            );
            self.mixer.learn(simd, round.regrets);
        }
        match (setup.kind, &mut self.own) {
            (LearnerKind::Auto, OwnCandidates::Auto(auto)) => {
                auto.backward(simd, setup, (row, feedback), (&self.scale, &self.mixer), round)
            }
            (LearnerKind::Adagrad, OwnCandidates::Adagrad(adagrad)) => {
                adagrad.backward(simd, setup, (row, step), round)
            }
            _ => {}
        }
    }

    /// Opens slots for new columns and updates the statistics that standardise the inputs.
    #[inline(always)]
    pub(super) fn observe(&mut self, setup: Setup, row: &Row<'_>, round: &mut RoundBuffers<'_>) {
        let gathered = &mut round.inputs.gathered;
        if !gathered.newcomers.is_empty() {
            self.admit(setup, row, gathered);
        }
        if self.labels < self.eager_until || self.labels.is_multiple_of(STRIDE) {
            let own = (&*round.issued.own, &*round.issued.margins);
            let noise = if setup.loss.is_classification() { MARGIN_NOISE } else { 0.0 };
            self.restandardise(gathered.raw(row), own, noise, round.changes);
        }
    }

    #[inline(never)]
    fn admit(&mut self, setup: Setup, row: &Row<'_>, gathered: &mut Gathered) {
        self.columns.admit(row, &gathered.newcomers);
        self.columns.gather(row, gathered);
        self.eager_until = self.labels.saturating_add(EAGER_ROWS);
        match &mut self.own {
            OwnCandidates::Auto(auto) => auto.grow(setup, self.columns.names.len()),
            OwnCandidates::Adagrad(adagrad) => adagrad.grow(self.columns.names.len()),
            OwnCandidates::None => {}
        }
    }

    #[inline(never)]
    fn restandardise(
        &mut self,
        raw: &[f64],
        (own, margins): (&[f64], &[f64]),
        noise: f64,
        changes: &mut Vec<Change>,
    ) {
        changes.clear();
        self.columns.scaler.observe(raw, (0, 0.0), changes);
        match &mut self.own {
            OwnCandidates::Auto(auto) => auto.restandardise(own, noise, changes),
            OwnCandidates::Adagrad(adagrad) => adagrad.restandardise(margins, noise, changes),
            OwnCandidates::None => {}
        }
    }
}
