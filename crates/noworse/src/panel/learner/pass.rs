//! The forward pass of one forecast, and its packing into 16-bit words while the actual is awaited.
//!
//! The words are a header, the categories, the candidates' corrections, and the inputs in pairs.

use super::calendar::HORIZONS;
use super::candidates::MAX_CANDIDATES;
use super::inputs::{INPUT_CLIP, Inputs, MAX_INPUTS, MAX_TOKENS};
use super::numeric::{LANES, clip};

/// The largest correction, in scales.
pub(super) const MAX_CORRECTION: f32 = 100.0;

/// An input is kept as one byte, the root of its size, so that small inputs keep their detail.
const INPUT_UNIT: f32 = INPUT_CLIP / (127.0 * 127.0);
/// The header: the counts, two words of scale, the level, the mix and the correction.
const HEADER: usize = 6;

#[derive(Debug, Clone)]
pub(super) struct Pass {
    pub inputs: Inputs,
    /// The candidates' corrections, and then zeros.
    pub corrections: [f32; MAX_CANDIDATES],
    candidates: usize,
    /// The panel's mix of them.
    pub mix: f32,
    /// The series' blend, which is what was proposed.
    pub correction: f32,
}

/// Rounds a scale to the 32 bits that are kept of it.
pub(super) fn round_scale(scale: f64) -> f64 {
    f64::from_bits(scale.to_bits() >> 32 << 32)
}

/// The leading 16 bits of a number, rounded: any size, to two or three digits.
#[inline(always)]
fn to_word(x: f32) -> i16 {
    (x.to_bits().wrapping_add(0x8000) >> 16) as i16
}

#[inline(always)]
fn from_word(word: i16) -> f32 {
    clip(f32::from_bits((word as u32) << 16), MAX_CORRECTION)
}

impl Pass {
    pub const EMPTY: Self = Self {
        inputs: Inputs::EMPTY,
        corrections: [0.0; MAX_CANDIDATES],
        candidates: 0,
        mix: 0.0,
        correction: 0.0,
    };

    /// Adds the next candidate's correction.
    #[inline(always)]
    pub fn push(&mut self, correction: f32) {
        self.corrections[self.candidates] = clip(correction, MAX_CORRECTION);
        self.candidates += 1;
    }

    /// The candidates' corrections, padded with zeros to whole blocks.
    #[inline(always)]
    pub fn corrections(&self) -> &[f32] {
        &self.corrections[..self.candidates.next_multiple_of(LANES)]
    }

    /// Adds the pass to `words`.
    #[inline(always)]
    pub fn write(&self, words: &mut Vec<i16>) {
        let inputs = &self.inputs;
        let counts = inputs.horizon | inputs.category_count << 4 | self.candidates << 8;
        let scale = inputs.scale.to_bits();
        let [level, mix, correction] = [inputs.level, self.mix, self.correction].map(to_word);
        words.extend([counts as i16, (scale >> 48) as i16, (scale >> 32) as i16]);
        words.extend([level, mix, correction]);
        words.extend(inputs.categories().iter().map(|&category| category as i16));
        words.extend(self.corrections[..self.candidates].iter().map(|&c| to_word(c)));
        let mut pairs = [0i16; MAX_INPUTS / 2];
        let blocks = bytemuck::cast_slice_mut::<i16, [u8; LANES]>(&mut pairs);
        for (bytes, block) in blocks.iter_mut().zip(inputs.values().as_chunks::<LANES>().0) {
            for (byte, x) in bytes.iter_mut().zip(block) {
                // Adding 1.5 × 2²³ leaves the nearest whole number in the lowest bits.
                let root = (x.abs() * (1.0 / INPUT_UNIT)).sqrt().copysign(*x);
                *byte = (root + 12_582_912.0).to_bits() as u8;
            }
        }
        words.extend_from_slice(&pairs[..inputs.len / 2]);
    }

    /// Becomes the pass that `words` hold. Returns false and changes nothing if they hold none, as
    /// when the forecast had no scale.
    #[inline(always)]
    pub fn read(&mut self, words: &[i16]) -> bool {
        let Some((header, rest)) = words.split_first_chunk::<HEADER>() else { return false };
        let [counts, high, low, level, mix, correction] = *header;
        let counts = usize::from(counts as u16);
        let (category_count, candidates) = (counts >> 4 & 15, counts >> 8);
        let scale = f64::from_bits((high as u64) << 48 | u64::from(low as u16) << 32);
        let Some((categories, rest)) = rest.split_at_checked(category_count) else { return false };
        let Some((corrections, rest)) = rest.split_at_checked(candidates) else { return false };
        let bytes: &[i8] = bytemuck::cast_slice(rest);
        let fits = category_count <= MAX_TOKENS
            && candidates <= MAX_CANDIDATES
            && bytes.len() <= MAX_INPUTS;
        if !(fits && scale > 0.0 && scale.is_finite()) {
            return false;
        }

        if candidates < self.candidates || bytes.len() < self.inputs.len {
            *self = Self::EMPTY;
        }
        (self.candidates, self.mix, self.correction) =
            (candidates, from_word(mix), from_word(correction));
        self.corrections.iter_mut().zip(corrections).for_each(|(c, &word)| *c = from_word(word));
        let inputs = &mut self.inputs;
        (inputs.scale, inputs.level, inputs.horizon) = (scale, from_word(level), counts % HORIZONS);
        (inputs.category_count, inputs.len) = (category_count, bytes.len());
        inputs.categories.iter_mut().zip(categories).for_each(|(c, &word)| *c = word as u16);
        for (x, &byte) in inputs.values.iter_mut().zip(bytes) {
            *x = f32::from(byte) * f32::from(byte).abs() * INPUT_UNIT;
        }
        true
    }
}
