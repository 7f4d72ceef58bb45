//! Projection on the probability simplex.

/// The projection in the norm √(Σ wᵢ xᵢ²), with wᵢ = `weight(i)` > 0.
///
/// It is max(0, (wᵢ xᵢ − λ) / wᵢ) for the λ that makes the sum 1. Michelot's method finds it
/// in a few passes: solve for λ over the coordinates that are still positive, until none drops out.
pub(super) fn project(point: &mut [f64], weight: impl Fn(usize) -> f64) {
    // Measured from the highest level, the answer does not drown in a point that is far away.
    let top = point.iter().enumerate().fold(f64::MIN, |top, (i, x)| top.max(x * weight(i)));
    let level = |i: usize, x: f64| x * weight(i) - top;
    let mut lambda = f64::MIN;
    loop {
        let (mut sum, mut give) = (0.0, 0.0);
        for (i, &x) in point.iter().enumerate() {
            let counts = f64::from(level(i, x) > lambda) / weight(i);
            sum += counts * level(i, x);
            give += counts;
        }
        match (sum - 1.0) / give {
            higher if higher > lambda => lambda = higher,
            _ => break,
        }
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
