//! Portfolios with a wealth floor.
