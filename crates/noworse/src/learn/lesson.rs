//! What the learner keeps of a pending round, packed into one allocation.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use serde::{Deserialize, Serialize};

use super::{Setup, Work};
use crate::Row;

/// A header, the parts of [`Issued`](super::work::Issued), and the row. Each part starts on a word.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Lesson(#[serde(with = "crate::packed")] Vec<u64>);

const HEADER: usize = 6;

impl Lesson {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Keeps the row, and the proposal that `work` holds.
    #[inline]
    pub fn keep(&mut self, row: &Row<'_>, work: &Work) {
        let issued = &work.issued;
        let values = u64::from(row.absent_is_zero) | (row.values.len() as u64) << 1;
        let header: [u64; HEADER] = [
            issued.round,
            issued.unknown,
            issued.unit.to_bits(),
            row.names.len() as u64,
            row.tokens.len() as u64,
            values,
        ];
        let parts: [&[u8]; 8] = [
            cast_slice(&header),
            cast_slice(&issued.margins),
            cast_slice(&issued.own),
            cast_slice(&issued.candidates),
            cast_slice(row.numbers),
            cast_slice(row.names),
            cast_slice(row.tokens),
            cast_slice(row.values),
        ];
        let words = parts.iter().map(|part| part.len().div_ceil(8)).sum();
        self.0.clear();
        self.0.reserve_exact(words);
        self.0.resize(words, 0);
        let mut rest: &mut [u8] = cast_slice_mut(&mut self.0);
        for part in parts {
            rest[..part.len()].copy_from_slice(part);
            rest = &mut rest[part.len().next_multiple_of(8)..];
        }
    }

    /// Puts the proposal back into `work` and gives the row, or `None` if nothing is kept.
    #[inline]
    pub fn recall(&self, setup: &Setup, work: &mut Work) -> Option<Row<'_>> {
        let (&[round, unknown, unit, numbers, tokens, values], mut rest) =
            self.0.split_first_chunk::<HEADER>()?;
        work.fit(setup);
        let issued = &mut work.issued;
        (issued.round, issued.unknown, issued.unit) = (round, unknown, f64::from_bits(unit));
        for part in [&mut issued.margins, &mut issued.own] {
            let kept = take(&mut rest, part.len() as u64)?;
            part.copy_from_slice(kept);
        }
        let candidates: &mut [f32] = cast_slice_mut(&mut issued.candidates);
        candidates.copy_from_slice(take(&mut rest, candidates.len() as u64)?);
        Some(Row {
            numbers: take(&mut rest, numbers)?,
            names: take(&mut rest, numbers)?,
            tokens: take(&mut rest, tokens)?,
            values: take(&mut rest, values >> 1)?,
            absent_is_zero: values & 1 != 0,
        })
    }
}

#[inline]
fn take<'a, T: Pod>(words: &mut &'a [u64], count: u64) -> Option<&'a [T]> {
    let count = usize::try_from(count).ok()?;
    let part = words.split_off(..count.checked_mul(size_of::<T>())?.div_ceil(8))?;
    Some(&cast_slice(part)[..count])
}
