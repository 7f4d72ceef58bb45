//! One key's learner and its two ledgers.

use serde::{Deserialize, Serialize};

use super::counter::Counter;
use super::desk::Desk;
use super::fallback::Fallback;
use super::rules::Rules;
use crate::guard::{Account, Stake};
use crate::history::Score;
use crate::learn::{Feedback, Learner, Simd, Work};
use crate::{Closed, Name, Prediction, Request, Row};

/// What rounds leave behind for the model as a whole, and the space they work in.
#[derive(Debug, Clone, Default)]
pub(super) struct Scratch {
    /// The round that is being predicted.
    pub stake: Stake,
    pub work: Work,
    /// The pending row whose proposal `work` still holds, if nothing has been learned since.
    pub fresh: Option<u64>,
    pub fit_work: Work,
    pub scores: Vec<Score>,
    pub journal: Vec<Closed>,
}

/// The part of a key that learns. Its replayed and its live rounds both teach it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Mind {
    pub learner: Learner,
    pub fallback: Fallback,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Series {
    pub mind: Mind,
    pub replayed: Option<Box<Desk>>,
    pub live: Option<Box<Desk>>,
}

impl Scratch {
    #[inline]
    pub fn prediction(&self) -> Prediction {
        Prediction {
            values: self.stake.prediction.clone(),
            baseline: self.stake.baseline.clone(),
            repeated: false,
        }
    }
}

impl Series {
    pub fn new(rules: &Rules) -> Self {
        let mind = Mind { learner: Learner::new(rules.setup), fallback: Fallback::new(rules) };
        Self { mind, replayed: None, live: None }
    }

    pub fn is_sound(&self, rules: &Rules) -> bool {
        self.mind.learner.is_sound(rules.setup)
            && self.mind.fallback.is_sound(rules)
            && self.replayed.iter().chain(&self.live).all(|desk| desk.is_sound(rules))
    }

    #[inline]
    pub fn desk(&self, live: bool) -> Option<&Desk> {
        if live { self.live.as_deref() } else { self.replayed.as_deref() }
    }

    #[inline(always)]
    pub fn counter<'a>(
        &'a mut self,
        rules: &'a Rules,
        key: &'a str,
        live: bool,
        scratch: &'a mut Scratch,
    ) -> Counter<'a> {
        let desk = if live { &mut self.live } else { &mut self.replayed };
        let desk = desk.get_or_insert_with(|| Box::new(Desk::new(rules)));
        Counter { rules, key, mind: &mut self.mind, desk, scratch, live }
    }
}

/// Calls `then` with the request's row, in which the segment is one more category.
#[inline(always)]
pub(super) fn with_segment<T>(request: &Request<'_>, then: impl FnOnce(&Row<'_>) -> T) -> T {
    let (mut tokens, with_more);
    then(if request.segment.is_empty() {
        &request.row
    } else {
        tokens = Vec::with_capacity(request.row.tokens.len() + 1);
        tokens.extend_from_slice(request.row.tokens);
        tokens.push(Name::new("(segment)").child(request.segment.as_bytes()).id());
        with_more = Row { tokens: &tokens, ..request.row };
        &with_more
    })
}

impl Mind {
    /// Proposes and guards the prediction of `scratch.stake`, which has the request's baseline, and
    /// changes nothing else. Gives the whole proposal's risk, and whether any proposal was faulty.
    #[inline(always)]
    pub fn quote<S: Simd>(
        &self,
        simd: S,
        rules: Rules,
        account: &Account,
        (request, row): (&Request<'_>, &Row<'_>),
        scratch: &mut Scratch,
    ) -> (f64, bool) {
        let Scratch { stake, work, fit_work, fresh, .. } = scratch;
        *fresh = None;
        if request.baseline.is_empty() {
            self.fallback.baseline(rules, row, &mut stake.baseline, fit_work);
        }
        stake.weight = request.weight;
        let (loss, mut faulty) = (rules.terms.loss, false);
        if rules.setup.challengers > 0 {
            request.challengers.clone_into(&mut stake.challengers);
            for challenger in stake.challengers.chunks_exact_mut(loss.outputs()) {
                if rules.admit_prediction("challenger", challenger).is_err() {
                    challenger.fill(f64::NAN);
                    faulty = true;
                }
            }
        }
        let baseline = stake.baseline.under(loss);
        if let Some(proposal) = request.proposal {
            stake.proposal.set(proposal);
        } else {
            stake.proposal.set(baseline);
            let (given, proposal) =
                ((baseline, &*stake.challengers), stake.proposal.under_mut(loss));
            self.learner.propose(simd, rules.setup, row, given, proposal, work);
        }
        faulty |= rules.terms.repair(&mut stake.proposal, baseline);
        let ask = account.quote(rules.terms, stake);
        let served = request.served.or(rules.shadow.then_some(&*stake.baseline));
        if let Some(served) = served.filter(|served| **served != *stake.prediction) {
            stake.risk = rules.terms.risk(served, &stake.baseline, stake.weight);
            stake.prediction.set(served);
        }
        (ask, faulty)
    }

    /// Lets a label move the baseline, if that is the mean of past labels.
    #[inline(always)]
    pub fn average(&mut self, rules: Rules, y: f64, weight: f64) {
        if weight > 0.0 && rules.shape.is_some_and(|shape| !shape.has_baseline) {
            self.fallback.observe(rules.terms.loss, y, weight);
        }
    }

    /// Learns from a settled round whose proposal `work` holds.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        rules: Rules,
        (row, stake, y): (&Row<'_>, &Stake, f64),
        fresh: bool,
        work: &mut Work,
    ) {
        let baseline = stake.baseline.under(rules.terms.loss);
        let feedback = Feedback { y, weight: stake.weight, baseline, share: stake.share };
        self.learner.learn(simd, rules.setup, (row, feedback), fresh, work);
    }
}
