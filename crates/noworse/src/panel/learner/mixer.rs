//! Weighs the candidates: ML-Poly (Gaillard, Stoltz and van Erven 2014), with one step a round.

use serde::{Deserialize, Serialize};

/// The baseline starts with this much regret, in typical rounds of one wait.
const HEAD_START: f32 = 1.0;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Record {
    regret: f32,
    squares: f32,
    /// The regret of the open round.
    open: f32,
}

impl Record {
    fn closed(self) -> Self {
        let regret = (self.regret + self.open).max(0.0);
        Self { regret, squares: self.squares + self.open * self.open, open: 0.0 }
    }
}

/// The first record is the baseline's, whose correction is 0.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Mixer {
    records: Vec<Record>,
    /// The candidates' weights. The baseline has the rest.
    pub weights: Vec<f32>,
}

impl Mixer {
    pub fn new(candidates: usize) -> Self {
        Self { records: vec![Record::default(); candidates + 1], weights: vec![0.0; candidates] }
    }

    pub fn is_sound(&self, candidates: usize) -> bool {
        self.records.len() == candidates + 1 && self.weights.len() == candidates
    }

    #[inline(always)]
    pub fn mix(&self, corrections: &[f32]) -> f32 {
        self.weights.iter().zip(corrections).map(|(weight, correction)| weight * correction).sum()
    }

    /// `pull` is the weighted negative gradient at the mix.
    #[inline(always)]
    pub fn learn(&mut self, corrections: &[f32], mix: f32, pull: f32) {
        self.records[0].open -= pull * mix;
        for (record, correction) in self.records[1..].iter_mut().zip(corrections) {
            record.open += pull * (correction - mix);
        }
    }

    pub fn end_round(&mut self) {
        self.records.iter_mut().for_each(|record| *record = record.closed());
    }

    pub fn step(&mut self, wait: f32) {
        let records = self.records.iter().map(|record| record.closed());
        let typical = records.clone().map(|r| r.squares).sum::<f32>() / self.records.len() as f32;
        let mut scores = records.map(|r| r.regret / (r.squares + 0.01 * typical + 1e-12));
        let baseline =
            scores.next().unwrap_or(0.0) + HEAD_START * 0.1 * wait / (typical + 1e-12).sqrt();
        let total = baseline + scores.clone().sum::<f32>();
        self.weights.iter_mut().zip(scores).for_each(|(weight, score)| *weight = score / total);
    }
}
