//! The Online Newton Step for portfolios.

use serde::{Deserialize, Serialize};

use super::gradient;
use crate::convex::Domain;
use crate::convex::vector::add_scaled;
use crate::{Error, Result};

/// A period takes time that grows with the square of the assets, or faster.
const MAX_ASSETS: usize = 1000;

/// δ(1 + 1/β), for the paper's δ = 1/8 and β = 1.
const PULL: f64 = 0.25;

/// Agarwal, Hazan, Kale and Schapire 2006. With g the gradients of log wealth, A = I + Σ g gᵀ and
/// b = (1 + 1/β) Σ g, it holds the projection of δA⁻¹b on the simplex in the norm of A.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::portfolio) struct Newton {
    simplex: Domain,
    matrix: Vec<f64>,
    linear: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Newton {
    pub(super) fn new(simplex: Domain) -> Result<Self> {
        let assets = simplex.dimension();
        if assets > MAX_ASSETS {
            return Err(Error::Limit { what: "assets for the strategy ons", limit: MAX_ASSETS });
        }
        let matrix = (0..assets * assets).map(|at| f64::from(at % (assets + 1) == 0)).collect();
        Ok(Self { matrix, linear: vec![0.0; assets], weights: simplex.center(), simplex })
    }

    pub(super) fn learn(&mut self, relatives: &[f64]) -> Result<()> {
        let slope = gradient(&self.weights, relatives);
        for (row, &entry) in self.matrix.chunks_exact_mut(slope.len()).zip(&slope) {
            add_scaled(row, entry, &slope);
        }
        add_scaled(&mut self.linear, -PULL, &slope);
        self.simplex.minimize_quadratic(&self.matrix, &self.linear, &mut self.weights)
    }
}
