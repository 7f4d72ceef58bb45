//! Settled forecasts that the learner has not seen yet.
//!
//! It takes them all at once before its next forecast, in an order of its own. So what it learns does
//! not depend on the order of a file, nor on whether the actuals came live or in a replay.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::learner::{PanelLearner, SettledForecast};
use crate::guard::IssuedPrediction;
use crate::quantiles::{self, QuantileLearner};
use crate::{ForecastTimes, Time};

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Settled {
    time: Time,
    issued: Time,
    y: f64,
    baseline: f64,
    weight: f64,
    /// Where its pass starts in `passes`, and its length.
    start: u64,
    length: u32,
    series: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    #[serde(with = "crate::packed")]
    settled: Vec<Settled>,
    #[serde(with = "crate::packed")]
    passes: Vec<i16>,
}

impl Inbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.settled.is_empty()
    }

    pub(super) fn is_sound(&self, series: usize) -> bool {
        self.settled.iter().all(|settled| {
            (settled.series as usize) < series
                && settled.start.saturating_add(settled.length.into()) <= self.passes.len() as u64
        })
    }

    /// Takes a forecast with its actual `y`, and the `pass` that the learner had kept of it.
    #[inline]
    pub fn add(
        &mut self,
        (series, times): (u32, ForecastTimes),
        issued: &IssuedPrediction,
        y: f64,
        pass: &[i16],
    ) {
        if issued.weight > 0.0 {
            self.settled.push(Settled {
                time: times.time,
                issued: times.issued,
                y,
                baseline: issued.baseline[0],
                weight: issued.weight,
                start: self.passes.len() as u64,
                length: pass.len() as u32,
                series,
            });
            self.passes.extend_from_slice(pass);
        }
    }

    /// Teaches each actual with all of its forecasts, and empties the inbox.
    pub(super) fn teach(
        &mut self,
        learner: &mut PanelLearner,
        quantiles: Option<&mut QuantileLearner>,
    ) {
        self.settled.sort_by_key(|settled| (settled.time, settled.series, settled.issued));
        quantiles.into_iter().for_each(|quantiles| self.teach_quantiles(quantiles));
        let mut forecasts = Vec::new();
        for actual in
            self.settled.chunk_by(|a, b| (a.time, a.series, a.y) == (b.time, b.series, b.y))
        {
            learner.prefetch(actual[0].series + 2);
            forecasts.clear();
            forecasts.extend(actual.iter().map(
                |&Settled { issued, baseline, weight, start, length, .. }| SettledForecast {
                    issued,
                    baseline,
                    weight,
                    pass: &self.passes[start as usize..][..length as usize],
                },
            ));
            learner.learn(actual[0].series, actual[0].time, actual[0].y, &forecasts);
        }
        self.settled.clear();
        self.passes.clear();
    }

    /// Teaches the quantile learner, and leaves each forecast as that of its centre.
    fn teach_quantiles(&mut self, learner: &mut QuantileLearner) {
        let mut labels = Vec::with_capacity(self.settled.len());
        for settled in &mut self.settled {
            let words = &self.passes[settled.start as usize..][..settled.length as usize];
            let Some((centre, pass, rest)) = learner.split(words) else { continue };
            labels.push(quantiles::Settled { series: settled.series, y: settled.y, pass });
            (settled.baseline, settled.length) = (centre, rest.len() as u32);
            settled.start += pass.len() as u64;
        }
        learner.learn(labels.iter().copied());
    }
}
