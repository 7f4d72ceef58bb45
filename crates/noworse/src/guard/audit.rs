//! Rechecks the promise from served predictions alone.

use indexmap::IndexMap;
use serde::Serialize;

use super::warm_up::{self, Start};
use super::{Budget, Losses, Point, Promise, Terms};
use crate::summary::{ratio, tolerance};
use crate::{Result, Span, Time};

/// Recomputes every key's and segment's sums, without the model and without the guard.
///
/// ```
/// use noworse::{LossKind, Options, guard::Audit};
///
/// let mut audit = Audit::new(Options::new(LossKind::Squared).terms()?);
/// assert!(audit.add(("", ""), &[10.0], &[10.0], 12.0, 1.0)?);
/// assert!(!audit.add(("", ""), &[10.0], &[15.0], 10.0, 1.0)?);
/// assert_eq!(audit.findings().violations, 1);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Audit {
    terms: Terms,
    budgets: IndexMap<String, Budget, foldhash::fast::RandomState>,
    name: String,
    tolerance: f64,
}

/// The sums of an [`Audit`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Findings {
    /// The rounds that were checked.
    pub labelled: u64,
    /// The number of separate promises: one for each key and segment.
    pub promises: usize,
    /// The total loss.
    pub loss: f64,
    /// The baseline's total loss.
    pub baseline_loss: f64,
    /// The first over the second, unless only the second is 0.
    pub ratio: Option<f64>,
    /// The share of the baseline's loss that the promises allowed on top: α, or more with a warm-up.
    pub tolerance: f64,
    /// The sum of the final budgets.
    pub budget: f64,
    /// The lowest budget that any promise reached.
    pub min_budget: f64,
    /// The rounds after which their promise was broken.
    pub violations: u64,
}

impl Audit {
    /// An audit of no rounds yet.
    pub fn new(terms: Terms) -> Self {
        Self { terms, budgets: IndexMap::default(), name: String::new(), tolerance: 0.0 }
    }

    /// Judges the next rounds by the α that was in force when they were issued; 0 stands for the stated one.
    pub fn set_tolerance(&mut self, tolerance: f64) {
        self.tolerance = tolerance;
    }

    /// Raises the allowance of every promise to `allowance`, if it is lower.
    pub fn raise_allowance(&mut self, allowance: f64) -> Result<()> {
        let old = self.terms.promise;
        if allowance > old.allowance() {
            self.terms.promise = Promise::new(old.alpha(), allowance, old.max_budget())?;
            self.budgets
                .values_mut()
                .for_each(|budget| budget.change_terms([old, self.terms.promise]));
        }
        Ok(())
    }

    /// The most that `warm_up` can allow a promise's prediction that follows `earlier` others. Where
    /// they are known, `times` are those of the promise's first prediction and of this one.
    pub fn most_tolerance(&self, warm_up: Span, earlier: u64, times: Option<[Time; 2]>) -> f64 {
        let mut start = Start::default();
        let [first, time] = times.unwrap_or_default();
        start.note(first);
        warm_up::tolerance(self.terms.promise.alpha(), start.progress(warm_up, earlier, Some(time)))
    }

    /// Books a round of a `(key, segment)`, and says whether its promise still holds.
    pub fn add(
        &mut self,
        promise: (&str, &str),
        baseline: &[f64],
        prediction: &[f64],
        y: f64,
        weight: f64,
    ) -> Result<bool> {
        let losses = self.losses(baseline, prediction, y, weight)?;
        let budget = self.budget(promise);
        budget.book_losses(losses);
        Ok(!budget.is_broken())
    }

    /// As [`add`](Self::add), for a round that was added before with the label `old`.
    pub fn revise(
        &mut self,
        promise: (&str, &str),
        baseline: &[f64],
        prediction: &[f64],
        [old, new]: [f64; 2],
        weight: f64,
    ) -> Result<bool> {
        let [old, new] = [old, new].map(|y| self.losses(baseline, prediction, y, weight));
        let budget = self.budget(promise);
        budget.revise(old?, new?);
        Ok(!budget.is_broken())
    }

    fn losses(&self, baseline: &[f64], prediction: &[f64], y: f64, weight: f64) -> Result<Losses> {
        let loss = self.terms.loss;
        loss.admit("baseline", &mut Point::from_slice(baseline))?;
        loss.admit("prediction", &mut Point::from_slice(prediction))?;
        self.terms.check_label(y)?;
        Terms::check_weight(weight)?;
        let [played, baseline] = [prediction, baseline].map(|point| weight * loss.value(point, y));
        let granted =
            (self.terms.at(self.tolerance).promise.alpha() - self.terms.promise.alpha()) * baseline;
        Ok(Losses { played, baseline, granted, ..Losses::default() })
    }

    fn budget(&mut self, (key, segment): (&str, &str)) -> &mut Budget {
        self.name.clear();
        self.name.extend([key, "\0", segment]);
        let index = self.budgets.get_index_of(&self.name).unwrap_or_else(|| {
            self.budgets.insert_full(self.name.clone(), Budget::new(self.terms.promise)).0
        });
        &mut self.budgets[index]
    }

    /// The sums so far.
    pub fn findings(&self) -> Findings {
        let sum =
            |part: fn(&Budget) -> f64| self.budgets.values().map(part).fold(0.0, |a, b| a + b);
        let (loss, baseline_loss) = (sum(Budget::loss), sum(Budget::baseline_loss));
        Findings {
            labelled: self.budgets.values().map(Budget::rounds).sum(),
            promises: self.budgets.len(),
            loss,
            baseline_loss,
            ratio: ratio(loss, baseline_loss),
            tolerance: tolerance(self.terms.promise.alpha(), sum(Budget::granted), baseline_loss),
            budget: sum(Budget::balance),
            min_budget: self
                .budgets
                .values()
                .map(Budget::min_balance)
                .reduce(f64::min)
                .unwrap_or(0.0),
            violations: self.budgets.values().map(Budget::violations).sum(),
        }
    }
}
