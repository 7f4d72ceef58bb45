//! The reduction for linear bandits: Algorithm 5 of the paper.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::direction::{Direction, Probe};
use super::scale::Scale;
use super::{Bandit, check_horizon, nothing_asked, reach};
use crate::Result;
use crate::convex::domain::Shape;
use crate::convex::{Domain, check};

/// A bandit for losses g · x with ‖g‖ ≤ L (Theorems 13 and 14). It plays v z, and tells loss/v to
/// both the learner of v and a bandit that draws z.
///
/// The domain is all of space, or a ball, box or bounded polytope that holds the origin. Against
/// the origin the regret is at most 2 on every run.
///
/// ```
/// use noworse::bandit::{Bandit, LinearBandit};
/// use noworse::convex::Domain;
///
/// let mut bandit = LinearBandit::new(Domain::cube(2, -1.0, 1.0)?, 1.0, 5000, 7)?;
/// let mut total = 0.0;
/// for _ in 0..5000 {
///     let loss = -0.5 * bandit.ask()?[0];
///     bandit.tell(loss)?;
///     total += loss;
/// }
/// assert!(total < -2000.0);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinearBandit {
    domain: Domain,
    horizon: u64,
    scale: Scale,
    direction: Direction,
    rng: ChaCha8Rng,
    asked: Option<(Probe, Vec<f64>)>,
}

impl LinearBandit {
    /// A bandit for L = `lipschitz`, tuned to `horizon` rounds. It can play on after them.
    pub fn new(domain: Domain, lipschitz: f64, horizon: u64, seed: u64) -> Result<Self> {
        let cap = (!matches!(domain.0, Shape::Space { .. })).then_some(1.0);
        let bandit = Self::direction_only(domain, lipschitz, horizon, seed)?;
        let bound = bandit.scale.loss_bound();
        let scale = Scale::learned(bound, bound, 1.0 / (bound * horizon as f64), cap)?;
        Ok(Self { scale, ..bandit })
    }

    /// The direction's bandit alone, with v = 1, for comparison. It is not comparator-adaptive.
    pub fn direction_only(domain: Domain, lipschitz: f64, horizon: u64, seed: u64) -> Result<Self> {
        let (set, reach) = reach::directions(&domain)?;
        let scale = Scale::fixed(check::positive("lipschitz", lipschitz)? * reach.outer);
        let direction = Direction::new(set, check_horizon(horizon)?)?;
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Ok(Self { domain, horizon, scale, direction, rng, asked: None })
    }
}

impl Bandit for LinearBandit {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn ask(&mut self) -> Result<&[f64]> {
        let (_, point) = self.asked.get_or_insert_with(|| {
            let (probe, scale) = (self.direction.draw(&mut self.rng), self.scale.value());
            let mut point: Vec<f64> = probe.direction.iter().map(|z| scale * z).collect();
            self.domain.pull_in(&mut point, None);
            (probe, point)
        });
        Ok(point)
    }

    fn tell(&mut self, loss: f64) -> Result<()> {
        let (probe, _) = self.asked.as_ref().ok_or_else(nothing_asked)?;
        let loss = self.scale.observe(loss)?;
        self.scale.update(loss)?;
        self.direction.update(probe, loss / self.scale.loss_bound());
        self.asked = None;
        Ok(())
    }

    fn clipped(&self) -> u64 {
        self.scale.clipped()
    }

    fn regret_bound(&self, size: f64) -> f64 {
        let (scale, regret) = self.scale.regret_against(size, self.horizon);
        regret + scale * self.scale.loss_bound() * self.direction.regret_bound()
    }
}
