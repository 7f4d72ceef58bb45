//! The Poisson deviance. Lowering a rate is dear unless labels have an upper bound.

use super::{EDGE, Scalar};

pub(crate) struct Poisson;

impl Scalar for Poisson {
    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        let p = p.max(EDGE);
        let ratio = y / p;
        let log_term = if ratio > 0.0 { y * libm::log(ratio) } else { 0.0 };
        (2.0 * (log_term - y + p)).max(0.0)
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64 {
        let (p, b) = (p.max(EDGE), b.max(EDGE));
        if p == b { b } else { b * libm::exp(libm::log1p((b - p) / p) / alpha) }
    }

    #[inline]
    fn quick_bound(&self, p: f64, b: f64) -> Option<f64> {
        (p > b).then_some(2.0 * (p - b))
    }

    /// The deviance's terms are of the size of its arguments, and nearly cancel.
    #[inline]
    fn noise(&self, p: f64, b: f64, y: f64) -> f64 {
        1e-14 * (p + b + y + EDGE)
    }
}
