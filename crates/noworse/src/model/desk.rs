//! One key's ledger: its accounts, and the predictions that wait for labels.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::agenda::{Agenda, Held};
use super::ids::{Ids, State};
use super::rules::Rules;
use crate::Time;
use crate::contest::{self, Tally};
use crate::guard::{Account, Promise, Stake};
use crate::history::Score;
use crate::learn::{Lesson, prefetch};

/// A pending prediction.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Ticket {
    /// Its number on this desk from 1, or 0 in a vacant slot.
    pub round: u64,
    /// Its number among all of the model's rows.
    pub row: u64,
    pub account: u32,
    pub stake: Stake,
    pub lesson: Lesson,
    /// When it expires by the clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// Its label, while a replay holds that back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<f64>,
    /// Its id, and that id's number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<(Box<str>, u64)>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    pub rows: u64,
    pub guarded: u64,
    pub faulty: u64,
    pub expired: u64,
    pub late: u64,
    /// A running mean of how many predictions pass before a label comes.
    pub wait: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Desk {
    /// Account 0, for rows without a segment.
    main: Account,
    segments: IndexMap<String, Account, foldhash::fast::RandomState>,
    pub tickets: Vec<Ticket>,
    vacant: Vec<u32>,
    /// The round and slot of each ticket that can expire, oldest first.
    queue: VecDeque<(u64, u32)>,
    pub held: Agenda,
    pub by_clock: bool,
    pub ids: Ids,
    pub clock: Option<Time>,
    pub counts: Counts,
    pub tallies: Vec<Tally>,
    /// The last job that forgot old ids here.
    #[serde(skip)]
    pub job: u64,
}

impl Desk {
    pub fn new(rules: &Rules) -> Self {
        Self {
            main: Account::new(rules.terms.promise),
            segments: IndexMap::default(),
            tickets: Vec::new(),
            vacant: Vec::new(),
            queue: VecDeque::new(),
            held: Agenda::default(),
            by_clock: false,
            ids: Ids::default(),
            clock: None,
            counts: Counts::default(),
            tallies: vec![Tally::default(); rules.setup.challengers],
            job: 0,
        }
    }

    /// Whether loaded state is consistent with itself and with `rules`.
    pub fn is_sound(&self, rules: &Rules) -> bool {
        let (outputs, slots) = (rules.terms.loss.outputs(), self.tickets.len() as u32);
        let account_exists = |account: u32| account as usize <= self.segments.len();
        let ticket_fits = |Ticket { stake, account, held, .. }: &Ticket| {
            [&stake.baseline, &stake.proposal, &stake.prediction]
                .iter()
                .all(|point| point.len() == outputs)
                && stake.challengers.len() == outputs * rules.setup.challengers
                && account_exists(*account)
                && held.is_none_or(|y| rules.terms.check_label(y).is_ok())
        };
        let is_open = |slot: u32| self.tickets.get(slot as usize).map(|ticket| ticket.round != 0);
        self.tickets.iter().filter(|ticket| ticket.round != 0).all(ticket_fits)
            && self.vacant.len() <= self.tickets.len()
            && self.vacant.iter().all(|&slot| is_open(slot) == Some(false))
            && self.queue.iter().all(|&(round, slot)| round != 0 && slot < slots)
            && self.held.iter().all(|held| held.round != 0 && held.slot < slots)
            && self.ids.iter().all(|known| {
                (known.baseline.len(), known.prediction.len()) == (outputs, outputs)
                    && account_exists(known.account)
                    && !matches!(known.state, State::Open(slot) if is_open(slot) != Some(true))
            })
            && self.tallies.len() == rules.setup.challengers
            && self.accounts().all(|(_, account)| *account.budget.promise() == rules.terms.promise)
    }

    /// Each account in order, with its segment.
    pub fn accounts(&self) -> impl Iterator<Item = (&str, &Account)> {
        std::iter::once(("", &self.main))
            .chain(self.segments.iter().map(|(name, account)| (name.as_str(), account)))
    }

    #[inline]
    pub fn find_account(&self, segment: &str) -> Option<&Account> {
        if segment.is_empty() { Some(&self.main) } else { self.segments.get(segment) }
    }

    /// The number of a segment's account, which is opened if need be.
    #[inline(always)]
    pub fn open_account(&mut self, segment: &str, promise: &Promise) -> u32 {
        if segment.is_empty() { 0 } else { self.open_segment(segment, promise) }
    }

    fn open_segment(&mut self, segment: &str, promise: &Promise) -> u32 {
        let index = match self.segments.get_index_of(segment) {
            Some(index) => index,
            None => self.segments.insert_full(segment.to_owned(), Account::new(*promise)).0,
        };
        index as u32 + 1
    }

    #[inline]
    pub fn account(&mut self, number: u32) -> &mut Account {
        number.checked_sub(1).map_or(&mut self.main, |index| &mut self.segments[index as usize])
    }

    /// Books a label on an account, and gives the round's score.
    #[inline(always)]
    pub fn book(&mut self, rules: Rules, (stake, account): (&Stake, u32), y: f64) -> Score {
        let losses = self.account(account).settle(rules.terms, stake, y);
        if rules.setup.challengers > 0 {
            contest::score(&mut self.tallies, rules.terms.loss, stake, y, losses.baseline);
        }
        Score::new(rules.terms.loss, stake, y, losses, self.clock)
    }

    pub fn segment(&self, account: u32) -> &str {
        account
            .checked_sub(1)
            .and_then(|index| self.segments.get_index(index as usize))
            .map_or("", |(name, _)| name)
    }

    #[inline]
    pub fn pending(&self) -> usize {
        self.tickets.len().saturating_sub(self.vacant.len())
    }

    /// A slot for a new ticket. It keeps the memory of the last lesson there.
    #[inline]
    pub fn take_slot(&mut self) -> u32 {
        self.vacant.pop().unwrap_or_else(|| {
            self.tickets.push(Ticket::default());
            self.tickets.len() as u32 - 1
        })
    }

    #[inline]
    pub fn vacate(&mut self, slot: u32) {
        let ticket = &mut self.tickets[slot as usize];
        (ticket.round, ticket.id, ticket.deadline, ticket.held) = (0, None, None, None);
        ticket.stake = Stake::default();
        ticket.lesson.clear();
        self.vacant.push(slot);
    }

    /// Whether `slot` still holds the ticket of `round`.
    #[inline]
    pub fn holds(&self, slot: u32, round: u64) -> bool {
        self.tickets[slot as usize].round == round && round != 0
    }

    pub fn let_expire(&mut self, slot: u32) {
        self.queue.push_back((self.tickets[slot as usize].round, slot));
    }

    #[inline(always)]
    pub fn may_expire(&self) -> bool {
        !self.queue.is_empty()
    }

    /// The slot of the next ticket that has expired.
    #[inline]
    pub fn next_expired(&mut self, after_rows: u64) -> Option<u32> {
        loop {
            let &(round, slot) = self.queue.front()?;
            let open = self.holds(slot, round);
            let overdue = self.tickets[slot as usize]
                .deadline
                .is_some_and(|deadline| self.clock > Some(deadline));
            if open && !overdue && self.counts.rows.saturating_sub(round) < after_rows {
                return None;
            }
            self.queue.pop_front();
            if open {
                return Some(slot);
            }
        }
    }

    /// The next held label that is due by `now`.
    #[inline]
    pub fn next_due(&mut self, now: i64) -> Option<Held> {
        let due = self
            .held
            .pop_if(|held| held.due <= now && (held.happens <= self.clock || now == i64::MAX))?;
        // After a long delay, tickets and their lessons have left the cache.
        let ticket = |nth| self.held.upcoming(nth).map(|held| &self.tickets[held.slot as usize]);
        if let Some((next, later)) = ticket(0).zip(ticket(1)) {
            next.lesson.prefetch();
            prefetch(&later.lesson);
            prefetch(&later.stake);
            prefetch(&later.round);
        }
        Some(due)
    }

    /// A held label, unless it comes after its prediction expires.
    #[inline]
    pub fn timely_label(&self, held: &Held) -> Option<f64> {
        let ticket = &self.tickets[held.slot as usize];
        let late = self.by_clock && ticket.deadline.is_some_and(|deadline| held.due > deadline);
        ticket.held.filter(|_| ticket.round == held.round && !late)
    }
}
