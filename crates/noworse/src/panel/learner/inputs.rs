//! Builds a forecast's inputs, in units that all series share.

use std::ops::Range;

use super::columns::MAX_COLUMNS;
use super::numeric::{LANES, clip};
use super::series::Series;
use super::{Forecast, PanelLearner};

/// The inputs that every forecast has. Two for each challenger and each column follow: its distance
/// from the baseline, and a pure number.
const CORE: usize = 32;
/// The first inputs are differences in the series' own unit, divided by its scale.
const DIFFERENCES: usize = 11;
/// The inputs that many series have in common.
pub(super) const POOLED: Range<usize> = 19..CORE;
/// Challengers after this many are candidates, but not inputs.
const CHALLENGER_INPUTS: usize = 4;
pub(super) const MAX_INPUTS: usize = CORE + 2 * (CHALLENGER_INPUTS + MAX_COLUMNS);
/// A row's categories and words after this many are ignored, which keeps a pass small.
pub(super) const MAX_TOKENS: usize = 8;
/// The largest input, so that one wild value cannot decide a proposal.
pub(super) const INPUT_CLIP: f32 = 6.0;
/// The largest factor by which a baseline counts as above or below the series' usual one.
const MAX_RATIO: f32 = 16.0;
/// A baseline of this many scales is usual for demand, and has the level 1.
const USUAL_HEIGHT: f32 = 3.0;
/// Beyond this many scales, a baseline's distance from 0 says nothing about its errors.
const MAX_HEIGHT: f32 = 20.0;

#[derive(Debug, Clone)]
pub(super) struct Inputs {
    /// The series' scale, which is the unit of inputs and corrections.
    pub scale: f64,
    /// How large an effect that multiplies the baseline is here, compared with a usual forecast.
    pub level: f32,
    /// The horizon's bucket.
    pub horizon: usize,
    pub categories: [u16; MAX_TOKENS],
    pub category_count: usize,
    /// The inputs, and then zeros.
    pub values: [f32; MAX_INPUTS],
    /// How many inputs there are. It is even.
    pub len: usize,
}

impl Inputs {
    pub const EMPTY: Self = Self {
        scale: 0.0,
        level: 0.0,
        horizon: 0,
        categories: [0; MAX_TOKENS],
        category_count: 0,
        values: [0.0; MAX_INPUTS],
        len: 0,
    };

    /// The inputs, padded with zeros to whole blocks.
    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        &self.values[..self.len.next_multiple_of(LANES)]
    }

    #[inline(always)]
    pub fn categories(&self) -> &[u16] {
        &self.categories[..self.category_count]
    }

    /// Whether the input at this place is other than a difference in the series' own unit.
    pub const fn is_pure_number(place: usize) -> bool {
        if place < CORE { place >= DIFFERENCES } else { place % 2 == 1 }
    }
}

impl PanelLearner {
    /// Fills empty `inputs`. They use only actuals that have come and forecasts that were issued.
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
        let horizon = self.calendar.horizon(forecast.issued, period);
        let per_scale = 1.0 / scale;
        let scaled = |difference: f64| (difference * per_scale) as f32;
        let from_baseline = |value: f64| scaled(value - baseline);
        let x = &mut inputs.values;

        // The series' history, seen from this baseline.
        let mut ratio = 1.0;
        if series.has_actuals() {
            x[..3].copy_from_slice(&series.errors.map(scaled));
            x[3..6].copy_from_slice(&series.actuals.map(from_baseline));
            x[6] = scaled(series.last_error);
            x[7] = from_baseline(series.last_actual);
            // A tenth of a scale on both sides gives baselines of 0 a ratio.
            ratio = (scaled(baseline).abs() + 0.1) / (scaled(series.mean_level) + 0.1);
            ratio = clip(ratio, MAX_RATIO).max(1.0 / MAX_RATIO);
        }
        x[8] = series.baseline_of(period).map_or(0.0, from_baseline);
        x[9] = series.baseline_of(period - 1).map_or(0.0, from_baseline);
        // The baseline itself, for a bias in percent. It levels off at 4, far from 0.
        let height = clip(scaled(baseline), 1e6);
        x[10] = height / (1.0 + 0.25 * height.abs());

        // The series' scaled errors in like cases.
        x[11] = 2.0 * (ratio - 1.0) / (ratio + 1.0);
        x[12..14].copy_from_slice(&series.horizons[horizon].means()[1..]);
        x[14..17].copy_from_slice(&series.short_season[slots.short].means());
        x[17] = series.long_season(slots.long);
        x[18] = series.profile(slots.short);

        // The panel's.
        let overall = self.pools.overall();
        x[19] = 1.0;
        x[20..22].copy_from_slice(&overall);
        x[22] = self.pools.horizon(horizon)[1];
        x[23] = self.pools.profile(slots.short)[1];
        x[24..30].copy_from_slice(self.pools.seasons(slots).as_flattened());
        for &token in forecast.row.tokens.iter().take(MAX_TOKENS) {
            if let Some((category, means)) = self.pools.category(token) {
                inputs.categories[inputs.category_count] = category;
                inputs.category_count += 1;
                x[30] += means[0] - overall[0];
                x[31] += means[1] - overall[1];
            }
        }

        let first_column = CORE + 2 * self.challengers.min(CHALLENGER_INPUTS);
        for (pair, &value) in x[CORE..first_column].chunks_mut(2).zip(forecast.challengers) {
            pair[0] = from_baseline(value);
        }
        let index = forecast.series as usize;
        self.columns.write(index, forecast.row, baseline, per_scale, &mut x[first_column..]);
        inputs.len = first_column + 2 * self.columns.len();
        for block in x[..inputs.len.next_multiple_of(LANES)].as_chunks_mut::<LANES>().0 {
            *block = block.map(|x| clip(x, INPUT_CLIP));
        }

        // The root is halfway between effects that go with the errors and with the baseline.
        let level = ratio * ((height.abs() + 0.5).min(MAX_HEIGHT) / USUAL_HEIGHT).sqrt();
        (inputs.scale, inputs.level, inputs.horizon) = (scale, level, horizon);
    }
}
