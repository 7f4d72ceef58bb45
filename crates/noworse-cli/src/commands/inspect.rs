//! `noworse inspect`.

use std::path::PathBuf;

use noworse::{Review, Spelling};
use noworse_io::{Column, ModelFile, Roles};
use noworse_report::forecast;
use serde::Serialize;

use crate::console::{Console, Outcome, Result};
use crate::job::{self, Report};

/// Show a model's options, budget, mixer weights and largest corrections
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  noworse inspect load.model --report load.html")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(flatten)]
    review: &'a Review,
    roles: &'a Roles,
    features: &'a [Column],
}

pub fn run(args: Args, console: &Console) -> Result {
    job::check_outputs(&[&args.model], &[args.report.as_ref()])?;
    let file = ModelFile::load(&args.model)?;
    let review = file.full_review();
    let title = format!("Model {}", job::short_name(&args.model));
    Report::new(args.report.as_ref())?.write(|| forecast::page(&review, &title), console)?;
    let output = Output {
        review: &review,
        roles: &file.schema.roles,
        features: file.schema.columns.as_deref().unwrap_or_default(),
    };
    console.result(&output, forecast::text(&review, true, Spelling::Flags))?;
    Ok(Outcome::of(review.summary.violations == 0))
}
