//! The distance from the default to the learner's point, kept up to date as coordinates change.

use serde::{Deserialize, Serialize};

use crate::convex::Learner;
use crate::convex::vector::squared_distance;

/// The squared distance is measured afresh when its error may have reached this share of it.
const ACCURACY: f64 = 1e-10;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Distance {
    squared: f64,
    /// A bound on the rounding error gathered since it was measured.
    error: f64,
}

impl Distance {
    /// Measures it; `None` if the learner's point is not in its domain.
    #[inline]
    pub(super) fn measure(learner: &impl Learner, default: &[f64]) -> Option<Self> {
        let point = learner.point();
        (point.len() == default.len() && learner.domain().contains(point))
            .then(|| Self { squared: squared_distance(point, default), error: 0.0 })
    }

    /// The distance after a step in the coordinates `moved`, which made up `before` of its square.
    pub(super) fn after_step(
        self,
        learner: &impl Learner,
        default: &[f64],
        moved: &[u32],
        before: f64,
    ) -> Option<Self> {
        let (domain, point) = (learner.domain(), learner.point());
        if point.len() != default.len() || !domain.is_separable() || !learner.moves_locally() {
            return Self::measure(learner, default);
        }
        let (mut after, mut inside) = (0.0, true);
        for i in moved.iter().map(|&i| i as usize) {
            after += (point[i] - default[i]) * (point[i] - default[i]);
            inside &= domain.clamp(i, point[i]) == point[i];
        }
        let squared = self.squared - before + after;
        let error = self.error + (moved.len() + 4) as f64 * f64::EPSILON * (self.squared + after);
        if inside && error <= ACCURACY * squared {
            Some(Self { squared, error })
        } else {
            Self::measure(learner, default)
        }
    }

    #[inline]
    pub(super) fn get(self) -> f64 {
        self.squared.sqrt()
    }
}
