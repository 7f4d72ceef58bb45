//! Online learning that is never more than α worse than the model you already run.

pub mod bandit;
pub mod convex;
mod error;
pub mod guard;
pub mod portfolio;
pub mod tuner;

pub use error::{Error, Result};
