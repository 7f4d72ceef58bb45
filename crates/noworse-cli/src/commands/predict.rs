//! `noworse predict`.

use std::borrow::Cow;
use std::path::PathBuf;

use noworse::Review;
use noworse_io::{Destination, Predicting, Savings};
use noworse_report::forecast;
use noworse_report::number::{count, plural};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::console::{Console, Outcome, Result, despite_closed_pipe};
use crate::flags;
use crate::job::{self, Progress, Report};

/// Issue live predictions, reserve budget for them, and save the model
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The same file again gets the same answers and changes nothing. A row with a bad value is refused and
counted, and the other rows go through.

Examples:
  noworse predict today.csv --model load.model --id time --baseline forecast --loss squared
  noworse predict today.csv --model load.model --id time --predictions served.parquet")]
pub struct Args {
    /// The rows to predict; - is standard input
    file: PathBuf,
    /// The model, which is made if it is missing
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Where to write the predictions [default: standard output]
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Write an HTML report of the live ledger
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Add each row's proposal, the share of it that is served, and its largest contributions
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    provenance: flags::Provenance,
    #[command(flatten)]
    options: flags::Model,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(flatten)]
    review: &'a Review,
    #[serde(flatten)]
    counts: &'a Predicting,
    #[serde(skip_serializing_if = "Option::is_none")]
    predictions: Option<Vec<Cow<'a, RawValue>>>,
}

/// A line of predictions. In a table its explanation is text, and here an object.
fn listed(line: &str, is_explained: bool) -> serde_json::Result<Cow<'_, RawValue>> {
    if !is_explained {
        return serde_json::from_str(line).map(Cow::Borrowed);
    }
    let mut row: Value = serde_json::from_str(line)?;
    row["explain"] = serde_json::from_str(row["explain"].as_str().unwrap_or("null"))?;
    to_raw_value(&row).map(Cow::Owned)
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut settings = flags::settings(&args.options)?;
    settings.explain = args.explain;
    job::check_outputs(
        &[&args.file],
        &[Some(&args.model), args.predictions.as_ref(), args.report.as_ref()],
    )?;
    let unnamed = if console.is_json() { Destination::Memory } else { Destination::Stdout };
    let destination = args.predictions.map_or(unnamed, Destination::from);
    let console = &console.beside(Some(&destination))?;
    let report = Report::new(args.report.as_ref())?;
    let (locked, saved) = job::open_model(&args.model, args.provenance.savings(), console)?;
    let is_new = saved.is_none();

    let mut progress = Progress::new(console, std::slice::from_ref(&args.file));
    let (file, counts, predictions) =
        noworse_io::predict(&args.file, &settings, saved, &destination, &mut progress)?;
    drop(progress);
    if is_new
        || counts.predicted > 0
        || settings.shadow.is_some()
        || args.provenance.savings() == Savings::Keep
    {
        locked.save(&file)?;
    }
    if is_new {
        job::announce_model(&args.model, console);
    }
    let lines = String::from_utf8(despite_closed_pipe(predictions.commit())?)?;

    let review = Review { skipped_rows: counts.skipped, ..file.review() };
    let title = format!("Model {}", job::short_name(&args.model));
    report.write(|| forecast::page(&review, &title), console)?;
    let listed: Option<_> = (destination == Destination::Memory).then(|| {
        lines.lines().map(|line| listed(line, args.explain)).collect::<serde_json::Result<_>>()
    });
    let refused = match counts.skipped {
        0 => String::new(),
        rows => format!("; REFUSED {}", plural(rows, "row")),
    };
    let text = format!(
        "Issued {} and repeated {}{refused}; {} pending, and {} expired so far.",
        plural(counts.predicted, "prediction"),
        count(counts.repeated),
        count(review.summary.pending),
        count(review.summary.expired)
    );
    console.result(
        &Output { review: &review, counts: &counts, predictions: listed.transpose()? },
        text,
    )?;
    Ok(Outcome::of(review.summary.violations == 0))
}
