//! The weights of sparse features: exact and compact while they are few, hashed once they are many.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::simd::prefetch_at;

/// An index up to this long stays in the cache by itself.
const CACHED_INDEX: usize = 1 << 13;

/// Maps ids to entries.
///
/// A small table gives each id its own entry through an open-addressing index, so that a model
/// with many keys stays small; entry 0 is blank and stands for every unseen id. Once that saves
/// little (at an eighth of the full size, for entries of 64 bytes) it drops the index and takes an
/// id's low bits as the place, so memory is bounded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Table<E: Pod> {
    /// Pairs of an id and its place, where place 0 is vacant. Empty once the table is hashed.
    #[serde(with = "crate::packed")]
    index: Vec<[u32; 2]>,
    #[serde(with = "crate::packed")]
    pub entries: Vec<E>,
    /// Each entry's largest value, or nothing while all values have been 1.
    #[serde(with = "crate::packed")]
    peaks: Vec<f32>,
}

impl<E: Pod> Table<E> {
    pub fn new() -> Self {
        Self { index: vec![[0; 2]], entries: vec![E::zeroed()], peaks: Vec::new() }
    }

    pub fn is_sound(&self) -> bool {
        let size = self.entries.len();
        let indexed = self.index.len().is_power_of_two()
            && self.index.iter().filter(|[_, place]| *place != 0).count() + 1 == size
            && size <= self.index.len()
            && self.index.iter().all(|&[_, place]| (place as usize) < size);
        (indexed || self.index.is_empty() && size.is_power_of_two())
            && (self.peaks.is_empty() || self.peaks.len() == size)
    }

    /// Adds the place of each `id ^ salt` to `places`, and says whether all were known.
    #[inline(always)]
    pub fn find(&self, ids: &[u32], salt: u32, places: &mut Vec<u32>) -> bool {
        let Some(mask) = self.index.len().checked_sub(1) else {
            let (mask, start) = (self.entries.len() as u32 - 1, places.len());
            let (whole, rest) = ids.as_chunks::<8>();
            for ids in whole {
                places.extend_from_slice(&ids.map(|id| (id ^ salt) & mask));
            }
            match ids.last_chunk::<8>() {
                _ if rest.is_empty() => {}
                // The last eight overlap those before them, which is quicker than a few by ones.
                Some(last) => {
                    places.truncate(start + ids.len() - 8);
                    places.extend_from_slice(&last.map(|id| (id ^ salt) & mask));
                }
                None => rest.iter().for_each(|id| places.push((id ^ salt) & mask)),
            }
            return true;
        };
        let (index, start, mut known) = (self.index.as_slice(), places.len(), true);
        let entries = self.entries.as_slice();
        places.extend_from_slice(ids);
        for place in &mut places[start..] {
            let id = *place ^ salt;
            // Two tries without a branch leave few that the processor cannot foresee.
            let tries = [index[id as usize & mask], index[(id as usize + 1) & mask]];
            let [first, second] = tries.map(bytemuck::cast::<_, u64>);
            let found = std::hint::select_unpredictable(first as u32 == id, first, second);
            *place = (found >> 32) as u32;
            if found as u32 != id || *place == 0 {
                *place = index[self.probe(id)][1];
                known &= *place != 0;
            }
            prefetch_at(entries, *place as usize);
        }
        known
    }

    /// Gives each id an entry.
    #[inline(never)]
    pub fn insert(&mut self, ids: impl Iterator<Item = u32>, bits: u32) {
        for id in ids {
            if self.index.is_empty() {
                return;
            }
            let at = self.probe(id);
            if self.index[at][1] != 0 {
                continue;
            }
            if self.entries.len() == self.entries.capacity() {
                self.entries.reserve_exact(self.entries.len() / 2 + 8);
            }
            self.index[at] = [id, self.entries.len() as u32];
            self.entries.push(E::zeroed());
            if !self.peaks.is_empty() {
                self.peaks.push(0.0);
            }
            // A large index is kept emptier, because a collision costs a mispredicted branch.
            let slack = if self.entries.len() < 256 { 2 } else { 4 };
            if self.entries.len() >= size_of::<E>() << (bits - 9) {
                self.spread(1 << bits);
            } else if self.entries.len() * slack > self.index.len() {
                self.reindex((self.index.len() * 2).max(16));
            }
        }
    }

    /// Starts to fetch the entries of ids that will soon be needed.
    #[inline(always)]
    pub fn prefetch(&self, ids: &[u32]) {
        if self.index.is_empty() {
            prefetch_each(&self.entries, ids);
            prefetch_each(&self.peaks, ids);
        } else if self.index.len() > CACHED_INDEX {
            prefetch_each(&self.index, ids);
        }
    }

    /// Whether values must go through [`scale`](Self::scale).
    #[inline(always)]
    pub fn is_scaled(&self) -> bool {
        !self.peaks.is_empty()
    }

    /// Adds each value to `shares`, as a share of the largest at its place.
    #[inline(always)]
    pub fn scale(&self, places: &[u32], values: &[f32], shares: &mut Vec<f32>) {
        let start = shares.len();
        shares.extend(places.iter().map(|&place| self.peaks.get(place as usize).unwrap_or(&1.0)));
        for (peak, value) in shares[start..].iter_mut().zip(values) {
            let share = value / if value.abs() > *peak { value.abs() } else { *peak };
            *peak = if share.abs() > 1e-6 { share } else { 0.0 };
        }
    }

    /// Notes values. A peak rises by steps and sinks if values are far below it, so that one
    /// huge value does not silence its feature.
    pub fn note(&mut self, places: &[u32], values: &[f32]) {
        if self.peaks.is_empty() {
            self.peaks.resize(self.entries.len(), 0.0);
        }
        for (&place, value) in places.iter().zip(values) {
            let (size, peak) = (value.abs(), &mut self.peaks[place as usize]);
            if size > *peak && size.is_finite() {
                *peak = if *peak > 0.0 { size.min(8.0 * *peak) } else { size };
            } else if size > 0.0 && size * 1e3 < *peak {
                *peak *= 0.25;
            }
        }
    }

    #[inline(always)]
    fn probe(&self, id: u32) -> usize {
        let mask = self.index.len() - 1;
        let mut at = id as usize & mask;
        loop {
            let [found, place] = self.index[at];
            if found == id || place == 0 {
                return at;
            }
            at = (at + 1) & mask;
        }
    }

    /// Oldest first, so that frequent ids, which come early, are found at the first try.
    fn occupants(&mut self) -> Vec<[u32; 2]> {
        let mut occupants = std::mem::take(&mut self.index);
        occupants.retain(|[_, place]| *place != 0);
        occupants.sort_unstable_by_key(|[_, place]| *place);
        occupants
    }

    fn reindex(&mut self, size: usize) {
        let occupants = self.occupants();
        self.index = vec![[0; 2]; size];
        for pair in occupants {
            let at = self.probe(pair[0]);
            self.index[at] = pair;
        }
    }

    fn spread(&mut self, size: usize) {
        let mut entries: Vec<E> = bytemuck::zeroed_vec(size);
        let mut peaks = vec![0.0; if self.is_scaled() { size } else { 0 }];
        for [id, place] in self.occupants().into_iter().rev() {
            let to = id as usize & (size - 1);
            entries[to] = self.entries[place as usize];
            if let Some(peak) = peaks.get_mut(to) {
                *peak = self.peaks[place as usize];
            }
        }
        (self.entries, self.peaks) = (entries, peaks);
    }
}

/// The length of `items` is a power of two, or 0.
#[inline(always)]
fn prefetch_each<T>(items: &[T], ids: &[u32]) {
    if let Some(mask) = items.len().checked_sub(1) {
        let (whole, rest) = ids.as_chunks::<8>();
        for ids in whole {
            ids.iter().for_each(|&id| prefetch_at(items, id as usize & mask));
        }
        rest.iter().for_each(|&id| prefetch_at(items, id as usize & mask));
    }
}
