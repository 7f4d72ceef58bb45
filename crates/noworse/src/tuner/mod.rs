//! Safe tuning of live parameters.
