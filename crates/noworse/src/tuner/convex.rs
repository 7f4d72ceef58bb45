//! The paper's convex bandit as a tuner's learner.

use serde::{Deserialize, Serialize};

use super::{Axis, Learner, Options};
use crate::Result;
use crate::bandit::{Bandit, ConvexBandit};
use crate::convex::Domain;

/// The bandit plays in all of space, because a default may lie on the edge of its range, and sees
/// losses as shares of `max_loss`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Convex {
    bandit: ConvexBandit,
    unit: f64,
    /// The mean of its points, with later ones weighing more.
    mean: Vec<f64>,
    count: f64,
}

impl Convex {
    pub fn new(dimension: usize, options: &Options) -> Result<Self> {
        let unit = options.max_loss;
        let slope = options.lipschitz.map_or(1.0, |slope| slope / unit);
        let domain = Domain::space(dimension)?;
        let bandit = ConvexBandit::lipschitz(domain, slope, options.horizon, options.seed)?;
        Ok(Self { bandit, unit, mean: vec![0.0; dimension], count: 0.0 })
    }

    pub fn fits(&self, dimension: usize) -> bool {
        [self.mean.len(), self.bandit.domain().dimension()] == [dimension; 2]
    }
}

impl Learner for Convex {
    fn ask(&mut self, axes: &[Axis], point: &mut [f64]) {
        match self.bandit.ask() {
            Ok(asked) => point.copy_from_slice(asked),
            Err(_) => point.fill(0.0),
        }
        self.count += 1.0;
        for ((mean, &x), axis) in self.mean.iter_mut().zip(&*point).zip(axes) {
            *mean += (axis.clip(x) - *mean) * 2.0 / (self.count + 1.0);
        }
    }

    fn tell(&mut self, _: &[Axis], loss: f64, origin_loss: f64) {
        // A loss too large for the bandit leaves it as it was, to propose the same point again.
        let _ = self.bandit.tell((loss - origin_loss) / self.unit);
    }

    fn estimate(&self) -> &[f64] {
        &self.mean
    }
}
