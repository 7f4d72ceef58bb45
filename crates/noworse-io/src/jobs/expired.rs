//! Rounds that `expire_label` settled in a predict job, kept until learn jobs have written them.

use std::collections::VecDeque;

use noworse::Closed;
use serde::{Deserialize, Serialize};

/// So many of the latest learn jobs can be run again and still write their expired rounds.
const JOBS: usize = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Expired {
    pub unclaimed: Vec<Closed>,
    /// A hash of each job's labels, with the rounds that it took.
    claimed: VecDeque<(u64, Vec<Closed>)>,
}

impl Expired {
    pub fn all(&self) -> impl Iterator<Item = &Closed> {
        self.claimed.iter().flat_map(|(_, rounds)| rounds).chain(&self.unclaimed)
    }

    /// The rounds for a job to write: the same as last time, if it has run before.
    pub fn claim(&mut self, job: u64) -> &[Closed] {
        if !self.unclaimed.is_empty() && self.claimed.iter().all(|(earlier, _)| *earlier != job) {
            self.claimed.push_back((job, std::mem::take(&mut self.unclaimed)));
            self.claimed.drain(..self.claimed.len().saturating_sub(JOBS));
        }
        self.claimed.iter().find(|(earlier, _)| *earlier == job).map_or(&[], |(_, rounds)| rounds)
    }
}
