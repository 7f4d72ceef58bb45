//! The groups of candidates that the mixer weighs beside the learner's own.
//!
//! For each output, the mixer's lanes hold the learner's own candidates, then the baseline, then
//! these groups in the order of the list below. A new group goes last. The others then keep their
//! lanes, each keeps its state under its own name, and a model that was saved without the new
//! group starts it from its default.

mod challengers;
mod mean;

use serde::{Deserialize, Serialize};

use super::{Feedback, Setup};
use crate::Row;

/// What is known when a row is predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Given<'a> {
    pub row: &'a Row<'a>,
    pub baseline: &'a [f64],
    /// Each challenger's prediction in turn, NaN where it has none.
    pub challengers: &'a [f64],
}

/// Candidates that belong together, with any state that they learn.
trait Group: Default {
    /// How many candidates it has.
    fn count(setup: Setup) -> usize;

    /// The name of a candidate in reports, given the challengers' names.
    fn name(candidate: usize, challengers: &[String]) -> String;

    /// One output of a candidate's prediction.
    fn predict(&self, given: Given<'_>, candidate: usize, output: usize) -> f64;

    /// Takes a label.
    fn learn(&mut self, _: &Row<'_>, _: Feedback<'_>) {}
}

macro_rules! groups {
    ($($name:ident: $group:ty,)*) => {
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub(super) struct Groups { $($name: $group,)* }

        impl Groups {
            /// How many candidates all groups have.
            #[inline(always)]
            pub fn count(setup: Setup) -> usize {
                0 $(+ <$group>::count(setup))*
            }

            /// The candidates' names, in the order of their lanes.
            pub fn names(setup: Setup, challengers: &[String]) -> Vec<String> {
                let mut names = Vec::new();
                $(names.extend((0..<$group>::count(setup)).map(|at| <$group>::name(at, challengers)));)*
                names
            }

            /// Calls `take` with one output of each candidate's prediction, in the same order.
            #[inline(always)]
            pub fn predict(&self, setup: Setup, given: Given<'_>, output: usize, mut take: impl FnMut(f64)) {
                $((0..<$group>::count(setup)).for_each(|at| take(self.$name.predict(given, at, output)));)*
            }

            #[inline(always)]
            pub fn learn(&mut self, row: &Row<'_>, feedback: Feedback<'_>) {
                $(self.$name.learn(row, feedback);)*
            }
        }
    };
}

groups! {
    challengers: challengers::Challengers,
    mean: mean::Mean,
}

impl Given<'_> {
    /// One output of a challenger's prediction, or of the baseline where that is missing.
    #[inline(always)]
    pub fn challenger(&self, number: usize, output: usize) -> f64 {
        let p = self.challengers[number * self.baseline.len() + output];
        if p.is_nan() { self.baseline[output] } else { p }
    }
}
