//! The multi-class log loss. The safe set is `p[k] ≥ e^(−F) b[k]^(1+α)` for every class.

use super::function::{Limit, LossFunction, Outcome};
use super::ln::ln;
use super::{EDGE, Link};
use crate::guard::Promise;
use crate::simd::*;
use crate::{Error, LabelRange, Result};

/// The absolute error of the logarithm of a rounded probability.
pub(super) const NOISE: f64 = 1e-15;

/// At a confident miss the log loss is nearly flat, and a Newton step would be vast. So its
/// curvature is taken as at least this share of its gradient.
pub(super) const LEAST_CURVATURE: f32 = 0.07;

/// The loss over this many classes.
pub(crate) struct Softmax(pub usize);

/// The loss when the true class was given probability `p`.
#[inline]
fn of_class(p: f64) -> f64 {
    -ln(p.clamp(EDGE, 1.0 - EDGE))
}

impl LossFunction for Softmax {
    #[inline(always)]
    fn link(&self) -> Link {
        Link::Softmax
    }

    #[inline(always)]
    fn outputs(&self) -> Option<usize> {
        Some(self.0)
    }

    #[inline]
    fn value(&self, p: &[f64], y: f64) -> f64 {
        of_class(p[y as usize])
    }

    #[inline]
    fn gradient(&self, p: &[f64], output: usize, y: f64) -> f64 {
        -f64::from(output == y as usize) / p[output].max(1e-6)
    }

    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        Outcome { y, margins, .. }: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        let blocks = corrections.len() / self.0;
        for block in 0..blocks {
            let mut top = V::splat(simd, f32::MIN);
            for (k, &margin) in margins.iter().enumerate() {
                top = (corrections[k * blocks + block].get(simd) + margin as f32).max_precise(top);
            }
            let mut total = V::splat(simd, 0.0);
            for (k, &margin) in margins.iter().enumerate() {
                let odds =
                    rough_exp(corrections[k * blocks + block].get(simd) + margin as f32 - top);
                out[k * blocks + block][0].set(odds);
                total += odds;
            }
            for (k, [gradient, curvature]) in out[block..].iter_mut().step_by(blocks).enumerate() {
                let p = gradient.get(simd) / total;
                gradient.set(p - f32::from(k == y as usize));
                curvature.set((p - p * p).max(gradient.get(simd).abs() * LEAST_CURVATURE));
            }
        }
    }

    fn spread(&self, _: f64) -> f64 {
        1.0
    }

    /// The worst label is one of the classes that lose probability.
    #[inline]
    fn worst_cost(&self, p: &[f64], b: &[f64], promise: Promise, _: LabelRange) -> f64 {
        let falling = p.iter().zip(b).filter(|(p, b)| p <= b);
        let costs = falling.map(|(&p, &b)| promise.cost(of_class(p), of_class(b)));
        costs.reduce(f64::max).unwrap_or(0.0) + NOISE
    }

    fn safe_share(&self, b: &[f64], z: &[f64], Limit { alpha, budget, .. }: Limit) -> Option<f64> {
        let falling = b.iter().zip(z).filter(|&(b, z)| z < b && *b > EDGE);
        let shares =
            falling.map(|(b, z)| -b * libm::expm1(alpha * libm::log(*b) - budget) / (b - z));
        Some(shares.fold(1.0, f64::min))
    }

    /// From `ln x ≤ x − 1`.
    fn quick_bound(&self, p: &[f64], b: &[f64]) -> Option<f64> {
        Some(p.iter().zip(b).map(|(p, b)| (b - p) / p.max(EDGE)).fold(0.0, f64::max) + NOISE)
    }

    #[inline]
    fn noise(&self, _: &[f64], _: &[f64], _: f64) -> f64 {
        NOISE
    }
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
