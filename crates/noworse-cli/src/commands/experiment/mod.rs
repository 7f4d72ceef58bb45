//! `noworse experiment`.

use crate::console::{Console, Result};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Console) -> Result {
    Err("experiment is not built yet".into())
}
