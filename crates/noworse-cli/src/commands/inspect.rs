//! `noworse inspect`.

use std::path::PathBuf;

use noworse::{Group, Host, Metrics, Review, Spelling};
use noworse_io::{CanonicalNames, Column, ModelFile, Roles};
use noworse_report::forecast;
use serde::Serialize;

use crate::console::{Console, Outcome, Result};
use crate::job::{self, Report};

/// Show a model's options, budget, mixer weights and largest corrections
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  noworse inspect load.model --report load.html
  noworse inspect sales.model --series item7
  noworse inspect clicks.model --explain 1842")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Show one key alone; the values of several columns have | between them
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    key: Option<String>,
    /// Show one series or segment alone
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, conflicts_with = "report")]
    series: Option<String>,
    /// Say why the pending prediction with this id is what it is
    #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with_all = ["report", "series"])]
    explain: Option<String>,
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

#[derive(Serialize)]
struct SeriesOutput {
    #[serde(flatten)]
    sums: Group,
    metrics: Option<Metrics>,
}

pub fn run(args: Args, console: &Console) -> Result {
    job::check_outputs(&[&args.model], &[args.report.as_ref()])?;
    let mut file = ModelFile::load(&args.model)?;
    let names = CanonicalNames::new(&file.schema);
    let key = names.key(args.key.as_deref().unwrap_or_default().into());
    let needs_key = args.key.is_some() || args.series.is_some() || args.explain.is_some();
    if needs_key && !file.model.has_key(&key) {
        let why = if key.is_empty() {
            "name a key with --key".to_owned()
        } else {
            format!("it has no key {key:?}")
        };
        return Err(format!("{}: {why}", args.model.display()).into());
    }
    if let Some(id) = &args.explain {
        let explanation = file.explain_id(&key, &names.id(id.as_str().into()))?;
        console.result(&explanation, forecast::explanation_text(&explanation))?;
        return Ok(Outcome::Held);
    }
    if let Some(series) = &args.series {
        let found = file.model.series(&key, &names.segment(series.as_str().into()));
        let (sums, metrics) = found
            .ok_or_else(|| format!("{}: it has no series {series:?}", args.model.display()))?;
        let (text, held) = (forecast::group_text(&sums, metrics.as_ref()), sums.violations == 0);
        console.result(&SeriesOutput { sums, metrics }, text)?;
        return Ok(Outcome::of(held));
    }
    if args.key.is_some() {
        file = file.part(&key)?;
    }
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
