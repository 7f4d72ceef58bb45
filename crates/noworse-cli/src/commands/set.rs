//! `noworse set`.

use std::path::PathBuf;

use noworse::Spelling;
use noworse_report::forecast;
use serde::Serialize;
use serde_json::Value;

use crate::console::{Console, Outcome, Result};
use crate::{flags, job};

/// Change the terms of a trained model from now on
#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = "\
Pending predictions keep the terms that they were issued under. `none` takes an option back to its
default.

Examples:
  noworse set load.model --alpha 0.05 --warm-up 100d
  noworse set clicks.model --shadow false --label-range none")]
pub struct Args {
    /// The model
    #[serde(skip)]
    model: PathBuf,
    /// The share by which the loss of later predictions may exceed the baseline's
    #[arg(long, value_name = "SHARE", value_parser = number_or_none, allow_negative_numbers = true)]
    alpha: Option<Value>,
    /// Extra loss that each key, segment or series may spend
    #[arg(long, value_name = "LOSS", value_parser = number_or_none, allow_negative_numbers = true)]
    allowance: Option<Value>,
    /// The cap on savings
    #[arg(long, value_name = "LOSS", value_parser = number_or_none, allow_negative_numbers = true)]
    max_budget: Option<Value>,
    /// Where the labels of later predictions lie
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    label_range: Option<String>,
    /// Where proposals are kept
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    prediction_range: Option<String>,
    /// Start a warm-up now
    #[arg(long, value_name = "N|DURATION")]
    warm_up: Option<String>,
    /// How long labels are provisional
    #[arg(long, value_name = "DURATION")]
    label_window: Option<String>,
    /// When a pending prediction expires
    #[arg(long, value_name = "N|DURATION")]
    expire_after: Option<String>,
    /// The label that settles an expired prediction
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    expire_label: Option<String>,
    /// Serve the baseline while learning, or with false serve the corrections
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    shadow: Option<bool>,
    #[command(flatten)]
    #[serde(skip)]
    provenance: flags::Provenance,
}

fn number_or_none(text: &str) -> std::result::Result<Value, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        Ok(text.into())
    } else {
        flags::finite(text).map(Value::from)
    }
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut changes = flags::object(&args)?;
    changes.retain(|_, value| !value.is_null());
    if changes.is_empty() {
        return Err("name an option to change, such as --alpha 0.05".into());
    }
    let (locked, saved) = job::open_model(&args.model, args.provenance.savings(), console)?;
    let mut file =
        saved.ok_or_else(|| format!("{}: there is no such model", args.model.display()))?;
    file.set(changes).map_err(noworse_io::Error::from)?;
    locked.save(&file)?;
    let review = file.review();
    console.result(&review, forecast::text(&review, false, Spelling::Flags))?;
    Ok(Outcome::of(review.summary.violations == 0))
}
