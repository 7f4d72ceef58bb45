//! What the learner needs from the loss: its gradient, and from that a target for least squares.

use crate::{EDGE, Loss};

/// The derivative of the loss by the prediction `p`. The label may lie outside the loss's domain.
pub(super) fn gradient(loss: Loss, p: f64, y: f64) -> f64 {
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

/// A Newton step from `p` towards the label, in units of `scale`.
///
/// The curvature is the gradient's slope between labels on either side of `p`. For every loss that
/// aims at the mean, the step is then `y − p`. For the others, it is 0 on average just where `p` is
/// the quantile or Huber's centre.
pub(super) fn newton_step(loss: Loss, p: f64, y: f64, scale: f64) -> f32 {
    let reach = f64::from(REACH) * scale;
    let rise = gradient(loss, p, p - reach) - gradient(loss, p, p + reach);
    let step = (-2.0 * f64::from(REACH) * gradient(loss, p, y) / rise) as f32;
    if step.is_nan() { 0.0 } else { step }
}

/// How many scales away those labels lie. With normal errors, this gives the median its true
/// curvature.
const REACH: f32 = 1.5;
