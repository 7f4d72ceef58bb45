//! Keeps proposals for quantities such as sales or load from going below zero.

use serde::{Deserialize, Serialize};

/// One label in this many may be negative, as returns are among sales.
const RARE: u64 = 50;

/// What the baselines and labels so far say about the sign of the outcome.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Signs {
    labels: u64,
    negative_labels: u64,
    negative_baseline: bool,
}

impl Signs {
    pub fn is_unused(&self) -> bool {
        self.labels == 0
    }

    #[inline(always)]
    pub fn note_baseline(&mut self, baseline: f64) {
        self.negative_baseline |= baseline < 0.0;
    }

    #[inline(always)]
    pub fn note_label(&mut self, y: f64) {
        self.labels = self.labels.wrapping_add(1);
        self.negative_labels = self.negative_labels.wrapping_add(u64::from(y < 0.0));
    }

    /// Raises a negative proposal to 0, while no baseline has been negative and hardly any label.
    #[inline(always)]
    pub fn keep_sign(&self, baseline: f64, proposal: &mut [f64]) {
        let is_rare = self.negative_labels <= self.labels / RARE;
        if is_rare && !self.negative_baseline && baseline >= 0.0 {
            proposal.iter_mut().filter(|z| **z < 0.0).for_each(|z| *z = 0.0);
        }
    }
}
