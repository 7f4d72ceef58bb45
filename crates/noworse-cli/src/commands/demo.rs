//! `noworse demo`.

use std::f64::consts::TAU;
use std::io::Write;
use std::path::PathBuf;

use noworse::Spelling;
use noworse_io::formats::spell_time;
use noworse_io::{Destination, Replay, store};
use noworse_report::forecast;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};
use serde_json::json;

use crate::console::{Console, Outcome, Result};
use crate::flags;
use crate::job::{self, Progress, Report};

const HOURS: i64 = 2 * 365 * 24;

/// The start of 2024, in hours since 1970.
const START: i64 = 473_352;

/// Replay a built-in stream whose baseline goes stale, and write a report
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  noworse demo\n  noworse demo --data load.csv --report load.html"
)]
pub struct Args {
    /// Where to write the report
    #[arg(long, value_name = "FILE.html", default_value = "noworse-demo.html")]
    report: PathBuf,
    /// Also save the stream as CSV, to try the other commands on
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Write each row's baseline, prediction and label
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// The seed of the stream's weather and noise
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: Args, console: &Console) -> Result {
    job::check_outputs(&[], &[Some(&args.report), args.data.as_ref(), args.predictions.as_ref()])?;
    let destination = args.predictions.map(Destination::from);
    let console = &console.beside(destination.as_ref())?;
    let report = Report::new(Some(&args.report))?;
    let data = stream(args.seed)?;
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&data)?;
    args.data.iter().try_for_each(|path| store::write(path, &data))?;

    console.note("Two simulated years of a town's hourly power use. A vendor's day-ahead forecast starts out right, then misses new solar panels, heat pumps and a factory.");
    let options = json!({"target": "load", "baseline": "forecast", "time": "time", "delay": "24h", "loss": "squared"});
    let mut replay = Replay::new(flags::settings(&options)?, None)?;
    (replay.what_ifs, replay.predictions) = (true, destination);
    let mut progress = Progress::new(console, &[]);
    replay.file(file.path(), &mut progress)?;
    let done = replay.finish(&mut progress)?;
    drop(progress);
    done.predictions.map(|predictions| predictions.commit()).transpose()?;
    console.result(&done.review, forecast::text(&done.review, false, Spelling::Flags))?;
    let title = "Demo: a power forecast that goes stale";
    report.write(|| forecast::page(&done.review, title), console)?;
    Ok(Outcome::of(done.review.summary.violations == 0))
}

/// The simulated stream as CSV.
fn stream(seed: u64) -> std::io::Result<Vec<u8>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut normal = || -> f64 { StandardNormal.sample(&mut random) };
    let mut csv = b"time,load,forecast,temperature,sunshine\n".to_vec();
    let (mut weather, mut cloud, mut mood) = (0.0, 0.0, 0.0);
    for hour in 0..HOURS {
        let (day, year) = (TAU * (hour % 24) as f64 / 24.0, TAU * hour as f64 / 8766.0);
        weather = 0.99 * weather + 0.5 * normal();
        cloud = 0.95 * cloud + 0.3 * normal();
        mood = 0.8 * mood + 6.0 * normal();
        let temperature = 11.0 - 9.0 * libm::cos(year) - 4.0 * libm::cos(day - 0.8) + weather;
        let sunshine =
            (-libm::cos(day) - 0.3 * libm::cos(year)).max(0.0) / (1.0 + libm::exp(cloud));
        let working = f64::from(hour / 24 % 7 < 5 && (7..18).contains(&(hour % 24)));
        let cold = (15.0 - temperature).max(0.0);
        let forecast = 520.0 - 70.0 * libm::cos(day - 0.9) + 60.0 * working + 7.0 * cold;
        let progress = ((hour as f64 / HOURS as f64 - 0.2) / 0.8).max(0.0);
        let factory = if hour > HOURS * 6 / 10 { 8.0 + 14.0 * working } else { 0.0 };
        let load =
            forecast + progress * (1.5 * cold - 70.0 * sunshine) + factory + mood + 8.0 * normal();
        let time = spell_time((START + hour) * 3_600_000_000, true);
        writeln!(csv, "{time},{load:.1},{forecast:.1},{temperature:.1},{sunshine:.2}")?;
    }
    Ok(csv)
}
