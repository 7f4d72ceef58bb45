//! Reads many decimals of up to eight characters at once, four to a vector.
//!
//! With `fast-float2` in place of this and of `decimal`, a whole replay takes 84% more CPU time on
//! 40 numeric columns of CSV, 51% more on the same as VW text, and 7 to 20% more on narrower or
//! mixed tables.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, i16x16, u8x32, u16x16, u64x4};

use super::decimal::ONES;

const SIGN: u64 = 1 << 63;

/// Up to [`ROOM`](Self::ROOM) texts that are collected with `set`, and then parsed together by
/// `read`.
#[derive(Debug, Clone)]
pub(crate) struct DecimalBatch {
    /// Each text's first eight bytes after any minus.
    words: [u64; Self::ROOM],
    /// Each text's length without the minus. The top bit is set if it had one.
    lengths: [u64; Self::ROOM],
}

impl DecimalBatch {
    pub const ROOM: usize = 128;
    pub const EMPTY: Self = Self { words: [0; Self::ROOM], lengths: [0; Self::ROOM] };

    /// Takes the first `length` bytes of `text`, which may go on after them.
    #[inline(always)]
    pub fn set(&mut self, index: usize, text: &[u8], length: usize) {
        let Some(text) = text.first_chunk::<9>() else { return self.lengths[index] = 0 };
        let negative = usize::from(text[0] == b'-');
        self.words[index] =
            text[negative..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        self.lengths[index] = length.wrapping_sub(negative) as u64 | (negative as u64) << 63;
    }

    /// Reads the first `count` texts, and says whether all were short: an optional minus, then up
    /// to eight characters that are digits and at most one point. Any other text gives NaN.
    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, count: usize, out: &mut [f64; Self::ROOM]) -> bool {
        let vectors = count.div_ceil(4);
        for spare in count..4 * vectors {
            self.set(spare, b"000000000", 1);
        }
        let texts = self.words.as_chunks().0.iter().zip(self.lengths.as_chunks().0);
        let mut sum = f64x4::splat(simd, 0.0);
        for (out, (words, lengths)) in out.as_chunks_mut().0[..vectors].iter_mut().zip(texts) {
            let numbers = numbers(
                simd,
                u64x4::load_array_ref(simd, words),
                u64x4::load_array_ref(simd, lengths),
            );
            numbers.store_array(out);
            sum += numbers;
        }
        sum.simd_eq(sum).all_true()
    }
}

#[inline(always)]
fn numbers<S: Simd>(simd: S, words: u64x4<S>, signed_lengths: u64x4<S>) -> f64x4<S> {
    let (zero, lengths) = (u64x4::splat(simd, 0), signed_lengths & !SIGN);
    // The last character moves to the highest byte, and zeros come in before the first.
    let words = (words ^ (ONES * 0x30)) << ((zero - (lengths << 3)) & 63);
    let is_point = words.bitcast::<u8x32<S>>().simd_eq(b'.' ^ 0x30);
    let points = is_point.to_vector().bitcast::<u64x4<S>>();
    let (point, digits) = (points & ONES, words & !points);
    let before = point.simd_eq(0).select(zero, point - 1);
    let strangers = digits.bitcast::<u8x32<S>>().saturating_sub(9).bitcast::<u64x4<S>>();
    let faults = strangers | (point & (point - 1)) | ((lengths - 1) & !7);
    let is_lone_point = lengths.simd_eq(1) & !point.simd_eq(0);
    let digits = value(simd, ((digits & before) << 8) | (digits & !before));
    // With the point read as the digit 1 and all else as 0, the text is the power of ten to divide
    // by: `12.34` gives 100.
    let size = digits / value(simd, point).max(1.0);
    let bits = size.bitcast::<u64x4<S>>() | (signed_lengths & SIGN);
    (faults.simd_eq(0) & !is_lone_point)
        .select(bits, u64x4::splat(simd, f64::NAN.to_bits()))
        .bitcast()
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn value<S: Simd>(simd: S, digits: u64x4<S>) -> f64x4<S> {
    const TWO_TO_52: f64 = 4_503_599_627_370_496.0;
    let pairs = (digits.bitcast::<u16x16<S>>() * 2561) >> 8;
    let fours = weighed(simd, pairs.bitcast(), 0x0001_0064_0001_0064);
    let whole = weighed(simd, fours | (fours >> 16), 0x0001_2710);
    (whole | TWO_TO_52.to_bits()).bitcast::<f64x4<S>>() - TWO_TO_52
}

/// The sums of neighbouring 16-bit parts, each times its part of `weights`.
#[inline(always)]
fn weighed<S: Simd>(simd: S, parts: u64x4<S>, weights: u64) -> u64x4<S> {
    let weights = u64x4::splat(simd, weights).bitcast::<i16x16<S>>();
    parts.bitcast::<i16x16<S>>().pairwise_dot_product(weights).bitcast()
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_short_decimal_and_nothing_else_is_read_as_the_standard_library_reads_it() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let alphabet = b"01234567890123456789012345678901234567890099...--e, +:/\xff";
        let (mut decimals, mut out, mut taken) =
            (DecimalBatch::EMPTY, [0.0; DecimalBatch::ROOM], 0);
        for level in [Level::baseline(), Level::new()].repeat(10_000) {
            let mut text = || -> ([u8; 12], usize) {
                let bytes =
                    std::array::from_fn(|_| alphabet[random.random_range(0..alphabet.len())]);
                (bytes, random.random_range(0..12))
            };
            let texts = [text(), text(), text(), text(), text()];
            texts.iter().enumerate().for_each(|(i, (text, length))| decimals.set(i, text, *length));
            let all = noworse::vectorised!(level, simd => decimals.read(simd, 5, &mut out));
            assert_eq!(all, out[..5].iter().all(|number| !number.is_nan()));
            for ((text, length), number) in texts.iter().zip(out) {
                let text = String::from_utf8_lossy(&text[..*length]);
                let body = text.strip_prefix('-').unwrap_or(&text);
                let is_short =
                    body.len() <= 8 && body.chars().all(|c| c.is_ascii_digit() || c == '.');
                let expected = text.parse().ok().filter(|_| is_short).unwrap_or(f64::NAN);
                assert_eq!(number.to_bits(), expected.to_bits(), "{text:?}");
                taken += usize::from(!number.is_nan());
            }
        }
        assert!(taken > 20_000);
    }
}
