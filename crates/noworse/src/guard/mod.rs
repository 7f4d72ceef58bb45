//! The promise: its budget, and the guard that keeps it.

mod account;
mod audit;
mod budget;
mod point;
mod shadow;
mod sharing;
mod sum;
mod terms;
#[cfg(test)]
mod tests;
mod warm_up;

pub(crate) use account::{Account, IssuedPrediction, Losses, Unreserved};
pub use audit::{Audit, Findings};
pub use budget::{Budget, Promise};
pub(crate) use point::Point;
pub(crate) use shadow::Shadowed;
pub use terms::{MAX_WEIGHT, Terms};
pub use warm_up::FIRST_TOLERANCE;
