//! Settled forecasts that the learner has not seen yet.
//!
//! It takes them all at once before its next forecast, in an order of its own. So what it learns does
//! not depend on the order of a file, nor on whether the actuals came live or in a replay.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::learner::{PanelLearner, SettledForecast};
use crate::guard::IssuedPrediction;
use crate::learn::Brake;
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
    /// Those of its proposal and its baseline, on the scale of its series.
    losses: [f32; 2],
    /// The number of the baseline's version.
    version: u64,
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
        (issued, pass): (&IssuedPrediction, &[i16]),
        y: f64,
        losses: [f32; 2],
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
                losses,
                version: issued.version.into(),
            });
            self.passes.extend_from_slice(pass);
        }
    }

    /// The numbers of the baseline's versions that it has forecasts of.
    pub fn versions(&mut self) -> Vec<u32> {
        self.settled
            .sort_by_key(|settled| (settled.version, settled.time, settled.series, settled.issued));
        self.settled
            .chunk_by(|a, b| a.version == b.version)
            .map(|same| same[0].version as u32)
            .collect()
    }

    /// Teaches each actual with all of its forecasts of one of the [`versions`](Self::versions).
    pub(super) fn teach(
        &mut self,
        version: u32,
        learner: &mut PanelLearner,
        quantiles: Option<&mut QuantileLearner>,
        brake: &mut Brake,
    ) {
        let [start, end] = [0, 1].map(|more| {
            self.settled.partition_point(|each| each.version < u64::from(version) + more)
        });
        let (all, passes) = (&mut self.settled[start..end], &self.passes);
        quantiles.into_iter().for_each(|quantiles| teach_quantiles(all, passes, quantiles));
        let mut forecasts = Vec::new();
        for actual in all.chunk_by(|a, b| (a.time, a.series, a.y) == (b.time, b.series, b.y)) {
            learner.prefetch(actual[0].series + 2);
            forecasts.clear();
            forecasts.extend(actual.iter().map(|settled| {
                let Settled { issued, baseline, weight, .. } = *settled;
                SettledForecast { issued, baseline, weight, pass: settled.pass(passes) }
            }));
            learner.learn(actual[0].series, actual[0].time, actual[0].y, &forecasts);
            // The latest forecast is the first to show that the baseline has changed.
            let latest = &actual[actual.len() - 1];
            if latest.length > 0 {
                brake.add(latest.losses[0].into(), latest.losses[1].into());
            }
        }
        brake.review(0.0);
        learner.step();
    }

    pub fn clear(&mut self) {
        self.settled.clear();
        self.passes.clear();
    }
}

impl Settled {
    #[inline]
    fn pass<'a>(&self, passes: &'a [i16]) -> &'a [i16] {
        &passes[self.start as usize..][..self.length as usize]
    }
}

/// Teaches the quantile learner, and leaves each forecast as that of its centre.
fn teach_quantiles(all: &mut [Settled], passes: &[i16], learner: &mut QuantileLearner) {
    let mut labels = Vec::with_capacity(all.len());
    for settled in all {
        let Some((centre, pass, rest)) = learner.split(settled.pass(passes)) else { continue };
        labels.push(quantiles::Settled { series: settled.series, y: settled.y, pass });
        (settled.baseline, settled.length) = (centre, rest.len() as u32);
        settled.start += pass.len() as u64;
    }
    learner.learn(labels.iter().copied());
}
