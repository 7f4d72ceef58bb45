//! The pinball loss, and absolute loss as its symmetric case. A move costs its length times a slope.

use super::{Scalar, Step};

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

impl Scalar for Pinball {
    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        (self.over * (p - y)).max(self.under * (y - p))
    }

    #[inline]
    fn worst_label(&self, _: f64, b: f64, _: f64) -> f64 {
        b
    }

    #[inline]
    fn reach(&self, step: Step) -> Option<f64> {
        let slope = if step.up { self.over } else { self.under };
        step.range.contains(step.baseline).then(|| step.budget / slope)
    }
}
