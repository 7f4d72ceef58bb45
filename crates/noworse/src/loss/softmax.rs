//! The multi-class log loss. The safe set is `p[k] ≥ e^(−F) b[k]^(1+α)` for every class.

use super::EDGE;
use super::ln::ln;
use crate::{Error, Result};

/// The absolute error of the logarithm of a rounded probability.
pub(crate) const NOISE: f64 = 1e-15;

/// The loss when the true class was given probability `p`.
#[inline]
pub(crate) fn of_class(p: f64) -> f64 {
    -ln(p.clamp(EDGE, 1.0 - EDGE))
}

#[inline]
pub(super) fn value(prediction: &[f64], y: f64) -> f64 {
    of_class(prediction[y as usize])
}

/// The largest share of the way from `b` to `z` that costs at most `budget`.
pub(crate) fn reach(b: &[f64], z: &[f64], alpha: f64, budget: f64) -> f64 {
    let falling = b.iter().zip(z).filter(|&(b, z)| z < b && *b > EDGE);
    falling
        .map(|(b, z)| -b * libm::expm1(alpha * libm::log(*b) - budget) / (b - z))
        .fold(1.0, f64::min)
}

/// An upper bound on the worst excess, from `ln x ≤ x − 1`.
pub(crate) fn quick_bound(p: &[f64], b: &[f64]) -> f64 {
    p.iter().zip(b).map(|(p, b)| (b - p) / p.max(EDGE)).fold(0.0, f64::max)
}

pub(super) fn from_margins(margins: &mut [f64]) {
    let top = margins.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    margins.iter_mut().for_each(|m| *m = libm::exp(*m - top));
    let sum: f64 = margins.iter().sum();
    margins.iter_mut().for_each(|m| *m /= sum);
}

/// Makes probabilities sum to 1. Those that do already, but for rounding, keep their bits.
pub(super) fn rescale(field: &str, probabilities: &mut [f64]) -> Result<()> {
    let sum: f64 = probabilities.iter().sum();
    let gap = (sum - 1.0).abs();
    if gap > 1e-3 + 1e-12 {
        return Err(Error::value(format_args!("the sum of {field}"), "within 0.001 of 1", sum));
    }
    if gap > 1e-12 {
        probabilities.iter_mut().for_each(|p| *p /= sum);
    }
    Ok(())
}
