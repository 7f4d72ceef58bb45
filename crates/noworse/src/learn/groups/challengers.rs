//! The user's other models, each as it is.

use serde::{Deserialize, Serialize};

use super::{Given, Group, Setup};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Challengers;

impl Group for Challengers {
    #[inline(always)]
    fn count(setup: Setup) -> usize {
        setup.challengers
    }

    fn name(candidate: usize, challengers: &[String]) -> String {
        format!("challenger {}", challengers[candidate])
    }

    #[inline(always)]
    fn predict(&self, given: Given<'_>, candidate: usize, output: usize) -> f64 {
        given.challenger(candidate, output)
    }
}
