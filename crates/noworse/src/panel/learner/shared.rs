//! The candidates that all series share: ridge regressions of the scaled error on the inputs.

use serde::{Deserialize, Serialize};

use super::calendar::HORIZONS;
use super::inputs::{CORE, DIFFERENCES, Inputs, MAX_INPUTS};
use super::numeric::dot;
use super::ridge::Sums;

pub(super) const NAMES: [&str; 4] = ["shared", "recent", "by level", "by horizon"];

/// The penalty, in rows, when rows come one at a time.
const PENALTY: f32 = 10.0;
/// How many times stronger the pull of a horizon's coefficients towards the shared ones is.
const HORIZON_PENALTY: f32 = 3.0;
/// The long memory, in waits.
const LONG_MEMORY: f32 = 1000.0;
/// The short memory, in waits.
const SHORT_MEMORY: f32 = 40.0;
/// The regressions are solved again once the new rows are this share of all, or this many.
const REFIT_SHARE: f32 = 0.02;
const REFIT_ROWS: f32 = 500.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Regression {
    sums: Sums,
    #[serde(with = "crate::packed")]
    coefficients: Vec<f32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct SharedRidges {
    /// The rows since the last fit, by horizon.
    fresh: [Sums; HORIZONS],
    fresh_rows: f32,
    /// The waits that have passed since the last fit.
    elapsed: f32,
    all: Regression,
    recent: Regression,
    by_level: Regression,
    by_horizon: [Regression; HORIZONS],
}

/// The inputs on a second scale, for errors that grow with the baseline, and that scale's ratio to
/// the first. It is the level to the power ¾.
#[inline(always)]
fn by_level(inputs: &Inputs, first_column: usize) -> ([f32; MAX_INPUTS], f32) {
    let ratio = (inputs.level * inputs.level.sqrt()).sqrt().max(0.1);
    let mut x = inputs.values;
    x[DIFFERENCES..CORE].iter_mut().for_each(|x| *x *= ratio);
    x[..inputs.len].iter_mut().skip(first_column + 1).step_by(2).for_each(|x| *x *= ratio);
    (x, ratio)
}

impl SharedRidges {
    pub fn is_sound(&self) -> bool {
        let regressions =
            [&self.all, &self.recent, &self.by_level].into_iter().chain(&self.by_horizon);
        regressions.map(|regression| &regression.sums).chain(&self.fresh).all(Sums::is_sound)
    }

    #[inline(always)]
    pub fn propose(&self, inputs: &Inputs, first_column: usize) -> [f32; NAMES.len()] {
        let x = inputs.values();
        let of_horizon = &self.by_horizon[inputs.horizon].coefficients;
        let shared = dot(&self.all.coefficients, x);
        [
            shared,
            dot(&self.recent.coefficients, x),
            dot(&self.by_level.coefficients, &by_level(inputs, first_column).0[..x.len()]),
            if of_horizon.is_empty() { shared } else { dot(of_horizon, x) },
        ]
    }

    #[inline(always)]
    pub fn learn(&mut self, inputs: &Inputs, first_column: usize, target: f32, weight: f32) {
        let x = inputs.values();
        self.fresh[inputs.horizon].add_row(x, target, weight);
        let (scaled, ratio) = by_level(inputs, first_column);
        self.by_level.sums.add_row(&scaled[..x.len()], target, weight / (ratio * ratio));
        self.fresh_rows += 1.0;
    }

    pub fn end_round(&mut self, waits: f32) {
        self.elapsed += waits;
    }

    /// Solves the regressions again, if enough is new. `dependence` is how many rows tell as much
    /// as one independent row.
    pub fn step(&mut self, dependence: f32) {
        if self.fresh_rows <= (REFIT_SHARE * self.all.sums.weight).min(REFIT_ROWS) {
            return;
        }
        let keep = |memory: f32| libm::expf(-self.elapsed / memory);
        let (long, short) = (keep(LONG_MEMORY), keep(SHORT_MEMORY));
        self.all.sums.multiply(long);
        self.by_level.sums.multiply(long);
        self.recent.sums.multiply(short);
        for (fresh, regression) in self.fresh.iter_mut().zip(&mut self.by_horizon) {
            regression.sums.multiply(long);
            for sums in [&mut regression.sums, &mut self.all.sums, &mut self.recent.sums] {
                sums.add(fresh);
            }
            fresh.clear();
        }
        let penalty = PENALTY * dependence;
        for regression in [&mut self.all, &mut self.recent, &mut self.by_level] {
            regression.coefficients = regression.sums.solve(penalty, &[]);
        }
        for regression in self.by_horizon.iter_mut().filter(|r| r.sums.weight > 0.0) {
            regression.coefficients =
                regression.sums.solve(HORIZON_PENALTY * penalty, &self.all.coefficients);
        }
        (self.fresh_rows, self.elapsed) = (0.0, 0.0);
    }
}
