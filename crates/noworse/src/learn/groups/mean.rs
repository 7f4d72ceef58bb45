//! The plain mean of the baseline and the challengers, which is often better than any one of them
//! and needs no labels to find its weights.

use serde::{Deserialize, Serialize};

use super::{Given, Group, Setup};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Mean;

impl Group for Mean {
    #[inline(always)]
    fn count(setup: Setup) -> usize {
        usize::from(setup.challengers > 0)
    }

    fn name(_: usize, _: &[String]) -> String {
        "mean of the baseline and challengers".to_owned()
    }

    #[inline(always)]
    fn predict(&self, given: Given<'_>, _: usize, output: usize) -> f64 {
        let count = given.challengers.len() / given.baseline.len();
        let sum: f64 = (0..count).map(|number| given.challenger(number, output)).sum();
        (given.baseline[output] + sum) / (count + 1) as f64
    }
}
