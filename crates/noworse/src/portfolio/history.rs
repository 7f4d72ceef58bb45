//! A run's course, kept in bounded memory for its charts.

use serde::{Deserialize, Serialize};

use crate::convex::vector::{add_scaled, scale};

const MAX_STRETCHES: usize = 512;

/// Periods that follow each other, in brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stretch {
    /// The number of periods.
    pub periods: u64,
    /// When it ends: the day's `at`, or the period's number if the table has no days.
    pub end: f64,
    /// The wealth at its end.
    pub wealth: f64,
    /// The index's wealth at its end.
    pub index_wealth: f64,
    /// The unguarded strategy's wealth at its end.
    pub unguarded_wealth: f64,
    /// The lowest wealth ÷ the index's wealth.
    pub min_ratio: f64,
    /// The deepest fall from a peak.
    pub drawdown: f64,
    /// The index's deepest fall from a peak.
    pub index_drawdown: f64,
    /// The mean turnover.
    pub turnover: f64,
    /// The mean share of the way to the index that the floor moved the weights.
    pub held_back: f64,
    /// The mean weights.
    pub weights: Vec<f64>,
}

impl Stretch {
    fn extend(&mut self, next: &Self) {
        self.periods += next.periods;
        let share = next.periods as f64 / self.periods as f64;
        (self.end, self.wealth) = (next.end, next.wealth);
        (self.index_wealth, self.unguarded_wealth) = (next.index_wealth, next.unguarded_wealth);
        self.min_ratio = self.min_ratio.min(next.min_ratio);
        self.drawdown = self.drawdown.max(next.drawdown);
        self.index_drawdown = self.index_drawdown.max(next.index_drawdown);
        self.turnover += share * (next.turnover - self.turnover);
        self.held_back += share * (next.held_back - self.held_back);
        scale(&mut self.weights, 1.0 - share);
        add_scaled(&mut self.weights, share, &next.weights);
    }
}

/// Stretches of one length, which doubles whenever they grow too many.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct History {
    doublings: u32,
    stretches: Vec<Stretch>,
}

impl History {
    pub(super) fn add(&mut self, period: Stretch) {
        if let Some(last) = self.stretches.last_mut().filter(|s| s.periods < 1 << self.doublings) {
            return last.extend(&period);
        }
        if self.stretches.len() == MAX_STRETCHES {
            let merge = |[first, second]: &[Stretch; 2]| {
                let mut both = first.clone();
                both.extend(second);
                both
            };
            self.stretches = self.stretches.as_chunks().0.iter().map(merge).collect();
            self.doublings += 1;
        }
        self.stretches.push(period);
    }

    pub(super) fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }
}
