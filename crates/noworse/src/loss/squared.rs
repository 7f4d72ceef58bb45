//! `(p − y)²`. Without a label range, a move δ can cost `δ²(1 + 1/α)`.

use super::{Scalar, Step};

pub(crate) struct Squared;

impl Scalar for Squared {
    #[inline]
    fn value(&self, p: f64, y: f64) -> f64 {
        (p - y) * (p - y)
    }

    #[inline]
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64 {
        b - (p - b) / alpha
    }

    #[inline]
    fn reach(&self, Step { baseline, up, alpha, budget, range }: Step) -> Option<f64> {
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
