//! Summaries of noworse runs as HTML: one file that needs no network.

pub mod experiment;
pub mod portfolio;
pub mod tuner;
