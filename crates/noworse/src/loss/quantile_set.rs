//! Several quantiles at once: the sum of their pinball losses. Predictions are kept in rising order.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Link;
use super::function::{Limit, LossFunction, Outcome, ScalarLoss};
use super::quantile::Pinball;
use crate::guard::Promise;
use crate::simd::{Block, Simd};
use crate::{Error, LabelRange, Result};

/// The most quantile levels in one model.
pub const MAX_LEVELS: usize = 99;

/// The levels of several quantiles, in rising order.
///
/// Each different list is stored once for the life of the program, so that a [`Loss`](super::Loss)
/// stays a small value that is copied.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Levels(&'static Vec<f64>);

static STORED: Mutex<BTreeMap<Vec<u64>, Levels>> = Mutex::new(BTreeMap::new());

impl Levels {
    /// Checks that the levels rise, and lie between 0 and 1.
    pub fn new(levels: &[f64]) -> Result<Self> {
        if levels.len() > MAX_LEVELS {
            return Err(Error::Limit { what: "quantile levels", limit: MAX_LEVELS });
        }
        let edges = [&[0.0], levels, &[1.0]].concat();
        if levels.is_empty() || !edges.is_sorted_by(|a, b| a < b) {
            let allowed = "different levels between 0 and 1, in rising order";
            return Err(Error::option("quantiles", allowed, format_args!("{levels:?}")));
        }
        let mut stored = STORED.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = stored.entry(levels.iter().map(|level| level.to_bits()).collect());
        Ok(*entry.or_insert_with(|| Self(Box::leak(Box::new(levels.to_vec())))))
    }

    /// Calls `each` with the losses of `p` and `b` under every label that can be the worst.
    ///
    /// The excess of `p` is piecewise linear in the label, bends down only at the quantiles of `b`,
    /// and falls beyond them. So the worst label is one of those, clamped to the range.
    #[inline]
    fn at_worst_labels(
        self,
        p: &[f64],
        b: &[f64],
        range: LabelRange,
        mut each: impl FnMut(f64, f64),
    ) {
        let clamped = |y: f64| y.clamp(range.low, range.high);
        let total: f64 = self.iter().sum();
        let [mut ours, mut theirs] = [p, b].map(|quantiles| {
            let y = clamped(b[0]);
            LossWalk { ahead: quantiles, y, loss: self.value(quantiles, y), total }
        });
        b.iter().for_each(|&y| each(ours.advance(clamped(y)), theirs.advance(clamped(y))));
    }
}

/// Follows the loss of sorted quantiles as the label rises, so that all labels take one pass.
struct LossWalk<'a> {
    /// The quantiles that the label has not passed.
    ahead: &'a [f64],
    y: f64,
    loss: f64,
    /// The sum of the levels, which is the slope once the label has passed all quantiles.
    total: f64,
}

impl LossWalk<'_> {
    #[inline(always)]
    fn advance(&mut self, y: f64) -> f64 {
        self.loss += (self.total - self.ahead.len() as f64) * (y - self.y);
        while let [passed, rest @ ..] = self.ahead
            && *passed < y
        {
            self.loss += y - passed.max(self.y);
            self.ahead = rest;
        }
        self.y = y;
        self.loss
    }
}

impl LossFunction for Levels {
    #[inline(always)]
    fn link(&self) -> Link {
        Link::Identity
    }

    #[inline(always)]
    fn outputs(&self) -> Option<usize> {
        Some(self.len())
    }

    #[inline(never)]
    fn value(&self, p: &[f64], y: f64) -> f64 {
        self.iter().zip(p).map(|(&level, &p)| ScalarLoss::value(&Pinball::at(level), p, y)).sum()
    }

    fn gradient(&self, p: &[f64], output: usize, y: f64) -> f64 {
        ScalarLoss::gradient(&Pinball::at(self[output]), p[output], y)
    }

    #[inline(never)]
    fn derivatives<S: Simd>(
        &self,
        simd: S,
        outcome: Outcome<'_>,
        corrections: &[Block],
        out: &mut [[Block; 2]],
    ) {
        let blocks = corrections.len() / self.len();
        let parts = corrections.chunks(blocks).zip(out.chunks_mut(blocks));
        for (output, (corrections, out)) in parts.enumerate() {
            let outcome = Outcome { margins: &outcome.margins[output..], ..outcome };
            ScalarLoss::derivatives(&Pinball::at(self[output]), simd, outcome, corrections, out);
        }
    }

    fn spread(&self, _: f64) -> f64 {
        1.0
    }

    #[inline(never)]
    fn worst_cost(&self, p: &[f64], b: &[f64], promise: Promise, range: LabelRange) -> f64 {
        let mut worst = f64::NEG_INFINITY;
        self.at_worst_labels(p, b, range, |ours, theirs| {
            worst = worst.max(promise.cost(ours, theirs))
        });
        // Each step of a walk may round by the last bit of a loss, which is at most count × width.
        let (last, y) = (self.len() - 1, b[0].clamp(range.low, range.high));
        let width = p[last].max(b[last]).max(y) - p[0].min(b[0]).min(y);
        let count = self.len() as f64;
        worst + 8.0 * f64::EPSILON * count * count * width * (2.0 + promise.alpha())
    }

    /// Under each label the loss is convex in the share, so the straight line is on the safe side.
    fn safe_share(&self, b: &[f64], z: &[f64], limit: Limit) -> Option<f64> {
        let mut share = 1.0f64;
        self.at_worst_labels(z, b, limit.range, |ours, theirs| {
            if ours > theirs {
                share = share.min((limit.budget + limit.alpha * theirs) / (ours - theirs));
            }
        });
        Some(share)
    }

    #[inline(always)]
    fn quick_bound(&self, _: &[f64], _: &[f64]) -> Option<f64> {
        None
    }

    #[inline(always)]
    fn noise(&self, _: &[f64], _: &[f64], _: f64) -> f64 {
        0.0
    }

    /// Sorting can only lower the loss, whatever the label.
    #[inline(never)]
    fn keep_order(&self, p: &mut [f64]) {
        if !p.is_sorted() {
            p.sort_by(f64::total_cmp);
        }
    }
}

impl Deref for Levels {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        self.0
    }
}

impl Serialize for Levels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Levels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
