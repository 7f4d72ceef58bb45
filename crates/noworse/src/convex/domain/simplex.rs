//! Projection on the probability simplex.

/// The projection in the norm √(Σ wᵢ xᵢ²), with wᵢ = `weight(i)` > 0.
///
/// It is max(0, (wᵢ xᵢ − λ) / wᵢ) for the λ that makes the sum 1. Sorting finds the coordinates
/// that stay positive.
pub(super) fn project(point: &mut [f64], weight: impl Fn(usize) -> f64) {
    // Measured from the highest level, the answer does not drown in a point that is far away.
    let top = point.iter().enumerate().fold(f64::MIN, |top, (i, x)| top.max(x * weight(i)));
    let level = |i: usize, x: f64| x * weight(i) - top;
    let mut levels: Vec<_> =
        point.iter().enumerate().map(|(i, &x)| (level(i, x), 1.0 / weight(i))).collect();
    levels.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut sum, mut give, mut lambda) = (0.0, 0.0, f64::MIN);
    for (level, inverse_weight) in levels {
        if level <= lambda {
            break;
        }
        sum += level * inverse_weight;
        give += inverse_weight;
        lambda = (sum - 1.0) / give;
    }
    for (i, x) in point.iter_mut().enumerate() {
        *x = ((level(i, *x) - lambda) / weight(i)).max(0.0);
    }
    normalise(point);
}

/// Removes the rounding error of the sum.
pub(super) fn normalise(point: &mut [f64]) {
    let sum: f64 = point.iter().sum();
    point.iter_mut().for_each(|x| *x /= sum);
}
