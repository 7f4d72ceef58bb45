//! The hashes that name features. Saved models depend on them, so they must never change.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Masks that keep the low 0 to 16 bytes.
static LOW_BYTES: [u128; 17] = {
    let mut masks = [0; 17];
    let mut bytes = 1;
    while bytes <= 16 {
        masks[bytes] = u128::MAX >> (128 - 8 * bytes);
        bytes += 1;
    }
    masks
};

/// A block of spaces, so that a text's last word ends within a whole block.
const PADDING: &str = "                                                                ";

/// The hash of a column's or a namespace's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u64);

impl Name {
    /// The parent of all top-level names.
    pub const ROOT: Self = Self(0);

    /// Hashes a name.
    #[inline(always)]
    pub fn new(name: impl AsRef<[u8]>) -> Self {
        Self::ROOT.child(name.as_ref())
    }

    /// The name of a value within this column, or of a feature within this namespace.
    #[inline(always)]
    pub fn child(self, value: &[u8]) -> Self {
        if value.len() > 16 {
            return Self(xxh3_64_with_seed(value, self.0));
        }
        // Two loads that overlap. A copy into a zeroed word would stall the load that follows it.
        self.short_child(if let Some((low, high)) = value.first_chunk().zip(value.last_chunk()) {
            let [low, high] = [low, high].map(|half| u128::from(u64::from_le_bytes(*half)));
            low | high << (8 * (value.len() - 8))
        } else if let Some((low, high)) = value.first_chunk().zip(value.last_chunk()) {
            let [low, high] = [low, high].map(|half| u64::from(u32::from_le_bytes(*half)));
            (low | high << (8 * (value.len() - 4))).into()
        } else if let Some(last) = value.len().checked_sub(1) {
            let byte = |at: usize| u32::from(value[at]) << (8 * at);
            (byte(0) | byte(last / 2) | byte(last)).into()
        } else {
            0
        })
    }

    /// [`child`](Self::child) of the first `length` bytes of `text`. It is faster if 16 bytes are
    /// there to be read, since it then needs no branch on the length.
    #[inline(always)]
    pub fn child_prefix(self, text: &[u8], length: usize) -> Self {
        match text.first_chunk() {
            Some(word) if length <= 16 => {
                self.short_child(u128::from_le_bytes(*word) & LOW_BYTES[length])
            }
            _ => self.child_apart(&text[..length]),
        }
    }

    #[inline(never)]
    fn child_apart(self, value: &[u8]) -> Self {
        self.child(value)
    }

    /// [`child`](Self::child) of up to 16 bytes, little-endian and padded with zeros.
    #[inline(always)]
    fn short_child(self, word: u128) -> Self {
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let low = fold(word as u64 ^ self.0 ^ 0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15);
        Self(fold(low ^ (word >> 64) as u64, 0xbf58_476d_1ce4_e5b9))
    }

    /// The name of a whole number within this column, such as an hour of the day.
    #[inline]
    pub fn indexed(self, index: u64) -> Self {
        Self(scramble(self.0 ^ scramble(index)))
    }

    /// What the learner knows the feature by.
    #[inline]
    pub fn id(self) -> u32 {
        self.0 as u32
    }

    /// Calls `each` with every word of `text` in lower case, and its name within this column.
    pub fn words(self, text: &str, mut each: impl FnMut(&str, Self)) {
        let mut lower = text.to_lowercase();
        if !lower.is_ascii() {
            lower = lower.replace(|c: char| !c.is_alphanumeric(), " ");
        }
        lower.push_str(PADDING);
        crate::vectorised!(Level::new(), simd => {
            let (mut start, mut inside) = (0, false);
            for (index, block) in lower.as_bytes().as_chunks::<64>().0.iter().enumerate() {
                let letters = letters(u8x64::load_array_ref(simd, block));
                let mut edges = letters ^ (letters << 1 | u64::from(inside));
                while edges != 0 {
                    let at = 64 * index + edges.trailing_zeros() as usize;
                    if inside {
                        each(&lower[start..at], self.child_prefix(&lower.as_bytes()[start..], at - start));
                    }
                    (start, inside, edges) = (at, !inside, edges & (edges - 1));
                }
            }
        })
    }
}

/// A bit for each byte of a word, in text that is in lower case and has only ASCII between words.
#[inline(always)]
fn letters<S: Simd>(bytes: u8x64<S>) -> u64 {
    ((bytes - b'a').simd_lt(26) | (bytes - b'0').simd_lt(10) | bytes.simd_gt(127)).to_bitmask()
}

/// The finaliser of SplitMix64.
#[inline]
pub(crate) fn scramble(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_runs_of_letters_and_digits_in_lower_case() {
        for lead in 0..70 {
            let text = format!(
                "{}Größe—42cm,\u{a0}ΟΔΟΣ_a[b]{{c}}/d: 東京 {}",
                "-".repeat(lead),
                "x".repeat(70)
            );
            let mut words = Vec::new();
            Name::ROOT.words(&text, |word, name| words.push((word.to_owned(), name)));
            let expected = ["größe", "42cm", "οδος", "a", "b", "c", "d", "東京", &"x".repeat(70)];
            assert_eq!(words, expected.map(|word| (word.to_owned(), Name::new(word))));
        }
    }

    #[test]
    fn a_prefix_hashes_as_the_same_bytes_alone() {
        let text = b"the quick brown fox jumps over the lazy dog";
        for length in 0..20 {
            assert_eq!(Name::ROOT.child_prefix(text, length), Name::new(&text[..length]));
        }
    }
}
