//! The `noworse` command as a library, so that the Python package can ship it too.

mod commands;
mod console;
mod flags;
mod job;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use commands::{
    audit, completions, demo, experiment, inspect, learn, portfolio, predict, replay, serve, set,
    tune,
};
use console::{Console, Outcome};

/// Online learning that is never more than alpha worse than the model you already run.
#[derive(Debug, Parser)]
#[command(
    name = "noworse",
    version,
    max_term_width = 100,
    after_help = "Start with `noworse demo`. Each command has examples under --help."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// The most threads to use; results do not depend on it [default: one a core]
    #[arg(long, global = true, value_name = "N", help_heading = "General", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Args),
    Replay(Box<replay::Args>),
    Predict(Box<predict::Args>),
    Learn(Box<learn::Args>),
    Audit(Box<audit::Args>),
    Inspect(inspect::Args),
    Set(Box<set::Args>),
    Serve(serve::Args),
    Portfolio(portfolio::Args),
    Tune(tune::Args),
    Experiment(experiment::Args),
    Completions(completions::Args),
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
    if let Some(threads) = cli.threads {
        // This fails only where the calling program has set up its threads already.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
    }
    let console = Console::new(cli.json);
    let only_streams = match &cli.command {
        Command::Replay(args) => args.model.is_none() && args.report.is_none(),
        Command::Portfolio(args) => args.model.is_none() && args.report.is_none(),
        _ => false,
    };
    let result = match cli.command {
        Command::Demo(args) => demo::run(args, &console),
        Command::Replay(args) => replay::run(*args, &console),
        Command::Predict(args) => predict::run(*args, &console),
        Command::Learn(args) => learn::run(*args, &console),
        Command::Audit(args) => audit::run(*args, &console),
        Command::Inspect(args) => inspect::run(args, &console),
        Command::Set(args) => set::run(*args, &console),
        Command::Serve(args) => serve::run(args, &console),
        Command::Portfolio(args) => portfolio::run(args, &console),
        Command::Tune(args) => tune::run(args, &console),
        Command::Experiment(args) => experiment::run(args, &console),
        Command::Completions(args) => completions::run(args, &console),
    };
    match result {
        Ok(Outcome::Held) => 0,
        Ok(Outcome::Broken) => 1,
        Err(error) if console::is_closed_pipe(&*error) && only_streams => 0,
        Err(error) if console::is_closed_pipe(&*error) => {
            let cause = "its reader has gone, so the job stopped before writing its other files";
            console.error(&format_args!("{error}; {cause}"));
            2
        }
        Err(error) => {
            console.error(&error);
            2
        }
    }
}
