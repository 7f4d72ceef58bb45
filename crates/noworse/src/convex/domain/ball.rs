//! Projections on a ball.

use crate::convex::vector::squared_distance;

/// The Euclidean projection.
pub(super) fn project(point: &mut [f64], center: &[f64], radius: f64) {
    let distance = squared_distance(point, center).sqrt();
    if distance > radius {
        let share = radius / distance;
        point.iter_mut().zip(center).for_each(|(x, c)| *x = c + share * (*x - c));
    }
}

/// The projection of `offset` on the ball around the origin, in the norm √(Σ wᵢ xᵢ²).
///
/// It is xᵢ wᵢ / (wᵢ + λ) for the λ ≥ 0 that gives the right length. The reciprocal of that length
/// is concave in λ, so Newton's method climbs to it from 0 without overshooting.
pub(super) fn project_weighted(offset: &mut [f64], radius: f64, weights: &[f64]) {
    let mut lambda = 0.0;
    for _ in 0..100 {
        let (mut squared, mut slope) = (0.0, 0.0);
        for (x, w) in offset.iter().zip(weights) {
            let shrunk = x * (w / (w + lambda));
            squared += shrunk * shrunk;
            slope += shrunk * shrunk / (w + lambda);
        }
        let step = (squared.sqrt() / radius - 1.0) * (squared / slope);
        if step.is_nan() || step <= lambda * f64::EPSILON {
            break;
        }
        lambda += step;
    }
    offset.iter_mut().zip(weights).for_each(|(x, w)| *x *= w / (w + lambda));
}
