//! Algorithms that keep the promise against a default point.

mod bounds;
mod crdg;
mod distance;
mod wrapper;

pub use bounds::{Bound, Bounds, Breach};
pub use crdg::Crdg;
pub use wrapper::Conservative;
