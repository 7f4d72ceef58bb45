//! A bandit's scale, and the observed loss divided by it.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::convex::{CoinBetting, check};

/// What the scale learner may lose against its lowest value.
const RISK: f64 = 1.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Scale {
    /// `None` fixes the scale at 1.
    learner: Option<CoinBetting>,
    floor: f64,
    /// The bound on the loss at scale 1.
    loss_bound: f64,
    clipped: u64,
}

impl Scale {
    pub(super) fn fixed(loss_bound: f64) -> Self {
        Self { learner: None, floor: 1.0, loss_bound, clipped: 0 }
    }

    /// The paper starts at 0 and then divides by it; a `floor` of 1/(L T) costs O(1) regret.
    pub(super) fn learned(
        loss_bound: f64,
        slope_bound: f64,
        floor: f64,
        cap: Option<f64>,
    ) -> Result<Self> {
        let floor = cap.map_or(floor, |cap| floor.min(cap / 2.0));
        let learner = Some(CoinBetting::new(slope_bound, RISK)?.within(floor, cap)?);
        Ok(Self { learner, floor, loss_bound, clipped: 0 })
    }

    pub(super) fn is_learned(&self) -> bool {
        self.learner.is_some()
    }

    pub(super) fn value(&self) -> f64 {
        self.learner.as_ref().map_or(1.0, CoinBetting::value)
    }

    /// `loss` for each unit of scale, cut to its bound.
    pub(super) fn observe(&mut self, loss: f64) -> Result<f64> {
        let loss = check::number("loss", loss)? / self.value();
        self.clipped += u64::from(check::exceeds(loss.abs(), self.loss_bound));
        Ok(loss.clamp(-self.loss_bound, self.loss_bound))
    }

    pub(super) fn update(&mut self, slope: f64) -> Result<()> {
        self.learner.as_mut().map_or(Ok(()), |learner| learner.update(slope))
    }

    pub(super) fn loss_bound(&self) -> f64 {
        self.loss_bound
    }

    pub(super) fn clipped(&self) -> u64 {
        self.clipped
    }

    /// The scale that stands for a comparator of this `size`, and the regret against that scale.
    pub(super) fn regret_against(&self, size: f64, horizon: u64) -> (f64, f64) {
        let scale = size.max(self.floor);
        let regret = |learner: &CoinBetting| learner.regret_against(scale - self.floor, horizon);
        (scale, self.learner.as_ref().map_or(0.0, regret))
    }
}
