//! Huber's loss: squared near the label, linear beyond a threshold.

use super::Link;
use super::function::{CLIP, Limit, Outcome, Ramp, ScalarLoss};
use crate::simd::*;

pub(crate) struct Huber(pub f64);

impl ScalarLoss for Huber {
    const LINK: Link = Link::Identity;

    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        let error = (p - y).abs();
        if error <= self.0 { 0.5 * error * error } else { self.0 * (error - 0.5 * self.0) }
    }

    #[inline]
    fn gradient(&self, p: f64, y: f64) -> f64 {
        (p - y).clamp(-self.0, self.0)
    }

    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        let knee = ((self.0 / outcome.typical_error) as f32).clamp(1.0 / 30.0, CLIP);
        Ramp { gain: 1.0 / knee.min(1.0), low: -knee.max(1.0), high: knee.max(1.0) }.derivatives(
            simd,
            outcome,
            corrections,
            out,
        );
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64 {
        b - ((p - b).abs() / alpha).min(self.0 / (1.0 + alpha)).copysign(p - b)
    }

    #[inline]
    fn reach(&self, baseline: f64, _: bool, Limit { alpha, budget, range }: Limit) -> Option<f64> {
        let knee = self.0 * alpha / (1.0 + alpha);
        let quadratic = (2.0 * budget * alpha / (1.0 + alpha)).sqrt();
        let reach = if quadratic < knee { quadratic } else { budget / self.0 + 0.5 * knee };
        (range.contains(baseline - self.0) && range.contains(baseline + self.0)).then_some(reach)
    }
}
