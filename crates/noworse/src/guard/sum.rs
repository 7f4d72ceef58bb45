//! Running totals from which a term can be taken out again.

use serde::{Deserialize, Serialize};

/// What rounding has dropped from a running total.
///
/// While a total holds the loss of a mistyped label, such as a barcode for a quantity, ordinary
/// losses round to nothing beside it. They are kept here, and return when the label is revised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Rounding(f64);

impl Rounding {
    /// Adds `term` to `total` as plain arithmetic does, and keeps the error (Knuth's two-sum).
    #[inline(always)]
    pub fn add(&mut self, total: &mut f64, term: f64) {
        let sum = *total + term;
        let added = sum - *total;
        self.0 += (*total - (sum - added)) + (term - added);
        *total = sum;
    }

    /// Replaces the term `old` of `total` by `new`.
    pub fn replace(&mut self, total: &mut f64, old: f64, new: f64) {
        self.add(total, -old);
        self.add(total, new);
        let dropped = std::mem::take(&mut self.0);
        self.add(total, dropped);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_terms_survive_a_huge_one_that_is_taken_out() {
        let (mut total, mut rounding) = (0.0, Rounding::default());
        [1.5, 1e24, 2.25].into_iter().for_each(|term| rounding.add(&mut total, term));
        rounding.replace(&mut total, 1e24, 4.0);
        assert_eq!(total, 7.75);
    }
}
