//! Builds a forecast's inputs, in units that all series share.

use super::columns::MAX_COLUMNS;
use super::numeric::{LANES, clip};
use super::series::Series;
use super::{Forecast, PanelLearner, pass};

/// The inputs that every forecast has. Those of the challengers and the columns follow.
pub(super) const CORE: usize = 32;
/// The first inputs are differences in the series' own unit, divided by its scale. The other core
/// inputs are pure numbers.
pub(super) const DIFFERENCES: usize = 13;
/// Challengers after this many are candidates, but not inputs.
const CHALLENGER_INPUTS: usize = 8;
pub(super) const MAX_INPUTS: usize = CORE + CHALLENGER_INPUTS + 2 * MAX_COLUMNS;
/// A row's categories and words after this many are ignored.
pub(super) const MAX_TOKENS: usize = 8;
/// The largest input, so that one wild value cannot decide a proposal.
const INPUT_CLIP: f32 = 6.0;

#[derive(Debug, Clone)]
pub(super) struct Inputs {
    /// The series' scale, which is the unit of inputs and corrections.
    pub scale: f64,
    /// The baseline's size against the series' usual one.
    pub level: f32,
    pub horizon: usize,
    pub tokens: [u16; MAX_TOKENS],
    pub token_count: usize,
    pub values: [f32; MAX_INPUTS],
    /// How many values are in use. It is even.
    pub len: usize,
}

impl Inputs {
    pub const EMPTY: Self = Self {
        scale: 0.0,
        level: 1.0,
        horizon: 0,
        tokens: [0; MAX_TOKENS],
        token_count: 0,
        values: [0.0; MAX_INPUTS],
        len: 0,
    };

    /// The values, padded with zeros to whole blocks.
    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        &self.values[..self.len.next_multiple_of(LANES)]
    }

    #[inline(always)]
    pub fn tokens(&self) -> &[u16] {
        &self.tokens[..self.token_count]
    }
}

/// Where the columns' inputs start.
pub(super) fn first_column(challengers: usize) -> usize {
    CORE + challengers.min(CHALLENGER_INPUTS).next_multiple_of(2)
}

impl PanelLearner {
    /// Fills empty `inputs`.
    #[inline(always)]
    pub(super) fn gather(
        &self,
        forecast: &Forecast<'_>,
        series: &Series,
        scale: f64,
        inputs: &mut Inputs,
    ) {
        let baseline = forecast.baseline;
        let period = self.calendar.period(forecast.time);
        let slots = self.calendar.slots(forecast.time);
        inputs.horizon = self.calendar.horizon(forecast.issued, period);
        inputs.scale = pass::round_scale(scale);
        let per_scale = 1.0 / inputs.scale;
        let scaled = |difference: f64| (difference * per_scale) as f32;
        let from_baseline = |value: f64| scaled(value - baseline);
        let x = &mut inputs.values;

        if series.has_actuals() {
            x[..4].copy_from_slice(&series.errors.map(scaled));
            x[4..8].copy_from_slice(&series.actuals.map(from_baseline));
            x[8] = scaled(series.last_actual - series.last_baseline);
            x[9] = from_baseline(series.last_actual);
            let floor = 0.1 * scale;
            inputs.level = (((baseline.abs() + floor) / (series.mean_level + floor)) as f32)
                .clamp(1.0 / 16.0, 16.0);
        }
        x[10] = series.baseline_of(period).map_or(0.0, from_baseline);
        x[11] = series.baseline_of(period - 1).map_or(0.0, from_baseline);
        x[12] = scaled(baseline) / (1.0 + 0.25 * scaled(baseline).abs());

        x[13] = 1.0;
        x[14..16].copy_from_slice(&series.horizons[inputs.horizon].means()[1..]);
        x[16..19].copy_from_slice(&series.short_season[slots.short].means());
        x[19] = series.long_season(slots.long);
        let overall = self.pools.overall();
        x[20..22].copy_from_slice(&overall);
        x[22..24].copy_from_slice(&self.pools.horizon(inputs.horizon));
        x[24..30].copy_from_slice(self.pools.seasons(slots).as_flattened());
        for &token in forecast.row.tokens.iter().take(MAX_TOKENS) {
            if let Some((category, means)) = self.pools.category(token) {
                inputs.tokens[inputs.token_count] = category;
                inputs.token_count += 1;
                x[30] += means[0] - overall[0];
                x[31] += means[1] - overall[1];
            }
        }

        let first_column = first_column(self.challengers);
        for (x, &challenger) in x[CORE..first_column].iter_mut().zip(forecast.challengers) {
            *x = from_baseline(challenger);
        }
        let index = forecast.series as usize;
        self.columns.write(index, forecast.row, baseline, per_scale, &mut x[first_column..]);
        inputs.len = first_column + 2 * self.columns.len();
        x[..inputs.len.next_multiple_of(LANES)].iter_mut().for_each(|x| *x = clip(*x, INPUT_CLIP));
    }
}
