//! The prediction commands, through the real binary.

mod bad_input;
mod formats;
mod harness;
mod honesty;
mod live;
mod misreads;
#[cfg(unix)]
mod paths;
mod replay;
