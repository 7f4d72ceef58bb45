//! The reduction to a scale and a direction: Algorithm 4 of the bandit paper.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use crate::convex::domain::Shape;
use crate::convex::vector::{norm, scale};
use crate::convex::{CoinBetting, Domain, Gradient, Learner, check};
use crate::{Error, Result};

/// Plays origin + v z: [`CoinBetting`] learns the scale v ≥ 0 from the slopes z · g, and gradient
/// descent with step √(2/Σ‖g‖²) learns the direction z in the unit ball (Cutkosky and Orabona 2018).
///
/// It needs no step size and no diameter. Its regret is at most ε against the origin, and grows
/// with the comparator's distance from there.
///
/// ```
/// use noworse::convex::{Domain, Learner, ScaleDirection};
///
/// let mut learner = ScaleDirection::new(Domain::space(1)?, 1.0, 1.0)?;
/// while learner.point()[0] < 1000.0 {
///     learner.update(&[-1.0])?;
/// }
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScaleDirection {
    domain: Domain,
    origin: Vec<f64>,
    scale: CoinBetting,
    direction: Vec<f64>,
    squares: f64,
    point: Vec<f64>,
    clipped: u64,
}

impl ScaleDirection {
    /// Learns in all of space or a ball, from its centre, and risks ε = `risk` against that point.
    pub fn new(domain: Domain, gradient_bound: f64, risk: f64) -> Result<Self> {
        let reach = match domain.0 {
            Shape::Space { .. } => None,
            Shape::Ball { radius, .. } => Some(radius),
            _ => return Err(Error::option("domain", "all of space or a ball", "another shape")),
        };
        check::positive("gradient_bound", gradient_bound)?;
        let scale = CoinBetting::new(gradient_bound, risk)?.within(0.0, reach)?;
        let (origin, direction) = (domain.center(), vec![0.0; domain.dimension()]);
        let point = origin.clone();
        Ok(Self { domain, origin, scale, direction, squares: 0.0, point, clipped: 0 })
    }

    /// Takes `point` as the origin. In a ball that must be the centre.
    pub fn starting_at(self, point: Vec<f64>) -> Result<Self> {
        self.domain.check_member("start", &point)?;
        if matches!(self.domain.0, Shape::Ball { .. }) && point != self.origin {
            return Err(Error::value("start", "the ball's centre", "another point"));
        }
        Ok(Self { origin: point.clone(), point, ..self })
    }

    /// The scale v.
    pub fn scale(&self) -> f64 {
        self.scale.value()
    }

    /// The direction z.
    pub fn direction(&self) -> &[f64] {
        &self.direction
    }

    /// How many gradients were longer than the stated bound.
    pub fn clipped(&self) -> u64 {
        self.clipped
    }

    /// A bound on the regret after `rounds` against a point at `distance` u from the origin: the
    /// scale's regret, plus u times the direction's 2√2 G √T (Lemma 12).
    pub fn regret_against(&self, distance: f64, rounds: u64) -> f64 {
        let direction = 2.0 * SQRT_2 * self.scale.slope_bound() * (rounds as f64).sqrt();
        self.scale.regret_against(distance, rounds) + distance.abs() * direction
    }
}

impl Learner for ScaleDirection {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        let mut slope = 0.0;
        gradient.for_each(|i, value| slope += self.direction[i] * value);
        self.scale.update(slope)?;
        self.clipped += u64::from(check::exceeds(gradient.norm(), self.scale.slope_bound()));

        self.squares += gradient.norm() * gradient.norm();
        if self.squares > 0.0 {
            gradient.add_to(&mut self.direction, -SQRT_2 / self.squares.sqrt());
            let length = norm(&self.direction);
            scale(&mut self.direction, 1.0 / length.max(1.0));
        }
        let size = self.scale.value();
        for ((x, origin), z) in self.point.iter_mut().zip(&self.origin).zip(&self.direction) {
            *x = origin + size * z;
        }
        Ok(())
    }
}
