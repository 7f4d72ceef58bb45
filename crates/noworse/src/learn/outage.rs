//! Learns whether a baseline that is far from its usual values is right, or has failed.
//!
//! A feed that drops to 0 for a day is too rare and too far off for the candidates, whose errors
//! are clipped, to learn. So they start from a baseline that is pulled back towards its mean, by
//! the share that labels have borne out on that side before.

use serde::{Deserialize, Serialize};

/// A baseline is unusual beyond this many mean absolute deviations.
const UNUSUAL: f64 = 5.0;

/// The mean and deviation remember about this many labels, and say nothing before the first few.
const MEMORY: f64 = 1024.0;
const FEWEST: f64 = 32.0;

/// Each unusual round keeps this share of the evidence before it.
const KEPT: f64 = 0.95;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Outages {
    count: f64,
    mean: f64,
    deviation: f64,
    /// Below the mean and above it: the sums of the shares that were right, and of their weights.
    evidence: [[f64; 2]; 2],
}

impl Outages {
    /// The way back to the mean, if the baseline is unusual.
    #[inline(always)]
    fn way_back(&self, baseline: f64) -> Option<f64> {
        Some(self.mean - baseline)
            .filter(|way| way.abs() > UNUSUAL * self.deviation && self.count >= FEWEST)
    }

    /// The baseline that the candidates should correct.
    #[inline(always)]
    pub fn repair(&self, baseline: f64) -> f64 {
        let Some(way) = self.way_back(baseline) else { return baseline };
        let [shares, weight] = self.evidence[usize::from(way < 0.0)];
        // A small share is ordinary shrinkage, which the candidates learn.
        Some(shares / (weight + 1.0))
            .filter(|share| *share > 0.5)
            .map_or(baseline, |share| baseline + share * way)
    }

    #[inline(always)]
    pub fn learn(&mut self, baseline: f64, y: f64) {
        let mut gap = baseline - self.mean;
        if let Some(way) = self.way_back(baseline) {
            let [shares, weight] = &mut self.evidence[usize::from(way < 0.0)];
            (*shares, *weight) =
                (KEPT * *shares + ((y - baseline) / way).clamp(0.0, 1.0), KEPT * *weight + 1.0);
            if self.deviation > 0.0 {
                gap = (UNUSUAL * self.deviation).copysign(gap);
            }
        }
        self.count = (self.count + 1.0).min(MEMORY);
        let rate = 1.0 / self.count;
        self.mean += rate * gap;
        self.deviation += rate * (gap.abs() * (1.0 - rate) - self.deviation);
    }
}
