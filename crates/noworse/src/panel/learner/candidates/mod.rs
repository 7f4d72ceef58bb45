//! The candidates: groups of learners that each propose corrections, in scales.
//!
//! A group saves its own state, also that of each series, and sees only the corrections of the
//! groups before it. To add one, give it a field with `#[serde(default)]` and the last place in
//! `each_group!`. Saved mixers and passes then simply lack its entries.

mod challengers;
mod own;
mod shared;
mod trackers;

use serde::{Deserialize, Serialize};

use self::challengers::Challengers;
use self::own::OwnTerms;
use self::shared::SharedRidges;
use self::trackers::Trackers;
use super::Forecast;
use super::numeric::{LANES, clip};
use super::pass::{MAX_CORRECTION, Pass};
use super::rounds::Fit;
use super::series::Series;
use crate::MAX_CHALLENGERS;

/// The places of the candidates that other parts build on.
const BY_HORIZON: usize = 3;
pub(super) const OWN: usize = shared::NAMES.len();
pub(super) const LAST_ERROR: usize = OWN + 1;
pub(super) const FAST_TRACKER: usize = LAST_ERROR + 1;

pub(super) const MAX_CANDIDATES: usize =
    (LAST_ERROR + trackers::NAMES.len() + 1 + MAX_CHALLENGERS).next_multiple_of(LANES);

/// What an actual says about one forecast.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outcome {
    pub series: usize,
    /// The correction that least squares should aim at.
    pub target: f32,
    /// The row's weight in what all series share, or 0 if it is not in the sample.
    pub weight: f32,
    /// The row's weight within its series. The forecasts of one actual share a weight of 1.
    pub share: f32,
}

trait Group {
    /// Adds a name for each of the group's candidates.
    fn names(&self, challengers: &[String], names: &mut Vec<String>);

    /// Adds each candidate's weight before any actual.
    fn first_weights(&self, weights: &mut Vec<f32>);

    /// Pushes each candidate's correction onto the pass.
    fn propose(&self, forecast: &Forecast<'_>, series: &Series, pass: &mut Pass);

    fn learn(&mut self, _: &Pass, _: Outcome) {}

    /// Does the costly part of learning, for all rows since the last call.
    fn fit(&mut self, _: Fit) {}

    /// Starts to fetch what it keeps of a series.
    fn prefetch(&self, _series: usize) {}
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Candidates {
    shared: SharedRidges,
    own: OwnTerms,
    trackers: Trackers,
    challengers: Challengers,
}

/// Calls a method of every group, in the order of their corrections.
macro_rules! each_group {
    ($candidates:ident.$method:ident($($argument:expr),*)) => {
        $candidates.shared.$method($($argument),*);
        $candidates.own.$method($($argument),*);
        $candidates.trackers.$method($($argument),*);
        $candidates.challengers.$method($($argument),*);
    };
}

impl Candidates {
    pub fn new(challengers: usize) -> Self {
        Self {
            shared: SharedRidges::default(),
            own: OwnTerms::default(),
            trackers: Trackers,
            challengers: Challengers { count: challengers },
        }
    }

    pub fn is_sound(&self, challengers: usize) -> bool {
        self.shared.is_sound() && self.challengers.count == challengers
    }

    pub fn names(&self, challengers: &[String]) -> Vec<String> {
        let mut names = Vec::new();
        each_group!(self.names(challengers, &mut names));
        names
    }

    pub fn first_weights(&self) -> Vec<f32> {
        let mut weights = Vec::new();
        each_group!(self.first_weights(&mut weights));
        weights
    }

    #[inline(always)]
    pub fn propose(&self, forecast: &Forecast<'_>, series: &Series, pass: &mut Pass) {
        each_group!(self.propose(forecast, series, pass));
    }

    #[inline(always)]
    pub fn learn(&mut self, pass: &Pass, outcome: Outcome) {
        each_group!(self.learn(pass, outcome));
    }

    pub fn fit(&mut self, fit: Fit) {
        each_group!(self.fit(fit));
    }

    #[inline]
    pub fn prefetch(&self, series: usize) {
        each_group!(self.prefetch(series));
    }
}

/// A difference in the series' own unit, as a correction.
#[inline(always)]
fn in_scales(difference: f64, pass: &Pass) -> f32 {
    clip((difference / pass.inputs.scale) as f32, MAX_CORRECTION)
}
