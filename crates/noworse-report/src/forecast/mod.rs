//! The forecast report.
