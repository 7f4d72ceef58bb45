//! Rounds whose window closed in predict jobs, kept for learn jobs to write.

use std::collections::VecDeque;

use noworse::Closed;
use serde::{Deserialize, Serialize};

/// The rounds of so many of the latest label files are kept.
const FILES: usize = 8;

/// The most rounds that are kept for one file, or for none yet. The oldest go first.
const MOST_ROUNDS: usize = 1_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ExpiredRounds {
    unclaimed: Vec<Closed>,
    /// A hash of each file's first label, with the rounds that jobs on that file have written.
    claimed: VecDeque<(u64, Vec<Closed>)>,
}

impl ExpiredRounds {
    pub fn all(&self) -> impl Iterator<Item = &Closed> {
        self.claimed.iter().flat_map(|(_, rounds)| rounds).chain(&self.unclaimed)
    }

    pub fn add(&mut self, rounds: Vec<Closed>) {
        append(&mut self.unclaimed, rounds);
    }

    /// The rounds for a learn job to write: those since the job before, and those that earlier jobs
    /// on the same file wrote. So its output is complete when the file is given again or has grown.
    pub fn claim(&mut self, file: u64) -> &[Closed] {
        if !self.unclaimed.is_empty() {
            let earlier = self.claimed.iter().position(|(known, _)| *known == file);
            let (_, mut rounds) =
                earlier.and_then(|at| self.claimed.remove(at)).unwrap_or_default();
            append(&mut rounds, std::mem::take(&mut self.unclaimed));
            self.claimed.push_back((file, rounds));
            self.claimed.drain(..self.claimed.len().saturating_sub(FILES));
        }
        self.claimed.iter().find(|(known, _)| *known == file).map_or(&[], |(_, rounds)| rounds)
    }
}

fn append(rounds: &mut Vec<Closed>, more: Vec<Closed>) {
    rounds.extend(more);
    // Dropping in bulk keeps the cost for each round constant.
    if rounds.len() > MOST_ROUNDS + MOST_ROUNDS / 4 {
        rounds.drain(..rounds.len() - MOST_ROUNDS);
    }
}
