//! A Kalman filter over the dense inputs, with a full covariance P.
//!
//! ```text
//! k = P x      s = xᵀk      w ← w − g k / (1 + h s)      P ← P − h k kᵀ / (1 + h s) + noise·I
//! ```

use serde::{Deserialize, Serialize};

use crate::simd::*;

/// The most blocks of eight inputs that a filter covers.
pub(super) const MAX_BLOCKS: usize = 9;

const PRIOR: f32 = 0.1;

/// Input 0 is the intercept, whose prior and process noise are this much larger.
const INTERCEPT: f32 = 10.0;

/// Rows of less leverage than this barely change P, so one in [`STRIDE`] updates it for the others.
const LAZY_LEVERAGE: f32 = 0.02;
const STRIDE: u64 = 7;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Filter {
    #[serde(with = "crate::packed")]
    pub weights: Vec<Block>,
    /// P, row by row.
    #[serde(with = "crate::packed")]
    covariance: Vec<Block>,
}

/// What a label asks of a filter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Update {
    pub gradient: f32,
    pub curvature: f32,
    pub noise: f32,
    /// The number of labels so far.
    pub round: u64,
}

impl Filter {
    pub fn is_sound(&self) -> bool {
        let blocks = self.weights.len();
        blocks <= MAX_BLOCKS && self.covariance.len() == 8 * blocks * blocks
    }

    /// Makes room for more inputs, each at its prior.
    pub fn grow(&mut self, blocks: usize) {
        let (old, new) = (self.weights.len(), blocks.min(MAX_BLOCKS));
        if new <= old {
            return;
        }
        let mut covariance = vec![Block::default(); 8 * new * new];
        for (i, row) in covariance.chunks_exact_mut(new).enumerate() {
            match self.covariance.get(i * old..(i + 1) * old).filter(|_| i < 8 * old) {
                Some(kept) => row[..old].copy_from_slice(kept),
                None => flat_mut(row)[i] = PRIOR * if i == 0 { INTERCEPT } else { 1.0 },
            }
        }
        self.covariance = covariance;
        self.weights.resize(new, Block::default());
    }

    /// Changes the basis for an input that was `stretch × new + shift`.
    pub fn restandardise(&mut self, input: usize, stretch: f32, shift: f32) {
        let size = 8 * self.weights.len();
        if input >= size {
            return;
        }
        let change = |values: &mut [f32], first: usize, other: usize| {
            values[first] += values[other] * shift;
            values[other] *= stretch;
        };
        change(flat_mut(&mut self.weights), 0, input);
        let p = flat_mut(&mut self.covariance);
        (0..size).for_each(|i| change(p, i * size, i * size + input));
        (0..size).for_each(|j| change(p, j, input * size + j));
        p[input] = p[input * size];
        if stretch == 0.0 {
            p[input * size + input] = PRIOR;
        }
    }

    #[inline(never)]
    pub fn learn<S: Simd>(&mut self, simd: S, x: &[Block], update: Update) {
        // A size known when compiling keeps all of k in registers.
        macro_rules! sized {
            ($($blocks:literal)*) => {
                match self.weights.len() {
                    $($blocks => simd.vectorize(#[inline(always)] || self.step::<S, $blocks>(simd, x, update)),)*
                    _ => {}
                }
            };
        }
        sized!(1 2 3 4 5 6 7 8 9);
    }

    #[inline(always)]
    fn step<S: Simd, const N: usize>(&mut self, simd: S, x: &[Block], update: Update) {
        let Update { gradient, curvature, noise, round } = update;
        let x = &x[..N];
        let rows = self.covariance.as_chunks_mut::<N>().0;
        let mut k = [V::splat(simd, 0.0); N];
        for (pair, x) in rows.as_chunks::<2>().0.iter().zip(flat(x).as_chunks::<2>().0) {
            for j in 0..N {
                k[j] += pair[0][j].get(simd) * x[0] + pair[1][j].get(simd) * x[1];
            }
        }
        let mut spread = V::splat(simd, 0.0);
        for j in 0..N {
            spread += k[j] * x[j].get(simd);
        }
        let spread = spread.reduce_sum();
        if !(0.0..1e9).contains(&spread) {
            return self.restart();
        }
        let leverage = curvature * spread;
        let push = gradient / (1.0 + leverage);
        for (weights, k) in self.weights.iter_mut().zip(k) {
            weights.set(weights.get(simd) - k * push);
        }
        let turn = round.is_multiple_of(STRIDE);
        let rounds = match (leverage > LAZY_LEVERAGE, turn) {
            (true, _) => 1.0,
            (false, true) => STRIDE as f32,
            (false, false) => return,
        };
        // Scaling k by the root keeps P exactly symmetric.
        let root = (rounds * curvature / (1.0 + rounds * leverage)).sqrt();
        let mut scaled = [Block::default(); N];
        for j in 0..N {
            k[j] *= root;
            // Products of smaller numbers would be subnormal, which is slow.
            k[j] = k[j].abs().simd_gt(1e-15).select(k[j], V::splat(simd, 0.0));
            scaled[j].set(k[j]);
        }
        for (row, &factor) in rows.iter_mut().zip(flat(&scaled)) {
            for j in 0..N {
                row[j].set(row[j].get(simd) - k[j] * factor);
            }
        }
        if turn {
            let noise = noise * STRIDE as f32;
            flat_mut(&mut rows[0])[0] += noise * (INTERCEPT - 1.0);
            for (i, row) in rows.iter_mut().enumerate() {
                // An input that never varies must not gain variance for ever.
                let variance = &mut flat_mut(row)[i];
                *variance += if *variance < 1.0 { noise } else { 0.0 };
            }
        }
    }

    /// Rounding has cost P its positive definiteness: keep the weights, and forget how sure they are.
    #[cold]
    fn restart(&mut self) {
        let weights = std::mem::take(self).weights;
        self.grow(weights.len());
        flat_mut(&mut self.covariance).iter_mut().for_each(|p| *p *= 0.01);
        self.weights = weights;
    }
}
