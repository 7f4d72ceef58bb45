//! Reads numbers. Most of a run's parsing time is here, so short plain decimals take a path with
//! no branch on their digits; it gives the same correctly rounded result as the general one.

const ONES: u64 = 0x0101_0101_0101_0101;

/// The powers of ten up to 1e8, positive and negative.
static POWERS: [[f64; 9]; 2] = [
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8],
    [-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8],
];

/// The number in the first `length` bytes of `text`, which may go on after them.
#[inline(always)]
pub(crate) fn leading_number(text: &[u8], length: usize) -> Option<f64> {
    if let Some(window) = text.first_chunk()
        && let Some((digits, power)) = short(window, length)
    {
        return Some(digits / power);
    }
    general(&text[..length])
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

/// An optional minus, up to 8 digits, and an optional point with up to 8 more; 15 in all. It
/// gives two exact numbers whose quotient is the value, so that a caller can divide many at once.
#[inline(always)]
pub(crate) fn short(text: &[u8; 24], length: usize) -> Option<(f64, f64)> {
    let negative = usize::from(text[0] == b'-');
    let length = length.wrapping_sub(negative);
    let word = |at: usize| {
        text[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes) ^ (ONES * 0x30))
    };
    let head = word(negative);
    if length.wrapping_sub(1) < 8 {
        let (digits, fraction) = one_word(head << (64 - 8 * length))?;
        return (text[negative] != b'.').then(|| (digits, POWERS[negative][fraction]));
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
    Some((digits, POWERS[negative][fraction]))
}

/// Digits and at most one point, which end in the highest byte: their value without the point,
/// and how many follow it.
#[inline(always)]
fn one_word(word: u64) -> Option<(f64, usize)> {
    let marks = non_digits(word);
    let point = (marks & marks.wrapping_neg()) >> 7;
    let before = point.saturating_sub(1);
    let digits = ((word & before) << 8) | (word & !(before | (point * 0xff)));
    let is_valid =
        (word & (point * 0xff) == point * u64::from(b'.' ^ 0x30)) & (non_digits(digits) == 0);
    is_valid.then(|| (value(digits), (point.leading_zeros() as usize / 8) & 7))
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
            if let Some(number) = short(&text, length).map(|(digits, power)| digits / power) {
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
