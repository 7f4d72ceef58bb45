//! The log loss. The safe set is `e^(−F) b^(1+α) ≤ p ≤ 1 − e^(−F) (1 − b)^(1+α)`.

use super::function::{Limit, Outcome, ScalarLoss};
use super::ln::ln;
use super::softmax::{LEAST_CURVATURE, NOISE};
use super::{EDGE, Link};
use crate::simd::*;

pub(crate) struct Logistic;

#[inline]
fn inside(p: f64) -> f64 {
    p.clamp(EDGE, 1.0 - EDGE)
}

impl ScalarLoss for Logistic {
    const LINK: Link = Link::Logit;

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
    fn gradient(&self, p: f64, y: f64) -> f64 {
        (p - y) / (p * (1.0 - p)).max(1e-6)
    }

    /// The logit link has left each candidate's probabilities of 1 and of 0 in `out`.
    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        _: &[Block],
        out: &mut [[Block; 2]],
    ) {
        let y = outcome.y as f32;
        for [first, second] in out {
            let (p, rest) = (first.get(simd), second.get(simd));
            let gradient = p * (1.0 - y) - rest * y;
            first.set(gradient);
            second.set((p * rest).max(gradient.abs() * LEAST_CURVATURE));
        }
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, _: f64) -> f64 {
        f64::from(p < b)
    }

    #[inline]
    fn reach(&self, baseline: f64, up: bool, Limit { alpha, budget, .. }: Limit) -> Option<f64> {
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
        NOISE
    }
}
