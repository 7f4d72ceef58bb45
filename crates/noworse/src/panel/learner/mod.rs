//! The learner that many forecast series share.
//!
//! Each series has a scale, the size of its errors. Inputs and corrections are in that unit, so one
//! set of regressions serves series of any size. A mixer weighs the candidates' corrections.

mod calendar;
mod columns;
mod inputs;
mod mixer;
mod numeric;
mod pass;
mod pooled;
mod response;
mod ridge;
mod rounds;
mod scale;
mod series;
mod shared;

use serde::{Deserialize, Serialize};

use self::calendar::Calendar;
use self::columns::{Columns, MAX_COLUMNS};
use self::inputs::{Inputs, MAX_TOKENS, first_column};
use self::mixer::Mixer;
use self::numeric::clip;
use self::pooled::Pools;
use self::rounds::Rounds;
use self::scale::Scales;
use self::series::Series;
use self::shared::SharedRidges;
use crate::{Loss, MAX_CHALLENGERS, Row, Time};

/// The largest correction, in scales.
const MAX_CORRECTION: f32 = 100.0;
/// The largest step that one actual teaches, in scales.
const STEP_CLIP: f32 = 10.0;
const OWN: usize = 6;
const MAX_CANDIDATES: usize = OWN + 1 + MAX_CHALLENGERS;

/// A forecast to correct.
pub(crate) struct Forecast<'a> {
    /// Series are numbered densely from 0.
    pub series: u32,
    pub issued: Time,
    /// The time that the forecast is for.
    pub time: Time,
    pub baseline: f64,
    /// NaN where there is none.
    pub challengers: &'a [f64],
    pub row: Row<'a>,
    pub weight: f64,
}

/// A forecast whose actual has come.
pub(crate) struct SettledForecast<'a> {
    pub issued: Time,
    pub baseline: f64,
    pub weight: f64,
    /// As [`PanelLearner::propose`] wrote it.
    pub pass: &'a [i16],
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PanelLearner {
    loss: Loss,
    challengers: usize,
    calendar: Calendar,
    rounds: Rounds,
    scales: Scales,
    #[serde(with = "crate::packed")]
    series: Vec<Series>,
    columns: Columns,
    pools: Pools,
    shared: SharedRidges,
    mixer: Mixer,
}

fn candidates(challengers: usize) -> usize {
    OWN + challengers + usize::from(challengers > 0)
}

impl PanelLearner {
    pub fn new(loss: Loss, challengers: usize) -> Self {
        let challengers = challengers.min(MAX_CHALLENGERS);
        Self {
            loss,
            challengers,
            calendar: Calendar::new(),
            rounds: Rounds::default(),
            scales: Scales::default(),
            series: Vec::new(),
            columns: Columns::default(),
            pools: Pools::new(),
            shared: SharedRidges::default(),
            mixer: Mixer::new(candidates(challengers)),
        }
    }

    /// Whether loaded state has the shape that the other methods rely on.
    pub fn is_sound(&self, loss: Loss, challengers: usize) -> bool {
        (self.loss, self.challengers) == (loss, challengers)
            && challengers <= MAX_CHALLENGERS
            && self.columns.len() <= MAX_COLUMNS
            && self.pools.is_sound()
            && self.shared.is_sound()
            && self.mixer.is_sound(candidates(challengers))
    }

    /// Brings the shared parts up to date. Call it before the first forecast after any actual.
    pub fn step(&mut self) {
        let wait = self.rounds.wait();
        self.calendar.step();
        self.scales.step();
        self.shared.step(self.rounds.rows_per_round().sqrt() * wait);
        self.mixer.step(wait);
    }

    /// The proposal for a forecast. Replaces `pass` with what [`learn`](Self::learn) needs.
    pub fn propose(&self, forecast: &Forecast<'_>, pass: &mut Vec<i16>) -> f64 {
        let new;
        let series = if let Some(series) = self.series.get(forecast.series as usize) {
            series
        } else {
            new = bytemuck::Zeroable::zeroed();
            &new
        };
        let baseline = forecast.baseline;
        let Some(scale) = self.scales.of(series, baseline) else {
            pass.clear();
            return baseline;
        };
        let mut inputs = Inputs::EMPTY;
        self.gather(forecast, series, scale, &mut inputs);
        let mut all = [0.0; 1 + MAX_CANDIDATES];
        let all = &mut all[..1 + candidates(self.challengers)];
        let c = &mut all[1..];
        c[..4].copy_from_slice(&self.shared.propose(&inputs, first_column(self.challengers)));
        c[4] = (series.errors[0] / scale) as f32;
        c[5] = (series.errors[1] / scale) as f32;
        if let Some((mean, each)) = c[OWN..].split_first_mut() {
            for (c, challenger) in each.iter_mut().zip(forecast.challengers) {
                *c = clip(((challenger - baseline) / scale) as f32, MAX_CORRECTION);
            }
            *mean = each.iter().sum::<f32>() / (each.len() + 1) as f32;
        }
        c.iter_mut().for_each(|c| *c = clip(*c, MAX_CORRECTION));
        all[0] = clip(self.mixer.mix(&all[1..]), MAX_CORRECTION);
        pass::write(&inputs, all, pass);
        self.corrected(series, baseline, f64::from(all[0]) * inputs.scale)
    }

    fn corrected(&self, series: &Series, baseline: f64, correction: f64) -> f64 {
        let domain = self.loss.domain();
        let low = if series.was_negative() || baseline < 0.0 { domain.low } else { 0.0 };
        (baseline + correction).max(low).min(domain.high)
    }

    /// Notes that the forecast was issued.
    pub fn issue(&mut self, forecast: &Forecast<'_>) {
        let index = forecast.series as usize;
        let series = grown(&mut self.series, index);
        if series.was_issued() {
            self.calendar.observe(series.time, forecast.time);
            if series.issued != forecast.issued {
                self.rounds.observe(series.issued, forecast.issued);
            }
        }
        let period = self.calendar.period(forecast.time);
        series.issue(forecast.issued, forecast.time, period, forecast.baseline);
        self.columns.observe(index, forecast.row, forecast.baseline, series.mean_error);
        forecast
            .row
            .tokens
            .iter()
            .take(MAX_TOKENS)
            .for_each(|&token| self.pools.add_category(token));
        if self.rounds.advance(forecast.issued) {
            self.scales.end_round();
            self.shared.end_round(1.0 / self.rounds.wait());
            self.mixer.end_round();
        }
    }

    /// Learns from one actual, with all pending forecasts of that series and time, oldest first.
    pub fn learn(&mut self, series: u32, time: Time, y: f64, forecasts: &[SettledForecast<'_>]) {
        let Some(latest) = forecasts.last() else { return };
        let series = grown(&mut self.series, series as usize);
        let (round, slots) = (self.rounds.number, self.calendar.slots(time));
        let mut inputs = Inputs::EMPTY;
        let mut all = [0.0; 1 + MAX_CANDIDATES];
        let all = &mut all[..1 + candidates(self.challengers)];
        let (mut errors, mut count) = (0.0, 0.0);
        for forecast in forecasts {
            if !pass::read(forecast.pass, &mut inputs, all) {
                inputs.token_count = 0;
                continue;
            }
            let error = clip(((y - forecast.baseline) / inputs.scale) as f32, MAX_CORRECTION);
            (errors, count) = (errors + error, count + 1.0);
            series.horizons[inputs.horizon].learn(error);
            self.pools.learn_horizon(round, inputs.horizon, error);
            let proposal = forecast.baseline + f64::from(all[0]) * inputs.scale;
            let step = clip(response::newton_step(self.loss, proposal, y, inputs.scale), STEP_CLIP);
            self.shared.learn(&inputs, first_column(self.challengers), all[0] + step, 1.0);
            self.mixer.learn(&all[1..], all[0], step);
        }
        if count > 0.0 {
            series.learn_seasons(slots, errors / count);
            self.pools.learn(round, slots, inputs.tokens(), errors / count);
        }
        let absolute: f64 = forecasts.iter().map(|forecast| (y - forecast.baseline).abs()).sum();
        series.learn(time, y, latest.baseline, absolute / forecasts.len() as f64);
        self.scales.learn(series);
        self.rounds.learn(forecasts.len(), forecasts[forecasts.len() / 2].issued, series.issued);
    }

    /// Each candidate's name and weight. The weights sum to 1.
    pub fn mixer_weights(&self, challenger_names: &[String]) -> Vec<(String, f64)> {
        let own =
            shared::NAMES.into_iter().chain(["fast tracker", "slow tracker", "mean of forecasts"]);
        let names = own.map(String::from).chain(challenger_names.iter().cloned());
        let weights = self.mixer.weights.iter().map(|&weight| f64::from(weight));
        let rest = (1.0 - weights.clone().sum::<f64>()).max(0.0);
        [("baseline".into(), rest)].into_iter().chain(names.zip(weights)).collect()
    }
}

/// The item at `index`, after adding zeroed ones up to it.
fn grown<T: bytemuck::Pod>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize(index + 1, T::zeroed());
    }
    &mut items[index]
}
