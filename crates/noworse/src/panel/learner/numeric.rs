//! Small numeric helpers. Each gives the same bits on every machine.

/// Vectors are padded to a multiple of this many numbers, which are added in a fixed order.
pub(super) const LANES: usize = 8;

/// `x` within ±`limit`, and 0 for NaN.
#[inline(always)]
pub(super) fn clip(x: f32, limit: f32) -> f32 {
    let x = if x.is_nan() { 0.0 } else { x };
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

/// The dot product over the whole blocks that both vectors have.
#[inline(always)]
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let halves: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}

/// `sum += factor × x`, over the whole blocks that both vectors have.
#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f32], factor: f32, x: &[f32]) {
    for (sum, x) in sum.as_chunks_mut::<LANES>().0.iter_mut().zip(x.as_chunks::<LANES>().0) {
        *sum = std::array::from_fn(|lane| sum[lane] + factor * x[lane]);
    }
}

const ONE_DOUBLING: f64 = (1u64 << 52) as f64;

/// The binary logarithm of a positive number to within 0.09, read from its bits.
#[inline(always)]
pub(super) fn rough_log2(x: f64) -> f64 {
    x.to_bits() as i64 as f64 / ONE_DOUBLING - 1023.0
}

/// The inverse of [`rough_log2`]. It is always positive and finite.
#[inline(always)]
pub(super) fn rough_exp2(x: f64) -> f64 {
    f64::from_bits((((x + 1023.0) * ONE_DOUBLING) as i64).clamp(64 << 52, 1982 << 52) as u64)
}

/// The item at `index`, after adding zeroed ones up to it.
#[inline(always)]
pub(super) fn grown<T: bytemuck::Pod>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize(index + 1, T::zeroed());
    }
    &mut items[index]
}
