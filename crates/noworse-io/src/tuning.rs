//! Tuning spaces and saved tuners.
