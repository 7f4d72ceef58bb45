//! What the guard wraps.

use serde::{Deserialize, Serialize};

use super::convex::Convex;
use super::{Axis, LearnerKind, Newton, Options};
use crate::Result;

/// Anything that proposes points and is told their losses. It cannot break the promise.
///
/// Points have one coordinate for each [`Axis`], and the default is the origin.
pub trait Learner {
    /// Writes the next point to try. Each call is followed by one [`tell`](Self::tell), which may
    /// be many rounds later. The nearest allowed settings are played.
    fn ask(&mut self, axes: &[Axis], point: &mut [f64]);

    /// Takes that point's loss. `origin_loss` is what the default is thought to score by the same
    /// measure: under the certain guard its loss is already subtracted, so this is 0.
    fn tell(&mut self, axes: &[Axis], loss: f64, origin_loss: f64);

    /// The point that it believes is best.
    fn estimate(&self) -> &[f64];
}

/// The learner that [`Options::learner`] names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Builtin(Choice);

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Choice {
    Newton(Box<Newton>),
    Convex(Box<Convex>),
}

impl Builtin {
    pub(super) fn new(axes: &[Axis], options: &Options) -> Result<Self> {
        Ok(Self(match options.learner {
            LearnerKind::Newton => Choice::Newton(Box::new(Newton::new(axes, options.seed))),
            LearnerKind::ConvexBandit => {
                Choice::Convex(Box::new(Convex::new(axes.len(), options)?))
            }
        }))
    }

    /// Whether decoded state has `dimension` coordinates throughout.
    pub(super) fn fits(&self, dimension: usize) -> bool {
        match &self.0 {
            Choice::Newton(learner) => learner.fits(dimension),
            Choice::Convex(learner) => learner.fits(dimension),
        }
    }
}

impl Learner for Builtin {
    fn ask(&mut self, axes: &[Axis], point: &mut [f64]) {
        match &mut self.0 {
            Choice::Newton(learner) => learner.ask(axes, point),
            Choice::Convex(learner) => learner.ask(axes, point),
        }
    }

    fn tell(&mut self, axes: &[Axis], loss: f64, origin_loss: f64) {
        match &mut self.0 {
            Choice::Newton(learner) => learner.tell(axes, loss, origin_loss),
            Choice::Convex(learner) => learner.tell(axes, loss, origin_loss),
        }
    }

    fn estimate(&self) -> &[f64] {
        match &self.0 {
            Choice::Newton(learner) => learner.estimate(),
            Choice::Convex(learner) => learner.estimate(),
        }
    }
}
