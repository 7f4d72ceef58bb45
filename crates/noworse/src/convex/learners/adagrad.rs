//! AdaGrad with a step for each coordinate.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::convex::vector::largest;
use crate::convex::{Domain, Gradient, Learner, Regret, check};

/// In the projection, no coordinate weighs less than this share of the heaviest.
const LIGHTEST: f64 = 1e-8;

/// Diagonal AdaGrad (Duchi, Hazan and Singer 2011). With Sᵢ the sum of gᵢ² so far,
/// xᵢ ← xᵢ − K gᵢ/√Sᵢ, projected in the norm √(Σ √Sᵢ xᵢ²).
///
/// If no coordinate spans more than W, the regret is at most (W²/(2K) + K) Σ √Sᵢ, and so at most
/// (W²/(2K) + K) G √(d T).
///
/// ```
/// use noworse::convex::{AdaGrad, Domain, Learner};
///
/// let mut adagrad = AdaGrad::new(Domain::space(2)?, 1.0)?;
/// adagrad.update(&[3.0, 0.0])?;
/// adagrad.update(&[4.0, -0.001])?;
/// assert_eq!(adagrad.point(), [-1.8, 1.0]);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AdaGrad {
    domain: Domain,
    step: f64,
    point: Vec<f64>,
    squares: Vec<f64>,
}

impl AdaGrad {
    /// Starts at the domain's centre, with K = `step`.
    pub fn new(domain: Domain, step: f64) -> Result<Self> {
        check::positive("step", step)?;
        Ok(Self { point: domain.center(), squares: vec![0.0; domain.dimension()], domain, step })
    }

    /// Starts at `point` instead.
    pub fn starting_at(self, point: Vec<f64>) -> Result<Self> {
        self.domain.check_member("start", &point)?;
        Ok(Self { point, ..self })
    }
}

impl Learner for AdaGrad {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        let (point, squares) = (&mut self.point[..], &mut self.squares[..]);
        gradient.for_each(|i, slope| {
            squares[i] += slope * slope;
            point[i] -= self.step * slope / (squares[i] + f64::MIN_POSITIVE).sqrt();
        });
        if self.domain.is_separable() {
            self.domain.pull_in(point, gradient.support());
        } else if !self.domain.contains(point) {
            let heaviest = (largest(squares) + f64::MIN_POSITIVE).sqrt();
            let weight = |square: &f64| (square.sqrt() / heaviest).max(LIGHTEST);
            self.domain.pull_in_weighted(point, &squares.iter().map(weight).collect::<Vec<_>>());
        }
        Ok(())
    }

    fn moves_locally(&self) -> bool {
        self.domain.is_separable()
    }

    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        let (lower, upper) = self.domain.extent()?;
        let width = lower.iter().zip(upper).fold(0.0, |most, (low, high)| (high - low).max(most));
        let factor = width * width / (2.0 * self.step) + self.step;
        Some(Regret::root(factor * gradient_bound * (lower.len() as f64).sqrt()))
    }
}
