//! Label windows: a label is provisional until its prediction's window closes, and is booked then.
//!
//! So the labels of one class cannot teach before those of the other, and the reservation covers
//! whichever label is the last. `expire_label` makes the expiry such a window.

use super::Model;
use super::config::Config;
use super::key::{KeyState, Scratch, Stage};
use super::round::RoundContext;
use crate::ledger::{Clock, IdHash, IdStatus, Ledger, NewLabel};
use crate::{Learned, Time};

impl RoundContext<'_> {
    /// Takes a label for the prediction in `slot`: provisionally, if that has a window. It gives
    /// `None` if the label became known after the window, which then closes.
    #[inline]
    pub fn take_label(&mut self, slot: u32, label: NewLabel) -> Option<Learned> {
        let prediction = &self.ledger.pending[slot];
        if prediction.window.is_none() && self.config.expire_label.is_none()
            || prediction.is_expired
        {
            self.settle(slot, label);
            return Some(Learned::Settled);
        }
        self.take_provisional(slot, label)
    }

    #[inline(never)]
    fn take_provisional(&mut self, slot: u32, label: NewLabel) -> Option<Learned> {
        if label.fell_back {
            self.ledger.serve_baseline(slot);
        }
        let Ledger { pending, ids, books, expiry, .. } = &mut *self.ledger;
        let prediction = &mut pending[slot];
        prediction.held = None;
        if prediction.window.is_some_and(|end| label.time > Some(end)) {
            let number = prediction.id.as_ref().map(|(_, number)| *number);
            let mut is_new = true;
            number.into_iter().for_each(|number| {
                ids.update(number, |record| is_new = record.note_replaced(label.y))
            });
            books.counts.late +=
                u64::from(is_new && prediction.provisional.is_none_or(|(y, _)| y != label.y));
            return None;
        }
        expiry.progress.note_label(prediction.due);
        let Some((y, time)) = prediction.provisional else {
            prediction.provisional = Some((label.y, label.time));
            return Some(Learned::Settled);
        };
        if !label.replaces(y, time, true) {
            prediction.provisional = Some((y, time.max(label.time.filter(|_| label.y == y))));
            return Some(Learned::Repeat);
        }
        prediction.provisional = Some((label.y, label.time.max(time)));
        if let Some((_, number)) = prediction.id {
            ids.update(number, |record| _ = record.note_replaced(y));
        }
        Some(Learned::Revised)
    }

    /// Takes a label for an id that is no longer pending. After a window it is counted as late and
    /// gives `None`, unless its own time shows that it was known inside the window.
    pub fn relabel(&mut self, hash: IdHash, label: NewLabel) -> Option<Learned> {
        let (record, implied) = (self.ledger.ids.find_mut(hash)?, self.config.expire_label);
        let is_timely = label.time.is_some() && label.time <= record.window();
        if record.window().is_some() || implied.is_some() {
            let booked = record.status.label().or(implied);
            if !is_timely {
                let is_repeat = booked.is_some_and(|y| {
                    y == label.y
                        || record.status.label().is_some() && !record.is_revised_by(y, label)
                });
                self.ledger.books.counts.late += u64::from(
                    !is_repeat && record.note_replaced(label.y) && record.status != IdStatus::Late,
                );
                return is_repeat.then_some(Learned::Repeat);
            }
            if record.status.label().is_none() {
                record.status = implied.map_or(record.status, IdStatus::Settled);
            }
        }
        self.ledger.relabel(self.config.terms, hash, label, &mut self.scratch.scores)
    }

    /// Closes the windows that have ended by `end`, without moving the clock.
    pub fn close_windows(&mut self, end: Option<Time>) {
        if let Some(end) = end.filter(|_| self.config.has_windows()) {
            let mut clock = Clock::default();
            clock.set(end.saturating_add(1));
            self.expire_by(clock);
            self.expire_stated(clock.now());
        }
    }
}

impl KeyState {
    /// A copy of the replay's ledger in which all that it holds has been delivered, where working
    /// that out takes more than [`FinalBooks`](super::delivery::FinalBooks) can do.
    pub(super) fn finished(
        &self,
        config: &Config,
        key: &str,
        scratch: &mut Scratch,
    ) -> Option<Box<Ledger>> {
        if !self.holds_labels() || !(config.is_panel() || config.has_windows()) {
            return None;
        }
        let mut copy = Self { replayed: self.replayed.clone(), ..Self::new(config) };
        let pending = copy.replayed.iter_mut().flat_map(|ledger| ledger.pending.iter_mut());
        pending.for_each(|(_, prediction)| prediction.forward_pass.clear());
        if let Some(panel) = &self.learner.panel {
            copy.learner.panel().held.clone_from(&panel.held);
        }
        copy.deliver_all(config, key, scratch);
        copy.replayed
    }

    /// Closes the windows that `stage` has left open, now that a later stage has reached `time`.
    #[inline(never)]
    pub(super) fn close_earlier_windows(
        &mut self,
        config: &Config,
        stage: Stage,
        time: Option<Time>,
        scratch: &mut Scratch,
    ) {
        if self.ledger_of(stage).is_some_and(|ledger| ledger.waiting() > 0) {
            let noted = scratch.journal.len();
            scratch.on(stage, |scratch| {
                self.context(config, "", stage, scratch)
                    .close_windows(time.map(|time| time.saturating_sub(1)))
            });
            scratch.journal.truncate(noted);
        }
    }
}

impl Model {
    /// Lets the windows that a replay has left open close as live time passes, and teach the learner.
    #[inline]
    pub(super) fn close_replayed_windows(&mut self, at: usize) {
        if self.config.has_windows() {
            let state = &mut self.saved.keys[at];
            let now = state.ledger(true).and_then(|ledger| ledger.clock.trusted());
            for stage in [Stage::Rehearsal, Stage::Replay] {
                state.close_earlier_windows(&self.config, stage, now, &mut self.scratch);
            }
            self.record_scores(false);
        }
    }
}
