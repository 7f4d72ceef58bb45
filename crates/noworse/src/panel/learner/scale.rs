//! The size of a series' errors, which is the unit of all that the series share.

use serde::{Deserialize, Serialize};

use super::numeric::{rough_exp2, rough_log2};
use super::series::Series;

/// The panel's guess at a series' scale counts as this many of the series' own actuals.
const PRIOR_COUNT: f64 = 4.0;
/// The guess is kept within this factor of the series' own errors, in case the series is unlike
/// all others.
const PRIOR_RANGE: f64 = 8.0;
/// A series pulls the line as if it lay at most this many doublings from it.
const MAX_DISTANCE: f64 = 8.0;
/// Scales stay between this and its inverse, so that dividing by one cannot overflow.
const MAX_SCALE: f64 = 1e150;
/// Before the panel's first actual, errors are taken to be this share of the baseline.
const FIRST_SHARE: f64 = 0.1;
/// What the fit keeps of its past in each round: as much as a series' own scale does.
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

impl Line {
    #[inline(always)]
    fn at(self, log_level: f64) -> f64 {
        self.error + self.slope * (log_level - self.level)
    }
}

impl Scales {
    /// The scale of a forecast, unless nothing at all is known of the errors.
    #[inline(always)]
    pub fn of(&self, series: &Series, baseline: f64) -> Option<f64> {
        let level = if series.mean_level > 0.0 { series.mean_level } else { baseline.abs() };
        let guess = match self.line {
            Some(line) if level > 0.0 => rough_exp2(line.at(rough_log2(level))),
            Some(line) => rough_exp2(line.error),
            None => FIRST_SHARE * level,
        };
        let own = series.mean_error;
        let guess =
            if own > 0.0 { guess.min(own * PRIOR_RANGE).max(own / PRIOR_RANGE) } else { guess };
        let scale = own + (guess - own) * PRIOR_COUNT / (PRIOR_COUNT + series.scale_count);
        (1.0 / MAX_SCALE..MAX_SCALE).contains(&scale).then_some(scale)
    }

    #[inline(always)]
    pub fn learn(&mut self, series: &Series) {
        if series.mean_error > 0.0 && series.mean_level > 0.0 {
            let (x, mut y) = (rough_log2(series.mean_level), rough_log2(series.mean_error));
            if let Some(line) = self.line {
                y = y.min(line.at(x) + MAX_DISTANCE).max(line.at(x) - MAX_DISTANCE);
            }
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
