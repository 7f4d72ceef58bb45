//! `noworse serve`.

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use noworse_serve::{Config, Limits, Server};
use serde_json::json;

use crate::console::{Console, Outcome, Result};

const EXAMPLES: &str = r#"Examples:
  noworse serve --dir models --port 8470
  curl -X PUT localhost:8470/v1/models/clicks --json '{"loss": "logistic"}'
  curl localhost:8470/v1/models/clicks/predict --json '{"id": 1, "baseline": 0.03}'
  curl localhost:8470/v1/models/clicks/learn --json '{"id": 1, "y": 0}'

The dashboard is at /, and the API is described at /openapi.json."#;

/// Serve live predictions over HTTP; every answer survives a crash
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder that holds the models; it is made if need be
    #[arg(long, value_name = "FOLDER")]
    dir: PathBuf,
    /// The port; 0 takes any free one
    #[arg(long, default_value_t = Config::PORT)]
    port: u16,
    /// The address to listen on; any but loopback needs a token
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// The secret that clients must send; other users can see flags, so prefer the variable
    #[arg(long, env = "NOWORSE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds the token, in place of --token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A model's log is folded into its snapshot once it is this long, and 4 times the snapshot
    #[arg(long, value_name = "BYTES", default_value_t = Config::COMPACT_AFTER)]
    compact_after: usize,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The largest request of rows
    #[arg(long, value_name = "BYTES", default_value_t = positive(Limits::DEFAULT.body))]
    max_body: NonZeroUsize,
    /// The largest uploaded file
    #[arg(long, value_name = "BYTES", default_value_t = positive(Limits::DEFAULT.upload))]
    max_upload: NonZeroUsize,
    /// The most rows in a batch
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.batch))]
    max_batch: NonZeroUsize,
    /// The most models, and the most tuners
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.models))]
    max_models: NonZeroUsize,
    /// The most keys in one model
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.keys))]
    max_keys: NonZeroUsize,
    /// The most pending predictions in one model
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.pending))]
    max_pending: NonZeroUsize,
    /// The most segments in one model, over all its keys
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.segments))]
    max_segments: NonZeroUsize,
    /// The most open connections; later ones wait
    #[arg(long, value_name = "N", default_value_t = positive(Limits::DEFAULT.connections))]
    max_connections: NonZeroUsize,
    /// Close a connection that takes this long to send the headers of its next request
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::DEFAULT.idle.as_secs(), value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    max_idle: u64,
}

fn positive(limit: usize) -> NonZeroUsize {
    NonZeroUsize::new(limit).unwrap_or(NonZeroUsize::MIN)
}

fn address(text: &str) -> Result<IpAddr> {
    Ok(if text == "localhost" { Ipv4Addr::LOCALHOST.into() } else { text.parse()? })
}

pub fn run(args: Args, console: &Console) -> Result {
    let Args { dir: folder, port, host, token, token_file, compact_after, limits } = args;
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).map_err(noworse_io::Error::io(path.display()));
        text.map(|text| text.trim().to_owned())
    };
    let token = token_file.map(read).transpose()?.or(token);
    let limits = Limits {
        body: limits.max_body.get(),
        upload: limits.max_upload.get(),
        batch: limits.max_batch.get(),
        models: limits.max_models.get(),
        keys: limits.max_keys.get(),
        pending: limits.max_pending.get(),
        segments: limits.max_segments.get(),
        connections: limits.max_connections.get(),
        idle: Duration::from_secs(limits.max_idle),
    };
    let server = Server::open(Config { folder, host, port, token, compact_after, limits })?;
    let stop = server.stop_signal()?;
    let (url, port) = (format!("http://{}", server.address()), server.address().port());
    console.result(&json!({"url": url, "port": port}), format_args!("Listening on {url}"))?;
    server.run_until(stop)?;
    Ok(Outcome::Held)
}
