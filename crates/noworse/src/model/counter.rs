//! The life of a round on one ledger: opened, kept, then settled or expired.

use super::desk::{Desk, Ticket};
use super::ids::{IdHash, Known, State};
use super::rules::Rules;
use super::series::{Mind, Scratch};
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
            self.scratch.fresh = Some(number);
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
                let fresh = self.scratch.fresh.take() == Some(self.desk.tickets[slot as usize].row);
                let work = &mut self.scratch.work;
                if let Some(row) =
                    self.desk.tickets[slot as usize].lesson.recall(&self.rules.setup, work)
                {
                    self.mind.learn(self.rules, &row, &stake, y, fresh, work);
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
