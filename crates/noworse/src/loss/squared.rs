//! `(p − y)²`. Without a label range, a move δ can cost `δ²(1 + 1/α)`.

use super::Link;
use super::function::{CLIP, Limit, Outcome, Ramp, ScalarLoss};
use crate::simd::*;

pub(crate) struct Squared;

impl ScalarLoss for Squared {
    const LINK: Link = Link::Identity;

    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        (p - y) * (p - y)
    }

    #[inline]
    fn gradient(&self, p: f64, y: f64) -> f64 {
        2.0 * (p - y)
    }

    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        Ramp { gain: 1.0, low: -CLIP, high: CLIP }.derivatives(simd, outcome, corrections, out);
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64 {
        b - (p - b) / alpha
    }

    #[inline]
    fn reach(&self, baseline: f64, up: bool, Limit { alpha, budget, range }: Limit) -> Option<f64> {
        let behind = if up { baseline - range.low } else { range.high - baseline };
        let unbounded = (budget * alpha / (1.0 + alpha)).sqrt();
        if unbounded < alpha * behind {
            return Some(unbounded);
        }
        let room = alpha * behind * behind + budget;
        let root = (behind * behind + room).sqrt();
        Some(if behind > 0.0 { room / (root + behind) } else { root - behind })
    }
}
