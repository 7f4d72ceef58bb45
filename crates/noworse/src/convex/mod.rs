//! Online convex optimisation, and the conservative paper's algorithms.
//!
//! A [`Learner`] holds a point in a [`Domain`] and moves it by the gradients that it is told.
//! [`Conservative`] wraps any learner so that it keeps the [`Promise`](crate::guard::Promise)
//! against a default point, and [`Crdg`] keeps it by itself. All of them are [`Player`]s, which
//! play one round against a [`Loss`]. Every state can be saved with serde.

mod batch;
pub(crate) mod check;
mod conservative;
pub(crate) mod domain;
mod gradient;
mod learners;
mod player;
mod theory;
pub mod vector;

pub use batch::Average;
pub use conservative::{Bound, Bounds, Breach, Conservative, Crdg};
pub use domain::Domain;
pub use gradient::Gradient;
pub use learners::{
    AdaGrad, CoinBetting, ExponentiatedGradient, Learner, Ogd, OnlineNewton, RewardDoubling,
    RewardDoublingGuess, RewardDoublingNd, ScaleDirection, Step,
};
pub use player::{FnLoss, Loss, Player, Round};
pub use theory::{Assumptions, Guarantee, Regret};
