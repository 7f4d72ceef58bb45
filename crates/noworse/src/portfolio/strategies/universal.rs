//! Cover's universal portfolio.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::convex::vector::{add_scaled, dot, scale};

/// The least number of mixes that stand for the simplex.
const MIXES: usize = 2000;

/// Cover 1991: the average of all rebalanced mixes, each weighted by the wealth that it has earned.
///
/// The mixes are uniform draws from a fixed seed, each in all its rotations, so that they treat
/// every asset alike and start at equal weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::portfolio) struct Universal {
    /// Each draw written twice, so that every window of it is a rotation.
    draws: Vec<Vec<f64>>,
    /// Each mix's wealth, up to a common factor.
    wealths: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Universal {
    pub(super) fn new(assets: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let draw = |_| {
            let exponential = |_| -libm::log(1.0 - random.random::<f64>());
            let mut mix: Vec<f64> = (0..assets).map(exponential).collect();
            let total: f64 = mix.iter().sum();
            scale(&mut mix, 1.0 / total);
            [&mix, &mix[..assets - 1]].concat()
        };
        let draws: Vec<_> = (0..MIXES.div_ceil(assets)).map(draw).collect();
        let wealths = vec![1.0; draws.len() * assets];
        Self { draws, wealths, weights: vec![1.0 / assets as f64; assets] }
    }

    pub(super) fn learn(&mut self, relatives: &[f64]) {
        self.weights.fill(0.0);
        let mixes = self.draws.iter().flat_map(|draw| draw.windows(relatives.len()));
        for (mix, wealth) in mixes.zip(&mut self.wealths) {
            // A mix that has fallen far behind keeps a trace, so that it can come back.
            *wealth = (*wealth * dot(mix, relatives)).max(1e-250);
            add_scaled(&mut self.weights, *wealth, mix);
        }
        let factor = 1.0 / self.weights.iter().sum::<f64>();
        scale(&mut self.weights, factor);
        scale(&mut self.wealths, factor);
    }
}
