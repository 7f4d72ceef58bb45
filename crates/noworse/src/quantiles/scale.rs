//! The size of the errors that remain after the ordinary learner's correction.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The gains of the running means, for one round of labels.
const SLOW: f64 = 0.03;
const FAST: f64 = 0.3;
/// A forecast is taken to be at most this many times the series' usual one.
const MAX_GROWTH: f64 = 30.0;
/// A horizon's ratio starts at 1, as if this many errors had said so. It remembers about so many.
const PRIOR_ERRORS: f32 = 4.0;
const MOST_ERRORS: f32 = 500.0;
/// One error counts as at most this many usual ones.
const MAX_RATIO: f64 = 8.0;

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SeriesScale {
    labels: f64,
    slow_error: f64,
    fast_error: f64,
    /// The mean size of the baseline.
    level: f64,
    fractional_labels: u32,
    /// While a round of labels is learned, how many of them are this series'.
    pub rows_now: f32,
}

impl SeriesScale {
    #[inline]
    pub fn mean_error(&self) -> f64 {
        self.slow_error
    }

    #[inline]
    pub fn has_whole_labels(&self) -> bool {
        self.labels > 0.0 && self.fractional_labels == 0
    }

    /// Three guesses at a forecast's absolute error, if the series has had a label: the slow mean,
    /// the same for errors that grow with the forecast, and the fast mean.
    #[inline]
    pub fn sizes(&self, baseline: f64, horizon_ratio: f64) -> Option<[f64; 3]> {
        let growth = if self.level > 0.0 { baseline.abs() / self.level } else { 1.0 };
        let root = growth.min(MAX_GROWTH).sqrt();
        let sizes = [self.slow_error, self.slow_error * root * root.sqrt(), self.fast_error];
        (self.labels > 0.0).then(|| sizes.map(|size| size * horizon_ratio))
    }

    #[inline]
    pub fn learn(&mut self, y: f64, baseline: f64, error: f64) {
        self.labels += 1.0;
        let [slow, fast] =
            [SLOW, FAST].map(|gain| (gain / f64::from(self.rows_now)).max(1.0 / self.labels));
        self.slow_error += slow * (error - self.slow_error);
        self.fast_error += fast * (error - self.fast_error);
        self.level += slow * (baseline.abs() - self.level);
        self.fractional_labels |= u32::from(y.fract() != 0.0);
    }
}

/// Each horizon's errors over their series' mean error, across all series.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct HorizonScales(Vec<HorizonScale>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct HorizonScale {
    horizon: i32,
    errors: f32,
    ratio: f32,
}

impl HorizonScales {
    #[inline]
    pub fn ratio(&self, horizon: i32) -> f64 {
        self.0.iter().find(|known| known.horizon == horizon).map_or(1.0, |known| known.ratio.into())
    }

    #[inline]
    pub fn learn(&mut self, horizon: i32, error: f64, series_error: f64) {
        if series_error > 0.0 {
            let at =
                self.0.iter().position(|known| known.horizon == horizon).unwrap_or_else(|| {
                    self.0.push(HorizonScale { horizon, errors: PRIOR_ERRORS, ratio: 1.0 });
                    self.0.len() - 1
                });
            let scale = &mut self.0[at];
            scale.errors = (scale.errors + 1.0).min(MOST_ERRORS);
            scale.ratio +=
                ((error / series_error).min(MAX_RATIO) as f32 - scale.ratio) / scale.errors;
        }
    }
}
