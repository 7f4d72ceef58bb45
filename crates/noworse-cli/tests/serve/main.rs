//! `noworse serve`, as clients and operators use it. Every server listens on 127.0.0.1.

#![cfg(unix)]

mod api;
mod disk;
mod harness;
mod kills;
mod permissions;
mod safety;
mod tuners;
