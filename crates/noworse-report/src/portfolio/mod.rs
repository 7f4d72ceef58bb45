//! The portfolio report.
