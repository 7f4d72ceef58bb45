//! `noworse completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::console::{Console, Outcome, Result};

/// Print a script that completes commands and flags in your shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  source <(noworse completions bash)\n  noworse completions fish > ~/.config/fish/completions/noworse.fish"
)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "noworse", &mut script);
    let script = String::from_utf8(script)?;
    console.result(&json!({"shell": args.shell.to_string(), "script": script}), &script)?;
    Ok(Outcome::Held)
}
