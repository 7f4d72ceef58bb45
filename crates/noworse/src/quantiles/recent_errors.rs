//! The rolling quantiles of a point forecast's errors, for each series and horizon.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::MAX_VALUE;

/// A window is long enough for this many errors to fall beyond the outermost level.
const TAIL_ERRORS: f64 = 10.0;
const LENGTHS: [f64; 2] = [100.0, 1000.0];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RecentErrors {
    length: u16,
    /// Each series' windows.
    series: Vec<Vec<Window>>,
}

/// The latest errors of one horizon. It is never empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Window {
    horizon: i32,
    #[serde(with = "crate::packed")]
    sorted: Vec<f64>,
    /// Each error's number in the order of arrival, which wraps around at the window's length.
    #[serde(with = "crate::packed")]
    arrivals: Vec<u16>,
    next_arrival: u16,
}

impl RecentErrors {
    pub fn new(levels: crate::Levels) -> Self {
        let tail = levels[0].min(1.0 - levels[levels.len() - 1]);
        let length = (TAIL_ERRORS / tail).round().clamp(LENGTHS[0], LENGTHS[1]) as u16;
        Self { length, series: Vec::new() }
    }

    pub fn is_sound(&self) -> bool {
        let is_sound = |window: &Window| {
            window.sorted.len() == window.arrivals.len()
                && !window.sorted.is_empty()
                && window.sorted.iter().all(|error| error.is_finite())
                && window.next_arrival < self.length
        };
        self.length > 0 && self.series.iter().flatten().all(is_sound)
    }

    pub fn add(&mut self, Place { series, horizon }: Place, error: f64) {
        if self.series.len() <= series as usize {
            self.series.resize(series as usize + 1, Vec::new());
        }
        let windows = &mut self.series[series as usize];
        let at = windows.iter().position(|window| window.horizon == horizon).unwrap_or_else(|| {
            windows.push(Window {
                horizon,
                sorted: Vec::new(),
                arrivals: Vec::new(),
                next_arrival: 0,
            });
            windows.len() - 1
        });
        let Window { sorted, arrivals, next_arrival, .. } = &mut windows[at];
        if let Some(oldest) = arrivals.iter().position(|arrival| arrival == next_arrival) {
            sorted.remove(oldest);
            arrivals.remove(oldest);
        }
        let place = sorted.partition_point(|&other| other < error);
        sorted.insert(place, error);
        arrivals.insert(place, *next_arrival);
        *next_arrival = (*next_arrival + 1) % self.length;
    }

    /// Adds each level's quantile of the errors to `values`. A horizon that has none yet takes the
    /// series' nearest. The level τ lies at the place τ(n + 1) among n errors, as in conformal methods.
    pub fn add_quantiles(&self, place: Place, levels: &[f64], values: &mut [f64]) {
        let windows = self.series.get(place.series as usize).into_iter().flatten();
        let nearest = windows.min_by_key(|window| window.horizon.abs_diff(place.horizon));
        let Some(Window { sorted, .. }) = nearest else { return };
        let (last, mut least) = (sorted.len() - 1, -MAX_VALUE);
        for (value, level) in values.iter_mut().zip(levels) {
            let position = (level * (last + 2) as f64 - 1.0).clamp(0.0, last as f64);
            let (below, above) =
                (sorted[position as usize], sorted[(position as usize + 1).min(last)]);
            *value =
                (*value + (below + position.fract() * (above - below))).clamp(least, MAX_VALUE);
            least = *value;
        }
    }
}
