//! Standardises numbers by statistics that one huge cell cannot spoil and that follow drift.

use bytemuck::{Pod, Zeroable};
use fearless_simd::f64x8;
use serde::{Deserialize, Serialize};

use crate::simd::*;

/// Standardised values are clipped here before they update the statistics.
const CLIP: f64 = 6.0;

/// The statistics remember about this many values.
const MEMORY: f64 = 2048.0;

/// A column is checked for a break after this many values, and sooner while it is young.
const STRETCH: f64 = 64.0;

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Moments {
    count: f64,
    mean: f64,
    deviation: f64,
    /// The extremes and number of the values since the last check.
    low: f64,
    high: f64,
    recent: f64,
}

/// A change in how one input is standardised: `old = stretch × new + shift`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Change {
    pub input: usize,
    pub stretch: f32,
    pub shift: f32,
}

/// The centre and scale in use change only when the statistics have moved well away from them.
/// In between, a linear model of the inputs is a fixed function of the raw values.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Scaler {
    #[serde(with = "crate::packed")]
    centres: Vec<f64>,
    /// The reciprocal of each scale, or 0 until a column has varied.
    #[serde(with = "crate::packed")]
    factors: Vec<f64>,
    #[serde(with = "crate::packed")]
    moments: Vec<Moments>,
}

impl Scaler {
    pub fn len(&self) -> usize {
        self.centres.len()
    }

    pub fn is_sound(&self) -> bool {
        self.factors.len() == self.len() && self.moments.len() == self.len()
    }

    pub fn grow(&mut self, inputs: usize) {
        self.centres.resize(inputs, 0.0);
        self.factors.resize(inputs, 0.0);
        self.moments.resize(inputs, Moments::default());
    }

    /// Writes the standardised values, clipped at `±limit`. A missing or absurd one is 0.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, raw: &[f64], limit: f32, out: &mut [Block]) {
        let (raw, rest) = (raw.as_chunks::<8>(), ..raw.len());
        let (centres, factors) = (self.centres[rest].as_chunks(), self.factors[rest].as_chunks());
        for (((x, raw), centres), factors) in
            out.iter_mut().zip(raw.0).zip(centres.0).zip(factors.0)
        {
            x.set(standardised(simd, [raw, centres, factors], limit));
        }
        if !raw.1.is_empty() {
            let rest = [&padded(raw.1), &padded(centres.1), &padded(factors.1)];
            out[raw.0.len()].set(standardised(simd, rest, limit));
        }
    }

    /// As [`apply`](Self::apply), for a scaler of one input.
    #[inline(always)]
    pub fn apply_one<S: Simd>(&self, simd: S, raw: f64, limit: f32) -> V<S> {
        clipped(simd, V::splat(simd, ((raw - self.centres[0]) * self.factors[0]) as f32), limit)
    }

    /// Updates the statistics, and reports each input whose standard changes. An input that has
    /// been constant stays so while it moves by no more than `noise`.
    pub fn observe(
        &mut self,
        raw: &[f64],
        (first_input, noise): (usize, f64),
        changes: &mut Vec<Change>,
    ) {
        // In a loop of their own, the columns' divisions and roots overlap.
        for (moments, x) in self.moments.iter_mut().zip(raw).filter(|(_, x)| x.is_finite()) {
            moments.add(x.clamp(-1e300, 1e300), noise);
        }
        let standards = self.centres.iter_mut().zip(&mut self.factors);
        for (i, ((moments, &x), (centre, factor))) in
            self.moments.iter().zip(raw).zip(standards).enumerate()
        {
            if !x.is_finite() {
                continue;
            }
            let Moments { mean, deviation, .. } = *moments;
            let (stretch, shift) = (deviation * *factor, (mean - *centre) * *factor);
            if deviation > 1e-300 && !((0.6..1.6).contains(&stretch) && shift.abs() < 1.0) {
                // After a break, what was learned on the old scale means nothing. A weight is never
                // scaled up, since it was learned on clipped or narrow values and would be wild.
                let kept = stretch < 16.0 && shift.abs() < 16.0;
                let (stretch, shift) = if kept {
                    (stretch.min(1.0) as f32, (shift / stretch.max(1.0)) as f32)
                } else {
                    (0.0, 0.0)
                };
                changes.push(Change { input: first_input + i, stretch, shift });
                (*centre, *factor) = (mean, 1.0 / deviation);
            }
        }
    }
}

#[inline(always)]
fn standardised<S: Simd>(simd: S, [raw, centres, factors]: [&[f64; 8]; 3], limit: f32) -> V<S> {
    let gaps = f64x8::load_array_ref(simd, raw) - f64x8::load_array_ref(simd, centres);
    let (low, high) = (gaps * f64x8::load_array_ref(simd, factors)).split();
    clipped(simd, low.narrow(high), limit)
}

#[inline(always)]
fn clipped<S: Simd>(simd: S, z: V<S>, limit: f32) -> V<S> {
    let is_ordinary = z.abs().simd_gt(1e-9) & z.abs().simd_lt(f32::INFINITY);
    is_ordinary.select(z.min(limit).max(-limit), V::splat(simd, 0.0))
}

impl Moments {
    #[inline(always)]
    fn add(&mut self, x: f64, noise: f64) {
        if self.count == 0.0 {
            *self = Self { count: 1.0, mean: x, deviation: 0.0, low: x, high: x, recent: 0.0 };
            return;
        }
        let mut rate = 1.0 / MEMORY;
        if self.count < MEMORY {
            self.count += 1.0;
            rate = 1.0 / self.count;
        }
        let gap = x - self.mean;
        if self.deviation > 0.0 {
            let z = (gap / self.deviation).clamp(-CLIP, CLIP);
            self.mean += rate * z * self.deviation;
            self.deviation *= ((1.0 - rate) * (1.0 + rate * z * z)).sqrt();
        } else if gap.abs() > noise {
            self.mean += rate * gap;
            self.deviation = gap.abs() * (rate * (1.0 - rate)).sqrt();
        }
        let (low, high) = if self.recent == 0.0 { (x, x) } else { (self.low, self.high) };
        (self.low, self.high) = (if x < low { x } else { low }, if x > high { x } else { high });
        self.recent += 1.0;
        if self.recent >= (self.count / 2.0).clamp(4.0, STRETCH) {
            self.recent = 0.0;
            let (spread, reach) = (self.high - self.low, 4.0 * CLIP * self.deviation);
            let shrunk = spread > 0.0 && spread * 1e3 < self.deviation;
            if shrunk || self.low > self.mean + reach || self.high < self.mean - reach {
                self.count = 0.0;
            }
        }
    }
}
