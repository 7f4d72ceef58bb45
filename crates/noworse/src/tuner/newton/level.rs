//! The loss at the centre, and its noise.

use serde::{Deserialize, Serialize};

use super::Rates;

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
        (self.noise, self.usual_noise, self.count) = (noise.max(1e-200), noise, 1.0);
    }

    /// Whether too little is known to go without measuring the centre.
    pub fn is_young(&self) -> bool {
        self.count < 2.0
    }

    /// Takes a centre's loss. Only rises count as noise, so that progress does not.
    pub fn measure(&mut self, loss: f64) {
        self.count_rise(loss);
        (self.last, self.fall, self.fall_variance) = (loss, 0.0, 0.0);
    }

    fn count_rise(&mut self, loss: f64) {
        if self.count > 0.0 {
            self.count += 1.0;
            let rise = (loss - self.last).max(0.0).powi(2);
            let believed = rise.min(30.0 * self.noise.max(self.usual_noise));
            self.noise += (1.0 / self.count).max(0.02) * (believed - self.noise);
            self.usual_noise += (rise - self.usual_noise) / self.count;
            self.noise = self.noise.max(1e-6 * self.usual_noise).max(1e-200);
        }
    }

    pub fn retreat(&mut self, alarming: f64) {
        self.count_rise(alarming.min(self.last + 8.0 * self.noise.max(self.usual_noise).sqrt()));
    }

    /// How far `loss` is above the last centre's, if that is too far for noise.
    pub fn alarming_rise(&self, loss: f64, rates: &Rates) -> Option<f64> {
        let limit = rates.alarm * (self.noise + self.fall_variance).sqrt();
        Some(loss - self.last).filter(|&rise| limit > 0.0 && rise > limit)
    }

    pub fn expect_fall(&mut self, fall: f64, rates: &Rates) {
        self.fall += fall;
        self.fall_variance += rates.misfit * fall * fall;
    }

    /// The centre's loss now.
    pub fn expected(&self) -> f64 {
        self.last - self.fall
    }

    /// The variance that [`expected`](Self::expected) has beyond one loss's.
    pub fn doubt(&self) -> f64 {
        self.fall_variance
    }
}
