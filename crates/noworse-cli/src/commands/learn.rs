//! `noworse learn`.

use std::path::PathBuf;

use noworse::{Review, Spelling};
use noworse_io::{Destination, Learning};
use noworse_report::forecast;
use noworse_report::number::{count, plural};
use serde::Serialize;

use crate::console::{Console, Outcome, Result, despite_closed_pipe};
use crate::flags;
use crate::job::{self, Progress, Report};

/// Settle live predictions with their labels, and save the model
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The same file again changes nothing. A late label is booked, and a changed one replaces the earlier.
One that is out of range or for an unknown id is refused and counted, and the others go through.

Example:
  noworse learn actuals.csv --model load.model --id time --target y --predictions settled.csv")]
pub struct Args {
    /// A table of ids and labels, or of series, times and actuals; - is standard input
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
    provenance: flags::Provenance,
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
    let (locked, saved) = job::open_model(&args.model, args.provenance.savings(), console)?;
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
    locked.save(&file)?;
    despite_closed_pipe(predictions.map(|predictions| predictions.commit()).transpose())?;

    let review = file.review();
    let title = format!("Model {}", job::short_name(&args.model));
    report.write(|| forecast::page(&review, &title), console)?;
    let Learning { settled, revised, repeated, unmatched, unlabelled, rejected, .. } = counts;
    let (noun, unmatched) = match review.summary.series {
        0 => ("prediction", String::new()),
        _ => ("actual", format!(", {} with no forecast", count(unmatched))),
    };
    let others = format!(
        "{} revised, {} repeated, {} empty, {} refused{unmatched}",
        count(revised),
        count(repeated),
        count(unlabelled),
        count(rejected)
    );
    let text = format!(
        "Settled {} ({others}).\n{}",
        plural(settled, noun),
        forecast::text(&review, false, Spelling::Flags)
    );
    console.result(&Output { review: &review, counts: &counts }, text)?;
    if counts.is_all_refused() {
        let fate =
            if counts.unmatched > 0 { "matches no forecast or was refused" } else { "was refused" };
        return Err(format!("every label in {} {fate}", args.file.display()).into());
    }
    Ok(Outcome::of(review.summary.violations == 0))
}
