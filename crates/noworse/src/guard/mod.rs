//! The promise: its budget, and the guard that keeps it.

mod account;
mod audit;
mod budget;
mod point;
mod sharing;
mod terms;

pub(crate) use account::{Account, Losses, Stake};
pub use audit::{Audit, Findings};
pub use budget::{Budget, Promise};
pub(crate) use point::Point;
pub use terms::{MAX_WEIGHT, Terms};
