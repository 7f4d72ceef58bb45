//! One key's learner and ledgers, and the life of a round: quoted, opened, then settled or expired.

use serde::{Deserialize, Serialize};

use super::desk::{Desk, Ticket};
use super::fallback::Fallback;
use super::ids::{IdHash, Known, State};
use super::rules::Rules;
use crate::guard::{Account, Stake};
use crate::history::Score;
use crate::learn::{Feedback, Learner, Work};
use crate::options::MAX_PENDING;
use crate::{Closed, Error, Name, Prediction, Request, Result, Row, Time};

/// What rounds leave behind for the model as a whole, and the space they work in.
#[derive(Debug, Clone, Default)]
pub(super) struct Scratch {
    /// The round that is being predicted.
    pub stake: Stake,
    pub work: Work,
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

/// One ledger of one key, with all that a round touches.
pub(super) struct Counter<'a> {
    pub rules: &'a Rules,
    pub key: &'a str,
    pub mind: &'a mut Mind,
    pub desk: &'a mut Desk,
    pub scratch: &'a mut Scratch,
    pub live: bool,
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
        let mind = Mind { learner: Learner::new(&rules.setup), fallback: Fallback::new(rules) };
        Self { mind, replayed: None, live: None }
    }

    pub fn is_sound(&self, rules: &Rules) -> bool {
        self.mind.learner.is_sound(&rules.setup)
            && self.mind.fallback.is_sound(rules)
            && self.replayed.iter().chain(&self.live).all(|desk| desk.is_sound(rules))
    }

    #[inline]
    pub fn desk(&self, live: bool) -> Option<&Desk> {
        if live { self.live.as_deref() } else { self.replayed.as_deref() }
    }

    #[inline]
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
    let mut tokens = Vec::new();
    let mut row = request.row;
    if !request.segment.is_empty() {
        tokens.reserve_exact(row.tokens.len() + 1);
        tokens.extend_from_slice(row.tokens);
        tokens.push(Name::new("(segment)").child(request.segment.as_bytes()).id());
        row.tokens = &tokens;
    }
    then(&row)
}

impl Mind {
    /// Proposes and guards the prediction of `scratch.stake`, which has the request's baseline, and
    /// changes nothing else. Gives the whole proposal's risk, and whether any proposal was faulty.
    #[inline(always)]
    pub fn quote(
        &self,
        rules: &Rules,
        account: &Account,
        (request, row): (&Request<'_>, &Row<'_>),
        scratch: &mut Scratch,
    ) -> (f64, bool) {
        let Scratch { stake, work, fit_work, .. } = scratch;
        if request.baseline.is_empty() {
            self.fallback.baseline(rules, row, &mut stake.baseline, fit_work);
        }
        stake.weight = request.weight;
        let mut faulty = false;
        if !request.challengers.is_empty() {
            request.challengers.clone_into(&mut stake.challengers);
            for challenger in stake.challengers.chunks_exact_mut(stake.baseline.len()) {
                if rules.admit_prediction("challenger", challenger).is_err() {
                    challenger.fill(f64::NAN);
                    faulty = true;
                }
            }
        }
        stake.proposal.set(request.proposal.unwrap_or(&stake.baseline));
        if request.proposal.is_none() {
            self.learner.propose(
                &rules.setup,
                row,
                (&stake.baseline, &stake.challengers),
                &mut stake.proposal,
                work,
            );
        }
        faulty |= rules.terms.repair(&mut stake.proposal, &stake.baseline);
        let ask = account.quote(&rules.terms, stake);
        let served = request.served.or(rules.shadow.then_some(&*stake.baseline));
        if let Some(served) = served.filter(|served| **served != *stake.prediction) {
            stake.risk = rules.terms.risk(served, &stake.baseline, stake.weight);
            stake.prediction.set(served);
        }
        (ask, faulty)
    }

    /// Learns from a settled round whose proposal `work` holds.
    #[inline(always)]
    fn learn(
        &mut self,
        rules: &Rules,
        row: &Row<'_>,
        stake: &Stake,
        y: f64,
        fresh: bool,
        work: &mut Work,
    ) {
        let feedback =
            Feedback { y, weight: stake.weight, baseline: &stake.baseline, share: stake.share };
        self.learner.learn(&rules.setup, row, feedback, fresh, work);
    }

    /// Books a label on a desk, and gives the round's score.
    #[inline(always)]
    fn book(
        &mut self,
        rules: &Rules,
        desk: &mut Desk,
        (stake, account): (&Stake, u32),
        y: f64,
    ) -> Score {
        let loss = rules.terms.loss;
        let losses = desk.account(account).settle(&rules.terms, stake, y);
        crate::contest::score(&mut desk.tallies, loss, stake, y, losses.baseline);
        if stake.weight > 0.0 && rules.shape.is_some_and(|shape| !shape.has_baseline) {
            self.fallback.observe(loss, y, stake.weight);
        }
        Score::new(loss, stake, y, losses, desk.clock)
    }
}

impl Desk {
    /// The first answer to `id`, if it was asked before.
    #[inline]
    pub fn first_answer(&self, id: &str, request: &Request<'_>) -> Result<Option<Prediction>> {
        let Some((_, known)) = self.ids.find(IdHash::new(id)) else { return Ok(None) };
        if known.fingerprint != request.fingerprint() {
            return Err(Error::ChangedInputs(id.to_owned()));
        }
        Ok(Some(Prediction {
            values: known.prediction.clone(),
            baseline: known.baseline.clone(),
            repeated: true,
        }))
    }

    #[inline]
    pub fn check_room(&self) -> Result<()> {
        if self.pending() as u64 > MAX_PENDING {
            return Err(Error::Limit {
                what: "pending predictions in one key",
                limit: MAX_PENDING as usize,
            });
        }
        Ok(())
    }

    /// A ticket as a closed row.
    pub fn closed(&self, key: &str, ticket: &Ticket, y: Option<f64>) -> Closed {
        Closed {
            row: ticket.row,
            key: key.to_owned(),
            segment: self.segment(ticket.account).to_owned(),
            id: ticket.id.as_ref().map(|(id, _)| id.to_string()).unwrap_or_default(),
            baseline: ticket.stake.baseline.to_vec(),
            prediction: ticket.stake.prediction.to_vec(),
            weight: ticket.stake.weight,
            y,
        }
    }
}

impl Counter<'_> {
    /// Predicts `scratch.stake`, reserves what that may cost, and gives its account.
    #[inline(always)]
    pub fn open(&mut self, request: &Request<'_>, row: &Row<'_>) -> u32 {
        let number = self.desk.open_account(request.segment, self.rules.terms.promise);
        let account = self.desk.account(number);
        let (ask, faulty) = self.mind.quote(self.rules, account, (request, row), self.scratch);
        let stake = &self.scratch.stake;
        account.open(stake, ask);
        let counts = &mut self.desk.counts;
        counts.rows += 1;
        counts.guarded += u64::from(stake.share < 1.0 && !self.rules.shadow);
        counts.faulty += u64::from(faulty);
        if stake.weight > 0.0 {
            self.mind.learner.issue();
        }
        number
    }

    /// Settles the round that was just opened, without making it wait.
    #[inline(always)]
    pub fn settle_at_once(&mut self, row: &Row<'_>, account: u32, y: f64) {
        let Scratch { stake, work, scores, .. } = self.scratch;
        scores.push(self.mind.book(self.rules, self.desk, (stake, account), y));
        if stake.weight > 0.0 {
            self.mind.learn(self.rules, row, stake, y, true, work);
        }
    }

    /// Makes the round that was just opened wait for its label, and gives its slot.
    #[inline]
    pub fn keep(
        &mut self,
        (request, row): (&Request<'_>, &Row<'_>),
        account: u32,
        id: Option<&str>,
        number: u64,
        expires: bool,
    ) -> u32 {
        let slot = self.desk.take_slot();
        let id = id.map(|id| (id.into(), self.remember(id, request, account, State::Open(slot))));
        let stake = self.scratch.stake.clone();
        let ticket = &mut self.desk.tickets[slot as usize];
        if stake.weight > 0.0 && request.proposal.is_none() {
            ticket.lesson.keep(row, &self.scratch.work);
        }
        (ticket.round, ticket.row, ticket.account) = (self.desk.counts.rows, number, account);
        (ticket.stake, ticket.id) = (stake, id);
        if expires {
            ticket.deadline = self
                .desk
                .clock
                .max(request.time)
                .zip(self.rules.expire_time)
                .map(|(now, life)| now.saturating_add(life));
            self.desk.let_expire(slot);
        }
        slot
    }

    pub fn remember(&mut self, id: &str, request: &Request<'_>, account: u32, state: State) -> u64 {
        // A job forgets only before its first new id, so that all of it is known if it runs again.
        if self.rules.job == 0
            || std::mem::replace(&mut self.desk.job, self.rules.job) != self.rules.job
        {
            self.desk.ids.forget(self.rules.id_horizon(self.live));
        }
        let stake = &self.scratch.stake;
        let (baseline, prediction) = (stake.baseline.clone(), stake.prediction.clone());
        let (hash, fingerprint) = (IdHash::new(id), request.fingerprint());
        self.desk.ids.add(Known {
            hash,
            fingerprint,
            baseline,
            prediction,
            weight: stake.weight,
            account,
            state,
        })
    }

    /// Ends a pending round, with a label or without, and leaves its id in `state`.
    #[inline]
    pub fn close(&mut self, slot: u32, y: Option<f64>, state: State) {
        let ticket = &self.desk.tickets[slot as usize];
        if self.rules.journal && (!self.live || state == State::Expired) {
            self.scratch.journal.push(self.desk.closed(self.key, ticket, y));
        }
        if let Some((_, number)) = ticket.id {
            self.desk.ids.set(number, state);
        }
        let ticket = &mut self.desk.tickets[slot as usize];
        let (stake, account, round) =
            (std::mem::take(&mut ticket.stake), ticket.account, ticket.round);
        match y {
            Some(y) => {
                self.scratch.scores.push(self.mind.book(
                    self.rules,
                    self.desk,
                    (&stake, account),
                    y,
                ));
                let work = &mut self.scratch.work;
                if let Some(row) =
                    self.desk.tickets[slot as usize].lesson.recall(&self.rules.setup, work)
                {
                    self.mind.learn(self.rules, &row, &stake, y, false, work);
                }
            }
            None => self.desk.account(account).budget.release(stake.risk),
        }
        let counts = &mut self.desk.counts;
        if state == State::Expired {
            counts.expired += 1;
        } else {
            counts.wait += (counts.rows.saturating_sub(round) as f64 - counts.wait) / 16.0;
        }
        self.desk.vacate(slot);
    }

    /// Moves the clock forward to `time`.
    #[inline]
    pub fn tick(&mut self, time: Option<Time>) {
        self.desk.clock = self.desk.clock.max(time);
    }

    #[inline]
    pub fn expire(&mut self) {
        while let Some(slot) = self.desk.next_expired(self.rules.expire_rows) {
            self.close(slot, self.rules.expire_label, State::Expired);
        }
    }
}
