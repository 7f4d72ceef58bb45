//! `noworse tune`.

use crate::console::{Console, Result};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Console) -> Result {
    Err("tune is not built yet".into())
}
