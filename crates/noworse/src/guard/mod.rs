//! The promise: its budget, and the guard that keeps it.

mod budget;

pub use budget::{Budget, Promise};
