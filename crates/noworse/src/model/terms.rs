//! Changes the terms of a trained model. Pending predictions keep those that they were issued under.
//!
//! Accounts go on counting with the model's first α. A later prediction carries its own as its
//! tolerance, as under a warm-up, so nothing that was issued has to be rewritten.

use serde::{Deserialize, Serialize};

use super::Model;
use super::config::Config;
use super::key::KeyState;
use crate::guard::Terms;
use crate::{Error, LabelRange, Options, Result};

/// What a model remembers of its earlier terms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierTerms {
    /// The α of its first predictions.
    pub first_alpha: f64,
    /// The largest allowance that it has had.
    pub most_allowance: f64,
    /// A prediction's `range_number` is a place here, or just past the end for the present range.
    label_ranges: Vec<LabelRange>,
}

impl EarlierTerms {
    pub(super) fn range_number(&self) -> u32 {
        self.label_ranges.len() as u32
    }
}

impl Options {
    /// The options that [`Model::set`] can change.
    pub const CHANGEABLE: [&str; 9] = [
        "alpha",
        "allowance",
        "max_budget",
        "label_range",
        "prediction_range",
        "warm_up",
        "label_window",
        "expire_after",
        "expire_label",
    ];
}

impl Model {
    /// Takes the [changeable](Options::CHANGEABLE) ones of `options` from now on. A new warm-up starts
    /// now. A smaller allowance takes back what has not been spent, and the rest from later savings.
    ///
    /// ```
    /// use noworse::{LossKind, Model, Options};
    ///
    /// let mut model = Model::new(Options::new(LossKind::Squared))?;
    /// model.set(&Options { alpha: 0.05, ..model.options().clone() })?;
    /// assert_eq!(model.summary().alpha, 0.05);
    /// # Ok::<(), noworse::Error>(())
    /// ```
    pub fn set(&mut self, options: &Options) -> Result<()> {
        let (old, old_terms) = (&self.saved.options, self.config.terms);
        let new = Options {
            alpha: options.alpha,
            allowance: options.allowance,
            max_budget: options.max_budget,
            label_range: options.label_range,
            prediction_range: options.prediction_range,
            warm_up: options.warm_up,
            label_window: options.label_window,
            expire_after: options.expire_after,
            expire_label: options.expire_label,
            ..old.clone()
        };
        if new != *options {
            let allowed = format_args!("changes to {} alone", Options::CHANGEABLE.join(", "));
            return Err(Error::option("options", allowed, "others"));
        }
        let (range, mut earlier) = (new.terms()?.range, self.saved.earlier_terms.clone());
        let promise = |options: &Options| {
            (options.alpha, options.allowance, options.max_budget, options.warm_up)
        };
        if !self.saved.keys.is_empty()
            && (promise(&new) != promise(old) || range != old_terms.range)
        {
            let (first_alpha, most_allowance) = (old.alpha, old.allowance);
            let earlier = earlier.get_or_insert(EarlierTerms {
                first_alpha,
                most_allowance,
                label_ranges: Vec::new(),
            });
            earlier.most_allowance = earlier.most_allowance.max(new.allowance);
            earlier.label_ranges.extend((range != old_terms.range).then_some(old_terms.range));
        }
        let mut config = Config::new(&new, earlier.as_ref())?;
        self.saved.shape.map_or(Ok(()), |shape| config.fix(shape))?;
        let restarts_warm_up = new.warm_up != old.warm_up;
        for ledger in self.saved.keys.values_mut().flat_map(KeyState::ledgers_mut) {
            for account in ledger.books.accounts_mut() {
                account.change_terms([old_terms.promise, config.terms.promise], restarts_warm_up);
            }
        }
        self.config = Config {
            shadow: self.config.shadow,
            journal: self.config.journal,
            job: self.config.job,
            ..config
        };
        (self.saved.options, self.saved.earlier_terms) = (new, earlier);
        self.reopen_ledgers();
        self.recount();
        Ok(())
    }

    /// What it remembers of earlier terms, if [`set`](Self::set) has changed its promise.
    pub fn earlier_terms(&self) -> Option<&EarlierTerms> {
        self.saved.earlier_terms.as_ref()
    }

    /// Refuses a label outside the range that a prediction was issued under. Without a
    /// `range_number`, any range that the model has had will do.
    #[inline]
    pub(super) fn check_label(&self, y: f64, range_number: Option<u32>) -> Result<()> {
        let (terms, earlier) = (self.config.terms, self.saved.earlier_terms.iter());
        let mut ranges = earlier.flat_map(|earlier| &earlier.label_ranges).copied();
        let range = match range_number {
            Some(number) => ranges.nth(number as usize),
            None => ranges.find(|range| range.contains(y)),
        };
        Terms { range: range.unwrap_or(terms.range), ..terms }.check_label(y)
    }
}
