//! Online convex optimisation: domains and learners.

pub(crate) mod check;
pub(crate) mod domain;
mod gradient;
mod learners;
mod theory;
pub mod vector;

pub use domain::Domain;
pub use gradient::Gradient;
pub use learners::{
    AdaGrad, CoinBetting, ExponentiatedGradient, Learner, Ogd, OnlineNewton, RewardDoubling,
    RewardDoublingGuess, RewardDoublingNd, ScaleDirection, Step,
};
pub use theory::{Assumptions, Guarantee, Regret};
