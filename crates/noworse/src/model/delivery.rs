//! How a replay holds labels back and delivers them, and what its books will be once it has.

use foldhash::HashMap;

use super::config::Config;
use super::round::RoundContext;
use crate::history::Score;
use crate::ledger::{
    Books, Delivery, ExpiryRule, IdHash, IdRecord, IdStatus, Ledger, NewLabel, PendingPrediction,
};
use crate::{Closed, Learned, Span, Time};

/// When a replay delivers a label.
#[derive(Debug, Clone, Copy)]
pub(super) struct Arrival {
    /// The time, unless a number of rounds decides.
    pub at: Option<Time>,
    /// When the outcome happens, before which no number of rounds can deliver it.
    pub happens: Option<Time>,
}

impl RoundContext<'_> {
    /// The round or time at which a label is due that is read now, for a prediction of `round`.
    #[inline]
    fn due(&mut self, arrival: Option<Time>, round: u64) -> i64 {
        let rounds = if let Span::Rows(rounds) = self.config.delay { rounds } else { 0 };
        self.ledger.held.by_clock = arrival.is_some();
        arrival.unwrap_or(round.wrapping_add(rounds) as i64)
    }

    /// Holds `y` back for the prediction in `slot`.
    #[inline]
    pub fn hold(&mut self, slot: u32, y: f64, Arrival { at, happens }: Arrival) {
        let round = self.ledger.pending[slot].round;
        self.ledger.pending[slot].held = Some(y);
        let due = self.due(at, round);
        self.ledger.held.hold(due, (slot, round), happens.filter(|_| at.is_none()));
    }

    /// Holds back a later label for an id that has one.
    pub fn hold_revision(&mut self, id: IdHash, label: NewLabel, arrival: Option<Time>) {
        let due = self.due(arrival, self.ledger.books.counts.rows);
        self.ledger.held.hold_revision(due, id, label);
    }

    /// Takes a label for a prediction whose first one is still held, and so is not booked yet.
    pub fn relabel_held(&mut self, slot: u32, label: NewLabel) -> Learned {
        if self.ledger.pending[slot].held.replace(label.y) == Some(label.y) {
            return Learned::Repeat;
        }
        self.ledger.books.counts.revised += 1;
        Learned::Revised
    }

    #[inline(always)]
    pub fn deliver_due(&mut self) {
        let Ledger { held, clock, books, .. } = &*self.ledger;
        if !held.is_empty() {
            let rounds = books.counts.rows as i64;
            self.deliver(if held.by_clock { clock.now().unwrap_or(i64::MIN) } else { rounds });
        }
    }

    /// Delivers the held labels that are due by `now`, a round or a time.
    #[inline]
    pub fn deliver(&mut self, now: i64) {
        let clock = self.ledger.clock.now();
        while let Some(delivery) = self.ledger.held.next_due(now, clock, &self.ledger.pending) {
            match delivery {
                Delivery::Label(label) => self.deliver_label(label.slot, label.round, label.due),
                Delivery::Revision(id, label) => self.deliver_revision(id, label),
            }
        }
    }

    #[inline]
    fn deliver_label(&mut self, slot: u32, round: u64, due: i64) {
        let waits = |ledger: &Ledger| ledger.pending.holds(slot, round);
        if waits(self.ledger)
            && expires_first(self.config, self.ledger, &self.ledger.pending[slot], due)
        {
            self.expire(slot);
        }
        match self.ledger.pending[slot].held.filter(|_| waits(self.ledger)) {
            Some(y) => {
                // Only a window needs the time, to tell which of an id's labels is the last.
                let time =
                    Some(due).filter(|_| self.ledger.held.by_clock && self.config.has_windows());
                self.take_label(slot, NewLabel { y, time, fell_back: false });
            }
            // Its window has closed.
            None => self.ledger.books.counts.late += 1,
        }
    }

    fn deliver_revision(&mut self, id: IdHash, label: NewLabel) {
        match self.ledger.ids.find(id).map(|record| record.status) {
            Some(IdStatus::Open(slot)) if self.ledger.pending[slot].held.is_none() => {
                _ = self.take_label(slot, label)
            }
            Some(IdStatus::Open(slot)) => _ = self.relabel_held(slot, label),
            Some(_) => _ = self.relabel(id, label),
            None => {}
        }
    }
}

/// Whether its window or a stated expiry ends a prediction's wait before its label is `due`.
#[inline]
fn expires_first(
    config: &Config,
    ledger: &Ledger,
    prediction: &PendingPrediction,
    due: i64,
) -> bool {
    !prediction.is_expired
        && match (config.expiry, ledger.held.by_clock) {
            (_, by_clock) if prediction.window.is_some() => {
                by_clock && Some(due) > prediction.window
            }
            (ExpiryRule::Duration(_), true) => prediction.deadline.is_some_and(|end| due > end),
            (ExpiryRule::Rounds(most), false) => (due as u64).wrapping_sub(prediction.round) > most,
            _ => false,
        }
}

/// A ledger's books as they will be once the replay has delivered all that it holds, if labels have
/// no windows. The ledger itself is left as it is, so that a later run can go on with it.
pub(super) struct FinalBooks {
    pub books: Books,
    pub scores: Vec<Score>,
    /// The slot and the label of each pending prediction that closes.
    pub closed: Vec<(u32, f64)>,
}

impl FinalBooks {
    pub fn new(config: &Config, ledger: &Ledger) -> Self {
        let mut this = Self { books: ledger.books.clone(), scores: Vec::new(), closed: Vec::new() };
        let mut revised: HashMap<IdHash, IdRecord> = HashMap::default();
        let mut first_labels: HashMap<u32, IdStatus> = HashMap::default();
        for delivery in ledger.held.all() {
            match delivery {
                Delivery::Label(label) if ledger.pending.holds(label.slot, label.round) => {
                    let status = this.settle(config, ledger, label.slot, label.due);
                    first_labels
                        .extend(ledger.held.has_revisions().then_some((label.slot, status)));
                }
                Delivery::Label(_) => this.books.counts.late += 1,
                Delivery::Revision(id, label) => {
                    let Some(record) = ledger.ids.find(id) else { continue };
                    let record = revised.entry(id).or_insert_with(|| record.clone());
                    if let IdStatus::Open(slot) = record.status {
                        record.status = first_labels.get(&slot).copied().unwrap_or(IdStatus::Late);
                    }
                    this.books.relabel(
                        config.terms,
                        record,
                        label,
                        ledger.clock.now(),
                        &mut this.scores,
                    );
                }
            }
        }
        this
    }

    /// The rounds that close, as rows.
    pub fn rows<'a>(self, key: &'a str, ledger: &'a Ledger) -> impl Iterator<Item = Closed> {
        self.closed.into_iter().map(|(slot, y)| ledger.closed(key, &ledger.pending[slot], Some(y)))
    }

    fn settle(&mut self, config: &Config, ledger: &Ledger, slot: u32, due: i64) -> IdStatus {
        let (mut prediction, expired) = (&ledger.pending[slot], &mut None);
        let Some(y) = prediction.held else { return IdStatus::Late };
        if expires_first(config, ledger, prediction, due) {
            self.books.counts.expired += 1;
            self.books.account_mut(prediction.account).release(&prediction.issued);
            prediction =
                expired.insert(PendingPrediction { is_expired: true, ..prediction.clone() });
        }
        let now = ledger.clock.now();
        self.scores.push(self.books.settle_pending(config.terms, prediction, y, None, now));
        self.closed.push((slot, y));
        IdStatus::Settled(y)
    }
}
