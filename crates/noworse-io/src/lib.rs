//! Readers, writers and saved files for noworse.

mod error;
pub mod prices;
pub mod store;

pub use error::{Error, Place, Result};
