//! The series' recent errors as they are. They follow a break in full, which the regressions'
//! clipped inputs cannot.

use serde::{Deserialize, Serialize};

use super::{Forecast, Group, Pass, Series, in_scales};

pub(super) const NAMES: [&str; 3] = ["last error", "fast tracker", "slow tracker"];

/// The trackers know something one wait before the regressions do, so one starts with a weight.
const FAST_FIRST_WEIGHT: f32 = 0.35;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Trackers;

impl Group for Trackers {
    fn names(&self, _: &[String], names: &mut Vec<String>) {
        names.extend(NAMES.map(String::from));
    }

    fn first_weights(&self, weights: &mut Vec<f32>) {
        weights.extend([0.0, FAST_FIRST_WEIGHT, 0.0]);
    }

    #[inline(always)]
    fn propose(&self, _: &Forecast<'_>, series: &Series, pass: &mut Pass) {
        for error in [series.last_error, series.errors[0], series.errors[1]] {
            pass.push(in_scales(error, pass));
        }
    }
}
