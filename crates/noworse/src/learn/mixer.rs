//! Weighs the candidates: ML-Poly (Gaillard, Stoltz and van Erven 2014), with regrets floored at 0.
//!
//! With c_k the candidates' corrections as issued and g the gradient at their mix z:
//!
//! ```text
//! z = Σ w_k c_k,   w_k ∝ R_k / S_k      r_k = g (z − c_k),   R_k ← max(0, R_k + r_k),   S_k ← S_k + r_k²
//! ```

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::simd::*;

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Record {
    regret: Block,
    squares: Block,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Mixer {
    #[serde(with = "crate::packed")]
    records: Vec<Record>,
    /// They sum to 1, or are all 0, which means the baseline.
    #[serde(with = "crate::packed")]
    pub weights: Vec<Block>,
}

impl Mixer {
    pub fn new(blocks: usize) -> Self {
        Self { records: vec![Record::default(); blocks], weights: vec![Block::default(); blocks] }
    }

    /// Adds lanes without weight, up to this many blocks.
    pub fn widen(&mut self, blocks: usize) {
        self.records.resize(blocks.max(self.records.len()), Record::default());
        self.weights.resize(blocks.max(self.weights.len()), Block::default());
    }

    pub fn is_sound(&self, blocks: usize) -> bool {
        self.records.len() == blocks && self.weights.len() == blocks
    }

    /// Takes each candidate's regret r_k for one round.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, regrets: &[Block]) {
        let mut total = V::splat(simd, 0.0);
        let (records, weights) =
            (&mut self.records[..regrets.len()], &mut self.weights[..regrets.len()]);
        for ((record, weights), regret) in records.iter_mut().zip(&mut *weights).zip(regrets) {
            let r = regret.get(simd).max_precise(-1e9).min(1e9);
            let sum = record.regret.get(simd) + r;
            let sum = sum.simd_gt(1e-12).select(sum, V::splat(simd, 0.0));
            let squares = record.squares.get(simd) + (r * r + 1e-12);
            record.regret.set(sum);
            record.squares.set(squares);
            weights.set(sum / squares);
            total += weights.get(simd);
        }
        let total = total.reduce_sum();
        let factor = if total > 0.0 { 1.0 / total } else { 0.0 };
        for weights in weights {
            weights.set(weights.get(simd) * factor);
        }
    }
}
