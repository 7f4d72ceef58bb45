//! An estimate of how many different positions have been seen, by linear counting.
//!
//! Each position sets one bit, chosen by its hash, and the share of bits still clear gives the
//! count. A thousand rows for one day thus count once, in any order and from any number of keys.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The count is good to a few percent up to 20,000 and stops at `BITS × ln BITS`, about 34,000.
/// By then the interval barely depends on it.
const BITS: usize = 4096;
const WORDS: usize = BITS / 64;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct DistinctCount {
    /// Empty until the first position.
    #[serde(with = "crate::packed")]
    words: Vec<u64>,
}

impl DistinctCount {
    #[inline]
    pub fn insert(&mut self, position: i64) {
        if self.words.len() < WORDS {
            self.words.resize(WORDS, 0);
        }
        let bit = (xxh3_64(&position.to_le_bytes()) % BITS as u64) as usize;
        self.words[bit / 64] |= 1 << (bit % 64);
    }

    pub fn merge(&mut self, other: &Self) {
        self.words.resize(self.words.len().max(other.words.len()), 0);
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word |= other);
    }

    pub fn estimate(&self) -> f64 {
        let set: u32 = self.words.iter().take(WORDS).map(|word| word.count_ones()).sum();
        let clear = (BITS as f64 - f64::from(set)).max(1.0);
        BITS as f64 * libm::log(BITS as f64 / clear)
    }

    pub fn is_sound(&self) -> bool {
        self.words.is_empty() || self.words.len() == WORDS
    }
}
