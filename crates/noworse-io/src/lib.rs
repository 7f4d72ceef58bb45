//! Readers, writers and saved files for noworse.

mod error;
pub mod prices;
pub mod store;
pub mod tuning;

pub use error::{Error, Place, Result};
