//! Tables of prices, and the portfolio ledger.
