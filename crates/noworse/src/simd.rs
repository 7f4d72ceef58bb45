//! Eight-lane arithmetic that gives the same bits on every CPU.
//!
//! The lane count and the order of sums are fixed, and nothing here fuses a multiplication with an
//! addition or uses a processor's own approximations.

use bytemuck::{Pod, Zeroable};
pub(crate) use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8, u32x8};

pub(crate) type V<S> = f32x8<S>;

/// Halving a float's bits and taking them from this halves and negates its logarithm.
const RSQRT_MAGIC: u32 = 0x5f37_642f;

/// Eight numbers in memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Block(pub [f32; 8]);

impl Block {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> V<S> {
        V::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, value: V<S>) {
        value.store_array(&mut self.0);
    }
}

#[inline(always)]
pub(crate) fn flat(blocks: &[Block]) -> &[f32] {
    bytemuck::cast_slice(blocks)
}

#[inline(always)]
pub(crate) fn flat_mut(blocks: &mut [Block]) -> &mut [f32] {
    bytemuck::cast_slice_mut(blocks)
}

/// The numbers of the lanes in a block of a longer vector.
#[inline(always)]
fn lanes<S: Simd>(simd: S, block: usize) -> u32x8<S> {
    u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + 8 * block as u32
}

/// Picks one lane. Writing that lane to memory instead would stall the next load of its block.
#[inline(always)]
pub(crate) fn is_lane<S: Simd>(simd: S, block: usize, lane: usize) -> mask32x8<S> {
    lanes(simd, block).simd_eq(lane as u32)
}

#[inline(always)]
pub(crate) fn is_below<S: Simd>(simd: S, block: usize, end: usize) -> mask32x8<S> {
    lanes(simd, block).simd_lt(end as u32)
}

/// Up to eight items, filled up with zeros.
#[inline(always)]
pub(crate) fn padded<T: Pod>(items: &[T]) -> [T; 8] {
    let mut all = [T::zeroed(); 8];
    for (i, item) in all.iter_mut().enumerate() {
        *item = items.get(i).copied().unwrap_or(T::zeroed());
    }
    all
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[Block], b: &[Block]) -> f32 {
    let mut sum = V::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum += a.get(simd) * b.get(simd);
    }
    sum.reduce_sum()
}

/// `1/√x` within 4%, which is enough for a step size.
#[inline(always)]
pub(crate) fn rough_rsqrt<S: Simd>(simd: S, x: V<S>) -> V<S> {
    (u32x8::splat(simd, RSQRT_MAGIC) - (x.bitcast::<u32x8<S>>() >> 1)).bitcast()
}

/// `e^x` to four digits, with `x` clamped to ±20 so that squares of the result stay normal.
#[inline(always)]
pub(crate) fn rough_exp<S: Simd>(x: V<S>) -> V<S> {
    // Adding 1.5 × 2²³ rounds to a whole number, and leaves that number in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let power = x.max_precise(-20.0).min(20.0) * std::f32::consts::LOG2_E;
    let shifted = power + ROUND;
    let f = power - (shifted - ROUND);
    let series = (f * f) * ((f * f) * 0.009_618 + (f * 0.055_504 + 0.240_226))
        + (f * std::f32::consts::LN_2 + 1.0);
    (series.bitcast::<u32x8<S>>() + (shifted.bitcast::<u32x8<S>>() << 23)).bitcast()
}

/// `ln x` of a positive normal number, within 2e-5 and without a division.
#[inline(always)]
pub(crate) fn rough_ln(x: f32) -> f32 {
    // The exponent is rounded so that the rest lies between √½ and √2.
    let exponent = x.to_bits().wrapping_sub(0x3f35_04f3).cast_signed() >> 23;
    let f = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23).cast_unsigned())) - 1.0;
    let square = f * f;
    (exponent as f32 * std::f32::consts::LN_2 + f)
        + square * ((f * 0.335_87 - 0.499_33) + square * (f * 0.179_69 - 0.272_26))
}

/// Asks the processor to fetch the start of `item` into its cache.
#[inline(always)]
pub(crate) fn prefetch<T>(item: &T) {
    prefetch_address(item);
}

/// Fetches every line of `item`, if there is one.
#[inline(always)]
pub(crate) fn prefetch_whole<T>(item: Option<&T>) {
    if let Some(start) = item.map(std::ptr::from_ref) {
        (0..size_of::<T>())
            .step_by(64)
            .for_each(|at| prefetch_address(start.wrapping_byte_add(at)));
    }
}

/// As [`prefetch`]. An index past the end does no harm, so it is not checked.
#[inline(always)]
pub(crate) fn prefetch_at<T>(items: &[T], index: usize) {
    prefetch_address(items.as_ptr().wrapping_add(index));
}

#[inline(always)]
fn prefetch_address<T>(item: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(item.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = item;
}

#[inline(always)]
pub(crate) fn sum_of_squares<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (whole, rest) = values.as_chunks::<8>();
    let mut sum = V::splat(simd, 0.0);
    for values in whole {
        sum += V::load_array_ref(simd, values) * V::load_array_ref(simd, values);
    }
    rest.iter().fold(sum.reduce_sum(), |sum, value| sum + value * value)
}

/// The vector instructions that nearly all processors of this family have, if this one does.
#[inline(always)]
pub(crate) fn usual_simd(level: fearless_simd::Level) -> Option<impl Simd> {
    #[cfg(target_arch = "x86_64")]
    return level.as_avx2();
    #[cfg(target_arch = "aarch64")]
    return level.as_neon();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return level.as_fallback();
}

/// Runs `$body` with the best vector instructions of a `fearless_simd::Level`.
///
/// On x86-64 it compiles `$body` for AVX2 and for SSE2 alone. Wider and in-between levels gain
/// little on eight lanes, and would double the build time.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorised {
    ($level:expr, $simd:ident => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = match (level.as_avx2(), level.as_sse2()) {
            (Some($simd), _) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            (_, Some($simd)) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            _ => unreachable!("every x86-64 processor has SSE2"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        result
    }};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rough_logarithm_is_as_close_as_it_claims() {
        let xs = (0..=14_000).map(|step| libm::expf(step as f32 * -1e-3));
        assert!(xs.into_iter().all(|x| (rough_ln(x) - libm::logf(x)).abs() < 2e-5));
        assert_eq!(rough_ln(1.0), 0.0);
    }
}
