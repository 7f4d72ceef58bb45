//! Ridge regressions of the scaled error on the inputs, shared by all series.

use serde::{Deserialize, Serialize};

use super::super::calendar::HORIZONS;
use super::super::inputs::{Inputs, MAX_INPUTS, POOLED};
use super::super::numeric::dot;
use super::super::ridge::{Sums, bounded_weight};
use super::{Fit, Forecast, Group, Outcome, Pass, Series};

pub(super) const NAMES: [&str; 4] = ["shared", "recent", "by level", "by horizon"];

/// The regressions start at 0 and are shrunk, so they can be trusted a little from the start.
pub(super) const FIRST_WEIGHT: f32 = 0.1;

/// The penalties, in independent rows. They differ, so that the mixer can also choose how much to
/// shrink. A horizon's coefficients are pulled towards the shared ones, and the others towards 0.
const SHARED_PENALTY: f32 = 15.0;
const RECENT_PENALTY: f32 = 10.0;
const LEVEL_PENALTY: f32 = 45.0;
const HORIZON_PENALTY: f32 = 90.0;
/// A pooled input is the same in many rows, which so tell less about it. Its penalty is this many
/// times larger.
const POOLED_FACTOR: f32 = 4.0;
/// Rows whose inputs have a larger sum of squares count less. It is that of a few clipped inputs.
const MAX_LEVERAGE: f32 = 100.0;
/// The memory of most regressions, in waits. It is finite so that `f32` sums stay exact enough.
const LONG_MEMORY: f32 = 1000.0;
/// The memory of the regression that follows changes, in waits.
const SHORT_MEMORY: f32 = 15.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Regression {
    sums: Sums,
    #[serde(with = "crate::packed")]
    coefficients: Vec<f32>,
}

impl Regression {
    fn solve(&mut self, penalty: f32, centre: &[f32]) {
        let penalty = |input| penalty * if POOLED.contains(&input) { POOLED_FACTOR } else { 1.0 };
        self.coefficients = self.sums.solve(penalty, centre);
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct SharedRidges {
    /// The rows since the last fit, by horizon. So one update serves three regressions.
    fresh: [Sums; HORIZONS],
    all: Regression,
    recent: Regression,
    by_level: Regression,
    by_horizon: [Regression; HORIZONS],
}

impl SharedRidges {
    pub fn is_sound(&self) -> bool {
        let overall = [&self.all, &self.recent, &self.by_level].into_iter();
        overall.chain(&self.by_horizon).map(|r| &r.sums).chain(&self.fresh).all(Sums::is_sound)
    }
}

/// The inputs for effects that multiply the baseline, such as a promotion's: those that are pure
/// numbers grow with the level.
#[inline(always)]
fn by_level<'a>(inputs: &Inputs, buffer: &'a mut [f32; MAX_INPUTS]) -> &'a [f32] {
    let values = inputs.values();
    for (i, (scaled, x)) in buffer.iter_mut().zip(values).enumerate() {
        *scaled = x * if Inputs::is_pure_number(i) { inputs.level } else { 1.0 };
    }
    &buffer[..values.len()]
}

impl Group for SharedRidges {
    fn names(&self, _: &[String], names: &mut Vec<String>) {
        names.extend(NAMES.map(String::from));
    }

    fn first_weights(&self, weights: &mut Vec<f32>) {
        weights.extend([FIRST_WEIGHT; NAMES.len()]);
    }

    #[inline(always)]
    fn propose(&self, _: &Forecast<'_>, _: &Series, pass: &mut Pass) {
        let (inputs, x) = (&pass.inputs, pass.inputs.values());
        let shared = dot(&self.all.coefficients, x);
        let of_horizon = &self.by_horizon[inputs.horizon].coefficients;
        let corrections = [
            shared,
            dot(&self.recent.coefficients, x),
            dot(&self.by_level.coefficients, by_level(inputs, &mut [0.0; MAX_INPUTS])),
            if of_horizon.is_empty() { shared } else { dot(of_horizon, x) },
        ];
        for correction in corrections {
            pass.push(correction);
        }
    }

    #[inline(always)]
    fn learn(&mut self, pass: &Pass, Outcome { target, weight, .. }: Outcome) {
        if weight > 0.0 {
            let inputs = &pass.inputs;
            let weight = bounded_weight(weight, inputs.values(), MAX_LEVERAGE);
            self.fresh[inputs.horizon].add_row(inputs.values(), target, weight);
            self.by_level.sums.add_row(by_level(inputs, &mut [0.0; MAX_INPUTS]), target, weight);
        }
    }

    fn fit(&mut self, fit: Fit) {
        let long = fit.keep(LONG_MEMORY);
        self.all.sums.multiply(long);
        self.by_level.sums.multiply(long);
        self.recent.sums.multiply(fit.keep(SHORT_MEMORY));
        for fresh in &self.fresh {
            self.all.sums.add(fresh);
            self.recent.sums.add(fresh);
        }
        self.all.solve(SHARED_PENALTY * fit.dependence, &[]);
        self.recent.solve(RECENT_PENALTY * fit.dependence, &[]);
        self.by_level.solve(LEVEL_PENALTY * fit.dependence, &[]);
        for (fresh, regression) in self.fresh.iter_mut().zip(&mut self.by_horizon) {
            regression.sums.multiply(long);
            regression.sums.add(fresh);
            fresh.clear();
            if regression.sums.inputs() > 0 {
                regression.solve(HORIZON_PENALTY * fit.dependence, &self.all.coefficients);
            }
        }
    }
}
