//! What the learner keeps of a pending round, packed into one allocation.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use serde::{Deserialize, Serialize};

use super::workspace::IssueStamp;
use super::{Setup, Workspace};
use crate::Row;

/// A header, the parts of [`ForwardPass`](super::workspace::ForwardPass), and the row. Each part starts on a word.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct SavedForwardPass(#[serde(with = "crate::packed")] Vec<u64>);

const HEADER: usize = 6;

impl SavedForwardPass {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Starts to fetch it into the cache.
    #[inline]
    pub fn prefetch(&self) {
        self.0.iter().step_by(8).take(16).for_each(crate::simd::prefetch);
    }

    /// Keeps the row, and the proposal that `work` holds.
    #[inline(always)]
    pub fn keep(&mut self, setup: Setup, row: &Row<'_>, work: &mut Workspace) {
        let issued = work.round(setup).issued;
        let values = u64::from(row.absent_is_zero) | (row.values.len() as u64) << 1;
        let header: [u64; HEADER] = [
            issued.stamp.round,
            issued.stamp.unknown,
            issued.stamp.unit.to_bits(),
            row.names.len() as u64 | (setup.blocks() as u64) << 32,
            row.tokens.len() as u64,
            values,
        ];
        let whole: [&[u64]; 5] = [
            &header,
            cast_slice(issued.margins),
            cast_slice(issued.own),
            cast_slice(issued.candidates),
            cast_slice(row.numbers),
        ];
        let halves: [&[u32]; 3] = [row.names, row.tokens, cast_slice(row.values)];
        let lengths = whole.iter().map(|part| part.len());
        self.0.clear();
        self.0.reserve_exact(lengths.chain(halves.iter().map(|part| part.len().div_ceil(2))).sum());
        for part in whole {
            self.0.extend_from_slice(part);
        }
        for (pairs, odd) in halves.map(<[u32]>::as_chunks::<2>) {
            self.0.extend(pairs.iter().map(|&pair| cast::<_, u64>(pair)));
            self.0.extend(odd.first().map(|&last| u64::from(last)));
        }
    }

    /// Puts the proposal back into `work` and gives the row, or `None` if nothing is kept.
    #[inline(always)]
    pub fn recall(&self, setup: Setup, work: &mut Workspace) -> Option<Row<'_>> {
        let (&[round, unknown, unit, numbers, tokens, values], mut rest) =
            self.0.split_first_chunk::<HEADER>()?;
        let issued = work.round(setup).issued;
        *issued.stamp = IssueStamp { round, unknown, unit: f64::from_bits(unit) };
        for part in [issued.margins, issued.own] {
            let kept = take(&mut rest, part.len() as u64)?;
            part.copy_from_slice(kept);
        }
        // Groups that were added since have no moves here, and so count as the baseline. Format 1
        // does not say how many blocks it has: they end with the challengers.
        let blocks = match numbers >> 32 {
            0 => (setup.baseline_lane() + 1 + setup.challengers).div_ceil(8),
            blocks => blocks as usize,
        };
        for output in issued.candidates.chunks_exact_mut(setup.blocks()) {
            let (kept, added) =
                cast_slice_mut::<_, f32>(output).split_at_mut_checked(8 * blocks)?;
            kept.copy_from_slice(take(&mut rest, kept.len() as u64)?);
            added.fill(0.0);
        }
        let numbers = u64::from(numbers as u32);
        Some(Row {
            numbers: take(&mut rest, numbers)?,
            names: take(&mut rest, numbers)?,
            tokens: take(&mut rest, tokens)?,
            values: take(&mut rest, values >> 1)?,
            absent_is_zero: values & 1 != 0,
        })
    }
}

#[inline(always)]
fn take<'a, T: Pod>(words: &mut &'a [u64], count: u64) -> Option<&'a [T]> {
    let count = usize::try_from(count).ok()?;
    let part = words.split_off(..count.checked_mul(size_of::<T>())?.div_ceil(8))?;
    Some(&cast_slice(part)[..count])
}
