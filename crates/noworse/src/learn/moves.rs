//! The scale on which candidates are mixed: each one's move away from the baseline.
//!
//! Probabilities are mixed as they are, so that a little weight on a wild candidate does little
//! harm. Everything else is mixed as a margin, in the learner's unit.

use super::simd::*;
use crate::Loss;

/// A mix of probabilities is made in 32 bits, so it is trusted no nearer to 0 than this share of
/// the baseline.
const LEAST_SHARE: f64 = 1e-5;

/// The scale on which candidates learn their corrections: the value, log-odds or logarithm.
#[inline(always)]
pub(super) fn margin(loss: Loss, p: f64) -> f64 {
    match loss {
        Loss::Logistic => (rough_ln(floored(p)) - rough_ln(floored(1.0 - p))).into(),
        Loss::Softmax(_) => rough_ln(floored(p)).into(),
        Loss::Poisson => libm::log(p.max(crate::EDGE)),
        _ => p,
    }
}

/// A challenger's move.
#[inline(always)]
pub(super) fn of_challenger(
    loss: Loss,
    (prediction, baseline): (f64, f64),
    gap: f64,
    unit: f64,
) -> f32 {
    if loss.is_classification() {
        (prediction - baseline) as f32
    } else if unit > 0.0 {
        (gap / unit).clamp(-1e9, 1e9) as f32
    } else {
        0.0
    }
}

/// Adds the moves that `corrections` to the margins make. Both have one part an output. Under
/// the logistic loss it leaves the `chances` from which the slopes follow.
#[inline(always)]
pub(super) fn add<S: Simd>(
    simd: S,
    loss: Loss,
    baseline: &[f64],
    corrections: &[Block],
    moves: &mut [Block],
    chances: &mut [[Block; 2]],
) {
    if let Loss::Softmax(classes) = loss {
        let (live, blocks) = (corrections.len() / classes, moves.len() / classes);
        for block in 0..live {
            let (mut total, mut unmoved) = (V::splat(simd, 0.0), 0.0);
            for (k, &b) in baseline.iter().enumerate() {
                total += rough_exp(corrections[k * live + block].get(simd)) * floored(b);
                unmoved += floored(b);
            }
            let scale = V::splat(simd, unmoved) / total;
            for (k, &b) in baseline.iter().enumerate() {
                let (growth, moves) = (
                    rough_exp(corrections[k * live + block].get(simd)) * scale,
                    &mut moves[k * blocks + block],
                );
                moves.set(moves.get(simd) + (growth - 1.0) * floored(b));
            }
        }
        return;
    }
    for ((moves, corrections), chances) in moves.iter_mut().zip(corrections).zip(chances) {
        let mut step = corrections.get(simd);
        if loss == Loss::Logistic {
            step = logistic(baseline[0], step, chances);
        }
        moves.set(moves.get(simd) + step);
    }
}

/// The moves that corrections to the log-odds make. It leaves each one's chances of 1 and of 0.
#[inline(always)]
pub(super) fn logistic<S: Simd>(
    baseline: f64,
    corrections: V<S>,
    chances: &mut [Block; 2],
) -> V<S> {
    let (yes, no, odds) = (floored(baseline), floored(1.0 - baseline), rough_exp(corrections));
    let scale = (odds * yes + no).recip();
    chances[0].set(odds * yes * scale);
    chances[1].set(scale * no);
    (odds - 1.0) * (yes * no) * scale
}

/// A probability of 0 would never move.
#[inline(always)]
pub(super) fn floored(probability: f64) -> f32 {
    if probability as f32 > 1e-6 { probability as f32 } else { 1e-6 }
}

/// The prediction that a move makes. Under softmax the caller rescales the classes.
#[inline(always)]
pub(super) fn apply(loss: Loss, baseline: f64, step: f32, unit: f64) -> f64 {
    let step = f64::from(step);
    match loss {
        Loss::Logistic | Loss::Softmax(_) => {
            (baseline + step).max(baseline * LEAST_SHARE).min(1.0 - (1.0 - baseline) * LEAST_SHARE)
        }
        Loss::Poisson => baseline.max(crate::EDGE) * libm::exp(step),
        _ => baseline + unit * step,
    }
}

/// The log loss's gradient by one output's probability `p`.
#[inline(always)]
pub(super) fn log_loss_gradient(loss: Loss, output: usize, p: f64, y: f64) -> f32 {
    match loss {
        Loss::Softmax(_) => -f32::from(output == y as usize) / p.max(1e-6) as f32,
        _ => ((p - y) / (p * (1.0 - p)).max(1e-6)) as f32,
    }
}
