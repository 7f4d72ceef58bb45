//! What the learner needs from the loss: its gradient, and from that a target for least squares.

use crate::{EDGE, Loss};

/// The derivative of the loss by the prediction `p`. The label may lie outside the loss's domain.
#[inline(always)]
fn gradient(loss: Loss, p: f64, y: f64) -> f64 {
    let pinball = |level: f64| f64::from(p > y) * (1.0 - level) - f64::from(p < y) * level;
    match loss {
        Loss::Squared => 2.0 * (p - y),
        Loss::Absolute => 2.0 * pinball(0.5),
        Loss::Quantile(level) => pinball(level),
        Loss::Huber(threshold) => (p - y).min(threshold).max(-threshold),
        Loss::Poisson => 2.0 * (p - y) / p.max(EDGE),
        Loss::Logistic | Loss::Softmax(_) => (p - y) / (p * (1.0 - p)).max(EDGE),
    }
}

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
    let reach = f64::from(REACH) * scale;
    let rise = gradient(loss, p, p - reach) - gradient(loss, p, p + reach);
    let step = (-2.0 * f64::from(REACH) * gradient(loss, p, y) / rise) as f32;
    if step.is_nan() { 0.0 } else { step }
}

/// How many scales away those labels lie. With normal errors, this gives the median its true
/// curvature.
const REACH: f32 = 1.5;
