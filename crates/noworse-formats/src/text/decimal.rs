//! Reads one number. A decimal of up to 16 characters takes a path with no branch on its digits,
//! and all else goes to `fast-float2`. Both round correctly, so they give the same bits.
//!
//! With `fast-float2` alone, a whole replay of numbers such as `5072.628669` takes 35% more CPU
//! time. Columns of up to eight characters go to `decimal_batch` instead, and gain nothing here.

pub(super) const ONES: u64 = 0x0101_0101_0101_0101;

/// The powers of ten up to 1e8, positive and negative.
static POWERS: [[f64; 9]; 2] = [
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8],
    [-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8],
];

/// The number in the first `length` bytes of `text`, which may go on after them.
#[inline(always)]
pub(crate) fn leading_number(text: &[u8], length: usize) -> Option<f64> {
    text.first_chunk().and_then(|window| short(window, length)).or_else(|| general(&text[..length]))
}

/// How many of the bytes, from the first on, are digits.
#[inline(always)]
pub(crate) fn leading_digits(bytes: &[u8; 8]) -> usize {
    non_digits(u64::from_le_bytes(*bytes) ^ (ONES * 0x30)).trailing_zeros() as usize / 8
}

#[inline(never)]
fn general(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// An optional minus, up to 8 digits, and an optional point with up to 8 more; 15 in all. The
/// digits and the power of ten are exact, so their quotient is correctly rounded.
#[inline(always)]
fn short(text: &[u8; 24], length: usize) -> Option<f64> {
    let negative = usize::from(text[0] == b'-');
    let length = length.wrapping_sub(negative);
    let word = |at: usize| {
        text[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes) ^ (ONES * 0x30))
    };
    let head = word(negative);
    if length == 1 && head as u8 <= 9 {
        return Some(f64::from(head as u8) * POWERS[negative][0]);
    }
    let whole = (non_digits(head).trailing_zeros() as usize / 8).min(length);
    let fraction = length.saturating_sub(whole + 1);
    let tail = word(negative + whole + 1);
    let pointed = (whole == length) | (text[negative + whole] == b'.');
    let all_digits = non_digits(tail).trailing_zeros() as usize / 8 >= fraction;
    if !(pointed & all_digits & (whole > 0) & (fraction <= 8) & (length <= 16)) {
        return None;
    }
    let scale = POWERS[0][fraction];
    let digits = value(head << (64 - 8 * whole)) * scale
        + value(tail << (32 - 4 * fraction) << (32 - 4 * fraction));
    Some(digits / POWERS[negative][fraction])
}

/// Sets the high bit of the first byte that is above 9, and maybe of later ones.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80)
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn value(digits: u64) -> f64 {
    let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
    f64::from((fours.wrapping_mul(42_949_672_960_001) >> 32) as u32)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_short_path_agrees_with_the_general_one() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let alphabet = b"01234567890123456789012345678901234567890099..-e, \xff";
        let mut taken = 0;
        for _ in 0..400_000 {
            let text: [u8; 24] =
                std::array::from_fn(|_| alphabet[random.random_range(0..alphabet.len())]);
            let length = random.random_range(0..20);
            if let Some(number) = short(&text, length) {
                assert_eq!(
                    Some(number.to_bits()),
                    general(&text[..length]).map(f64::to_bits),
                    "{text:?} {length}"
                );
                taken += 1;
            }
        }
        assert!(taken > 50_000);
    }
}
