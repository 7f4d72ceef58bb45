//! `noworse learn`.

use std::path::PathBuf;

use noworse::Review;
use noworse_io::{Destination, Learning};
use noworse_report::forecast;
use noworse_report::number::{count, plural};
use serde::Serialize;

use crate::console::{Console, Outcome, Result, despite_closed_pipe};
use crate::flags;
use crate::job::{self, Progress, Report};

/// The rejected rows that are printed. The JSON has more.
const PRINTED: usize = 20;

/// Settle live predictions with their labels, and save the model
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The same file again changes nothing. A label that is changed, too late or for an unknown id is
reported for its row, and the other rows go through.

Example:
  noworse learn actuals.csv --model load.model --id time --target y --predictions settled.csv")]
pub struct Args {
    /// A table of ids and labels; - is standard input
    file: PathBuf,
    /// The model that made the predictions
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Write the settled rows, for `noworse audit`
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// Write an HTML report of the live ledger
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    options: flags::Model,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(flatten)]
    review: &'a Review,
    #[serde(flatten)]
    counts: &'a Learning,
}

pub fn run(args: Args, console: &Console) -> Result {
    let settings = flags::settings(&args.options)?;
    job::check_outputs(
        &[&args.file],
        &[Some(&args.model), args.predictions.as_ref(), args.report.as_ref()],
    )?;
    let destination = args.predictions.map(Destination::from);
    let console = &console.beside(destination.as_ref())?;
    let report = Report::new(args.report.as_ref())?;
    let (_lock, saved) = job::open_model(&args.model, console)?;
    let mut file = saved.ok_or_else(|| {
        format!("{}: there is no such model; `noworse predict` makes one", args.model.display())
    })?;

    let (counts, predictions) = noworse_io::learn(
        &args.file,
        &settings,
        &mut file,
        destination.as_ref(),
        &mut Progress::new(console, &[]),
    )?;
    file.save(&args.model)?;
    despite_closed_pipe(predictions.map(|predictions| predictions.commit()).transpose())?;

    counts
        .errors
        .iter()
        .take(PRINTED)
        .for_each(|row| console.note(format_args!("Rejected: {}", row.error)));
    let review = file.review();
    let title = format!("Model {}", job::short_name(&args.model));
    report.write(|| forecast::page(&review, &title), console)?;
    let Learning { settled, repeated, unlabelled, rejected, .. } = counts;
    let others = format!(
        "{} repeated, {} empty, {} rejected",
        count(repeated),
        count(unlabelled),
        count(rejected)
    );
    let text = format!(
        "Settled {} ({others}).\n{}",
        plural(settled, "prediction"),
        forecast::text(&review, false)
    );
    console.result(&Output { review: &review, counts: &counts }, text)?;
    Ok(Outcome::of(review.summary.violations == 0))
}
