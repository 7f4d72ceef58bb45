//! Exponentiated gradient.

use serde::{Deserialize, Serialize};

use crate::convex::vector::{largest, scale};
use crate::convex::{Domain, Gradient, Learner, Regret, Step, check};
use crate::{Error, Result};

/// Exponentiated gradient on the simplex (Kivinen and Warmuth 1997): xᵢ ∝ sᵢ exp(−η Σ gᵢ), with s
/// the start. Working from the sums, it never loses a coordinate to underflow.
///
/// Under [`Step::Decaying`] the regret is at most (ln(1/min sᵢ)/K + K G²)√T, where G need only
/// bound each coordinate of the gradient.
///
/// ```
/// use noworse::convex::{ExponentiatedGradient, Learner, Step};
///
/// let mut learner = ExponentiatedGradient::new(2, Step::Constant(1.0))?;
/// learner.update(&[0.0, 3f64.ln()])?;
/// assert!((learner.point()[0] - 0.75).abs() < 1e-15);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExponentiatedGradient {
    domain: Domain,
    step: Step,
    point: Vec<f64>,
    log_start: Vec<f64>,
    sums: Vec<f64>,
    rounds: u64,
}

impl ExponentiatedGradient {
    /// Starts at equal shares.
    pub fn new(dimension: usize, step: Step) -> Result<Self> {
        let (Step::Constant(size) | Step::Decaying(size)) = step else {
            return Err(Error::option("step", "constant or decaying", "for strong convexity"));
        };
        check::positive("step", size)?;
        let domain = Domain::simplex(dimension)?;
        let point = domain.center();
        let log_start = point.iter().map(|&share| libm::log(share)).collect();
        Ok(Self { domain, step, point, log_start, sums: vec![0.0; dimension], rounds: 0 })
    }

    /// Takes K = √(ln d)/G, which gives the least bound: 2 G √(T ln d).
    pub fn tuned(dimension: usize, gradient_bound: f64) -> Result<Self> {
        check::positive("gradient_bound", gradient_bound)?;
        let size = libm::log(dimension.max(2) as f64).sqrt() / gradient_bound;
        Self::new(dimension, Step::Decaying(size))
    }

    /// Starts at `point` instead. Every share must be positive, as a zero could never grow.
    pub fn starting_at(self, point: Vec<f64>) -> Result<Self> {
        self.domain.check_member("start", &point)?;
        if point.contains(&0.0) {
            return Err(Error::value("each share of start", "positive", 0));
        }
        let log_start = point.iter().map(|&share| libm::log(share)).collect();
        Ok(Self { sums: vec![0.0; point.len()], point, log_start, ..self })
    }
}

impl Learner for ExponentiatedGradient {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        gradient.add_to(&mut self.sums, 1.0);
        self.rounds += 1;
        let size = match self.step {
            Step::Decaying(size) => size / ((self.rounds + 1) as f64).sqrt(),
            Step::Constant(size) | Step::StronglyConvex(size) => size,
        };
        let mut top = f64::MIN;
        for ((x, start), sum) in self.point.iter_mut().zip(&self.log_start).zip(&self.sums) {
            *x = start - size * sum;
            top = top.max(*x);
        }
        self.point.iter_mut().for_each(|x| *x = libm::exp(*x - top));
        let total: f64 = self.point.iter().sum();
        scale(&mut self.point, 1.0 / total);
        Ok(())
    }

    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        let Step::Decaying(size) = self.step else { return None };
        Some(Regret::root(largest(&self.log_start) / size + size * gradient_bound * gradient_bound))
    }
}
