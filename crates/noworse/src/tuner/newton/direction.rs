//! What is known about the loss along one direction.

use serde::{Deserialize, Serialize};

use super::Rates;

const MIN_VARIANCE: f64 = 1e-8;
pub(super) const MAX_VARIANCE: f64 = 0.04;
const MAX_PROBE: f64 = 0.3;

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
    /// The signed length of the next probe.
    pub probe: f64,
    /// It is probed when this reaches 1.
    pub turn: f64,
}

impl Direction {
    pub fn new(variance: f64, turn: f64) -> Self {
        Self { variance, doubt: 0.5, turn, ..Self::default() }
    }

    /// Sets the probe's length, a multiple of `step` unless that is 0.
    pub fn size(&mut self, step: f64, lessons: u64, rates: &Rates) {
        if step > 0.0 {
            let floor = step.min(MAX_PROBE).powi(2) / (rates.reach * ((lessons + 1) as f64).sqrt());
            self.variance = self.variance.max(floor);
        }
        self.probe = (rates.reach * self.variance).sqrt().min(MAX_PROBE);
        if step > 0.0 {
            self.probe = (self.probe / step).round().max(1.0) * step;
        }
    }

    /// How often it should be probed: more rarely if the probe is longer than its variance needs.
    pub fn share(&self) -> f64 {
        self.variance / (self.probe * self.probe)
    }

    /// The probe's length, stretched if need be to add `height` to the loss. Curvature shows only
    /// in probes that rise above the noise.
    pub fn reaching(&self, height: f64) -> f64 {
        if height > self.height() && self.curvature > 0.0 {
            (height / self.curvature).sqrt().min(MAX_PROBE)
        } else {
            self.probe
        }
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
        self.curvature *= (1.0 + pull * error / spread).max(rates.curvature_fall).min(2.5);
        self.doubt = (self.doubt - pull * pull / spread).max(0.0);
    }

    /// Takes its share of a first difference that was `surprise` deviations from the expected,
    /// with variance `spread`. Gives the step to make, and the filter's gain.
    pub fn step(
        &mut self,
        surprise: f64,
        spread: f64,
        shared_trend: f64,
        rates: &Rates,
    ) -> (f64, f64) {
        let gain = self.lever().powi(2) * self.variance / spread;
        let step = -rates.overshoot * self.variance * self.lever() * surprise / spread.sqrt();
        let rate = (rates.trend_rate * gain).max(rates.min_trend_rate).min(rates.max_trend_rate);
        let news = (rate * (2.0 - rate)).sqrt() * surprise * self.probe.signum();
        self.trend = (1.0 - rate) * self.trend + news;
        let unrest = 0.1 * self.trend * self.trend + 0.6 * shared_trend - rates.calm;
        let change = (1.0 - gain.min(rates.max_gain)) * libm::exp((rate * unrest).min(1.0));
        self.variance = (self.variance * change).clamp(MIN_VARIANCE, MAX_VARIANCE);
        self.doubt = rates.max_doubt.min(self.doubt + rates.doubt_growth * gain);
        self.curvature *= 1.0 - 0.03 * rate;
        (step, gain)
    }

    /// Allows for the optimum being far enough away to cost `rise`.
    pub fn widen(&mut self, rise: f64) {
        if self.curvature > 0.0 {
            self.variance = self.variance.max((rise / self.curvature).min(MAX_VARIANCE));
        }
    }

    /// Changes the curvature after a turn. The flatter it becomes, the less is known along it.
    pub fn bend_by(&mut self, change: f64) {
        let ratio = self.curvature / (self.curvature + change);
        self.curvature += change;
        self.variance = (self.variance * ratio * ratio.sqrt()).clamp(MIN_VARIANCE, MAX_VARIANCE);
        self.doubt = (self.doubt * ratio.max(1.0)).min(1.0);
    }
}
