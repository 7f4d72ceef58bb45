//! `noworse serve`.

use crate::console::{Console, Result};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Console) -> Result {
    Err("serve is not built yet".into())
}
