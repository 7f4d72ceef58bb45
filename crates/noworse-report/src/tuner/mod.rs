//! The tuner's report.
