//! What a pending forecast keeps for learning, packed into 16-bit words.

use super::calendar::HORIZONS;
use super::inputs::{Inputs, MAX_INPUTS, MAX_TOKENS};
use super::numeric::{LANES, clip};

/// The largest input that is kept. An input is one byte, the root of its size, so that small
/// inputs keep their detail.
const INPUT_RANGE: f32 = 16.0;
const INPUT_UNIT: f32 = INPUT_RANGE / (127.0 * 127.0);

/// The words before the tokens: the counts, two for the scale, and the level.
const HEADER: usize = 4;

/// Rounds a scale to the 32 bits that a pass keeps of it.
pub(super) fn round_scale(scale: f64) -> f64 {
    f64::from_bits(scale.to_bits() >> 32 << 32)
}

/// The leading 16 bits of a number, rounded: any size, to two or three digits.
fn to_word(x: f32) -> i16 {
    (x.to_bits().wrapping_add(0x8000) >> 16) as i16
}

fn from_word(word: i16) -> f32 {
    clip(f32::from_bits((word as u32) << 16), super::MAX_CORRECTION)
}

/// Replaces `pass` with the inputs and the corrections that were made from them.
#[inline(always)]
pub(super) fn write(inputs: &Inputs, corrections: &[f32], pass: &mut Vec<i16>) {
    let scale = inputs.scale.to_bits();
    let counts = inputs.horizon | inputs.token_count << 4;
    pass.clear();
    pass.extend([counts as i16, (scale >> 48) as i16, (scale >> 32) as i16, to_word(inputs.level)]);
    pass.extend(inputs.tokens().iter().map(|&token| token as i16));
    pass.extend(corrections.iter().map(|&correction| to_word(correction)));
    let mut bytes = [0u8; MAX_INPUTS];
    for (byte, &x) in bytes.iter_mut().zip(inputs.values()) {
        // Adding 1.5 × 2²³ leaves the nearest whole number in the lowest bits.
        let root = (clip(x, INPUT_RANGE).abs() * (1.0 / INPUT_UNIT)).sqrt().copysign(x);
        *byte = (root + 12_582_912.0).to_bits() as u8;
    }
    pass.extend(bytes[..inputs.len].as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)));
}

/// Reads a pass back. Returns false if it cannot be one, or if the forecast had no scale.
#[inline(always)]
pub(super) fn read(pass: &[i16], inputs: &mut Inputs, corrections: &mut [f32]) -> bool {
    let Some((&[counts, high, low, level], rest)) = pass.split_first_chunk::<HEADER>() else {
        return false;
    };
    inputs.horizon = counts as usize % HORIZONS;
    inputs.token_count = (counts as usize >> 4).min(MAX_TOKENS);
    inputs.scale = f64::from_bits((high as u64) << 48 | u64::from(low as u16) << 32);
    inputs.level = from_word(level).abs();
    let Some((tokens, rest)) = rest.split_at_checked(inputs.token_count) else { return false };
    let Some((words, rest)) = rest.split_at_checked(corrections.len()) else { return false };
    inputs.tokens.iter_mut().zip(tokens).for_each(|(token, &word)| *token = word as u16);
    corrections.iter_mut().zip(words).for_each(|(c, &word)| *c = from_word(word));
    let bytes: &[i8] = bytemuck::cast_slice(rest);
    inputs.len = bytes.len().min(MAX_INPUTS);
    for (x, &byte) in inputs.values.iter_mut().zip(bytes) {
        *x = f32::from(byte) * f32::from(byte).abs() * INPUT_UNIT;
    }
    inputs.values[inputs.len..inputs.len.next_multiple_of(LANES)].fill(0.0);
    inputs.scale.is_normal() && inputs.scale > 0.0
}
