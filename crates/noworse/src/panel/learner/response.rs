//! What the learner needs from the loss: its gradient, and from that a target for least squares.

use crate::Loss;

/// A Newton step from `p` towards the label, in units of `scale`.
///
/// The curvature is the gradient's slope between labels on either side of `p`. For every loss that
/// aims at the mean, the step is then `y − p`. For the others, it is 0 on average just where `p` is
/// the quantile or Huber's centre.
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
