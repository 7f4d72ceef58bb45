//! Online gradient descent.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use crate::convex::{Domain, Gradient, Learner, Regret, check};
use crate::{Error, Result};

/// The step size η in round t.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// η is this number.
    Constant(f64),
    /// η = K/√t, for this K.
    Decaying(f64),
    /// η = 1/(H t), for losses that are H-strongly convex. A loss of weight w < 1 is only
    /// wH-strongly convex, so t is the sum of the weights.
    StronglyConvex(f64),
}

/// Online gradient descent (Zinkevich 2003): x ← Π(x − η g), with Π the projection on the domain.
///
/// With diameter D and gradients up to G, the regret is at most (D²/(2K) + K G²)√T under
/// [`Step::Decaying`], and G²(1 + ln T)/(2H) under [`Step::StronglyConvex`] (Hazan, Agarwal and
/// Kale 2007).
///
/// ```
/// use noworse::convex::{Domain, Learner, Ogd, Step};
///
/// let mut ogd = Ogd::new(Domain::cube(2, -1.0, 1.0)?, Step::Decaying(0.5))?;
/// ogd.update(&[1.0, -4.0])?;
/// assert_eq!(ogd.point(), [-0.5, 1.0]);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ogd {
    domain: Domain,
    step: Step,
    point: Vec<f64>,
    time: f64,
}

impl Ogd {
    /// Starts at the domain's centre.
    pub fn new(domain: Domain, step: Step) -> Result<Self> {
        match step {
            Step::Constant(size) | Step::Decaying(size) => check::positive("step", size)?,
            Step::StronglyConvex(curvature) => check::positive("curvature", curvature)?,
        };
        Ok(Self { point: domain.center(), domain, step, time: 0.0 })
    }

    /// Takes K = D/(G√2), which gives the least bound: √2 D G √T.
    pub fn tuned(domain: Domain, gradient_bound: f64) -> Result<Self> {
        check::positive("gradient_bound", gradient_bound)?;
        let Some(diameter) = domain.diameter() else {
            return Err(Error::option("domain", "bounded, to tune a step to it", "unbounded"));
        };
        Self::new(domain, Step::Decaying(diameter / (gradient_bound * SQRT_2)))
    }

    /// For losses that are `curvature`-strongly convex.
    pub fn strongly_convex(domain: Domain, curvature: f64) -> Result<Self> {
        Self::new(domain, Step::StronglyConvex(curvature))
    }

    /// Starts at `point` instead.
    pub fn starting_at(self, point: Vec<f64>) -> Result<Self> {
        self.domain.check_member("start", &point)?;
        Ok(Self { point, ..self })
    }
}

impl Learner for Ogd {
    #[inline]
    fn domain(&self) -> &Domain {
        &self.domain
    }

    #[inline]
    fn point(&self) -> &[f64] {
        &self.point
    }

    #[inline]
    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        let by_weight = matches!(self.step, Step::StronglyConvex(_));
        self.time += if by_weight { gradient.weight() } else { 1.0 };
        let size = match self.step {
            Step::Constant(size) => size,
            Step::Decaying(size) => size / self.time.sqrt(),
            Step::StronglyConvex(curvature) => 1.0 / (curvature * self.time).max(1e-200),
        };
        gradient.add_to(&mut self.point, -size);
        self.domain.pull_in(&mut self.point, gradient.support());
        Ok(())
    }

    fn moves_locally(&self) -> bool {
        self.domain.is_separable()
    }

    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        let squared = gradient_bound * gradient_bound;
        match self.step {
            Step::Constant(_) => None,
            Step::Decaying(size) => {
                let diameter = self.domain.diameter()?;
                Some(Regret::root(diameter * diameter / (2.0 * size) + size * squared))
            }
            Step::StronglyConvex(curvature) => {
                let rho = squared / (2.0 * curvature);
                Some(Regret { constant: rho, ..Regret::log(rho) })
            }
        }
    }
}
