//! The user's other forecasts, and the plain mean of those and the baseline.

use serde::{Deserialize, Serialize};

use super::{Forecast, Group, Pass, Series, in_scales};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Challengers {
    pub count: usize,
}

/// The mean of several forecasts is hard to beat, so it starts with a weight.
const MEAN_FIRST_WEIGHT: f32 = 0.15;

impl Group for Challengers {
    fn names(&self, challengers: &[String], names: &mut Vec<String>) {
        if self.count > 0 {
            names.push("mean of forecasts".into());
            names.extend((0..self.count).map(|i| challengers.get(i).cloned().unwrap_or_default()));
        }
    }

    fn first_weights(&self, weights: &mut Vec<f32>) {
        if self.count > 0 {
            weights.push(MEAN_FIRST_WEIGHT);
            weights.resize(weights.len() + self.count, 0.0);
        }
    }

    /// A missing challenger proposes the baseline, and is left out of the mean.
    #[inline(always)]
    fn propose(&self, forecast: &Forecast<'_>, _: &Series, pass: &mut Pass) {
        if self.count == 0 {
            return;
        }
        let distances = (0..self.count)
            .map(|i| forecast.challengers.get(i).map_or(f64::NAN, |c| c - forecast.baseline));
        let present = distances.clone().filter(|distance| distance.is_finite());
        let mean = present.clone().sum::<f64>() / (present.count() + 1) as f64;
        pass.push(in_scales(mean, pass));
        distances.for_each(|distance| pass.push(in_scales(distance, pass)));
    }
}
