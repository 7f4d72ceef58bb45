//! Whole jobs on files and tables: replay, predict, learn and audit.

mod audit;
mod expired;
mod join;
mod leak;
mod learn;
mod notes;
mod plan;
mod predict;
mod reader;
mod replay;
mod visit;
mod what_if;

pub use audit::{Audited, audit};
pub(crate) use expired::Expired;
pub use learn::{Learning, Rejected, learn};
pub use predict::{Predicting, predict};
pub use replay::{Replay, Replayed};
pub use visit::visit;

/// A job's link to whoever runs it.
pub trait Watcher {
    /// Something that the user should know, such as a role that was guessed.
    fn note(&mut self, _text: &str) {}

    /// Called every few thousand rows, with the rows and the stored bytes that were read so far.
    /// `false` stops the job with [`Error::Interrupted`](crate::Error::Interrupted).
    fn proceed(&mut self, _rows: u64, _bytes: u64) -> bool {
        true
    }
}

/// Watches nothing.
impl Watcher for () {}
