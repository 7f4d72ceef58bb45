//! The regression by horizon, plus a linear term for each series: its own bias, its own response to
//! a promotion. The term learns by gradient steps, since a covariance for each series is too large.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::super::numeric::{add_scaled, clip, dot, grown};
use super::{BY_HORIZON, Forecast, Group, Outcome, Pass, Series, shared};

/// The term uses the first inputs: the core ones and eight columns.
const INPUTS: usize = 48;
/// The step is `RATE` ÷ (`PRIOR` + the actuals so far), as in a running mean that starts from this
/// many zeros. So a short series stays close to the others.
const PRIOR: f32 = 100.0;
/// Above 1, because most inputs vary by less than 1 and would be learned too slowly.
const RATE: f32 = 2.5;
/// The most actuals that count, so that the term can follow a drift.
const MEMORY: f32 = 500.0;
/// The largest residual that teaches, in scales.
const RESIDUAL_CLIP: f32 = 4.0;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Term {
    coefficients: [f32; INPUTS],
    actuals: f32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct OwnTerms {
    #[serde(with = "crate::packed")]
    series: Vec<Term>,
}

impl Group for OwnTerms {
    fn names(&self, _: &[String], names: &mut Vec<String>) {
        names.push("by series".into());
    }

    fn first_weights(&self, weights: &mut Vec<f32>) {
        weights.push(shared::FIRST_WEIGHT);
    }

    #[inline(always)]
    fn propose(&self, forecast: &Forecast<'_>, _: &Series, pass: &mut Pass) {
        let term = self.series.get(forecast.series as usize);
        let own = term.map_or(0.0, |term| dot(&term.coefficients, pass.inputs.values()));
        pass.push(pass.corrections[BY_HORIZON] + own);
    }

    #[inline]
    fn prefetch(&self, series: usize) {
        crate::simd::prefetch_whole(self.series.get(series));
    }

    #[inline(always)]
    fn learn(&mut self, pass: &Pass, outcome: Outcome) {
        let (term, x) = (grown(&mut self.series, outcome.series), pass.inputs.values());
        term.actuals += outcome.share * (1.0 - term.actuals / MEMORY);
        let residual = outcome.target - pass.corrections[BY_HORIZON] - dot(&term.coefficients, x);
        // The inputs' size in the divisor keeps a step from overshooting.
        let rate = RATE * outcome.share / (PRIOR + term.actuals + dot(x, x));
        add_scaled(&mut term.coefficients, rate * clip(residual, RESIDUAL_CLIP), x);
    }
}
