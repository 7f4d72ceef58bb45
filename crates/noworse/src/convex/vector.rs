//! Vector arithmetic in a fixed order of summation, so that every machine gets the same bits.

const LANES: usize = 8;

/// The sum of `term` over the pairs of `a` and `b`.
#[inline(always)]
fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    let half: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (half[0] + half[2]) + (half[1] + half[3]) + rest
}

/// The dot product of two vectors of one length.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The Euclidean norm.
#[inline]
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// The squared Euclidean distance between two vectors of one length.
#[inline]
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

/// Adds `factor × step` to `point`.
#[inline]
pub fn add_scaled(point: &mut [f64], factor: f64, step: &[f64]) {
    point.iter_mut().zip(step).for_each(|(x, step)| *x += factor * step);
}

/// Multiplies `point` by `factor`.
#[inline]
pub fn scale(point: &mut [f64], factor: f64) {
    point.iter_mut().for_each(|x| *x *= factor);
}

/// The product of a matrix, stored row by row, and a vector.
pub fn multiply(matrix: &[f64], vector: &[f64]) -> Vec<f64> {
    matrix.chunks_exact(vector.len()).map(|row| dot(row, vector)).collect()
}

/// The largest absolute value.
pub fn largest(a: &[f64]) -> f64 {
    a.iter().fold(0.0, |most, x| x.abs().max(most))
}
