//! The noworse HTTP service: live predictions whose answers survive a crash.
//!
//! A request is read into rows (`wire`), applied to a model in memory (`model`), and answered once
//! the record of what it changed is on disk (`store`).
//!
//! ```
//! use noworse_serve::{Config, Server};
//!
//! let folder = tempfile::tempdir()?;
//! let server = Server::open(Config { port: 0, ..Config::new(folder.path()) })?;
//! assert!(server.address().ip().is_loopback());
//! server.run_until(async {})?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api_error;
mod config;
mod http;
mod model;
mod registry;
mod server;
mod store;
mod tuner;
mod wire;

pub use config::{Config, Limits};
pub use server::Server;

/// Why the service could not start or stop, or could not use its folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration or the folder is not usable.
    #[error("{0}")]
    Refused(String),
    /// A file or the socket failed.
    #[error(transparent)]
    File(#[from] noworse_io::Error),
    /// The database failed.
    #[error("{}: {}", store::DATABASE, .0)]
    Database(#[from] rusqlite::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Writes to standard error. The message must hold no data from a request's rows.
fn log(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{message}");
}
