//! Divides the stream into rounds, and measures how much of it is in flight.
//!
//! A round is one issue time of the panel, with the actuals that follow it. Forgetting goes by
//! rounds and not by calls, so it does not matter how a caller splits its work. A *wait* is the
//! number of rounds from a forecast to its actual.

use serde::{Deserialize, Serialize};

use super::numeric::{rough_exp2, rough_log2};
use crate::Time;

/// The least gain of the typical gap between issue times, so one odd gap moves it little.
const GAP_GAIN: f64 = 0.02;
/// A gap counts as at most this many doublings from the typical one, in case a time is absurd.
const MAX_GAP_CHANGE: f64 = 3.0;
/// What the means over rounds keep of their past: about ten rounds.
const KEEP: f32 = 0.9;
/// Longer waits, in rounds, count as this long, so that absurd times cannot stop the learning.
const MAX_WAIT: f32 = 32.0;
/// For the same reason, a wait counts as at most this many times the mean.
const MAX_WAIT_RATIO: f32 = 4.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Rounds {
    pub number: u32,
    started: Time,
    /// The mean logarithm of the gap between a series' issue times, and the weight behind it.
    log_gap: f64,
    gaps: f64,
    /// The rows that were learned in this round.
    rows: u32,
    /// Running sums over past rounds of 1 and of their rows.
    past_rounds: f32,
    past_rows: f32,
    /// Running sums over actuals of 1 and of their forecasts' mean wait.
    actuals: f32,
    waits: f32,
    /// The waits that have passed since the last fit.
    elapsed: f32,
}

/// What a fit of the shared parts needs to know about the stream.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fit {
    /// How many rows tell as much as one independent row. Rows of one round share their causes, and
    /// so do the rounds of one wait.
    pub dependence: f32,
    elapsed: f32,
}

impl Fit {
    /// What sums with a memory of this many waits keep since the last fit.
    pub fn keep(self, memory: f32) -> f32 {
        libm::expf(-self.elapsed / memory)
    }
}

impl Rounds {
    /// Notes the gap between two issue times of one series.
    pub fn observe(&mut self, earlier: Time, later: Time) {
        if earlier == later {
            return;
        }
        self.gaps = (self.gaps + 1.0).min(1.0 / GAP_GAIN);
        let change = rough_log2(later.abs_diff(earlier) as f64) - self.log_gap;
        let limit = if self.gaps > 1.0 { MAX_GAP_CHANGE } else { f64::INFINITY };
        self.log_gap += change.min(limit).max(-limit) / self.gaps;
    }

    /// Begins a round if `issued` is half a typical gap from this one's start, and says if it did.
    pub fn advance(&mut self, issued: Time) -> bool {
        if issued == self.started
            || (issued.abs_diff(self.started) as f64) < rough_exp2(self.log_gap - 1.0)
        {
            return false;
        }
        self.started = issued;
        if self.rows == 0 {
            return false;
        }
        self.number = self.number.wrapping_add(1);
        self.elapsed += 1.0 / self.wait();
        self.past_rounds = KEEP * self.past_rounds + 1.0;
        self.past_rows = KEEP * self.past_rows + self.rows as f32;
        (self.actuals, self.waits, self.rows) = (KEEP * self.actuals, KEEP * self.waits, 0);
        true
    }

    /// Notes an actual with this many forecasts, which were issued at about `issued`.
    pub fn learn(&mut self, rows: usize, issued: Time, last_issued: Time) {
        let rounds = last_issued.abs_diff(issued) as f64 * rough_exp2(-self.log_gap);
        self.rows = self.rows.saturating_add(rows as u32);
        self.waits += (1.0 + rounds as f32).min(MAX_WAIT).min(MAX_WAIT_RATIO * self.wait());
        self.actuals += 1.0;
    }

    pub fn begin_fit(&mut self) -> Fit {
        let dependence = self.rows_per_round().sqrt() * self.wait();
        Fit { dependence, elapsed: std::mem::take(&mut self.elapsed) }
    }

    /// How many rounds a forecast waits for its actual.
    pub fn wait(&self) -> f32 {
        (self.waits / self.actuals).max(1.0)
    }

    pub fn rows_per_round(&self) -> f32 {
        (self.past_rows / self.past_rounds).max(self.rows as f32).max(1.0)
    }
}
