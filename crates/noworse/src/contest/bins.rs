//! Losses summed by position, in a bounded number of bins of equal width.
//!
//! Only occupied bins are kept, so one absurd position takes one bin and widens no other. The
//! width is the smallest power of two that fits, whatever the order in which the rounds came.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::Totals;

/// Doubling the width leaves at least half of these, and 64 bins give an autocorrelation to about
/// ±1/8. More would cost memory in every key: these take 6 kB.
pub(super) const MAX_BINS: usize = 128;

/// At this shift `MAX_BINS` bins cover every `i64`.
const MAX_SHIFT: u32 = i64::BITS - MAX_BINS.ilog2();

/// A sum that keeps its own rounding error (Knuth's two-sum). When a mistyped label is revised,
/// taking its huge loss out again thus leaves the other rounds' losses intact.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct CompensatedSum {
    rounded: f64,
    error: f64,
}

impl CompensatedSum {
    #[inline]
    fn add(&mut self, term: f64) {
        let sum = self.rounded + term;
        let added = sum - self.rounded;
        self.error += (self.rounded - (sum - added)) + (term - added);
        self.rounded = sum;
    }

    fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        self.error += other.error;
    }

    fn value(self) -> f64 {
        self.rounded + self.error
    }
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Bin {
    /// The bin holds the rounds for which this is `position >> shift`.
    index: i64,
    rounds: f64,
    loss: CompensatedSum,
    baseline_loss: CompensatedSum,
}

impl Bin {
    fn merge(&mut self, other: &Self) {
        self.rounds += other.rounds;
        self.loss.merge(other.loss);
        self.baseline_loss.merge(other.baseline_loss);
    }

    fn totals(&self) -> Totals {
        let (loss, baseline_loss) = (self.loss.value(), self.baseline_loss.value());
        Totals { rounds: self.rounds, loss, baseline_loss }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Bins {
    /// The base-2 logarithm of a bin's width.
    shift: u32,
    /// In order of index.
    #[serde(with = "crate::packed")]
    occupied: Vec<Bin>,
}

impl Bins {
    #[inline]
    pub fn add(&mut self, position: i64, loss: f64, baseline_loss: f64) {
        let bin = self.bin_at(position);
        bin.rounds += 1.0;
        bin.loss.add(loss);
        bin.baseline_loss.add(baseline_loss);
    }

    /// Subtracts a round, and returns the part of the change that no bin keeps: all of it if the
    /// position has no bin, or what is left in a bin that has lost its last round.
    pub fn remove(&mut self, position: i64, loss: f64, baseline_loss: f64) -> Totals {
        let Ok(slot) = self.search(position) else {
            return Totals { rounds: -1.0, loss: -loss, baseline_loss: -baseline_loss };
        };
        let bin = &mut self.occupied[slot];
        bin.rounds -= 1.0;
        bin.loss.add(-loss);
        bin.baseline_loss.add(-baseline_loss);
        if bin.rounds < 1.0 { self.occupied.remove(slot).totals() } else { Totals::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        while self.shift < other.shift.min(MAX_SHIFT) {
            self.double_width();
        }
        for bin in &other.occupied {
            self.bin_at(bin.index.wrapping_shl(other.shift)).merge(bin);
        }
    }

    /// Each occupied bin's totals, in order of position.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Totals> {
        self.occupied.iter().map(Bin::totals)
    }

    pub fn totals(&self) -> Totals {
        self.iter().fold(Totals::default(), |sum, bin| Totals {
            rounds: sum.rounds + bin.rounds,
            loss: sum.loss + bin.loss,
            baseline_loss: sum.baseline_loss + bin.baseline_loss,
        })
    }

    /// The range of positions that the bins would cover if all were as close as the closest two.
    /// Unlike the distance from first to last, it ignores pauses and absurd positions.
    pub fn span_without_gaps(&self) -> f64 {
        let gaps = self.occupied.windows(2).map(|pair| pair[1].index.abs_diff(pair[0].index));
        let width = 1u64.wrapping_shl(self.shift);
        gaps.min().unwrap_or(1) as f64 * width as f64 * self.occupied.len() as f64
    }

    pub fn is_sound(&self) -> bool {
        let bin_is_sound = |bin: &Bin| {
            let Totals { rounds, loss, baseline_loss } = bin.totals();
            [rounds, loss, baseline_loss].iter().all(|total| total.is_finite())
                && rounds >= 1.0
                && (i64::MIN >> self.shift..=i64::MAX >> self.shift).contains(&bin.index)
        };
        self.shift <= MAX_SHIFT
            && self.occupied.len() <= MAX_BINS
            && self.occupied.is_sorted_by(|a, b| a.index < b.index)
            && self.occupied.iter().all(bin_is_sound)
    }

    /// The slot of a position's bin, or else the slot at which to insert it.
    #[inline]
    fn search(&self, position: i64) -> Result<usize, usize> {
        let index = position.wrapping_shr(self.shift);
        match self.occupied.last() {
            Some(last) if last.index == index => Ok(self.occupied.len() - 1),
            Some(last) if last.index < index => Err(self.occupied.len()),
            _ => self.occupied.binary_search_by_key(&index, |bin| bin.index),
        }
    }

    /// A position's bin, which is opened if need be.
    #[inline]
    fn bin_at(&mut self, position: i64) -> &mut Bin {
        loop {
            match self.search(position) {
                Ok(slot) => return &mut self.occupied[slot],
                Err(_) if self.occupied.len() >= MAX_BINS && self.shift < MAX_SHIFT => {
                    self.double_width();
                }
                Err(slot) => {
                    let index = position.wrapping_shr(self.shift);
                    self.occupied.insert(slot, Bin { index, ..Bin::default() });
                    return &mut self.occupied[slot];
                }
            }
        }
    }

    #[cold]
    fn double_width(&mut self) {
        self.shift += 1;
        self.occupied.iter_mut().for_each(|bin| bin.index >>= 1);
        self.occupied.dedup_by(|next, kept| {
            let same = next.index == kept.index;
            if same {
                kept.merge(next);
            }
            same
        });
    }
}
