//! Remembers ids, so that a repeated call gives the first answer and counts once.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::guard::Point;

/// A 128-bit hash, which stands for the id itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct IdHash(u64, u64);

impl IdHash {
    pub fn new(id: &str) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(id.as_bytes());
        Self(hash as u64, (hash >> 64) as u64)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum State {
    /// Pending, in this slot of the desk.
    Open(u32),
    Settled(f64),
    /// Settled, with the baseline served in place of the prediction.
    FellBack(f64),
    Expired,
    /// Expired, and its label has since been counted as late.
    Late,
}

/// It is saved as a bare list, since a model may hold a million.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Fields", into = "Fields")]
pub(super) struct Known {
    pub hash: IdHash,
    pub fingerprint: u64,
    pub baseline: Point,
    pub prediction: Point,
    pub weight: f64,
    pub account: u32,
    pub state: State,
}

type Fields = (IdHash, u64, Point, Point, f64, u32, State);

impl From<Fields> for Known {
    fn from((hash, fingerprint, baseline, prediction, weight, account, state): Fields) -> Self {
        Self { hash, fingerprint, baseline, prediction, weight, account, state }
    }
}

impl From<Known> for Fields {
    fn from(k: Known) -> Self {
        (k.hash, k.fingerprint, k.baseline, k.prediction, k.weight, k.account, k.state)
    }
}

/// Ids in the order of their predictions, numbered from the first that was ever seen.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Ids {
    forgotten: u64,
    known: VecDeque<Known>,
    #[serde(skip)]
    numbers: HashMap<IdHash, u64>,
}

impl Ids {
    /// Rebuilds the index after loading.
    pub fn index(&mut self) {
        let number = |i: usize| self.forgotten.wrapping_add(i as u64);
        self.numbers =
            self.known.iter().enumerate().map(|(i, known)| (known.hash, number(i))).collect();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Known> {
        self.known.iter()
    }

    pub fn find(&self, hash: IdHash) -> Option<(u64, &Known)> {
        let number = *self.numbers.get(&hash)?;
        Some((number, self.known.get(number.wrapping_sub(self.forgotten) as usize)?))
    }

    pub fn add(&mut self, known: Known) -> u64 {
        let number = self.forgotten.wrapping_add(self.known.len() as u64);
        self.numbers.insert(known.hash, number);
        self.known.push_back(known);
        number
    }

    pub fn set(&mut self, number: u64, state: State) {
        if let Some(known) = self.known.get_mut(number.wrapping_sub(self.forgotten) as usize) {
            known.state = state;
        }
    }

    /// Forgets the oldest ids beyond the latest `horizon`, up to the first that is pending.
    pub fn forget(&mut self, horizon: usize) {
        while self.known.len() > horizon {
            let Some(known) =
                self.known.pop_front_if(|known| !matches!(known.state, State::Open(_)))
            else {
                return;
            };
            self.numbers.remove(&known.hash);
            self.forgotten = self.forgotten.wrapping_add(1);
        }
    }
}
