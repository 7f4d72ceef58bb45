//! The life of a round on one ledger: opened, kept, then settled or expired.

use super::desk::{Desk, Ticket};
use super::ids::{IdHash, Known, State};
use super::rules::Rules;
use super::series::{Mind, Scratch};
use super::special::specialised;
use crate::guard::Stake;
use crate::learn::Simd;
use crate::options::MAX_PENDING;
use crate::{Closed, Error, Prediction, Request, Result, Row, Time};

/// One ledger of one key, with all that a round touches.
pub(super) struct Counter<'a> {
    pub rules: &'a Rules,
    pub key: &'a str,
    pub mind: &'a mut Mind,
    pub desk: &'a mut Desk,
    pub scratch: &'a mut Scratch,
    pub live: bool,
}

/// What becomes of a round once it is predicted.
#[derive(Debug, Clone, Copy)]
pub(super) enum Next {
    /// It is settled with this label.
    Settle(f64),
    /// It waits in this slot.
    Wait(u32),
}

impl Desk {
    /// The first answer to `id`, if it was asked before.
    #[inline]
    pub fn first_answer(
        &self,
        (id, hash): (&str, IdHash),
        request: &Request<'_>,
    ) -> Result<Option<Prediction>> {
        let Some((_, known)) = self.ids.find(hash) else { return Ok(None) };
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
    /// Predicts `scratch.stake`, and settles it without making it wait. Gives its account.
    #[inline(always)]
    pub fn settle_at_once(&mut self, request: &Request<'_>, row: &Row<'_>, y: f64) -> u32 {
        self.play(request, row, Next::Settle(y))
    }

    /// Predicts `scratch.stake`, makes it wait for its label, and gives its slot.
    #[inline]
    pub fn keep(
        &mut self,
        (request, row): (&Request<'_>, &Row<'_>),
        id: Option<(&str, IdHash)>,
        number: u64,
        expires: bool,
    ) -> u32 {
        let slot = self.desk.take_slot();
        self.desk.tickets[slot as usize].row = number;
        let account = self.play(request, row, Next::Wait(slot));
        let id = id.map(|(id, hash)| {
            (id.into(), self.remember(hash, request, account, State::Open(slot)))
        });
        let ticket = &mut self.desk.tickets[slot as usize];
        (ticket.round, ticket.account, ticket.id) = (self.desk.counts.rows, account, id);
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

    #[inline(never)]
    fn play(&mut self, request: &Request<'_>, row: &Row<'_>, next: Next) -> u32 {
        let Self { rules, mind, desk, scratch, .. } = self;
        let account = desk.open_account(request.segment, &rules.terms.promise);
        specialised!(scratch.work.level, |simd, rules| {
            mind.play(simd, rules, (request, row), (account, next), desk, scratch)
        });
        account
    }

    pub fn remember(
        &mut self,
        hash: IdHash,
        request: &Request<'_>,
        account: u32,
        state: State,
    ) -> u64 {
        // A job forgets only before its first new id, so that all of it is known if it runs again.
        if self.rules.job == 0
            || std::mem::replace(&mut self.desk.job, self.rules.job) != self.rules.job
        {
            self.desk.ids.forget(self.rules.id_horizon(self.live));
        }
        let stake = &self.scratch.stake;
        let (baseline, prediction) = (stake.baseline.clone(), stake.prediction.clone());
        let fingerprint = request.fingerprint();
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
    pub fn close(&mut self, slot: u32, y: Option<f64>, state: State) {
        let ticket = &self.desk.tickets[slot as usize];
        // Only a damaged model has an id that leads to a vacant slot.
        if ticket.round == 0 {
            return;
        }
        if self.rules.journal && (!self.live || state == State::Expired) {
            self.scratch.journal.push(self.desk.closed(self.key, ticket, y));
        }
        if let Some((_, number)) = ticket.id {
            self.desk.ids.set(number, state);
        }
        let Self { rules, mind, desk, scratch, .. } = self;
        let &Ticket { round, account, stake: Stake { risk, .. }, .. } =
            &desk.tickets[slot as usize];
        match y {
            Some(y) => specialised!(scratch.work.level, |simd, rules| {
                mind.settle(simd, rules, (slot, y), desk, scratch)
            }),
            None => desk.account(account).budget.release(risk),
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

    #[inline(always)]
    pub fn expire(&mut self) {
        while self.desk.may_expire()
            && let Some(slot) = self.desk.next_expired(self.rules.expire_rows)
        {
            self.close(slot, self.rules.expire_label, State::Expired);
        }
    }
}

impl Mind {
    /// Predicts `scratch.stake` on an account, reserves what that may cost, and does what is `next`.
    #[inline(always)]
    pub fn play<S: Simd>(
        &mut self,
        simd: S,
        rules: Rules,
        (request, row): (&Request<'_>, &Row<'_>),
        (number, next): (u32, Next),
        desk: &mut Desk,
        scratch: &mut Scratch,
    ) {
        let account = desk.account(number);
        let (ask, faulty) = self.quote(simd, rules, account, (request, row), scratch);
        let Scratch { stake, work, scores, fresh, .. } = scratch;
        account.open(stake, ask);
        desk.counts.rows += 1;
        desk.counts.guarded += u64::from(stake.share < 1.0 && !rules.shadow);
        desk.counts.faulty += u64::from(faulty);
        if stake.weight > 0.0 {
            self.learner.issue();
        }
        let teaches = stake.weight > 0.0 && request.proposal.is_none();
        match next {
            Next::Settle(y) => {
                scores.push(desk.book(rules, (stake, number), y));
                self.average(rules, y, stake.weight);
                if teaches {
                    self.learn(simd, rules, (row, stake, y), true, work);
                }
            }
            Next::Wait(slot) => {
                let ticket = &mut desk.tickets[slot as usize];
                ticket.stake = stake.clone();
                if teaches {
                    ticket.lesson.keep(rules.setup, row, work);
                    *fresh = Some(ticket.row);
                }
            }
        }
    }

    /// Books the label of the ticket in a slot, and learns from it.
    #[inline(always)]
    fn settle<S: Simd>(
        &mut self,
        simd: S,
        rules: Rules,
        (slot, y): (u32, f64),
        desk: &mut Desk,
        scratch: &mut Scratch,
    ) {
        let ticket = &mut desk.tickets[slot as usize];
        let (stake, account) = (std::mem::take(&mut ticket.stake), ticket.account);
        let fresh = scratch.fresh.take() == Some(ticket.row);
        self.average(rules, y, stake.weight);
        if let Some(row) = ticket.lesson.recall(rules.setup, &mut scratch.work) {
            self.learn(simd, rules, (&row, &stake, y), fresh, &mut scratch.work);
        }
        scratch.scores.push(desk.book(rules, (&stake, account), y));
    }
}
