//! `noworse tune`.

mod flags;
mod process;
mod program;
mod session;
mod steps;

use std::path::Path;

use noworse::tuner::Tuner;
use noworse_io::store;

use crate::console::{Console, Outcome, Result};

/// Tune a command's parameters from its loss, never paying much more than the defaults would
///
/// SPACE is a TOML table of parameters:
///
///   rate  = {default = 0.1, min = 0.001, max = 1, log = true}
///   level = {default = 3, min = 1, max = 19, integer = true}
///   cache = {default = false}
///
/// COMMAND runs once a round, without a shell, and prints its loss as its last line. In its
/// arguments {name} becomes a parameter's value, which is also in the environment variables `name`
/// and `NOWORSE_NAME`. A crash, a time-out or NaN is charged --max-loss.
#[derive(Debug, clap::Args)]
#[command(
    verbatim_doc_comment,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    subcommand_value_name = "STEP",
    subcommand_help_heading = "Steps, for a loop that lives elsewhere",
    after_help = "Example:\n  noworse tune space.toml --max-loss 10 --rounds 500 --state job.tuner \
                  -- ./job --level {level}"
)]
pub struct Args {
    #[command(subcommand)]
    step: Option<steps::Step>,
    #[command(flatten)]
    session: session::Args,
}

pub fn run(args: Args, console: &Console) -> Result {
    match args.step {
        Some(step) => steps::run(step, console),
        None => session::run(args.session, console),
    }
}

/// Prints the summary, and writes the report if one is wanted.
fn conclude(tuner: &Tuner, name: &Path, report: Option<&Path>, console: &Console) -> Result {
    let summary = tuner.summary();
    console.result(&summary, &summary)?;
    if let Some(path) = report {
        let title = format!("Tuning {}", name.file_name().unwrap_or_default().display());
        store::write(path, noworse_report::tuner::page(tuner, &title).html().as_bytes())?;
    }
    Ok(Outcome::of(summary.held()))
}

fn lock(state: &Path, console: &Console) -> Result<store::Lock> {
    let waiting =
        || console.note(format!("Waiting for another job to let go of {}", state.display()));
    Ok(store::Lock::acquire(state, waiting)?)
}
