//! Huber's loss: squared near the label, linear beyond a threshold.

use super::{Scalar, Step};

pub(crate) struct Huber(pub f64);

impl Scalar for Huber {
    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        let error = (p - y).abs();
        if error <= self.0 { 0.5 * error * error } else { self.0 * (error - 0.5 * self.0) }
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64 {
        b - ((p - b).abs() / alpha).min(self.0 / (1.0 + alpha)).copysign(p - b)
    }

    #[inline]
    fn reach(&self, Step { baseline, alpha, budget, range, .. }: Step) -> Option<f64> {
        let knee = self.0 * alpha / (1.0 + alpha);
        let quadratic = (2.0 * budget * alpha / (1.0 + alpha)).sqrt();
        let reach = if quadratic < knee { quadratic } else { budget / self.0 + 0.5 * knee };
        (range.contains(baseline - self.0) && range.contains(baseline + self.0)).then_some(reach)
    }
}
