//! Sends seeded click data to a service on this machine, and prints its speed as JSON.
//!
//! Each connection predicts a batch, waits for the answer, and then sends the batch's labels.
//! `bench/service.py` runs it.

use std::error::Error;
use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, LogNormal, Zipf};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Different rows. They are sent in turn, each time under a new id.
const POOL: usize = 100_000;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Parser, Clone)]
struct Args {
    /// The service's port on 127.0.0.1
    #[arg(long)]
    port: u16,
    /// A model with logistic loss that has seen no ids
    #[arg(long, default_value = "clicks")]
    model: String,
    /// Rows in a request; 1 sends single calls
    #[arg(long, default_value_t = 1000)]
    batch: u64,
    #[arg(long, default_value_t = 8)]
    connections: usize,
    /// Stop after this many rows
    #[arg(long, default_value_t = 3_000_000)]
    rows: u64,
    /// Stop after this long
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Send no label for one row in this many, so that it expires
    #[arg(long)]
    unlabelled: Option<u64>,
}

/// A row's JSON after its id, and its label. It has 13 counts and 26 categories.
fn click(rng: &mut ChaCha8Rng) -> (String, bool) {
    let counts = LogNormal::new(1.0, 1.5).expect("the spread is positive");
    let (mut features, mut missed) = (Vec::new(), 0.0);
    for column in 1..=13 {
        features.push(format!("\"I{column}\":{}", counts.sample(rng) as u32));
    }
    for column in 1..=26u32 {
        let ranks = Zipf::new(10f64.powi(1 + column as i32 % 6), 1.1).expect("both are positive");
        let rank = ranks.sample(rng) as u32;
        let value = (rank ^ column << 24).wrapping_mul(0x9e37_79b1);
        missed += (f64::from(value % 101) - 50.0) / 200.0;
        features.push(format!("\"C{column}\":\"{value:08x}\""));
    }
    let margin = rng.random_range(-3.0..0.0);
    let [baseline, chance] =
        [margin, margin + missed].map(|margin: f64| 1.0 / (1.0 + (-margin).exp()));
    let json = format!(",\"baseline\":{baseline:.6},\"features\":{{{}}}}}", features.join(","));
    (json, rng.random_bool(chance))
}

struct Client {
    stream: BufReader<TcpStream>,
    args: Args,
    body: Vec<u8>,
    bytes: Vec<u8>,
}

impl Client {
    /// Posts the rows that `write` spells for `ids`, and gives the time to the answer.
    async fn call(
        &mut self,
        verb: &str,
        ids: impl Iterator<Item = u64>,
        rest_of: impl Fn(usize, &mut Vec<u8>),
    ) -> Result<Option<Duration>> {
        self.body.clear();
        for id in ids {
            write!(self.body, ",{{\"id\":{id}")?;
            rest_of(id as usize % POOL, &mut self.body);
        }
        let Some(rows) = self.body.get(1..) else { return Ok(None) };
        let (open, close) = if self.args.batch == 1 { ("", "") } else { ("[", "]") };
        self.bytes.clear();
        write!(
            self.bytes,
            "POST /v1/models/{}/{verb} HTTP/1.1\r\nHost: 127.0.0.1\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{open}",
            self.args.model,
            rows.len() + 2 * open.len()
        )?;
        self.bytes.extend_from_slice(rows);
        self.bytes.extend_from_slice(close.as_bytes());
        let start = Instant::now();
        tokio::time::timeout(PATIENCE, self.exchange()).await??;
        Ok(Some(start.elapsed()))
    }

    /// Fails unless every row was taken and recorded.
    async fn exchange(&mut self) -> Result<()> {
        self.stream.write_all(&self.bytes).await?;
        let mut head = String::new();
        while self.stream.read_line(&mut head).await? > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        self.bytes.resize(length.ok_or("the service hung up")?.parse()?, 0);
        self.stream.read_exact(&mut self.bytes).await?;
        let reply = str::from_utf8(&self.bytes)?;
        if !head.starts_with("HTTP/1.1 200") || reply.contains("error") || reply.contains("false") {
            return Err(format!("refused: {reply:.300}").into());
        }
        Ok(())
    }
}

/// One connection's rows, and the times of its predict and its learn calls.
async fn drive(
    args: Args,
    pool: Arc<Vec<(String, bool)>>,
    next: Arc<AtomicU64>,
    end: Instant,
) -> Result<(u64, [Vec<Duration>; 2])> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, args.port)).await?;
    stream.set_nodelay(true)?;
    let Args { batch, rows, unlabelled, .. } = args;
    let mut client = Client { stream: BufReader::new(stream), args, body: vec![], bytes: vec![] };
    let (mut sent, mut predicts, mut learns) = (0, Vec::new(), Vec::new());
    while let first = next.fetch_add(batch, Ordering::Relaxed)
        && first < rows
        && Instant::now() < end
    {
        let ids = first..rows.min(first + batch);
        let row = |at: usize, to: &mut Vec<u8>| to.extend_from_slice(pool[at].0.as_bytes());
        predicts.extend(client.call("predict", ids.clone(), row).await?);
        let labelled = ids.clone().filter(|id| unlabelled.is_none_or(|n| !id.is_multiple_of(n)));
        let label = |at: usize, to: &mut Vec<u8>| {
            to.extend_from_slice(if pool[at].1 { b",\"y\":1}" } else { b",\"y\":0}" })
        };
        learns.extend(client.call("learn", labelled, label).await?);
        sent += ids.end - ids.start;
    }
    Ok((sent, [predicts, learns]))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (args, mut rng) = (Args::parse(), ChaCha8Rng::seed_from_u64(1));
    let pool = Arc::new((0..POOL).map(|_| click(&mut rng)).collect::<Vec<_>>());
    let (next, start) = (Arc::new(AtomicU64::new(0)), Instant::now());
    let end = start + Duration::from_secs(args.seconds);
    let connections: tokio::task::JoinSet<_> = (0..args.connections)
        .map(|_| drive(args.clone(), pool.clone(), next.clone(), end))
        .collect();
    let (mut rows, mut times) = (0, [Vec::new(), Vec::new()]);
    for connection in connections.join_all().await {
        let (sent, own) = connection?;
        rows += sent;
        times.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
    }
    let (seconds, calls) = (start.elapsed().as_secs_f64(), times[0].len() + times[1].len());
    let [predict, learn] = times.map(|mut times| {
        times.sort_unstable();
        let ms = |percent: usize| {
            times.get(times.len().saturating_sub(1) * percent / 100).map(|t| t.as_secs_f64() * 1e3)
        };
        json!({"p50": ms(50), "p99": ms(99), "max": ms(100)})
    });
    let figures = json!({
        "rows": rows,
        "calls": calls,
        "seconds": seconds,
        "rows_a_second": rows as f64 / seconds,
        "calls_a_second": calls as f64 / seconds,
        "predict_ms": predict,
        "learn_ms": learn,
    });
    println!("{figures}");
    Ok(())
}
