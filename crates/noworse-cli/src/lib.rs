//! The `noworse` command as a library, so that the Python package can ship it too.

mod commands;
mod console;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use commands::{experiment, portfolio, tune};
use console::{Console, Outcome};

/// Online learning that is never more than alpha worse than the model you already run.
#[derive(Debug, Parser)]
#[command(name = "noworse", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    Portfolio(portfolio::Args),
    Tune(tune::Args),
    Experiment(experiment::Args),
}

/// Runs the command line `args`, whose first item is the program's name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let console = Console::new(cli.json);
    let result = match cli.command {
        Command::Portfolio(args) => portfolio::run(args, &console),
        Command::Tune(args) => tune::run(args, &console),
        Command::Experiment(args) => experiment::run(args, &console),
    };
    match result {
        Ok(Outcome::Held) => 0,
        Ok(Outcome::Broken) => 1,
        Err(error) => {
            console.error(&error);
            2
        }
    }
}
