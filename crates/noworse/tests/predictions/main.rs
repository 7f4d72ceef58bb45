//! The prediction guard and the model, through the public API.

mod adversary;
mod ids;
mod learning;
mod safe_sets;
mod textbook;
