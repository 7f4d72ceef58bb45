//! One module a command: its flags, and the calls that they become.

pub mod experiment;
pub mod portfolio;
pub mod tune;
