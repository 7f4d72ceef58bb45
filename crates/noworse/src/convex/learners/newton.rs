//! The Online Newton Step.

use serde::{Deserialize, Serialize};

use crate::convex::domain::Shape;
use crate::convex::vector::{add_scaled, dot, multiply, scale};
use crate::convex::{Domain, Gradient, Learner, Regret, check};
use crate::{Error, Result};

/// The state is two d × d matrices.
const MAX_DIMENSION: usize = 4096;

/// The Online Newton Step (Hazan, Agarwal and Kale 2007). With A = εI + Σ g gᵀ,
/// x ← x − A⁻¹g/γ, projected in the norm of A.
///
/// If exp(−a × loss) is concave and γ ≤ ½ min(a, 1/(G D)), the regret is at most
/// γεD²/2 + d ln(1 + T G²/(dε))/(2γ). A round takes O(d²) time, and O(d³) if it projects.
///
/// ```
/// use noworse::convex::{Domain, Learner, OnlineNewton};
///
/// let mut newton = OnlineNewton::new(Domain::simplex(2)?, 1.0, 1.0)?;
/// newton.update(&[-1.0, 0.0])?;
/// assert!((newton.point()[0] - 5.0 / 6.0).abs() < 1e-12);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OnlineNewton {
    domain: Domain,
    gamma: f64,
    epsilon: f64,
    point: Vec<f64>,
    matrix: Vec<f64>,
    /// A⁻¹. It is not kept on a simplex, which every step leaves.
    inverse: Option<Vec<f64>>,
}

impl OnlineNewton {
    /// Starts at the domain's centre.
    pub fn new(domain: Domain, gamma: f64, epsilon: f64) -> Result<Self> {
        check::positive("gamma", gamma)?;
        check::positive("epsilon", epsilon)?;
        let dimension = check::dimension(domain.dimension(), MAX_DIMENSION)?;
        let diagonal = |value: f64| {
            let mut matrix = vec![0.0; dimension * dimension];
            matrix.iter_mut().step_by(dimension + 1).for_each(|entry| *entry = value);
            matrix
        };
        let inverse = (!matches!(domain.0, Shape::Simplex { .. })).then(|| diagonal(1.0 / epsilon));
        let (point, matrix) = (domain.center(), diagonal(epsilon));
        Ok(Self { domain, gamma, epsilon, point, matrix, inverse })
    }

    /// Takes γ = ½ min(a, 1/(G D)) and ε = 1/(γD)², for losses of exp-concavity a.
    pub fn tuned(domain: Domain, exp_concavity: f64, gradient_bound: f64) -> Result<Self> {
        check::positive("exp_concavity", exp_concavity)?;
        check::positive("gradient_bound", gradient_bound)?;
        let Some(diameter) = domain.diameter() else {
            return Err(Error::option("domain", "bounded, to tune a step to it", "unbounded"));
        };
        let gamma = 0.5 * exp_concavity.min(1.0 / (gradient_bound * diameter));
        Self::new(domain, gamma, 1.0 / ((gamma * diameter) * (gamma * diameter)))
    }

    /// Starts at `point` instead.
    pub fn starting_at(self, point: Vec<f64>) -> Result<Self> {
        self.domain.check_member("start", &point)?;
        Ok(Self { point, ..self })
    }
}

/// Adds `factor × v vᵀ` to `matrix`.
fn add_outer(matrix: &mut [f64], factor: f64, v: &[f64]) {
    for (row, entry) in matrix.chunks_exact_mut(v.len()).zip(v) {
        add_scaled(row, factor * entry, v);
    }
}

impl Learner for OnlineNewton {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        let mut slope = gradient.to_vec();
        // By Sherman and Morrison, the new A⁻¹g is `shrink` times the old one.
        let old = self.inverse.as_ref().map(|inverse| {
            let direction = multiply(inverse, &slope);
            (1.0 / (1.0 + dot(&slope, &direction).max(0.0)), direction)
        });
        let free_step = old.as_ref().map(|(shrink, direction)| {
            let mut point = self.point.clone();
            add_scaled(&mut point, -shrink / self.gamma, direction);
            point
        });
        if let Some(point) = free_step.filter(|point| self.domain.contains(point)) {
            add_outer(&mut self.matrix, 1.0, &slope);
            self.point = point;
        } else {
            let mut matrix = self.matrix.clone();
            add_outer(&mut matrix, 1.0, &slope);
            scale(&mut slope, 1.0 / self.gamma);
            self.point = self.domain.newton_step(&matrix, &slope, &self.point)?;
            self.matrix = matrix;
        }
        if let Some((inverse, (shrink, direction))) = self.inverse.as_mut().zip(old) {
            add_outer(inverse, -shrink, &direction);
        }
        Ok(())
    }

    /// It holds for losses that are exp-concave enough for γ.
    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        let (diameter, dimension) = (self.domain.diameter()?, self.point.len() as f64);
        let rho = dimension / (2.0 * self.gamma);
        let start = 0.5 * self.gamma * self.epsilon * diameter * diameter;
        let first = libm::log1p(gradient_bound * gradient_bound / (dimension * self.epsilon));
        Some(Regret { constant: start + rho * first, ..Regret::log(rho) })
    }
}
