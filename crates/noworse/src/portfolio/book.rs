//! The three accounts of a run: the index, the guarded strategy and the unguarded one.

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::index::Index;
use super::listing::Listing;
use super::{Settings, floor};

/// All three start already invested, so the first period's weights cost no fee.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Book {
    pub(super) rule: Index,
    started: bool,
    pub(super) index: Account,
    pub(super) guarded: Account,
    pub(super) unguarded: Account,
}

/// What each account traded before a period, as a share of its wealth.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Trades {
    pub(super) index: f64,
    pub(super) guarded: f64,
    pub(super) unguarded: f64,
    /// The share of the way from the proposal to the index's weights that the floor demanded.
    pub(super) held_back: f64,
}

impl Book {
    pub(super) fn new(rule: Index, weights: &[f64], capital: f64) -> Self {
        let index = Account::new(weights, capital);
        Self { rule, started: false, guarded: index.clone(), unguarded: index.clone(), index }
    }

    pub(super) fn fits(&self, assets: usize) -> bool {
        let accounts = [&self.index, &self.guarded, &self.unguarded];
        self.rule.fits(assets) && accounts.iter().all(|account| account.money().len() == assets)
    }

    /// Makes every account's trades before a period. A proposal that names no asset which can be
    /// bought gives way to the index's weights.
    pub(super) fn trade(
        &mut self,
        proposal: &[f64],
        listing: &Listing,
        settings: &Settings,
    ) -> Trades {
        let started = std::mem::replace(&mut self.started, true);
        let fee = if started { settings.fee } else { 0.0 };
        let index = if started { self.rule.trade(&mut self.index, listing, fee) } else { 0.0 };
        let target = (listing.restrict(proposal))
            .or_else(|| listing.restrict(self.index.money()))
            .or_else(|| listing.equal_shares());
        let Some(mut target) = target else { return Trades::default() };

        let unguarded = self.unguarded.trade(&target, listing, fee);
        let (guarded, held_back) = if floor::leaves_no_room(settings) {
            self.guarded.clone_from(&self.index);
            (index, 1.0)
        } else {
            let share =
                floor::hold_back(&mut target, &self.guarded, &self.index, listing, settings, fee);
            (self.guarded.trade(&target, listing, fee), share)
        };
        if started {
            Trades { index, guarded, unguarded, held_back }
        } else {
            Trades { held_back, ..Trades::default() }
        }
    }
}
