//! How often labels fell under each quantile and inside each interval. This is measured, not promised.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::guard::IssuedPrediction;

/// A fan chart shows this many of the latest labels.
const FAN_POINTS: usize = 100;

/// The coverage of a set of quantiles, beside the baseline's. Rows count by their weights.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Coverage {
    /// The mean distance from a level to its coverage. Labels that equal a quantile count either way.
    pub miss: f64,
    /// The same for the baseline.
    pub baseline_miss: f64,
    /// Each level, the lowest first.
    pub levels: Vec<LevelCoverage>,
    /// The interval from the lowest to the highest level, then from the second lowest, and so on.
    pub intervals: Vec<IntervalCoverage>,
}

/// The coverage of one quantile. It is calibrated if its level lies from `below` to `coverage`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LevelCoverage {
    /// Its level.
    pub level: f64,
    /// The share of labels at or below it.
    pub coverage: f64,
    /// The share strictly below it.
    pub below: f64,
    /// The share at or below the baseline's quantile.
    pub baseline_coverage: f64,
    /// The share strictly below that.
    pub baseline_below: f64,
}

/// The coverage of the interval between two quantiles, which should be `high − low`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct IntervalCoverage {
    /// The level of its lower end.
    pub low: f64,
    /// The level of its upper end.
    pub high: f64,
    /// The share of labels inside it, its ends included.
    pub coverage: f64,
    /// Its mean width.
    pub width: f64,
    /// The share inside the baseline's interval.
    pub baseline_coverage: f64,
    /// That interval's mean width.
    pub baseline_width: f64,
}

/// One level's weighted sums, for the prediction or the baseline.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct LevelSums {
    below: f64,
    at_or_below: f64,
    /// Of the quantile minus the label, whose differences between levels are widths.
    distance: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct CoverageSums {
    weight: f64,
    levels: Vec<[LevelSums; 2]>,
}

impl CoverageSums {
    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }

    /// Adds a prediction with its label, or with a `sign` of −1 takes it out again.
    pub fn add(&mut self, issued: &IssuedPrediction, y: f64, sign: f64) {
        let weight = sign * issued.weight;
        self.weight += weight;
        self.levels.resize(issued.prediction.len(), Default::default());
        let quantiles = issued.prediction.iter().zip(issued.baseline.iter());
        for (sums, (&ours, &theirs)) in self.levels.iter_mut().zip(quantiles) {
            for (sums, quantile) in sums.iter_mut().zip([ours, theirs]) {
                sums.below += weight * f64::from(y < quantile);
                sums.at_or_below += weight * f64::from(y <= quantile);
                sums.distance += weight * (quantile - y);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.levels.resize(self.levels.len().max(other.levels.len()), Default::default());
        for (sums, more) in self.levels.iter_mut().flatten().zip(other.levels.iter().flatten()) {
            sums.below += more.below;
            sums.at_or_below += more.at_or_below;
            sums.distance += more.distance;
        }
    }

    /// The coverage at `levels`, unless nothing has any weight.
    pub fn coverage(&self, levels: &[f64]) -> Option<Coverage> {
        let (weight, count) = (self.weight, levels.len());
        let level = |(&level, [ours, theirs]): (&f64, &[LevelSums; 2])| LevelCoverage {
            level,
            coverage: ours.at_or_below / weight,
            below: ours.below / weight,
            baseline_coverage: theirs.at_or_below / weight,
            baseline_below: theirs.below / weight,
        };
        let interval = |low: usize| {
            let high = count - 1 - low;
            let [(coverage, width), (baseline_coverage, baseline_width)] = [0, 1].map(|side| {
                let (low, high) = (self.levels[low][side], self.levels[high][side]);
                ((high.at_or_below - low.below) / weight, (high.distance - low.distance) / weight)
            });
            let (low, high) = (levels[low], levels[high]);
            IntervalCoverage { low, high, coverage, width, baseline_coverage, baseline_width }
        };
        let miss = |side: usize| {
            let misses = levels.iter().zip(&self.levels).map(|(level, sums)| {
                (sums[side].below / weight - level)
                    .max(level - sums[side].at_or_below / weight)
                    .max(0.0)
            });
            misses.sum::<f64>() / count as f64
        };
        (weight > 0.0 && self.levels.len() == count).then(|| Coverage {
            miss: miss(0),
            baseline_miss: miss(1),
            levels: levels.iter().zip(&self.levels).map(level).collect(),
            intervals: (0..count / 2).map(interval).collect(),
        })
    }
}

/// A label with the quantiles that were served for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FanPoint {
    /// The time that it is for in microseconds, or without times the number of its prediction.
    pub position: i64,
    /// The label.
    pub y: f64,
    /// The quantiles.
    pub quantiles: Vec<f64>,
}

/// The latest labels of a ledger's first series or segment, each with its latest prediction.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Fan {
    pub account: u32,
    pub points: VecDeque<FanPoint>,
}

impl Fan {
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    #[inline]
    pub fn add(&mut self, account: u32, position: i64, y: f64, quantiles: &[f64]) {
        if self.points.is_empty() {
            self.account = account;
        }
        if account == self.account {
            let (is_full, points) = (self.points.len() >= FAN_POINTS, &mut self.points);
            let replaced = points.pop_back_if(|last| last.position == position);
            let mut point =
                replaced.or_else(|| points.pop_front_if(|_| is_full)).unwrap_or_default();
            (point.position, point.y) = (position, y);
            quantiles.clone_into(&mut point.quantiles);
            points.push_back(point);
        }
    }
}
