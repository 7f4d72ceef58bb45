//! Finds delimiters 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};

use super::TextChunk;

/// The position of each byte of the chunk's text that is one of `marks`.
pub(crate) fn positions<const N: usize>(chunk: &TextChunk, marks: [u8; N]) -> Vec<u32> {
    noworse::vectorised!(Level::new(), simd => scan(simd, &chunk.bytes, marks))
}

#[inline(always)]
fn scan<S: Simd, const N: usize>(simd: S, padded: &[u8], marks: [u8; N]) -> Vec<u32> {
    let mut found = vec![0; padded.len() / 4 + 64];
    let mut count = 0;
    for (index, block) in padded.as_chunks::<64>().0.iter().enumerate() {
        let block = u8x64::load_array_ref(simd, block);
        let mut mask = block.simd_eq(marks[0]);
        for &mark in &marks[1..] {
            mask |= block.simd_eq(mark);
        }
        let mut bits = mask.to_bitmask();
        if found.len() < count + 64 {
            found.resize(2 * found.len(), 0);
        }
        let (first, rest) = found[count..count + 64].split_at_mut(12);
        count += bits.count_ones() as usize;
        // Writing several at a time, wanted or not, is cheaper than a branch for each.
        let mut take = |group: &mut [u32]| {
            for position in group {
                *position = 64 * index as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            bits != 0
        };
        let _ = take(first) && rest.as_chunks_mut::<4>().0.iter_mut().all(|group| take(group));
    }
    found.truncate(count);
    found
}
