//! Lets a part that earns nothing rest, so that it costs next to no time.

use serde::{Deserialize, Serialize};

use crate::simd::Block;

/// Parts are reviewed after each stretch of this many labels.
const REVIEW: u64 = 1024;

/// The mixer's weights are noted after one label in this many.
const SAMPLING: u64 = 4;

/// No part rests in this many first labels.
const TRIAL: u64 = 8 * REVIEW;

/// The weights of numbers and their bins are few, and settle after this many labels for each input,
/// unless candidates that follow drift have more than `MOST_DRIFT` of the mix. They then learn from
/// one label in `SETTLED_STRIDE`, while categories and words go on learning from all.
const SETTLING: u64 = 2048;
const MOST_DRIFT: f32 = 0.1;
const SETTLED_STRIDE: u64 = 3;

/// A filter earns its keep with this weight in the mix.
const LEAST_WEIGHT: f32 = 0.04;

/// The longest rest, in stretches.
const LONGEST: u32 = 32;

/// After each stretch in which a part fails to earn its keep, it rests twice as long as before.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Rest {
    /// What the part has earned in this stretch, less its keep.
    pub profit: f32,
    length: u32,
    left: u32,
}

impl Rest {
    #[inline(always)]
    pub fn is_working(&self) -> bool {
        self.left == 0
    }

    /// Ends a stretch.
    fn review(&mut self) {
        let earned = std::mem::take(&mut self.profit) > 0.0;
        if self.left > 0 {
            self.left -= 1;
        } else {
            self.length = if earned { 0 } else { self.length.saturating_mul(2).clamp(1, LONGEST) };
            self.left = self.length;
        }
    }
}

/// Which parts of the default learner work now. It follows from the data alone.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub filters: [Rest; 3],
    pub seasons: Rest,
    /// The weight that forgetful lanes and quick trackers have had in this stretch.
    drift: f32,
    is_settled: bool,
}

impl Schedule {
    /// Whether numbers and their bins sit out this label.
    #[inline(always)]
    pub fn thins(&self, labels: u64) -> bool {
        self.is_settled && !labels.is_multiple_of(SETTLED_STRIDE)
    }

    /// The static filter works while any does, since the others start as its copies.
    #[inline(always)]
    pub fn any_filter_works(&self) -> bool {
        self.filters.iter().any(Rest::is_working)
    }

    /// Notes the mixer's weights after a label, and says whether a stretch has ended.
    #[inline(always)]
    pub fn note(&mut self, labels: u64, weights: &[Block], inputs: usize) -> bool {
        if labels.is_multiple_of(SAMPLING) {
            let (Block(lanes), Block(others)) = (weights[0], weights[1]);
            self.filters
                .iter_mut()
                .zip(others)
                .for_each(|(filter, weight)| filter.profit += weight - LEAST_WEIGHT);
            self.drift += lanes[5..].iter().chain(&others[4..7]).sum::<f32>();
        }
        let has_ended = labels.is_multiple_of(REVIEW);
        if has_ended {
            self.review(labels, inputs);
        }
        has_ended
    }

    fn review(&mut self, labels: u64, inputs: usize) {
        let samples = (REVIEW / SAMPLING) as f32;
        let [fixed, drifting @ ..] = &mut self.filters;
        for filter in drifting {
            // The static filter stands in for one that rests, and so has earned its weight.
            *if filter.is_working() { &mut self.drift } else { &mut fixed.profit } +=
                filter.profit + LEAST_WEIGHT * samples;
        }
        self.is_settled = std::mem::take(&mut self.drift) < MOST_DRIFT * samples
            && labels > SETTLING * inputs.max(16) as u64;
        for part in self.filters.iter_mut().chain([&mut self.seasons]) {
            if labels > TRIAL { part.review() } else { part.profit = 0.0 }
        }
    }
}
