//! The pinball loss, and absolute loss as its symmetric case. A move costs its length times a slope.

use super::Link;
use super::function::{Limit, Outcome, Ramp, ScalarLoss};
use crate::simd::*;

pub(crate) struct Pinball {
    /// The cost of each unit by which the prediction is too high.
    over: f64,
    under: f64,
}

impl Pinball {
    pub const ABSOLUTE: Self = Self { over: 1.0, under: 1.0 };

    #[inline]
    pub fn at(level: f64) -> Self {
        Self { over: 1.0 - level, under: level }
    }
}

impl ScalarLoss for Pinball {
    const LINK: Link = Link::Identity;

    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        (self.over * (p - y)).max(self.under * (y - p))
    }

    #[inline]
    fn gradient(&self, p: f64, y: f64) -> f64 {
        if p > y {
            self.over
        } else if p < y {
            -self.under
        } else {
            0.0
        }
    }

    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        // The kink is rounded off over a thirtieth of a typical error.
        let odds = ((self.under / self.over).sqrt() as f32).clamp(1e-3, 1e3);
        Ramp { gain: 30.0, low: -odds, high: 1.0 / odds }.derivatives(
            simd,
            outcome,
            corrections,
            out,
        );
    }

    #[inline]
    fn worst_label(&self, _: f64, b: f64, _: f64) -> f64 {
        b
    }

    #[inline]
    fn reach(&self, baseline: f64, up: bool, limit: Limit) -> Option<f64> {
        let slope = if up { self.over } else { self.under };
        limit.range.contains(baseline).then(|| limit.budget / slope)
    }
}
