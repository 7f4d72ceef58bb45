//! What is known about the loss along one direction.

use serde::{Deserialize, Serialize};

use super::Rates;

const MIN_VARIANCE: f64 = 1e-8;

/// Along it, the loss is modelled as `curvature × (distance to the optimum)²`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Direction {
    /// The variance of the optimum's place.
    pub variance: f64,
    /// 0 until the first probe.
    pub curvature: f64,
    /// The curvature's relative variance.
    pub doubt: f64,
    /// A running mean of signed surprises, which has variance 1 if they are only noise.
    pub trend: f64,
    /// The share of the variance that the last probe removed.
    pub gain: f64,
    /// The signed length of the next probe.
    pub probe: f64,
    /// The share of blocks in which it should be probed.
    pub share: f64,
    /// It is probed when this reaches 1.
    pub turn: f64,
}

impl Direction {
    pub fn new(variance: f64, doubt: f64, turn: f64) -> Self {
        Self { variance, doubt, turn, ..Self::default() }
    }

    /// Sets the probe's length, a multiple of `step` unless that is 0. A probe that has to be
    /// longer than the variance asks for is made more rarely.
    pub fn size(&mut self, step: f64, reach: f64, lessons: u64, rates: &Rates) {
        if step > 0.0 {
            let floor = step.min(0.3).powi(2) / (reach * ((lessons + 1) as f64).sqrt());
            self.variance = self.variance.max(floor);
        }
        self.probe = (reach * self.variance).sqrt().min(rates.max_probe);
        if step > 0.0 {
            self.probe = (self.probe / step).round().max(1.0) * step;
        }
        self.share = self.variance / (self.probe * self.probe);
    }

    /// What the probe adds to the second difference.
    pub fn height(&self) -> f64 {
        self.curvature * self.probe * self.probe
    }

    /// What the probe adds to the first difference, for each unit of distance from the optimum.
    pub fn lever(&self) -> f64 {
        2.0 * self.curvature * self.probe
    }

    /// Takes its share of an `error` in the second difference, whose variance is `spread`.
    pub fn fit_curvature(&mut self, error: f64, spread: f64, rates: &Rates) {
        let pull = self.doubt * self.height();
        self.curvature *= (1.0 + pull * error / spread).clamp(rates.curvature_fall.min(0.9), 2.5);
        self.doubt = (self.doubt - pull * pull / spread).max(0.0);
    }

    /// Takes its share of a first difference that was `surprise` deviations from the expected,
    /// with variance `spread`. Gives the step to make.
    pub fn step(&mut self, surprise: f64, spread: f64, shared_trend: f64, rates: &Rates) -> f64 {
        let gain = self.lever().powi(2) * self.variance / spread;
        let step = -rates.overshoot * self.variance * self.lever() * surprise / spread.sqrt();
        let rate = (rates.trend_rate * gain).max(rates.min_trend_rate).min(rates.max_trend_rate);
        self.trend = (1.0 - rate) * self.trend
            + (rate * (2.0 - rate)).sqrt() * surprise * self.probe.signum();
        let own_trend = self.trend * self.trend;
        self.gain = gain;
        let unrest = rates.own_trend * own_trend + rates.shared_trend * shared_trend - rates.calm;
        let change =
            (1.0 - gain.min(rates.max_shrink.min(0.95))) * libm::exp((rate * unrest).min(1.0));
        self.variance = (self.variance * change).min(rates.max_variance).max(MIN_VARIANCE);
        self.doubt = rates.max_doubt.min(self.doubt + rates.doubt_growth * gain);
        self.curvature *= 1.0 - rates.curvature_decay * rate;
        step
    }

    /// Allows for the optimum being far enough away to cost `rise`.
    pub fn recover(&mut self, rise: f64, rates: &Rates) {
        if self.curvature > 0.0 {
            self.variance = self.variance.max((rise / self.curvature).min(rates.max_variance));
        }
    }
}
