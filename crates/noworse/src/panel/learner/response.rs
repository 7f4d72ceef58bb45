//! What the learner needs from the loss: its gradient, and from that a target for least squares.

use crate::Loss;

/// The baseline after a correction in scales. A move slows down near an end of the loss's domain
/// and never gets there, since a rate or a probability of 0 has no finite loss.
#[inline(always)]
pub(super) fn corrected(loss: Loss, baseline: f64, correction: f32, scale: f64) -> f64 {
    let (domain, change) = (loss.domain(), f64::from(correction) * scale);
    let room = if change < 0.0 { baseline - domain.low } else { domain.high - baseline };
    let slowed = if room > 0.0 { change * (room / (room + change.abs())) } else { 0.0 };
    (baseline + slowed).max(domain.low).min(domain.high)
}

/// A Newton step from `p` towards the label, in units of `scale`.
///
/// The curvature is the gradient's slope between labels on either side of `p`. For every loss that
/// aims at the mean, the step is then `y − p`. For the others, it is 0 on average just where `p` is
/// the quantile or Huber's centre.
#[inline(always)]
pub(super) fn newton_step(loss: Loss, p: f64, y: f64, scale: f64) -> f32 {
    let gradient = |y: f64| loss.gradient(&[p], 0, y);
    let reach = f64::from(REACH) * scale;
    let rise = gradient(p - reach) - gradient(p + reach);
    let step = (-2.0 * f64::from(REACH) * gradient(y) / rise) as f32;
    if step.is_nan() { 0.0 } else { step }
}

/// How many scales away those labels lie. With normal errors, this gives the median its true
/// curvature.
const REACH: f32 = 1.5;
