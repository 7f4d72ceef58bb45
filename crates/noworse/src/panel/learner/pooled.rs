//! Mean scaled errors over all series: overall, by horizon, by season and by category.

use bytemuck::{Pod, Zeroable};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::calendar::{FINE_SLOTS, HORIZONS, LONG_SLOTS, SHORT_SLOTS, Slots};
use super::numeric::clip;

/// What the fast mean keeps of its past in each round that visits it: little, since
/// a round of many series is already a good estimate.
const FAST_KEEP: f32 = 0.3;
/// The same for the slow mean, which looks back about twenty visits.
const SLOW_KEEP: f32 = 0.95;
/// A mean starts as if it had seen this many errors of 0, so a rare category says little.
const PRIOR: f32 = 3.0;
/// The largest error that a mean takes in, in scales.
const POOL_CLIP: f32 = 5.0;
/// Categories and words after this many are ignored. A pass keeps each as 16 bits.
const MAX_CATEGORIES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pool {
    means: [f32; 2],
    counts: [f32; 2],
    sums: [f32; 2],
    round: u32,
}

impl Pool {
    #[inline(always)]
    fn learn(&mut self, round: u32, error: f32) {
        let keep = if self.round == round { [1.0; 2] } else { [FAST_KEEP, SLOW_KEEP] };
        self.round = round;
        for (i, keep) in keep.into_iter().enumerate() {
            self.counts[i] = self.counts[i] * keep + 1.0;
            self.sums[i] = self.sums[i] * keep + clip(error, POOL_CLIP);
            self.means[i] = self.sums[i] / (self.counts[i] + PRIOR);
        }
    }
}

/// Where each kind of pool starts. The first pool is the whole panel's.
const BY_HORIZON: usize = 1;
const BY_SHORT: usize = BY_HORIZON + HORIZONS;
const BY_LONG: usize = BY_SHORT + SHORT_SLOTS;
const BY_FINE: usize = BY_LONG + LONG_SLOTS;
const PROFILE: usize = BY_FINE + FINE_SLOTS;
const BY_CATEGORY: usize = PROFILE + SHORT_SLOTS;

/// Each getter gives a fast and a slow mean.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Pools {
    #[serde(with = "crate::packed")]
    pools: Vec<Pool>,
    categories: IndexSet<u32, foldhash::fast::RandomState>,
}

impl Pools {
    pub fn new() -> Self {
        Self { pools: vec![Pool::zeroed(); BY_CATEGORY], categories: IndexSet::default() }
    }

    pub fn is_sound(&self) -> bool {
        self.pools.len() == BY_CATEGORY + self.categories.len()
    }

    pub fn overall(&self) -> [f32; 2] {
        self.pools[0].means
    }

    pub fn horizon(&self, horizon: usize) -> [f32; 2] {
        self.pools[BY_HORIZON + horizon].means
    }

    /// How far the actuals of a slot of the short season lie above their series' running means.
    pub fn profile(&self, slot: usize) -> [f32; 2] {
        self.pools[PROFILE + slot].means
    }

    #[inline(always)]
    pub fn seasons(&self, slots: Slots) -> [[f32; 2]; 3] {
        season_pools(slots).map(|at| self.pools[at].means)
    }

    /// The category's number, and its means.
    #[inline(always)]
    pub fn category(&self, token: u32) -> Option<(u16, [f32; 2])> {
        let index = self.categories.get_index_of(&token)?;
        Some((index as u16, self.pools[BY_CATEGORY + index].means))
    }

    pub fn add_category(&mut self, token: u32) {
        if self.categories.len() < MAX_CATEGORIES && self.categories.insert(token) {
            self.pools.push(Pool::zeroed());
        }
    }

    #[inline(always)]
    pub fn learn_horizon(&mut self, round: u32, horizon: usize, error: f32) {
        self.pools[BY_HORIZON + horizon].learn(round, error);
    }

    /// Takes in an actual's error and its excess over the series' running mean, both in scales.
    #[inline(always)]
    pub fn learn(&mut self, round: u32, slots: Slots, categories: &[u16], error: f32, excess: f32) {
        self.pools[PROFILE + slots.short].learn(round, excess);
        self.pools[0].learn(round, error);
        season_pools(slots).into_iter().for_each(|at| self.pools[at].learn(round, error));
        for &category in categories {
            if let Some(pool) = self.pools.get_mut(BY_CATEGORY + usize::from(category)) {
                pool.learn(round, error);
            }
        }
    }
}

fn season_pools(slots: Slots) -> [usize; 3] {
    [BY_SHORT + slots.short, BY_LONG + slots.long, BY_FINE + slots.fine]
}
