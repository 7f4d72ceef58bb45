//! What the guard and the learner need to know about a loss. Each loss implements one of the two
//! traits here, in a file of its own.

use super::Link;
use crate::LabelRange;
use crate::guard::Promise;
use crate::simd::*;

/// Errors beyond this many typical ones teach no more than that.
pub(crate) const CLIP: f32 = 8.0;

/// A convex loss of a prediction with any number of outputs.
pub(crate) trait LossFunction {
    /// How the learner's margins become a prediction.
    fn link(&self) -> Link;

    /// How many numbers a prediction has, or `None` if the loss always takes one.
    fn outputs(&self) -> Option<usize>;

    /// The loss of the prediction `p` when the label is `y`.
    fn value(&self, p: &[f64], y: f64) -> f64;

    /// The loss's derivative by one output of `p`.
    fn gradient(&self, p: &[f64], output: usize, y: f64) -> f64;

    /// Writes the gradient and curvature by the margin at each of the candidates' `corrections`.
    /// Both slices have one part for each output.
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    );

    /// How the labels' standard deviation grows with their mean, up to a constant factor.
    fn spread(&self, mean: f64) -> f64;

    /// The [cost](Promise::cost) of serving `p` in place of `b` under the worst label in `range`,
    /// rounding errors included.
    fn worst_cost(&self, p: &[f64], b: &[f64], promise: Promise, range: LabelRange) -> f64;

    /// The share of the way from `b` to `z` that `limit` allows, where a closed form is known. The
    /// guard checks the answer, and bisects without one.
    fn safe_share(&self, b: &[f64], z: &[f64], limit: Limit) -> Option<f64>;

    /// An upper bound on the worst cost that needs no logarithm, where the exact one does.
    fn quick_bound(&self, p: &[f64], b: &[f64]) -> Option<f64>;

    /// A bound on the absolute error of the two losses when they are computed naively.
    fn noise(&self, p: &[f64], b: &[f64], y: f64) -> f64;

    /// Puts a prediction's numbers in order, if they must have one.
    #[inline(always)]
    fn keep_order(&self, _: &mut [f64]) {}
}

/// A convex loss of one number. The methods are those of [`LossFunction`], which it gets for free.
pub(crate) trait ScalarLoss {
    const LINK: Link;

    fn value(&self, p: f64, y: f64) -> f64;

    fn gradient(&self, p: f64, y: f64) -> f64;

    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    );

    /// The label that maximises `loss(p, y) − (1 + α) loss(b, y)`. That excess must rise up to this
    /// label and fall after it, so that clamping it to a range gives the worst label in the range.
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64;

    fn spread(&self, _mean: f64) -> f64 {
        1.0
    }

    /// How far a prediction may move from `baseline`, `up` or down.
    fn reach(&self, _baseline: f64, _up: bool, _limit: Limit) -> Option<f64> {
        None
    }

    fn quick_bound(&self, _p: f64, _b: f64) -> Option<f64> {
        None
    }

    fn noise(&self, _p: f64, _b: f64, _y: f64) -> f64 {
        0.0
    }
}

impl<L: ScalarLoss> LossFunction for L {
    #[inline(always)]
    fn link(&self) -> Link {
        L::LINK
    }

    #[inline(always)]
    fn outputs(&self) -> Option<usize> {
        None
    }

    #[inline(always)]
    fn value(&self, p: &[f64], y: f64) -> f64 {
        L::value(self, p[0], y)
    }

    #[inline(always)]
    fn gradient(&self, p: &[f64], _: usize, y: f64) -> f64 {
        L::gradient(self, p[0], y)
    }

    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        L::derivatives(self, simd, outcome, corrections, out);
    }

    #[inline(always)]
    fn spread(&self, mean: f64) -> f64 {
        L::spread(self, mean)
    }

    #[inline(always)]
    fn worst_cost(&self, p: &[f64], b: &[f64], promise: Promise, range: LabelRange) -> f64 {
        let (p, b) = (p[0], b[0]);
        let y = self.worst_label(p, b, promise.spendable_alpha()).clamp(range.low, range.high);
        promise.cost(L::value(self, p, y), L::value(self, b, y)) + L::noise(self, p, b, y)
    }

    #[inline(always)]
    fn safe_share(&self, b: &[f64], z: &[f64], limit: Limit) -> Option<f64> {
        Some(self.reach(b[0], z[0] > b[0], limit)? / (z[0] - b[0]).abs())
    }

    #[inline(always)]
    fn quick_bound(&self, p: &[f64], b: &[f64]) -> Option<f64> {
        Some(L::quick_bound(self, p[0], b[0])? + L::noise(self, p[0], b[0], b[0]))
    }

    #[inline(always)]
    fn noise(&self, p: &[f64], b: &[f64], y: f64) -> f64 {
        L::noise(self, p[0], b[0], y)
    }
}

/// What limits a move away from the baseline.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    pub alpha: f64,
    /// The most that the move may cost, for a weight of 1.
    pub budget: f64,
    /// Where labels lie.
    pub range: LabelRange,
}

/// A label as the learner sees it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Outcome<'a> {
    pub y: f64,
    /// The margins that the candidates correct, one for each output.
    pub margins: &'a [f64],
    /// The usual size of the baseline's error, divided by the loss's spread.
    pub typical_error: f64,
    /// What a correction of 1 adds to a margin.
    pub unit: f64,
}

/// Under the identity link: a gradient that is `gain` times the error, in typical errors, and is
/// kept from `low` to `high`. The curvature is 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ramp {
    pub gain: f32,
    pub low: f32,
    pub high: f32,
}

impl Ramp {
    #[inline(always)]
    pub fn derivatives<S: Simd>(
        self,
        simd: S,
        Outcome { y, margins, typical_error, unit }: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        let error = ((y - margins[0]) / unit).clamp(-1e9, 1e9) as f32;
        let gain = self.gain / (typical_error / unit) as f32;
        for ([gradient, curvature], corrections) in out.iter_mut().zip(corrections) {
            let slope = (corrections.get(simd) - error) * gain;
            gradient.set(slope.max_precise(self.low).min(self.high));
            curvature.set(V::splat(simd, 1.0));
        }
    }
}

/// Under the log link: the gradient and curvature of a deviance whose two terms have the slopes
/// `mean` and `y`, both in units of the labels' variance.
#[inline(always)]
pub(super) fn deviance_derivatives<S: Simd>(mean: V<S>, y: V<S>, out: &mut [Block; 2]) {
    let mean = mean.min(1e9);
    let limit = mean.sqrt() * CLIP + mean + 1.0;
    let gradient = (mean - y).max(-limit);
    out[0].set(gradient);
    // Far below the label, the true curvature would allow a step that overshoots it.
    out[1].set(mean.max(gradient * -0.5));
}
