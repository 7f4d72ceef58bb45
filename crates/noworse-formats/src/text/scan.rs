//! Finds delimiters 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64, u32x8};

use super::TextChunk;

/// The positions of each byte's set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut rest, mut count) = (byte as u32, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Positions are collected in a stack buffer for this many 64-byte blocks at a time.
const BLOCKS: usize = 32;

/// The position of each byte of the chunk's text that is one of `marks`.
pub(crate) fn positions<const N: usize>(chunk: &TextChunk, marks: [u8; N]) -> Vec<u32> {
    noworse::vectorised!(Level::new(), simd => scan(simd, &chunk.bytes, marks))
}

#[inline(always)]
fn scan<S: Simd, const N: usize>(simd: S, padded: &[u8], marks: [u8; N]) -> Vec<u32> {
    let (mut found, mut latest) = (Vec::with_capacity(padded.len() / 4), [0; 64 * BLOCKS]);
    let mut start = u32x8::splat(simd, 0);
    for blocks in padded.as_chunks::<64>().0.chunks(BLOCKS) {
        let mut count = 0;
        for block in blocks {
            let block = u8x64::load_array_ref(simd, block);
            let mut mask = block.simd_eq(marks[0]);
            for &mark in &marks[1..] {
                mask |= block.simd_eq(mark);
            }
            let (room, mut taken) = (&mut latest[count..][..64], 0);
            // Eight positions are always stored, and the surplus is overwritten next. That is
            // cheaper than a branch for each.
            for bits in mask.to_bitmask().to_le_bytes() {
                let positions = start + u32x8::load_array_ref(simd, &SET_BITS[usize::from(bits)]);
                positions.store_slice(&mut room[taken..][..8]);
                (start, taken) = (start + 8, taken + bits.count_ones() as usize);
            }
            count += taken;
        }
        found.extend_from_slice(&latest[..count]);
    }
    found
}
