//! The log loss. The safe set is `e^(−F) b^(1+α) ≤ p ≤ 1 − e^(−F) (1 − b)^(1+α)`.

use super::ln::ln;
use super::{EDGE, Scalar, Step};

pub(crate) struct Logistic;

#[inline]
fn inside(p: f64) -> f64 {
    p.clamp(EDGE, 1.0 - EDGE)
}

impl Scalar for Logistic {
    #[inline(always)]
    fn value(&self, p: f64, y: f64) -> f64 {
        let p = inside(p);
        if y * (1.0 - y) == 0.0 {
            // Arithmetic picks p or 1 − p, because a branch on the label is hard to predict.
            -ln(y * p + (1.0 - y) * (1.0 - p))
        } else {
            -y * ln(p) - (1.0 - y) * ln(1.0 - p)
        }
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, _: f64) -> f64 {
        f64::from(p < b)
    }

    #[inline]
    fn reach(&self, Step { baseline, up, alpha, budget, .. }: Step) -> Option<f64> {
        let losing = if up { 1.0 - inside(baseline) } else { inside(baseline) };
        Some(-losing * libm::expm1(alpha * libm::log(losing) - budget))
    }

    /// From `ln x ≤ x − 1`.
    #[inline]
    fn quick_bound(&self, p: f64, b: f64) -> Option<f64> {
        let (p, b) = (inside(p), inside(b));
        Some((p - b).abs() / if p < b { p } else { 1.0 - p })
    }

    /// `1 − p` is rounded before its logarithm is taken.
    #[inline]
    fn noise(&self, _: f64, _: f64, _: f64) -> f64 {
        super::softmax::NOISE
    }
}
