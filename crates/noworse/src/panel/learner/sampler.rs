//! Decides how much each row counts in what all series share, and when that is fitted again.
//!
//! A row's size is its weight times its scale. Large series matter most to the total loss, so they
//! count more, but only up to a limit. When very many rows come together, a sample is enough.

use serde::{Deserialize, Serialize};

use super::numeric::{rough_exp2, rough_log2};
use crate::name::scramble;

/// Sizes are counted by their binary exponent, from 2⁻⁵¹² up.
const EXPONENTS: usize = 1024;
/// A row counts as at most this many doublings larger or smaller than the median row.
const SIZE_RANGE: i32 = 5;
/// A row this many doublings above the median is likely broken, and counts as the median.
const FOREIGN: i32 = 24;
/// About this many rows of a round are used. More would hardly improve a regression.
const SAMPLE_ROWS: f32 = 8192.0;
/// A fit is due when the new rows are this share of all so far, so a short history is fitted often.
const FIT_SHARE: f32 = 0.02;
/// It is due at the latest after this many rows, over which its cost is spread, …
const FIT_ROWS: f32 = 64.0;
/// … or after this share of a round's sample, if that is more.
const FIT_ROUND_SHARE: f32 = 0.125;
/// What the counts of sizes keep of their past at each fit.
const KEEP: f32 = 0.95;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Sampler {
    #[serde(with = "crate::packed")]
    counts: Vec<f32>,
    /// The median exponent, and the mean size relative to it. That is 0 before the first fit.
    median: u16,
    mean_size: f32,
    /// The rows in the sample, up to the last fit and since.
    fitted: f32,
    fresh: f32,
}

impl Sampler {
    pub fn new() -> Self {
        Self { counts: vec![0.0; EXPONENTS], median: 0, mean_size: 0.0, fitted: 0.0, fresh: 0.0 }
    }

    pub fn is_sound(&self) -> bool {
        self.counts.len() == EXPONENTS
    }

    #[inline(always)]
    fn relative_size(&self, exponent: usize) -> f32 {
        let doublings = exponent as i32 - i32::from(self.median);
        if doublings > FOREIGN {
            return 1.0;
        }
        rough_exp2(doublings.clamp(-SIZE_RANGE, SIZE_RANGE).into()) as f32
    }

    /// The row's weight, which is 1 on average, or 0 if it is not in the sample. The draw is a hash
    /// of `key`, so it does not depend on the order of the rows.
    #[inline(always)]
    pub fn weigh(&mut self, key: [u64; 3], size: f64, rows_per_round: f32) -> f32 {
        let exponent = ((rough_log2(size) + (EXPONENTS / 2) as f64) as usize).min(EXPONENTS - 1);
        self.counts[exponent] += 1.0;
        let is_known = self.mean_size > 0.0;
        let weight = if is_known { self.relative_size(exponent) / self.mean_size } else { 1.0 };
        // A lighter row is drawn with a chance in proportion, and then has this weight.
        let least = rows_per_round / SAMPLE_ROWS;
        if least > 1.0 && weight < least {
            let hash = key.into_iter().fold(0, |hash, part| scramble(hash ^ part).wrapping_add(1));
            if (hash >> 40) as f32 * least >= weight * (1 << 24) as f32 {
                return 0.0;
            }
            self.fresh += 1.0;
            return least;
        }
        self.fresh += 1.0;
        weight
    }

    /// Whether a fit is due. If so, it counts as done.
    pub fn begin_fit(&mut self, rows_per_round: f32) -> bool {
        let most = FIT_ROWS.max(FIT_ROUND_SHARE * rows_per_round.min(SAMPLE_ROWS));
        if self.fresh <= (FIT_SHARE * self.fitted).min(most) {
            return false;
        }
        (self.fitted, self.fresh) = (self.fitted + self.fresh, 0.0);
        let seen = || self.counts.iter().copied().enumerate().filter(|&(_, count)| count > 0.0);
        let (total, mut below) = (seen().map(|(_, count)| count).sum::<f32>(), 0.0);
        let median = seen().find(|(_, count)| {
            below += count;
            2.0 * below >= total
        });
        self.median = median.map_or(0, |(exponent, _)| exponent as u16);
        let sizes = seen().map(|(exponent, count)| count * self.relative_size(exponent));
        self.mean_size = sizes.sum::<f32>() / total;
        self.counts.iter_mut().for_each(|n| *n = if *n > 1e-3 { *n * KEEP } else { 0.0 });
        true
    }
}
