//! Each loss's gradient and curvature by the margin, in units in which a typical error is 1.

use serde::{Deserialize, Serialize};

use super::simd::*;
use crate::Loss;
use crate::loss::EDGE;

/// Errors beyond this many typical ones teach no more than that.
pub(super) const CLIP: f32 = 8.0;

/// At a confident miss the log loss is nearly flat, and a Newton step would be vast. So its
/// curvature is taken as at least this share of its gradient.
const LEAST_CURVATURE: f32 = 0.07;

/// The size of a typical error of the baseline, and the fixed unit in which weights are kept.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ErrorScale {
    /// A clipped running mean of the errors' size; 0 until there has been an error.
    typical: f64,
    count: f64,
    /// Errors in a row that were far off the scale.
    strays: u32,
    /// The value of a correction of 1, so that 32-bit weights serve labels of any size.
    pub unit: f64,
    /// Under squared loss, a running mean of the mix's error in typical ones.
    left: f32,
}

impl ErrorScale {
    /// Log-odds and log-rates need no unit. Other margins get theirs from the first error.
    pub fn new(loss: Loss) -> Self {
        Self {
            unit: f64::from(loss.is_classification() || loss == Loss::Poisson),
            left: 1.0,
            ..Self::default()
        }
    }

    /// Notes the baseline's error. Gives `true` if the scale has changed so much that the unit
    /// starts anew, and with it all that was learned.
    #[inline(always)]
    pub fn observe(&mut self, loss: Loss, baseline: f64, y: f64) -> bool {
        let size = match loss {
            Loss::Logistic | Loss::Softmax(_) => return false,
            Loss::Poisson => (y - baseline).abs() / baseline.max(0.01 * y).max(EDGE).sqrt(),
            _ => (y - baseline).abs(),
        };
        if size > 1e-280 {
            let ordinary = size < 1e3 * self.typical && self.typical < 1e3 * size;
            self.strays = if ordinary { 0 } else { self.strays.saturating_add(1) };
            if f64::from(self.strays) >= self.count.min(16.0) && !ordinary || self.typical == 0.0 {
                (self.typical, self.count, self.strays) = (size, 0.0, 0);
            }
            self.count = (self.count + 1.0).min(2048.0);
            self.typical += (size.min(32.0 * self.typical) - self.typical) / self.count;
        }
        if loss == Loss::Poisson {
            return false;
        }
        let renewed = self.typical > 3e2 * self.unit || self.unit > 3e2 * self.typical;
        if renewed {
            (self.unit, self.left) = (self.typical, 1.0);
        }
        renewed
    }

    /// Notes the mix's error, in typical ones.
    #[inline(always)]
    pub fn observe_mix(&mut self, error: f32, labels: u64) {
        self.left += (error.abs() - self.left) * (2.0 / (labels as i64 as f32 + 2.0)).max(0.01);
    }

    /// How much a round counts. Where most of the baseline's error has been learned away, later
    /// rounds are less noisy than the first, and so must outweigh them.
    #[inline(always)]
    pub fn precision(&self) -> f32 {
        let left = self.left.clamp(0.01, 1.0);
        1.0 / (left * left)
    }

    /// A typical error in units: the scale of every step.
    #[inline(always)]
    pub fn step(&self, loss: Loss) -> f32 {
        match loss {
            Loss::Logistic | Loss::Softmax(_) | Loss::Poisson => 1.0,
            _ => (self.typical / self.unit) as f32,
        }
    }
}

/// A round's outcome, ready to give the slopes at any correction.
#[derive(Debug, Clone, Copy)]
pub(super) enum Outcome {
    /// The gradient is the error times `gain`, clamped.
    Linear {
        error: f32,
        gain: f32,
        low: f32,
        high: f32,
    },
    Poisson {
        rate: f32,
        y: f32,
    },
}

impl Outcome {
    /// For every loss but the log losses.
    #[inline(always)]
    pub fn new(loss: Loss, scale: &ErrorScale, margin: f64, y: f64) -> Self {
        let (gain, low, high) = match loss {
            Loss::Logistic | Loss::Softmax(_) => unreachable!("a log loss has its own slopes"),
            Loss::Poisson => {
                let rate = libm::exp(margin);
                let dispersion = (scale.typical * scale.typical).max(1e-4 * rate);
                return Self::Poisson {
                    rate: (rate / dispersion).max(1e-9) as f32,
                    y: (y / dispersion).min(1e9) as f32,
                };
            }
            Loss::Squared => (1.0, -CLIP, CLIP),
            // A kink is rounded off over a small part of a typical error.
            Loss::Absolute => (30.0, -1.0, 1.0),
            Loss::Quantile(level) => {
                let odds = ((level / (1.0 - level)).sqrt() as f32).clamp(1e-3, 1e3);
                (30.0, -odds, 1.0 / odds)
            }
            Loss::Huber(threshold) => {
                let knee = ((threshold / scale.typical) as f32).clamp(1.0 / 30.0, CLIP);
                (1.0 / knee.min(1.0), -knee.max(1.0), knee.max(1.0))
            }
        };
        let error = ((y - margin) / scale.unit).clamp(-1e9, 1e9) as f32;
        Self::Linear { error, gain: gain / scale.step(loss), low, high }
    }

    /// The gradient and curvature at each of eight corrections.
    #[inline(always)]
    pub fn slopes<S: Simd>(self, simd: S, corrections: V<S>) -> (V<S>, V<S>) {
        match self {
            Self::Linear { error, gain, low, high } => {
                (((corrections - error) * gain).max_precise(low).min(high), V::splat(simd, 1.0))
            }
            Self::Poisson { rate, y } => {
                let mean = (rough_exp(corrections) * rate).min(1e9);
                let limit = mean.sqrt() * CLIP + mean + 1.0;
                let gradient = (mean - y).max(-limit);
                // Far below the label, the true curvature would allow a step that overshoots it.
                (gradient, mean.max(gradient * -0.5))
            }
        }
    }
}

/// Turns eight candidates' chances of 1 and of 0 into their gradients and curvatures.
#[inline(always)]
pub(super) fn logistic<S: Simd>(simd: S, y: f32, [first, second]: &mut [Block; 2]) {
    let (p, rest) = (first.get(simd), second.get(simd));
    let gradient = p * (1.0 - y) - rest * y;
    first.set(gradient);
    second.set((p * rest).max(gradient.abs() * LEAST_CURVATURE));
}

/// The softmax's gradient and curvature for every class and candidate. Each slice has `blocks`
/// blocks a class.
#[inline(always)]
pub(super) fn softmax<S: Simd>(
    simd: S,
    (margins, class): (impl Iterator<Item = f64> + Clone, usize),
    corrections: &[Block],
    blocks: usize,
    slopes: &mut [[Block; 2]],
) {
    for block in 0..blocks {
        let mut top = V::splat(simd, f32::MIN);
        for (k, margin) in margins.clone().enumerate() {
            top = (corrections[k * blocks + block].get(simd) + margin as f32).max_precise(top);
        }
        let mut total = V::splat(simd, 0.0);
        for (k, margin) in margins.clone().enumerate() {
            let odds = rough_exp(corrections[k * blocks + block].get(simd) + margin as f32 - top);
            slopes[k * blocks + block][0].set(odds);
            total += odds;
        }
        for (k, [gradient, curvature]) in slopes[block..].iter_mut().step_by(blocks).enumerate() {
            let p = gradient.get(simd) / total;
            gradient.set(p - f32::from(k == class));
            curvature.set((p - p * p).max(gradient.get(simd).abs() * LEAST_CURVATURE));
        }
    }
}
