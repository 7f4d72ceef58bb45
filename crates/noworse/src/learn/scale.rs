//! The size of a typical error, in which the learner measures its steps.

use serde::{Deserialize, Serialize};

use crate::loss::Outcome;
use crate::{EDGE, Link, Loss};

/// The size of a typical error of the baseline, and the fixed unit in which weights are kept.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ErrorScale {
    /// A clipped running mean of the errors' size; 0 until there has been an error.
    typical: f64,
    count: f64,
    /// Errors in a row that were far off the scale.
    strays: u32,
    /// The value of a correction of 1, so that 32-bit weights serve labels of any size.
    pub unit: f64,
    /// Under squared loss, a running mean of the mix's error in typical ones.
    left: f32,
}

impl ErrorScale {
    /// Log-odds and log-rates need no unit. Other margins get theirs from the first error.
    pub fn new(loss: Loss) -> Self {
        Self { unit: f64::from(loss.link() != Link::Identity), left: 1.0, ..Self::default() }
    }

    /// Notes the baseline's error. Gives `true` if the scale has changed so much that the unit
    /// starts anew, and with it all that was learned.
    #[inline(always)]
    pub fn observe(&mut self, loss: Loss, baseline: f64, y: f64) -> bool {
        let size = match loss.link() {
            Link::Identity => (y - baseline).abs(),
            Link::Log => (y - baseline).abs() / loss.spread(baseline.max(0.01 * y).max(EDGE)),
            Link::Logit | Link::Softmax => return false,
        };
        if size > 1e-280 {
            let ordinary = size < 1e3 * self.typical && self.typical < 1e3 * size;
            self.strays = if ordinary { 0 } else { self.strays.saturating_add(1) };
            if f64::from(self.strays) >= self.count.min(16.0) && !ordinary || self.typical == 0.0 {
                (self.typical, self.count, self.strays) = (size, 0.0, 0);
            }
            self.count = (self.count + 1.0).min(2048.0);
            self.typical += (size.min(32.0 * self.typical) - self.typical) / self.count;
        }
        if loss.link() == Link::Log {
            return false;
        }
        let renewed = self.typical > 3e2 * self.unit || self.unit > 3e2 * self.typical;
        if renewed {
            (self.unit, self.left) = (self.typical, 1.0);
        }
        renewed
    }

    /// Notes the mix's error, in typical ones.
    #[inline(always)]
    pub fn observe_mix(&mut self, error: f32, labels: u64) {
        self.left += (error.abs() - self.left) * (2.0 / (labels as i64 as f32 + 2.0)).max(0.01);
    }

    /// How much a round counts. Where most of the baseline's error has been learned away, later
    /// rounds are less noisy than the first, and so must outweigh them.
    #[inline(always)]
    pub fn precision(&self) -> f32 {
        let left = self.left.clamp(0.01, 1.0);
        1.0 / (left * left)
    }

    /// A typical error in units: the scale of every step.
    #[inline(always)]
    pub fn step(&self, loss: Loss) -> f32 {
        if loss.link() == Link::Identity { (self.typical / self.unit) as f32 } else { 1.0 }
    }

    /// A label on this scale.
    #[inline(always)]
    pub fn outcome<'a>(&self, margins: &'a [f64], y: f64) -> Outcome<'a> {
        Outcome { y, margins, typical_error: self.typical, unit: self.unit }
    }
}
