//! Weighs the candidates for the whole panel, by stacking: least squares on the corrections as they
//! were issued, with weights that are not negative and sum to at most 1. The baseline has the rest.
//!
//! Only sums are kept, so the weights do not depend on the order in which actuals come.

use serde::{Deserialize, Serialize};

use super::candidates::{MAX_CANDIDATES, Outcome};
use super::numeric::{LANES, add_scaled, dot};
use super::pass::Pass;
use super::ridge::{Sums, bounded_weight};
use super::rounds::Fit;

/// The pull towards the first weights, in independent rows. It also spreads the weight over
/// candidates that are alike.
const PENALTY: f32 = 10.0;
/// The memory, in waits.
const MEMORY: f32 = 100.0;
/// Rows whose corrections have a larger sum of squares count less: each is then several scales.
const MAX_LEVERAGE: f32 = 100.0;
/// The passes over all pairs of candidates in one fit. Few do, since it starts from the last fit.
const SWEEPS: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Mixer {
    sums: Sums,
    /// Padded with zeros to whole blocks.
    #[serde(with = "crate::packed")]
    weights: Vec<f32>,
}

impl Mixer {
    pub fn new(first_weights: &[f32]) -> Self {
        let mut weights = first_weights.to_vec();
        weights.resize(weights.len().next_multiple_of(LANES), 0.0);
        Self { sums: Sums::default(), weights }
    }

    pub fn is_sound(&self) -> bool {
        self.sums.is_sound() && self.weights.iter().all(|weight| (0.0..=2.0).contains(weight))
    }

    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    #[inline(always)]
    pub fn mix(&self, pass: &Pass) -> f32 {
        dot(&self.weights, pass.corrections())
    }

    #[inline(always)]
    pub fn learn(&mut self, pass: &Pass, outcome: Outcome) {
        if outcome.weight > 0.0 {
            let weight = bounded_weight(outcome.weight, pass.corrections(), MAX_LEVERAGE);
            self.sums.add_row(pass.corrections(), outcome.target, weight);
        }
    }

    /// Coordinate descent. Each move is the best trade of weight between two candidates, or between
    /// one and the baseline.
    pub fn fit(&mut self, fit: Fit, first_weights: &[f32]) {
        self.sums.multiply(fit.keep(MEMORY));
        let count = first_weights.len().min(self.sums.inputs());
        let (weights, penalty) = (&mut self.weights, PENALTY * fit.dependence);
        weights.resize(first_weights.len().next_multiple_of(LANES), 0.0);

        // The objective's curvature and negative gradient. The baseline has the last place, with
        // zeros for both.
        let mut curvature = vec![[0.0; MAX_CANDIDATES + LANES]; count + 1];
        let mut pull = [0.0; MAX_CANDIDATES + LANES];
        for i in 0..count {
            (0..count).for_each(|j| curvature[i][j] = self.sums.product(i, j));
            curvature[i][i] += penalty;
            pull[i] =
                self.sums.moment(i) + penalty * first_weights[i] - dot(&curvature[i], weights);
        }
        let mut shares = weights[..count].to_vec();
        shares.push((1.0 - weights.iter().sum::<f32>()).max(0.0));
        let pull = &mut pull[..(count + 1).next_multiple_of(LANES)];
        for _ in 0..SWEEPS {
            for (i, j) in (0..count).flat_map(|i| (i + 1..=count).map(move |j| (i, j))) {
                let bend = curvature[i][i] + curvature[j][j] - 2.0 * curvature[i][j];
                let best = (pull[i] - pull[j]) / bend.max(penalty);
                let shift = best.max(-shares[i]).min(shares[j]);
                if shift != 0.0 {
                    (shares[i], shares[j]) = (shares[i] + shift, shares[j] - shift);
                    add_scaled(pull, -shift, &curvature[i]);
                    add_scaled(pull, shift, &curvature[j]);
                }
            }
        }
        // Rounding must not let the total creep above 1.
        let total = shares.iter().sum::<f32>().max(1.0);
        weights
            .iter_mut()
            .zip(&shares[..count])
            .for_each(|(weight, share)| *weight = share / total);
    }
}
