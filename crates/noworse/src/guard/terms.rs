//! The exact guard: how far a prediction may move from its baseline, and what a round costs.

use super::{IssuedPrediction, Point, Promise};
use crate::loss::{Limit, Shown};
use crate::{Error, LabelRange, Link, Loss, Result};

/// The largest weight, so that no weighted sum of losses overflows.
pub const MAX_WEIGHT: f64 = 1e40;

/// Added to the cost of every move, so that none is free because its loss underflows.
const TINY: f64 = 1e-300;

/// A loose bound stands in for the exact cost while it is below this share of the budget.
const AMPLE: f64 = 1.0 / 16.0;

/// Everything that the promise is about: the loss, α and its company, and the labels' range.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terms {
    /// The loss.
    pub loss: Loss,
    /// α, the allowance and the cap.
    pub promise: Promise,
    /// Where labels lie: the user's range within the loss's own.
    pub range: LabelRange,
}

impl Terms {
    /// The terms of a prediction that was issued under `tolerance`, where 0 stands for α.
    #[inline(always)]
    pub(crate) fn at(self, tolerance: f64) -> Self {
        Self { promise: self.promise.at(tolerance), ..self }
    }

    /// Refuses a label that the loss or the stated range rules out.
    #[inline(always)]
    pub fn check_label(&self, y: f64) -> Result<()> {
        let is_valid = if self.loss.link() == Link::Softmax {
            y >= 0.0 && y < self.loss.outputs() as f64 && y.fract() == 0.0
        } else {
            self.range.contains(y)
        };
        if is_valid { Ok(()) } else { Err(self.bad_label(y)) }
    }

    #[cold]
    fn bad_label(self, y: f64) -> Error {
        let allowed = if self.loss.link() == Link::Softmax {
            format!("a class index below {}", self.loss.outputs())
        } else if self.range == self.loss.domain() {
            format!("a number {:#}", self.range)
        } else {
            format!("in the label range, {:#}", self.range)
        };
        Error::value("y", allowed, Shown(y))
    }

    /// Refuses a weight that is negative, missing or vast.
    #[inline]
    pub fn check_weight(weight: f64) -> Result<()> {
        if (0.0..=MAX_WEIGHT).contains(&weight) {
            return Ok(());
        }
        Err(Error::value("weight", format_args!("from 0 to {MAX_WEIGHT:e}"), Shown(weight)))
    }

    /// Brings a proposal into the label range. A faulty one becomes the baseline, and gives `true`.
    #[inline(always)]
    pub(crate) fn repair(self, proposal: &mut Point, baseline: &[f64]) -> bool {
        let is_sound = self.loss.admit("proposal", proposal).is_ok();
        if is_sound {
            let range = self.range;
            proposal
                .under_mut(self.loss)
                .iter_mut()
                .for_each(|z| *z = z.clamp(range.low, range.high));
        } else {
            proposal.set(baseline);
        }
        !is_sound
    }

    /// Sets the prediction as far from its baseline towards its proposal as the budget
    /// allows, and gives the whole proposal's risk. `budget_for` is given that risk, and answers
    /// with what this round may put at risk.
    #[inline(always)]
    pub(crate) fn play(
        self,
        issued: &mut IssuedPrediction,
        budget_for: impl Fn(f64) -> f64,
    ) -> f64 {
        let (baseline, proposal) =
            (issued.baseline.under(self.loss), issued.proposal.under(self.loss));
        let bound = self.quick_bound(proposal, baseline).map(|bound| weigh(bound, issued.weight));
        let ample =
            bound.filter(|&bound| bound <= AMPLE * budget_for(bound) && proposal != baseline);
        let ask = match ample {
            Some(bound) => bound,
            None => self.risk(proposal, baseline, issued.weight),
        };
        if ample.is_some() || ask <= budget_for(ask) {
            issued.prediction.set(if proposal == baseline { baseline } else { proposal });
            (issued.share, issued.risk) = (1.0, ask);
        } else {
            self.hold_back(issued, budget_for(ask));
        }
        ask
    }

    /// Finds the furthest safe point short of the proposal. Safety rests on `risk` alone: a closed
    /// form only suggests a point, and bisection takes over where there is none or it is off.
    #[inline(never)]
    fn hold_back(self, issued: &mut IssuedPrediction, budget: f64) {
        let (alpha, range) = (self.promise.spendable_alpha(), self.range);
        let limit = Limit { alpha, budget: budget / issued.weight, range };
        let reach = self.loss.safe_share(&issued.baseline, &issued.proposal, limit);
        let mut is_safe = |share: f64| {
            issued.prediction.set(&issued.baseline);
            issued
                .prediction
                .iter_mut()
                .zip(issued.proposal.iter())
                .for_each(|(p, z)| *p += share * (z - *p));
            // Between two sorted points all are sorted, but for rounding.
            self.loss.keep_order(&mut issued.prediction);
            (issued.share, issued.risk) =
                (share, self.risk(&issued.prediction, &issued.baseline, issued.weight));
            issued.risk <= budget
        };
        if !reach.is_some_and(|share| share >= 0.0 && is_safe(share.min(1.0) * (1.0 - 1e-7))) {
            // Bisecting the bits finds a tiny share to the same relative precision as a large one.
            let (mut low, mut high) = (0, 1f64.to_bits());
            while high - low > 1 << 36 {
                let middle = low + (high - low) / 2;
                *if is_safe(f64::from_bits(middle)) { &mut low } else { &mut high } = middle;
            }
            is_safe(f64::from_bits(low));
        }
        if issued.prediction == issued.baseline {
            issued.prediction.set(&issued.baseline);
            issued.share = 0.0;
        }
    }

    /// The weighted cost of `p` under the worst label, or 0 if even that is a gain.
    #[inline(always)]
    pub(crate) fn risk(self, p: &[f64], b: &[f64], weight: f64) -> f64 {
        if p == b {
            return 0.0;
        }
        let cost = self.loss.worst_cost(p, b, self.promise, self.range);
        if cost.is_nan() { f64::INFINITY } else { weigh(cost, weight).max(0.0) }
    }

    #[inline(always)]
    fn quick_bound(self, p: &[f64], b: &[f64]) -> Option<f64> {
        Some(self.loss.quick_bound(p, b)? * (1.0 + 1e-9) + 1e-11)
    }

    /// What a settled round takes from the spendable budget, given its two unweighted losses.
    #[inline(always)]
    pub(crate) fn cost(self, p: &[f64], b: &[f64], y: f64, losses: (f64, f64), weight: f64) -> f64 {
        let noise = self.loss.noise(p, b, y);
        if p == b || weight == 0.0 {
            -self.promise.spendable_alpha() * (losses.1 - noise).max(0.0) * weight
        } else {
            weigh(self.promise.cost(losses.0, losses.1) + noise, weight)
        }
    }
}

#[inline]
fn weigh(cost: f64, weight: f64) -> f64 {
    (cost + TINY) * weight + TINY
}
