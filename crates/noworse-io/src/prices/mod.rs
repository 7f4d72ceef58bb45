//! Tables of prices, the portfolio ledger, and saved portfolios.

mod columns;
mod ledger;
mod read;

use noworse::portfolio::{Backtest, Options, Portfolio};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::sheet::Sheet;
use crate::store::Saved;
pub use ledger::{Ledger, ledger_columns, ledger_numbers};

/// The roles of a table's columns, where guessing them would go wrong.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// The column of days. By default it is the one that holds dates, or whole numbers under a
    /// name such as `day`.
    pub time: Option<String>,
    /// Columns that are no assets.
    pub ignore: Vec<String>,
}

/// Reads `prices` and any target `weights` into a [`Backtest`]. Errors name their line and column.
pub fn backtest(
    prices: Sheet,
    weights: Option<Sheet>,
    layout: &Layout,
    options: &Options,
    saved: Option<&Portfolio>,
) -> Result<Backtest> {
    let (prices, source) = read::table(prices, layout)?;
    let weights = weights.map(|sheet| {
        let time = layout.time.clone().filter(|name| sheet.position(name).is_some());
        read::table(sheet, &Layout { time, ignore: Vec::new() })
    });
    let (weights, weights_source) = weights.transpose()?.unzip();
    Backtest::new(prices, weights.as_ref(), options, saved).map_err(|refusal| {
        weights_source.filter(|_| refusal.in_weights).unwrap_or(source).locate(refusal)
    })
}

impl Saved for Portfolio {
    const KIND: [u8; 4] = *b"port";
    const NAME: &'static str = "portfolio";
    const VERSION: u32 = 1;

    fn check(&self) -> noworse::Result<()> {
        Portfolio::check(self)
    }
}
