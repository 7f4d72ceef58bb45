//! The budget's arithmetic, shared by every guard in the crate.

use serde::{Deserialize, Serialize};

use super::Losses;
use super::sum::Rounding;
use crate::{Error, Result};

/// The share of α, the allowance and the cap that is never spent, so that a plain floating-point
/// recomputation of the sums, whose error grows with the total loss, also finds no violation.
const MARGIN: f64 = 1e-6;

/// The relative error that one computed loss may carry.
const ROUNDING: f64 = 1e-13;

/// The terms `total loss ≤ (1 + α) × the baseline's total loss + allowance`, checked.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Promise {
    alpha: f64,
    allowance: f64,
    max_budget: Option<f64>,
}

impl Promise {
    /// Checks the terms. With `max_budget`, savings above it are forgotten.
    pub fn new(alpha: f64, allowance: f64, max_budget: Option<f64>) -> Result<Self> {
        if !(0.0..=1e6).contains(&alpha) {
            return Err(Error::option("alpha", "from 0 to 1e6", alpha));
        }
        for (name, value) in [("allowance", Some(allowance)), ("max_budget", max_budget)] {
            if let Some(value) = value.filter(|v| !(0.0..=1e280).contains(v)) {
                return Err(Error::option(name, "from 0 to 1e280", value));
            }
        }
        Ok(Self { alpha, allowance, max_budget })
    }

    /// The share by which the loss may exceed the baseline's.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    #[inline(always)]
    pub(super) fn at(self, tolerance: f64) -> Self {
        Self { alpha: if tolerance > 0.0 { tolerance } else { self.alpha }, ..self }
    }

    /// The loss that may be spent before any is saved.
    pub fn allowance(&self) -> f64 {
        self.allowance
    }

    /// The cap on savings.
    pub fn max_budget(&self) -> Option<f64> {
        self.max_budget
    }

    /// The α that a guard may count on when it plans a move: a hair under the stated one.
    #[inline]
    pub fn spendable_alpha(&self) -> f64 {
        self.alpha * (1.0 - MARGIN)
    }

    /// What a round with these losses takes from [`Budget::free`], rounding included; negative
    /// if it adds. A move is safe if this is at most `free()` for its worst outcome.
    #[inline]
    pub fn cost(&self, loss: f64, baseline_loss: f64) -> f64 {
        (loss - baseline_loss) - self.spendable_alpha() * baseline_loss
            + ROUNDING * (loss.abs() + baseline_loss.abs())
    }
}

/// A running account of one promise.
///
/// It keeps two figures. The [`balance`](Self::balance) is the promise's right side minus its
/// left, and is what users see. What is [`free`](Self::free) to spend is rounded down at every
/// step and leaves a margin, so spending all of it never breaks the promise.
///
/// ```
/// use noworse::guard::{Budget, Promise};
///
/// let mut budget = Budget::new(Promise::new(0.1, 0.0, None)?);
/// budget.book(10.0, 10.0);
/// assert!(budget.free() > 0.999 && budget.free() < 1.0);
/// budget.book(12.5, 10.0);
/// assert_eq!(budget.violations(), 1);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    promise: Promise,
    spendable: f64,
    reserved: f64,
    reservations: u64,
    balance: f64,
    min_balance: f64,
    loss: f64,
    baseline_loss: f64,
    rounds: u64,
    violations: u64,
    /// That of `balance`, `loss` and `baseline_loss`.
    #[serde(default)]
    rounding: [Rounding; 3],
    /// The loss that a warm-up or changed terms have allowed beyond α.
    #[serde(default)]
    granted: f64,
}

impl Budget {
    /// An account that holds the allowance.
    pub fn new(promise: Promise) -> Self {
        let balance = promise.allowance.min(promise.max_budget.unwrap_or(f64::INFINITY));
        Self {
            promise,
            spendable: balance * (1.0 - MARGIN),
            reserved: 0.0,
            reservations: 0,
            balance,
            min_balance: balance,
            loss: 0.0,
            baseline_loss: 0.0,
            rounds: 0,
            violations: 0,
            rounding: Default::default(),
            granted: 0.0,
        }
    }

    /// What the next round may risk: savings that no pending round has reserved.
    #[inline]
    pub fn free(&self) -> f64 {
        (self.spendable - self.reserved).max(0.0)
    }

    /// Sets `amount` aside for a round whose outcome is not yet known.
    #[inline]
    pub fn reserve(&mut self, amount: f64) {
        self.reservations += 1;
        if amount > 0.0 {
            self.reserved = round_up(self.reserved + amount);
        }
    }

    /// Ends a reservation of `amount`.
    #[inline]
    pub fn release(&mut self, amount: f64) {
        self.reservations = self.reservations.saturating_sub(1);
        if self.reservations == 0 {
            self.reserved = 0.0;
        } else if amount > 0.0 {
            self.reserved = round_up(self.reserved - amount);
        }
    }

    /// Books a round's loss beside the baseline's, and counts a violation if the promise broke.
    #[inline]
    pub fn book(&mut self, loss: f64, baseline_loss: f64) {
        let cost = if loss == baseline_loss {
            -self.promise.spendable_alpha() * baseline_loss
        } else {
            self.promise.cost(loss, baseline_loss)
        };
        self.book_at(cost, loss, baseline_loss);
    }

    /// As [`book`](Self::book), for a caller that knows its losses' rounding error and so has
    /// worked out the round's `cost` itself.
    #[inline]
    pub fn book_at(&mut self, cost: f64, loss: f64, baseline_loss: f64) {
        self.book_losses(Losses {
            played: loss,
            baseline: baseline_loss,
            cost,
            ..Losses::default()
        });
    }

    #[inline(always)]
    pub(crate) fn book_losses(&mut self, losses: Losses) {
        let Losses { played: loss, baseline: baseline_loss, cost, granted, .. } = losses;
        let saving = self.saving(losses);
        self.granted += granted;
        self.rounding[0].add(&mut self.balance, saving);
        self.rounding[1].add(&mut self.loss, loss);
        self.rounding[2].add(&mut self.baseline_loss, baseline_loss);
        if self.rounds == 0 {
            self.min_balance = f64::INFINITY;
        }
        self.rounds += 1;
        self.charge(cost);
    }

    /// Replaces the losses of a round that was booked.
    pub(crate) fn revise(&mut self, old: Losses, new: Losses) {
        let [was, is] = [old, new].map(|losses| self.saving(losses));
        self.granted += new.granted - old.granted;
        self.rounding[0].replace(&mut self.balance, was, is);
        self.rounding[1].replace(&mut self.loss, old.played, new.played);
        self.rounding[2].replace(&mut self.baseline_loss, old.baseline, new.baseline);
        self.charge(round_up(new.cost - old.cost));
    }

    /// Takes a new allowance and cap. What was spent of a larger allowance stays allowed, so only
    /// what can be spent shrinks with it.
    pub(crate) fn change_terms(&mut self, [old, new]: [Promise; 2]) {
        let allowance = new.allowance.max(self.promise.allowance);
        self.rounding[0].add(&mut self.balance, allowance - self.promise.allowance);
        if new.allowance != old.allowance {
            // A cap may have taken some of an earlier allowance out of the balance.
            let most = (self.balance * (1.0 - MARGIN)).max(self.spendable);
            let change = (new.allowance - old.allowance) * (1.0 - MARGIN);
            self.spendable = (-round_up(-change - self.spendable)).min(most);
        }
        self.promise = Promise { allowance, max_budget: new.max_budget, ..self.promise };
        self.apply_cap();
    }

    /// What is reserved stays above a cap that has been lowered since.
    #[inline]
    fn apply_cap(&mut self) {
        if let Some(cap) = self.promise.max_budget {
            self.spendable = self.spendable.min((cap * (1.0 - MARGIN)).max(self.reserved));
            let cap = cap.max(self.reserved);
            if self.balance > cap {
                (self.balance, self.rounding[0]) = (cap, Rounding::default());
            }
        }
    }

    /// Gives up all savings, which stay in the balance but can no longer be spent.
    pub(crate) fn forfeit_savings(&mut self) {
        self.spendable = self.spendable.min(0.0);
    }

    /// Whether more is reserved than there is to spend.
    #[inline]
    pub(crate) fn is_overdrawn(&self) -> bool {
        self.spendable < self.reserved
    }

    /// What a round adds to the balance.
    #[inline]
    fn saving(&self, Losses { played, baseline, granted, .. }: Losses) -> f64 {
        (baseline - played) + (self.promise.alpha * baseline + granted)
    }

    /// Takes `cost` from what can be spent, applies the cap, and checks the promise.
    #[inline]
    fn charge(&mut self, cost: f64) {
        if cost != 0.0 {
            self.spendable = -round_up(cost - self.spendable);
        }
        self.apply_cap();
        self.min_balance = self.min_balance.min(self.balance);
        self.violations += u64::from(self.is_broken());
    }

    /// Whether the promise is broken now, by more than the last bit of the totals.
    #[inline]
    pub fn is_broken(&self) -> bool {
        self.balance.is_nan() || self.balance < -f64::EPSILON * self.baseline_loss.abs()
    }

    /// The terms.
    pub fn promise(&self) -> &Promise {
        &self.promise
    }

    /// The promise's right side minus its left.
    pub fn balance(&self) -> f64 {
        self.balance
    }

    /// The lowest balance after any round; before the first, the balance.
    pub fn min_balance(&self) -> f64 {
        self.min_balance
    }

    /// The sum of all open reservations.
    pub fn reserved(&self) -> f64 {
        self.reserved
    }

    /// The number of open reservations.
    pub fn reservations(&self) -> u64 {
        self.reservations
    }

    /// The total loss.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// The baseline's total loss.
    pub fn baseline_loss(&self) -> f64 {
        self.baseline_loss
    }

    /// The loss that a warm-up or changed terms have allowed beyond α times the baseline's.
    pub fn granted(&self) -> f64 {
        self.granted
    }

    /// The number of rounds booked.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// The number of rounds after which the promise was broken.
    pub fn violations(&self) -> u64 {
        self.violations
    }
}

/// An upper bound on the exact result of the one operation that gave `x`.
#[inline]
fn round_up(x: f64) -> f64 {
    x + x.abs() * f64::EPSILON
}
