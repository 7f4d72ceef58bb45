//! Forecasts of many series.

#[allow(dead_code)]
mod learner;
