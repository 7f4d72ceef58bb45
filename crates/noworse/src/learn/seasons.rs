//! Finds cycles in the baseline's errors, such as the same hour yesterday or last week.
//!
//! It is an autoregression on the errors of the last [`LAGS`] predictions, fitted by normalised
//! least mean squares. It sees only errors whose labels had arrived when the prediction was made.

use serde::{Deserialize, Serialize};

use crate::simd::*;

/// Enough for a week of hours, or four days of half-hours.
const LAGS: usize = 192;

const STEP: f32 = 0.05;

/// On errors with no cycle, the steps themselves add a share of about `STEP / 2`.
const NOISE: f32 = STEP / 5.0;

/// Errors are centred on a running mean with this rate, since the level is learned elsewhere.
const MEAN_RATE: f32 = 0.002;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Seasons {
    /// The longest lag comes first.
    #[serde(with = "crate::packed")]
    weights: Vec<Block>,
    /// Errors by round, 0 where unknown. The last known one is followed by eight zeros.
    #[serde(with = "crate::packed")]
    errors: Vec<f32>,
    /// The round after the last known one.
    end: u64,
    mean: f32,
    power: f32,
}

impl Seasons {
    pub fn new(end: u64) -> Self {
        Self {
            weights: vec![Block::default(); LAGS / 8],
            errors: vec![0.0; LAGS + 8],
            end,
            mean: 0.0,
            power: 1.0,
        }
    }

    pub fn is_sound(&self) -> bool {
        self.weights.len() == LAGS / 8 && self.errors.len() >= LAGS + 8
    }

    /// The errors from [`LAGS`] rounds before `round`, and how many of them were known at a time
    /// when the last `unknown` were not.
    #[inline(always)]
    fn window(&self, round: u64, unknown: u64) -> Option<(usize, usize)> {
        let known = (LAGS as u64).checked_sub(unknown.max(round.saturating_sub(self.end)))?;
        let back = self.end.checked_add(LAGS as u64)?.checked_sub(round)?;
        Some(((self.errors.len() - 8).checked_sub(back as usize)?, known as usize))
    }

    /// The expected error of `round`.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, simd: S, round: u64) -> f32 {
        let Some((start, _)) = self.window(round, 0) else { return 0.0 };
        let (mut sum, mut other) = (V::splat(simd, 0.0), V::splat(simd, 0.0));
        for (weights, errors) in self.weights.iter().zip(self.errors[start..].as_chunks::<8>().0) {
            (sum, other) = (other, sum + weights.get(simd) * V::load_array_ref(simd, errors));
        }
        (sum + other).reduce_sum()
    }

    /// Learns the `error` of `round`, for which it `expected` one while the last `unknown` were out.
    /// Gives the share of the usual squared error that this saved, beyond what noise would.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        (round, unknown): (u64, u64),
        expected: f32,
        error: f32,
    ) -> f32 {
        self.mean += (error - self.mean) * MEAN_RATE;
        let error = error - self.mean;
        self.power += (error * error + 1e-9 - self.power) * 0.01;
        if let Some((start, known)) = self.window(round, unknown) {
            let push = (error - expected) * STEP / (self.power * LAGS as f32);
            let (whole, rest) = self.errors[start..start + known].as_chunks::<8>();
            for (weights, errors) in self.weights.iter_mut().zip(whole) {
                weights.set(weights.get(simd) + V::load_array_ref(simd, errors) * push);
            }
            for (weight, error) in
                flat_mut(&mut self.weights)[8 * whole.len()..].iter_mut().zip(rest)
            {
                *weight += error * push;
            }
        }
        self.record(round, error);
        expected * (2.0 * error - expected) / self.power + NOISE
    }

    #[inline(always)]
    fn record(&mut self, round: u64, error: f32) {
        if round >= self.end {
            if self.errors.len() > 4 * LAGS {
                self.errors.drain(..self.errors.len() - 2 * LAGS);
            }
            let gap = (round - self.end).min(LAGS as u64) as usize;
            self.errors.resize(self.errors.len() + gap + 1, 0.0);
            self.end = round.saturating_add(1);
        }
        if let Some(at) = (self.errors.len() - 8).checked_sub((self.end - round) as usize) {
            self.errors[at] = error;
        }
    }
}
