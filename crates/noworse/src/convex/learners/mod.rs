//! Learners that need only the gradient of each round's loss.

mod adagrad;
mod coin_betting;
mod exponentiated;
mod newton;
mod ogd;
mod reward_doubling;
mod scale_direction;

pub use adagrad::AdaGrad;
pub use coin_betting::CoinBetting;
pub use exponentiated::ExponentiatedGradient;
pub use newton::OnlineNewton;
pub use ogd::{Ogd, Step};
pub use reward_doubling::{RewardDoubling, RewardDoublingGuess, RewardDoublingNd};
pub use scale_direction::ScaleDirection;

use super::{Domain, Gradient, Regret};
use crate::Result;

/// An online learner: it holds a point, and moves it when told the loss's gradient there.
///
/// Three methods make a learner of your own, which the conservative wrappers then accept:
///
/// ```
/// use noworse::convex::{Domain, Gradient, Learner};
///
/// struct SignDescent {
///     domain: Domain,
///     point: Vec<f64>,
/// }
///
/// impl Learner for SignDescent {
///     fn domain(&self) -> &Domain {
///         &self.domain
///     }
///     fn point(&self) -> &[f64] {
///         &self.point
///     }
///     fn learn(&mut self, gradient: Gradient<'_>) -> noworse::Result<()> {
///         gradient.check_dimension(self.point.len())?;
///         gradient.for_each(|i, slope| self.point[i] -= 0.25 * slope.signum());
///         self.domain.project(&mut self.point)
///     }
/// }
///
/// let mut learner = SignDescent { domain: Domain::cube(2, 0.0, 1.0)?, point: vec![0.5, 0.9] };
/// learner.update(&[3.0, -7.0])?;
/// assert_eq!(learner.point(), [0.25, 1.0]);
/// # Ok::<(), noworse::Error>(())
/// ```
pub trait Learner {
    /// The set that holds its points.
    fn domain(&self) -> &Domain;

    /// The point for the coming round. It changes only in [`learn`](Self::learn).
    fn point(&self) -> &[f64];

    /// Ends a round, given the loss's gradient at the point. An error leaves the learner as it was.
    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()>;

    /// [`learn`](Self::learn) from a dense gradient.
    fn update(&mut self, gradient: &[f64]) -> Result<()> {
        self.learn(Gradient::dense(gradient)?)
    }

    /// Whether a sparse gradient moves only the coordinates of its support. The wrappers then
    /// spend no time on the others.
    fn moves_locally(&self) -> bool {
        false
    }

    /// A bound on the regret against every point of the domain, after any number of rounds, if no
    /// gradient is longer than `gradient_bound`. `None` if it has none of that form.
    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        let _ = gradient_bound;
        None
    }
}

impl<L: Learner + ?Sized> Learner for Box<L> {
    fn domain(&self) -> &Domain {
        (**self).domain()
    }

    fn point(&self) -> &[f64] {
        (**self).point()
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        (**self).learn(gradient)
    }

    fn moves_locally(&self) -> bool {
        (**self).moves_locally()
    }

    fn regret(&self, gradient_bound: f64) -> Option<Regret> {
        (**self).regret(gradient_bound)
    }
}
