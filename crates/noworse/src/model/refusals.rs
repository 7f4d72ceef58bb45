//! Counts the labels that were sent, and that the totals leave out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Refusals beyond this many are counted without being told apart.
const REMEMBERED: usize = 1_000_000;

/// A label that is refused again counts once, and one that is mended and booked no longer counts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Refusals {
    /// A hash of each one's key and id.
    hashes: BTreeSet<u64>,
    others: u64,
}

fn hash(key: &str, id: &str) -> u64 {
    xxh3_64_with_seed(id.as_bytes(), xxh3_64(key.as_bytes()))
}

impl Refusals {
    pub fn count(&self) -> u64 {
        self.others.saturating_add(self.hashes.len() as u64)
    }

    pub fn add(&mut self, key: &str, id: &str) {
        if self.hashes.len() < REMEMBERED {
            self.hashes.insert(hash(key, id));
        } else {
            self.others += u64::from(!self.hashes.contains(&hash(key, id)));
        }
    }

    #[inline]
    pub fn remove(&mut self, key: &str, id: &str) {
        if !self.hashes.is_empty() {
            self.hashes.remove(&hash(key, id));
        }
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.hashes.append(&mut other.hashes);
        self.others = self.others.saturating_add(other.others);
    }
}
