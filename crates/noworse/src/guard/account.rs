//! One promise over predictions: a budget, and the rule by which pending rounds share it.

use serde::{Deserialize, Serialize};

use super::sharing::Sharing;
use super::{Budget, Point, Promise, Terms};
use crate::Loss;

/// A prediction as it was issued: all that is needed to settle it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stake {
    pub baseline: Point,
    pub proposal: Point,
    pub prediction: Point,
    /// Each challenger's prediction in turn, NaN where it was faulty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub challengers: Vec<f64>,
    pub weight: f64,
    /// The share of the way from the baseline to the proposal that was played.
    pub share: f64,
    /// The budget that it reserves.
    pub risk: f64,
}

impl Stake {
    /// The baseline, the proposal and the prediction.
    #[inline(always)]
    pub fn points(&self, loss: Loss) -> [&[f64]; 3] {
        [self.baseline.under(loss), self.proposal.under(loss), self.prediction.under(loss)]
    }
}

/// A settled round's weighted losses.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Losses {
    pub played: f64,
    pub baseline: f64,
    pub proposal: f64,
    /// The change of the budget's balance.
    pub saved: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Account {
    pub budget: Budget,
    sharing: Sharing,
    pub rows: u64,
    pub proposal_loss: f64,
}

impl Account {
    pub fn new(promise: Promise) -> Self {
        Self {
            budget: Budget::new(promise),
            sharing: Sharing::default(),
            rows: 0,
            proposal_loss: 0.0,
        }
    }

    /// Fills in the stake's prediction, share and risk, and gives the whole proposal's risk.
    #[inline(always)]
    pub fn quote(&self, terms: Terms, stake: &mut Stake) -> f64 {
        let (free, pending) = (self.budget.free(), self.budget.reservations());
        terms.play(stake, |ask| self.sharing.part(free, pending, ask))
    }

    #[inline(always)]
    pub fn open(&mut self, stake: &Stake, ask: f64) {
        self.rows += 1;
        self.budget.reserve(stake.risk);
        if stake.weight > 0.0 {
            self.sharing.issued(ask);
        }
    }

    #[inline(always)]
    pub fn settle(&mut self, terms: Terms, stake: &Stake, y: f64) -> Losses {
        let ([baseline, proposal, prediction], weight) = (stake.points(terms.loss), &stake.weight);
        let of_baseline = terms.loss.value(baseline, y);
        let played =
            if prediction == baseline { of_baseline } else { terms.loss.value(prediction, y) };
        let of_proposal =
            if proposal == prediction { played } else { terms.loss.value(proposal, y) };
        let cost = terms.cost(prediction, baseline, y, (played, of_baseline), *weight);
        let before = self.budget.balance();
        self.budget.release(stake.risk);
        if *weight > 0.0 {
            self.sharing.settled();
        }
        self.budget.book_at(cost, weight * played, weight * of_baseline);
        self.proposal_loss += weight * of_proposal;
        Losses {
            played: weight * played,
            baseline: weight * of_baseline,
            proposal: weight * of_proposal,
            saved: self.budget.balance() - before,
        }
    }
}
