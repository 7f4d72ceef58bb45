//! The size of a series' errors, which is the unit of all that the series share.

use serde::{Deserialize, Serialize};

use super::numeric::{rough_exp2, rough_log2};
use super::series::Series;

/// The panel's guess at a series' scale counts as this many of the series' own actuals.
const PRIOR_COUNT: f32 = 2.0;
/// The guess is kept within this factor of the series' own errors, in case the series is unlike
/// all others.
const PRIOR_RANGE: f32 = 8.0;
/// The scale is at least this share of the latest errors, so it follows a break at once.
const BREAK_SHARE: f32 = 0.5;
/// What the fit keeps of its past in each round.
const KEEP: f64 = 0.95;

/// A straight line through all series' log error against log level. Its slope is near 0 for
/// temperatures, ½ for counts and 1 for revenues.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Scales {
    /// With x the log level and y the log error, the sums of 1, x, y, x² and xy.
    sums: [f64; 5],
    line: Option<Line>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Line {
    level: f64,
    error: f64,
    slope: f64,
}

impl Scales {
    /// The scale of a forecast, unless nothing at all is known of the errors.
    pub fn of(&self, series: &Series, baseline: f64) -> Option<f64> {
        let level = if series.mean_level > 0.0 { series.mean_level } else { baseline.abs() };
        let Some(line) = self.line else { return (level > 1e-200).then_some(0.1 * level) };
        let above = if level > 0.0 { rough_log2(level) - line.level } else { 0.0 };
        let guess = rough_exp2(line.error + line.slope * above);
        let own = series.mean_error;
        let range = f64::from(PRIOR_RANGE);
        let guess = if own > 0.0 { guess.min(own * range).max(own / range) } else { guess };
        let share = f64::from(PRIOR_COUNT) / (f64::from(PRIOR_COUNT) + series.scale_count);
        let scale =
            (own + share * (guess - own)).max(f64::from(BREAK_SHARE) * series.errors[0].abs());
        (scale > 1e-200 && scale < 1e200).then_some(scale)
    }

    /// How many times the typical series' scale this one is.
    pub fn relative(&self, scale: f64) -> f32 {
        self.line.map_or(1.0, |line| (scale * rough_exp2(-line.error)) as f32)
    }

    pub fn learn(&mut self, series: &Series) {
        if series.mean_error > 0.0 && series.mean_level > 0.0 {
            let (x, y) = (rough_log2(series.mean_level), rough_log2(series.mean_error));
            self.sums
                .iter_mut()
                .zip([1.0, x, y, x * x, x * y])
                .for_each(|(sum, term)| *sum += term);
        }
    }

    pub fn end_round(&mut self) {
        self.sums.iter_mut().for_each(|sum| *sum *= KEEP);
    }

    pub fn step(&mut self) {
        if self.sums[0] > 1e-9 {
            let [_, level, error, square, product] = self.sums.map(|sum| sum / self.sums[0]);
            // While all levels are alike, the small terms make errors proportional to the level.
            let slope = (product - level * error + 0.01) / (square - level * level + 0.01);
            self.line = Some(Line { level, error, slope: slope.clamp(0.0, 1.0) });
        }
    }
}
