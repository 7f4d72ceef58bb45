//! One module a command: its flags, and the calls that they become.

pub mod audit;
pub mod completions;
pub mod demo;
pub mod experiment;
pub mod inspect;
pub mod learn;
pub mod portfolio;
pub mod predict;
pub mod replay;
pub mod serve;
pub mod set;
pub mod tune;
