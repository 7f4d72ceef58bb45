//! Lets one series leave the panel's mix where its own record speaks clearly: for the baseline if
//! corrections harm it, or for a plain tracker if its baseline is broken.
//!
//! It is least squares on the distances from the mix to a few alternatives. Rows count by their
//! errors in the series' own unit, as they do in its promise.

use bytemuck::{Pod, Zeroable};

use super::candidates::{FAST_TRACKER, LAST_ERROR, OWN};
use super::pass::Pass;

const ALTERNATIVES: usize = 4;
/// The memory, in waits.
const MEMORY: f32 = 33.0;
/// The penalty on a squared weight, in the unexplained variance of one wait. So a series with noisy
/// errors stays with the panel, and one that a tracker explains leaves at once.
const PENALTY: f32 = 20.0;
/// An alternative's gain is lowered by this many standard errors, so one spike moves no weight.
const DOUBT: f32 = 0.7;
/// The largest factor between two scales that the sums follow, which keeps them within `f32`.
const MAX_RESCALE: f32 = 100.0;

/// All zeros is a series that follows the mix.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Blend {
    /// The scale in which the sums are measured: that of the latest row.
    scale: f64,
    /// With x the distances and r the mix's residual, the sums of xxᵀ, xr and r².
    gram: [[f32; ALTERNATIVES]; ALTERNATIVES],
    moments: [f32; ALTERNATIVES],
    squares: f32,
    /// The variance of each moment.
    noise: [f32; ALTERNATIVES],
    weights: [f32; ALTERNATIVES],
    actuals: f32,
    batches: f32,
    /// What the sums keep of their past when the next row comes.
    keep: f32,
}

#[inline(always)]
fn distances(pass: &Pass) -> [f32; ALTERNATIVES] {
    let all = &pass.corrections;
    [0.0, all[OWN], all[LAST_ERROR], all[FAST_TRACKER]].map(|correction| correction - pass.mix)
}

#[inline(always)]
fn dot(a: [f32; ALTERNATIVES], b: [f32; ALTERNATIVES]) -> f32 {
    (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
}

impl Blend {
    #[inline(always)]
    pub fn mix(&self, pass: &Pass) -> f32 {
        pass.mix + dot(self.weights, distances(pass))
    }

    pub fn begin_batch(&mut self, wait: f32) {
        let keep = 1.0 - 1.0 / (MEMORY * wait);
        self.keep *= keep;
        self.actuals *= keep;
        self.batches = self.batches * keep + 1.0;
    }

    /// Takes in a row. `step` leads from the correction that was proposed to the target.
    #[inline(always)]
    pub fn learn(&mut self, pass: &Pass, step: f32, weight: f32) {
        let rescale = ((self.scale / pass.inputs.scale) as f32).min(MAX_RESCALE);
        let keep = self.keep * rescale * rescale;
        (self.scale, self.keep) = (pass.inputs.scale, 1.0);
        let (x, residual) = (distances(pass), pass.correction + step - pass.mix);
        for i in 0..ALTERNATIVES {
            let weighted = weight * x[i];
            self.gram[i] = std::array::from_fn(|j| keep * self.gram[i][j] + weighted * x[j]);
            self.moments[i] = keep * self.moments[i] + weighted * residual;
            self.noise[i] = keep * keep * self.noise[i] + (weighted * step) * (weighted * step);
        }
        self.squares = keep * self.squares + weight * residual * residual;
    }

    /// One pass of coordinate descent, after an actual's rows.
    #[inline(always)]
    pub fn fit(&mut self, wait: f32) {
        if !(self.squares + self.noise.iter().sum::<f32>()).is_finite() {
            *self = Self::zeroed();
        }
        self.actuals += 1.0;
        let batches = self.batches.max(1.0);
        // The actuals of one wait share their causes, so they count as one.
        let dependence = wait * self.actuals / batches;
        let explained = |i: usize| {
            let gain = self.moments[i].max(0.0);
            gain * gain / (self.gram[i][i] + f32::MIN_POSITIVE)
        };
        // One batch can always be explained, so the first is no evidence.
        let explained =
            (1..ALTERNATIVES).map(explained).fold(0.0, f32::max) * (1.0 - 1.0 / batches);
        let penalty = PENALTY * dependence * (self.squares - explained).max(0.0) / self.actuals;
        for i in 0..ALTERNATIVES {
            self.weights[i] = 0.0;
            let doubt = DOUBT * (self.noise[i] * dependence).sqrt();
            let gain = self.moments[i] - dot(self.gram[i], self.weights) - doubt;
            if gain > 0.0 {
                let rest = 1.0 - self.weights.iter().sum::<f32>();
                self.weights[i] = (gain / (self.gram[i][i] + penalty)).min(rest).max(0.0);
            }
        }
    }
}
