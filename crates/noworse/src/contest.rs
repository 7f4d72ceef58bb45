//! Whether a challenger by itself has beaten the baseline, with an interval that may be looked at
//! after every label.
//!
//! The interval is for the mean, over the rounds so far, of the expected difference in loss. It is
//! Robbins's normal-mixture boundary with the sample variance. Losses are unbounded, so its 95%
//! holds as the rounds grow many, and none is given for the first few.

use serde::{Deserialize, Serialize};

use crate::Loss;
use crate::guard::Stake;
use crate::summary::ratio;

const RISK: f64 = 0.05;
const FEWEST_ROUNDS: f64 = 50.0;

/// The boundary is tightest at about ten times this many rounds.
const PRIOR_ROUNDS: f64 = 100.0;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    rounds: f64,
    loss: f64,
    baseline_loss: f64,
    /// The root of the summed squared deviations of the differences, which does not overflow.
    spread: f64,
}

/// How a challenger stands against the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The whole interval is below the baseline's loss.
    Better,
    /// The whole interval is above it.
    Worse,
    /// It is too early to say.
    Undecided,
}

/// One challenger by itself against the baseline, on the rounds in which it had a prediction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    /// The challenger's name.
    pub name: String,
    /// The rounds that were compared.
    pub rounds: u64,
    /// Its total loss.
    pub loss: f64,
    /// That over the baseline's.
    pub ratio: Option<f64>,
    /// A 95% interval for the ratio that is valid at any stopping time.
    pub interval: Option<(f64, f64)>,
    /// What the interval says.
    pub standing: Standing,
}

/// Adds a settled round to each challenger's tally.
#[inline]
pub(crate) fn score(tallies: &mut [Tally], loss: Loss, stake: &Stake, y: f64, baseline_loss: f64) {
    if tallies.is_empty() || stake.weight == 0.0 {
        return;
    }
    for (tally, prediction) in
        tallies.iter_mut().zip(stake.challengers.chunks_exact(loss.outputs()))
    {
        if !prediction[0].is_nan() {
            tally.merge(&Tally {
                rounds: 1.0,
                loss: stake.weight * loss.value(prediction, y),
                baseline_loss,
                spread: 0.0,
            });
        }
    }
}

impl Tally {
    fn mean(&self) -> f64 {
        (self.loss - self.baseline_loss) / self.rounds
    }

    pub fn merge(&mut self, other: &Self) {
        let mut gap = 0.0;
        if self.rounds > 0.0 && other.rounds > 0.0 {
            let pairs = self.rounds * other.rounds / (self.rounds + other.rounds);
            gap = (other.mean() - self.mean()) * pairs.sqrt();
        }
        let squares = self.spread * self.spread + gap * gap + other.spread * other.spread;
        self.spread = if squares.is_normal() {
            squares.sqrt()
        } else {
            libm::hypot(libm::hypot(self.spread, gap), other.spread)
        };
        self.rounds += other.rounds;
        self.loss += other.loss;
        self.baseline_loss += other.baseline_loss;
    }

    pub fn verdict(&self, name: String) -> Verdict {
        let ratio = ratio(self.loss, self.baseline_loss);
        let interval = ratio
            .filter(|_| self.rounds >= FEWEST_ROUNDS && self.baseline_loss > 0.0)
            .map(|ratio| {
                let time = self.rounds + PRIOR_ROUNDS;
                let boundary = (time * libm::log(time / (PRIOR_ROUNDS * RISK * RISK))).sqrt();
                let radius =
                    self.spread / (self.rounds - 1.0).sqrt() * boundary / self.baseline_loss;
                ((ratio - radius).max(0.0), ratio + radius)
            });
        let standing = match interval {
            Some((_, high)) if high < 1.0 => Standing::Better,
            Some((low, _)) if low > 1.0 => Standing::Worse,
            _ => Standing::Undecided,
        };
        Verdict { name, rounds: self.rounds as u64, loss: self.loss, ratio, interval, standing }
    }
}
