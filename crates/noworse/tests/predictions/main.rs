//! The prediction guard and the model, through the public API.

mod adversary;
mod changing_terms;
mod expiry;
mod ids;
mod labels;
mod learning;
mod quantiles;
mod safe_sets;
mod textbook;
