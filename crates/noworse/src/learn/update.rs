//! What a label does to a learner: slopes, the mixer's regrets, the candidates' steps, new columns.

use super::simd::*;
use super::slopes::{self, Outcome};
use super::{Body, Feedback, Learner, Setup, Work};
use crate::{LearnerKind, Loss, Row};

/// The columns' statistics see every row for this long after a new column, then one in `STRIDE`.
pub(super) const EAGER_ROWS: u64 = 128;
const STRIDE: u64 = 17;

/// Beside `adagrad` the mixer would take a fifth of the time, so after this many labels it judges
/// one round in `JUDGING_STRIDE`.
const EAGER_JUDGING: u64 = 4096;
const JUDGING_STRIDE: u64 = 5;

/// The mixer weighs a round by the share of its proposal that was played, as the pseudo-loss of
/// conservative projection does, but by at least this, so that it learns in shadow mode too.
const LEAST_SHARE: f32 = 0.2;

impl Learner {
    #[inline(always)]
    pub(super) fn update<S: Simd>(
        &mut self,
        simd: S,
        setup: &Setup,
        row: &Row<'_>,
        feedback: Feedback<'_>,
        fresh: bool,
        work: &mut Work,
    ) {
        if self.scale.unit > 0.0 {
            if !fresh {
                self.forward(simd, setup, row, work);
            }
            self.descend(simd, setup, feedback, work);
        }
        if !matches!(self.body, Body::None) && self.scale.unit > 0.0 {
            self.observe(setup, row, work);
        }
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        setup: &Setup,
        feedback: Feedback<'_>,
        work: &mut Work,
    ) {
        let (live, lane) = (setup.live_blocks(), setup.baseline_lane());
        if !setup.loss.is_classification() {
            // The baseline's lane is free, and so gives the gradient at the mix.
            let shift = if setup.repairs() {
                (work.issued.margins[0] - feedback.baseline[0]) / self.scale.unit
            } else {
                0.0
            };
            flat_mut(&mut work.corrections)[lane] =
                flat(&work.issued.candidates)[lane] - shift as f32;
        }
        if let Loss::Softmax(_) = setup.loss {
            let truth = (work.issued.margins.iter().copied(), feedback.y as usize);
            slopes::softmax(simd, truth, &work.corrections, live, &mut work.slopes);
        } else {
            let outcome = Outcome::new(setup.loss, &self.scale, work.issued.margins[0], feedback.y);
            for ([gradient, curvature], corrections) in
                work.slopes.iter_mut().zip(&work.corrections)
            {
                let slopes = outcome.slopes(simd, corrections.get(simd));
                gradient.set(slopes.0);
                curvature.set(slopes.1);
            }
        }
        if setup.loss == Loss::Squared {
            self.scale.observe_mix(work.slopes[lane / 8][0].0[lane % 8], self.labels);
        }
        let mut weight = 1.0;
        if feedback.weight != self.mean_weight {
            weight = (feedback.weight / self.mean_weight).clamp(1e-6, 1e3) as f32;
            work.slopes
                .as_flattened_mut()
                .iter_mut()
                .for_each(|block| block.set(block.get(simd) * weight));
        }
        let step = self.scale.step(setup.loss);
        let is_judged = setup.kind != LearnerKind::Adagrad
            || self.labels < EAGER_JUDGING
            || self.labels.is_multiple_of(JUDGING_STRIDE);
        if is_judged && work.issued.unit == self.scale.unit {
            let share = (feedback.share as f32).max(LEAST_SHARE) * self.scale.precision();
            work.judge(
                simd,
                setup,
                feedback,
                if setup.loss.is_classification() { share * weight } else { share / step },
            );
            self.mixer.learn(simd, &work.regrets);
        }
        match &mut self.body {
            Body::Auto(auto) => simd.vectorize(
                #[inline(always)]
                || auto.backward(simd, setup, feedback, (&self.scale, &self.mixer), work),
            ),
            Body::Adagrad(adagrad) => simd.vectorize(
                #[inline(always)]
                || adagrad.backward(simd, setup, step, work),
            ),
            Body::None => {}
        }
    }

    /// Opens slots for new columns and updates the statistics that standardise the inputs.
    #[inline(always)]
    fn observe(&mut self, setup: &Setup, row: &Row<'_>, work: &mut Work) {
        if !work.gathered.newcomers.is_empty() {
            self.columns.admit(row, &work.gathered.newcomers);
            self.columns.gather(row, &mut work.gathered);
            self.eager_until = self.labels.saturating_add(EAGER_ROWS);
            match &mut self.body {
                Body::Auto(auto) => auto.grow(setup, self.columns.names.len()),
                Body::Adagrad(adagrad) => adagrad.grow(self.columns.names.len()),
                Body::None => {}
            }
        }
        if self.labels < self.eager_until || self.labels.is_multiple_of(STRIDE) {
            work.changes.clear();
            self.columns.scaler.observe(&work.gathered.raw, 0, &mut work.changes);
            match &mut self.body {
                Body::Auto(auto) => auto.restandardise(setup, work),
                Body::Adagrad(adagrad) => adagrad.restandardise(work),
                Body::None => {}
            }
        }
    }
}
