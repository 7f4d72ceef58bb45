//! `noworse audit`.

use std::path::PathBuf;

use noworse_io::Audited;
use noworse_report::Table;
use noworse_report::number::{count, figure, percent, plural};
use serde::Serialize;

use crate::console::{Console, Outcome, Result};
use crate::flags;

/// Recheck the promise from predictions files, without the model
#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = "\
Give all of one model's files, oldest first, and the promise's options as the model first had them.
The exit status is 1 if the promise was broken.

Examples:
  noworse audit served.csv --loss squared
  noworse audit settled/*.csv --loss logistic --alpha 0.02")]
pub struct Args {
    /// Files that --predictions wrote, or any table with baseline, prediction and y
    #[arg(required = true, value_name = "FILE")]
    #[serde(skip)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    #[serde(flatten)]
    promise: flags::Promise,
    #[command(flatten)]
    #[serde(flatten)]
    reading: flags::ReadOptions,
}

pub fn run(args: Args, console: &Console) -> Result {
    let audited = noworse_io::audit(&args.files, &flags::settings(&args)?)?;
    console.result(&audited, text(&audited))?;
    Ok(Outcome::of(audited.findings.violations == 0))
}

fn text(audited: &Audited) -> String {
    let findings = &audited.findings;
    let warm_up = match findings.tolerance > audited.alpha {
        _ if audited.terms_changed => {
            format!(
                " until the terms changed to those in the files; in all they allowed {}",
                percent(findings.tolerance)
            )
        }
        true => format!(" after a warm-up; in all it allowed {}", percent(findings.tolerance)),
        false => String::new(),
    };
    let verdict = match &audited.first_violation {
        Some(place) => format!(
            "The promise was BROKEN after {}, first at {place}.",
            plural(findings.violations, "label")
        ),
        None => format!(
            "The promise held after each of {}, with alpha at {}{warm_up}.",
            plural(findings.labelled, "label"),
            percent(audited.alpha)
        ),
    };
    let facts = Table::facts([
        ("Rows", count(audited.rows)),
        ("Without a label", count(audited.pending)),
        ("Repeated", count(audited.repeated)),
        ("Revised", count(audited.revised)),
        ("Booked, but in no file", count(audited.missing)),
        ("Promises", count(findings.promises)),
        ("Total loss", figure(findings.loss)),
        ("Baseline's loss", figure(findings.baseline_loss)),
        ("Budget", figure(findings.budget)),
        ("Lowest budget", figure(findings.min_budget)),
    ]);
    format!("{verdict}\n\n{}", facts.text())
}
