//! The two guards: when a trial may be played, and what each round does to the budget.

use serde::{Deserialize, Serialize};

use super::default_mean::DefaultMean;
use super::{GuardKind, Options};
use crate::Result;
use crate::guard::Budget;

/// A finished round.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outcome {
    /// The played point's distance from the default, or `None` for the default itself.
    pub distance: Option<f64>,
    pub loss: f64,
    /// The default's loss in the same round. Only the certain guard reads it.
    pub baseline_loss: f64,
}

/// Admits a trial only if its worst case leaves the promise whole.
///
/// The certain guard books each round beside the default's reported loss. The probable guard
/// values the default, played or not, at a lower bound on its mean, and draws up the account
/// afresh each round because that bound rises.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Guard {
    pub options: Options,
    pub budget: Budget,
    pub min_balance: f64,
    pub violations: u64,
    /// Rounds that broke a stated bound.
    pub breaches: u64,
    /// Rounds in which the default failed.
    pub outages: u64,
    /// `max_loss`, or the largest loss seen if that is more.
    pub worst: f64,
    default_mean: DefaultMean,
    trials: f64,
    trial_loss: f64,
}

impl Guard {
    pub fn new(options: Options) -> Result<Self> {
        let budget = Budget::new(options.promise()?);
        Ok(Self {
            options,
            min_balance: budget.balance(),
            budget,
            violations: 0,
            breaches: 0,
            outages: 0,
            worst: options.max_loss,
            default_mean: DefaultMean::default(),
            trials: 0.0,
            trial_loss: 0.0,
        })
    }

    pub fn is_certain(&self) -> bool {
        self.options.guard == GuardKind::Certain
    }

    /// Whether the budget covers the worst case of a trial this far from the default.
    pub fn admits(&self, distance: f64) -> bool {
        let floor = self.floor();
        // A bound on the slope that has been seen to fail is not relied on again.
        let excess = self.max_excess(distance).filter(|_| self.breaches == 0);
        let worst = excess.map_or(self.worst, |excess| self.worst.min(floor + excess));
        self.budget.promise().cost(worst, floor) <= self.budget.free()
    }

    /// The least that the default is worth in the coming round.
    fn floor(&self) -> f64 {
        if self.is_certain() { self.options.min_baseline_loss } else { self.default_mean.bound() }
    }

    fn max_excess(&self, distance: f64) -> Option<f64> {
        self.options.lipschitz.map(|slope| slope * distance + self.options.noise)
    }

    /// Books a round in full, and says whether it broke a stated bound.
    pub fn book(&mut self, outcome: Outcome) -> bool {
        let Outcome { distance, loss, baseline_loss } = outcome;
        let mut breach = !(0.0..=self.options.max_loss).contains(&loss);
        if self.is_certain() {
            let excess = distance.and_then(|distance| self.max_excess(distance));
            breach |= baseline_loss < self.options.min_baseline_loss
                || excess.is_some_and(|excess| loss > (baseline_loss + excess) * (1.0 + 1e-14));
            self.budget.book(loss, baseline_loss);
        } else {
            if distance.is_some() {
                self.trials += 1.0;
                self.trial_loss += loss;
            } else {
                self.default_mean.add(loss, self.options.delta);
            }
            self.revalue();
        }
        self.worst = self.worst.max(loss);
        self.breaches += u64::from(breach);
        self.violations += u64::from(self.budget.is_broken());
        self.min_balance = self.min_balance.min(self.budget.balance());
        breach
    }

    /// Counts a round in which the default failed. Its charge is no measure of the default's loss,
    /// so it earns no budget and leaves the bound on the mean alone.
    pub fn book_outage(&mut self) {
        self.outages += 1;
        self.violations += u64::from(self.budget.is_broken());
    }

    fn revalue(&mut self) {
        let mean = self.default_mean.bound();
        let defaults = self.default_mean.count() * mean;
        self.budget = Budget::new(*self.budget.promise());
        self.budget.book(defaults + self.trial_loss, defaults + self.trials * mean);
    }

    /// How many rounds a new guard plays the default, if each costs `loss`, before it admits a
    /// trial at `distance`. `None` if it never does.
    pub fn wait(&self, loss: f64, distance: f64) -> Option<u64> {
        let admits_after = |rounds: u64| {
            let budget = Budget::new(*self.budget.promise());
            let mut guard = Self { budget, trials: 0.0, trial_loss: 0.0, ..self.clone() };
            if self.is_certain() {
                guard.budget.book(rounds as f64 * loss, rounds as f64 * loss);
            } else {
                guard.default_mean = DefaultMean::constant(rounds as f64, loss, self.options.delta);
                guard.revalue();
            }
            guard.admits(distance)
        };
        let (mut low, mut high) = (0, 1 << 50);
        if !admits_after(high) {
            return None;
        }
        while low < high {
            let middle = (low + high) / 2;
            if admits_after(middle) { high = middle } else { low = middle + 1 }
        }
        Some(low)
    }
}
