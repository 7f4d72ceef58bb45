//! The loss at the centre, and its noise.

use serde::{Deserialize, Serialize};

use super::Rates;

/// The relative variance of what a step is expected to save.
const MISFIT: f64 = 0.065;

const MIN_NOISE: f64 = 1e-200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Level {
    /// The variance of one loss, lately.
    pub noise: f64,
    /// The same over the whole run.
    usual_noise: f64,
    /// The centres that the noise rests on; 0 until the loss has varied.
    count: f64,
    /// The last centre's loss.
    last: f64,
    /// How much the steps since then should have saved, and the variance of that.
    fall: f64,
    fall_variance: f64,
}

impl Level {
    pub fn start(&mut self, noise: f64) {
        (self.noise, self.usual_noise, self.count) = (noise.max(MIN_NOISE), noise, 1.0);
    }

    /// Whether too little is known to go without measuring the centre.
    pub fn is_young(&self) -> bool {
        self.count < 2.0
    }

    /// The centre's loss now.
    pub fn expected(&self) -> f64 {
        self.last - self.fall
    }

    /// The deviation of [`expected`](Self::expected).
    pub fn deviation(&self) -> f64 {
        (self.noise + self.fall_variance).sqrt()
    }

    pub fn expect_fall(&mut self, fall: f64) {
        self.fall += fall;
        self.fall_variance += MISFIT * fall * fall;
    }

    /// Takes a centre's loss, and learns the noise from its change.
    pub fn measure(&mut self, loss: f64, rates: &Rates) {
        self.count_change(loss, rates);
        self.restart(loss);
    }

    /// Takes the loss of a centre that was picked for it, and so says nothing of the noise.
    pub fn restart(&mut self, loss: f64) {
        (self.last, self.fall, self.fall_variance) = (loss, 0.0, 0.0);
    }

    /// How far `loss` is above the last centre's, if that is too far for noise.
    pub fn alarming_rise(&self, loss: f64, rates: &Rates) -> Option<f64> {
        let limit = rates.alarm * self.deviation();
        Some(loss - self.last).filter(|&rise| limit > 0.0 && rise > limit)
    }

    /// Counts part of an alarming rise as noise, so that frequent alarms raise their own limit.
    pub fn count_alarm(&mut self, loss: f64, rates: &Rates) {
        let most = self.last + 8.0 * self.noise.max(self.usual_noise).sqrt();
        self.count_change(loss.min(most), rates);
    }

    /// Falls count for little, so that progress is not taken for noise.
    fn count_change(&mut self, loss: f64, rates: &Rates) {
        if self.count == 0.0 {
            return;
        }
        self.count += 1.0;
        let rise = (loss - self.last).max(0.0).powi(2);
        let fall = (self.expected() - loss).max(0.0).powi(2).min(8.0 * self.noise);
        let sample = rise + rates.fall_weight * (fall - rise);
        let believed = sample.min(30.0 * self.noise.max(self.usual_noise));
        self.noise += (1.0 / self.count).max(0.02) * (believed - self.noise);
        self.usual_noise += (sample - self.usual_noise) / self.count;
        self.noise = self.noise.max(1e-6 * self.usual_noise).max(MIN_NOISE);
    }
}
