//! What the operator chooses.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use crate::{Error, Result};

/// How the service runs.
#[derive(Clone)]
pub struct Config {
    /// The folder that holds everything. It is made if need be.
    pub folder: PathBuf,
    /// The address to listen on. Any but loopback needs a token.
    pub host: IpAddr,
    /// The port, or 0 for any free one.
    pub port: u16,
    /// The secret that every request but the health check and the probes must carry.
    pub token: Option<String>,
    /// A model gets a new snapshot once its log of changes is this many bytes long, and several
    /// times as long as the last snapshot.
    pub compact_after: usize,
    /// The limits on requests and on what is stored.
    pub limits: Limits,
}

/// The most that the service takes.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Bytes in a request of rows.
    pub body: usize,
    /// Bytes in an uploaded file.
    pub upload: usize,
    /// Rows in a batch.
    pub batch: usize,
    /// Models. The same limit applies to tuners, counted separately.
    pub models: usize,
    /// Keys in one model.
    pub keys: usize,
    /// Pending predictions in one model.
    pub pending: usize,
    /// Segments in one model, over all its keys.
    pub segments: usize,
    /// Open connections. Later ones wait to be accepted.
    pub connections: usize,
    /// How long a connection may take to send the headers of its next request.
    pub idle: Duration,
}

impl Limits {
    /// The defaults.
    pub const DEFAULT: Self = Self {
        body: 16 << 20,
        upload: 1 << 30,
        batch: 10_000,
        models: 1000,
        keys: 100_000,
        pending: 5_000_000,
        segments: 1_000_000,
        connections: 10_000,
        // Longer than common clients and balancers keep an idle connection, so that they close first.
        idle: Duration::from_secs(120),
    };
}

impl Config {
    /// The default port.
    pub const PORT: u16 = 8470;
    /// The default of [`compact_after`](Self::compact_after).
    pub const COMPACT_AFTER: usize = 16 << 20;

    /// The defaults: loopback, and no token.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            host: Ipv4Addr::LOCALHOST.into(),
            port: Self::PORT,
            token: None,
            compact_after: Self::COMPACT_AFTER,
            limits: Limits::DEFAULT,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_sendable = |token: &str| token.bytes().all(|byte| byte.is_ascii_graphic());
        match &self.token {
            Some(token) if token.is_empty() || !is_sendable(token) => Err(Error::Refused(
                "the token must be visible ASCII characters without spaces, and not empty".into(),
            )),
            None if !self.host.is_loopback() => Err(Error::Refused(format!(
                "{} is not a loopback address, so it needs a token: set NOWORSE_TOKEN or give \
                 --token-file",
                self.host
            ))),
            _ => Ok(()),
        }
    }
}
