//! Which assets can be traded, judged from past rows alone.

use serde::{Deserialize, Serialize};

use crate::convex::vector::scale;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    /// It has had no price yet.
    Unlisted,
    /// It had a price in the last row.
    Trading,
    /// It has had no price for this many rows. It keeps its last one, and cannot be traded.
    Halted(u32),
    /// It has been halted too long. It is sold at its last price, and may list again.
    Delisted,
    /// Its price fell to zero.
    Worthless,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Listing {
    statuses: Vec<Status>,
    delist_after: u32,
    trading: usize,
    halted: usize,
}

impl Listing {
    pub(super) fn new(assets: usize, delist_after: u32) -> Self {
        Self { statuses: vec![Status::Unlisted; assets], delist_after, trading: 0, halted: 0 }
    }

    /// Takes in a row: its relatives, and which assets had a price.
    pub(super) fn observe(&mut self, relatives: &[f64], quoted: &[bool]) {
        let halt =
            |rows| if rows < self.delist_after { Status::Halted(rows) } else { Status::Delisted };
        (self.trading, self.halted) = (0, 0);
        for ((status, &relative), &quoted) in self.statuses.iter_mut().zip(relatives).zip(quoted) {
            *status = match *status {
                Status::Worthless => Status::Worthless,
                _ if relative == 0.0 => Status::Worthless,
                _ if quoted => Status::Trading,
                Status::Trading => halt(1),
                Status::Halted(rows) => halt(rows + 1),
                unchanged => unchanged,
            };
            self.trading += usize::from(*status == Status::Trading);
            self.halted += usize::from(matches!(status, Status::Halted(_)));
        }
    }

    pub(super) fn statuses(&self) -> &[Status] {
        &self.statuses
    }

    pub(super) fn all_trading(&self) -> bool {
        self.trading == self.statuses.len()
    }

    pub(super) fn any_halted(&self) -> bool {
        self.halted > 0
    }

    pub(super) fn is_halted(&self, asset: usize) -> bool {
        matches!(self.statuses[asset], Status::Halted(_))
    }

    pub(super) fn could_be_held(&self, asset: usize) -> bool {
        matches!(self.statuses[asset], Status::Trading | Status::Halted(_))
    }

    /// `amounts` as shares of those assets that can be bought, or `None` if it has none of them.
    pub(super) fn restrict(&self, amounts: &[f64]) -> Option<Vec<f64>> {
        let kept = |(&amount, &status)| if status == Status::Trading { amount } else { 0.0 };
        let mut shares: Vec<f64> = amounts.iter().zip(&self.statuses).map(kept).collect();
        let total: f64 = shares.iter().sum();
        total.is_normal().then(|| {
            scale(&mut shares, 1.0 / total);
            shares
        })
    }

    /// Equal shares of the assets that can be bought, if there are any.
    pub(super) fn equal_shares(&self) -> Option<Vec<f64>> {
        self.restrict(&vec![1.0; self.statuses.len()])
    }
}
