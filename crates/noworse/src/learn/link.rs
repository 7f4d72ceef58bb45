//! Carries candidates' corrections through the link to *moves*, the scale on which they are mixed.
//!
//! A move is a distance from the baseline. Between probabilities it is their difference, so that a
//! little weight on a wild candidate does little harm. Otherwise it is the difference of the
//! margins, in the learner's unit.

use crate::Link;
use crate::loss::floored;
use crate::simd::*;

/// A mix of probabilities is made in 32 bits, so it is trusted no nearer to 0 than this share of
/// the baseline.
const LEAST_SHARE: f64 = 1e-5;

/// The move from `baseline` to `prediction`, where a margin's unit is `unit`.
#[inline(always)]
pub(super) fn move_to(link: Link, baseline: f64, prediction: f64, unit: f64) -> f32 {
    match link {
        Link::Logit | Link::Softmax => (prediction - baseline) as f32,
        Link::Identity | Link::Log if unit > 0.0 => {
            ((link.margin(prediction) - link.margin(baseline)) / unit).clamp(-1e9, 1e9) as f32
        }
        Link::Identity | Link::Log => 0.0,
    }
}

/// The prediction that a move makes. Under softmax the caller rescales the classes.
#[inline(always)]
pub(super) fn apply(link: Link, baseline: f64, step: f32, unit: f64) -> f64 {
    let step = f64::from(step);
    match link {
        Link::Identity => baseline + unit * step,
        Link::Log => baseline.max(crate::EDGE) * libm::exp(step),
        Link::Logit | Link::Softmax => {
            (baseline + step).max(baseline * LEAST_SHARE).min(1.0 - (1.0 - baseline) * LEAST_SHARE)
        }
    }
}

/// Adds the moves that `corrections` to the margins make. Both have one part for each output. The
/// logit link leaves each candidate's `probabilities` of 1 and of 0, for the gradients.
#[inline(always)]
pub(super) fn add_moves<S: Simd>(
    simd: S,
    link: Link,
    baseline: &[f64],
    corrections: &[Block],
    moves: &mut [Block],
    probabilities: &mut [[Block; 2]],
) {
    let (own, blocks) = (corrections.len() / baseline.len(), moves.len() / baseline.len());
    for block in 0..own {
        let mut normaliser = V::splat(simd, 1.0);
        if link == Link::Softmax {
            let (mut total, mut unmoved) = (V::splat(simd, 0.0), 0.0);
            for (k, &b) in baseline.iter().enumerate() {
                total += rough_exp(corrections[k * own + block].get(simd)) * floored(b);
                unmoved += floored(b);
            }
            normaliser = V::splat(simd, unmoved) / total;
        }
        for (k, &b) in baseline.iter().enumerate() {
            let correction = corrections[k * own + block].get(simd);
            let step = match link {
                Link::Identity | Link::Log => correction,
                Link::Logit => logistic(b, correction, &mut probabilities[k * own + block]),
                Link::Softmax => (rough_exp(correction) * normaliser - 1.0) * floored(b),
            };
            let moves = &mut moves[k * blocks + block];
            moves.set(moves.get(simd) + step);
        }
    }
}

/// The moves that corrections to the log-odds make, and each one's `probabilities` of 1 and of 0.
#[inline(always)]
pub(super) fn logistic<S: Simd>(
    baseline: f64,
    corrections: V<S>,
    probabilities: &mut [Block; 2],
) -> V<S> {
    let (yes, no, odds) = (floored(baseline), floored(1.0 - baseline), rough_exp(corrections));
    let scale = (odds * yes + no).recip();
    probabilities[0].set(odds * yes * scale);
    probabilities[1].set(scale * no);
    (odds - 1.0) * (yes * no) * scale
}

/// A log loss's gradient by one output's probability `p`, which the mixer uses.
#[inline(always)]
pub(super) fn log_loss_gradient(link: Link, output: usize, p: f64, y: f64) -> f32 {
    if link == Link::Softmax {
        -f32::from(output == y as usize) / p.max(1e-6) as f32
    } else {
        ((p - y) / (p * (1.0 - p)).max(1e-6)) as f32
    }
}
