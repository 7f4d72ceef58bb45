//! `noworse portfolio`.

use crate::console::{Console, Result};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Console) -> Result {
    Err("portfolio is not built yet".into())
}
