//! How pending predictions share one budget.

use serde::{Deserialize, Serialize};

/// The rest of a run, and predictions beyond it, are taken to ask for at least these shares of a
/// prediction's own ask. Large asks come in bursts, and the first must leave room for the rest.
const LEAST_RIVALS: [f64; 2] = [0.3, 0.7];
/// With this many runs pending, they are treated like predictions that come one by one.
const MANY_RUNS: f64 = 16.0;

/// Gives each prediction a part of the free budget in proportion to what it asks for, against the
/// usual ask of those still to come before labels free more. Shrinking all moves by one factor is
/// the split that gains the most. The promise holds under any split.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sharing {
    /// A running mean of the asks.
    usual: f64,
    /// The length of the last finished run of predictions with no label between them.
    last_run: u64,
    run: u64,
}

impl Sharing {
    /// The part of `free` that a prediction may put at risk, when it asks for `ask`.
    #[inline]
    pub fn part(&self, free: f64, pending: u64, ask: f64) -> f64 {
        let rest_of_run = self.last_run.saturating_sub(self.run + 1);
        let earlier = pending.saturating_sub(self.run.min(self.last_run));
        if earlier + rest_of_run == 0 {
            return free;
        }
        let ratio = Some(self.usual / ask).filter(|ratio| !ratio.is_nan()).unwrap_or(1.0);
        let [near, far] = LEAST_RIVALS.map(|least| ratio.clamp(least, 16.0));
        // Where few runs are pending, the next labels free room for the next run at once.
        let mut later = ((earlier + 1) as f64).sqrt() - 1.0;
        if self.last_run > 1 {
            let runs = earlier as f64 / self.last_run as f64;
            later *= 0.5 + 0.5 * (runs / MANY_RUNS).min(1.0);
        }
        free / (1.0 + (rest_of_run as f64 * near + later * far))
    }

    /// Notes a prediction.
    #[inline]
    pub fn issued(&mut self, ask: f64) {
        self.run += 1;
        if self.usual < 1e-280 {
            self.usual = ask.min(1e280);
        } else {
            self.usual += (ask.min(16.0 * self.usual).min(1e280) - self.usual) / 32.0;
        }
    }

    /// Notes a label.
    #[inline]
    pub fn settled(&mut self) {
        if self.run > 0 {
            self.last_run = std::mem::take(&mut self.run);
        }
    }
}
