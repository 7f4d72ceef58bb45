//! The labels that a replay has read, and holds back for as long as they would have taken live.

use serde::{Deserialize, Serialize};

use super::queue::DueQueue;
use super::{IdHash, NewLabel, Pending};
use crate::Time;

/// When a pending prediction gets its label. They sort by when they are due, then by round.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DelayedLabel {
    /// A round or a time, as [`HeldLabels::by_clock`] says.
    pub due: i64,
    pub round: u64,
    pub slot: u32,
    /// When its outcome happens, before which no count of rounds can deliver it.
    pub happens: Option<Time>,
}

/// A later label for an id that has had one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct DelayedRevision {
    due: i64,
    /// Keeps revisions that are due together in the order in which they were read.
    number: u64,
    id: IdHash,
    y_bits: u64,
    label_time: Option<Time>,
}

/// What a replay delivers next.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Delivery {
    Label(DelayedLabel),
    Revision(IdHash, NewLabel),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct HeldLabels {
    #[serde(rename = "held")]
    labels: DueQueue<DelayedLabel>,
    /// Whether labels are due at times, and not after numbers of rounds.
    pub by_clock: bool,
    #[serde(default, skip_serializing_if = "DueQueue::is_empty")]
    revisions: DueQueue<DelayedRevision>,
    #[serde(default)]
    revisions_read: u64,
}

impl DelayedRevision {
    fn delivery(self) -> Delivery {
        let y = f64::from_bits(self.y_bits);
        Delivery::Revision(self.id, NewLabel { y, time: self.label_time, fell_back: false })
    }
}

impl HeldLabels {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.revisions.is_empty()
    }

    /// The latest time at which anything is due, if a clock decides that.
    pub fn last_due(&self) -> Option<Time> {
        let (labels, revisions) = (self.labels.sorted(), self.revisions.sorted());
        let last =
            labels.last().map(|label| label.due).max(revisions.last().map(|revision| revision.due));
        last.filter(|_| self.by_clock)
    }

    pub fn has_revisions(&self) -> bool {
        !self.revisions.is_empty()
    }

    pub fn is_sound(&self, slots: usize, is_label: impl Fn(f64) -> bool) -> bool {
        self.all().all(|delivery| match delivery {
            Delivery::Label(label) => label.round != 0 && (label.slot as usize) < slots,
            Delivery::Revision(_, label) => is_label(label.y),
        })
    }

    /// All that is held, in an order in which it can be delivered.
    pub fn all(&self) -> impl Iterator<Item = Delivery> {
        let revisions = self.revisions.sorted().into_iter().map(DelayedRevision::delivery);
        self.labels.sorted().into_iter().map(Delivery::Label).chain(revisions)
    }

    #[inline]
    pub fn hold(&mut self, due: i64, (slot, round): (u32, u64), happens: Option<Time>) {
        self.labels.push(DelayedLabel { due, round, slot, happens });
    }

    pub fn hold_revision(&mut self, due: i64, id: IdHash, label: NewLabel) {
        self.revisions_read += 1;
        let (number, y_bits) = (self.revisions_read, label.y.to_bits());
        self.revisions.push(DelayedRevision { due, number, id, y_bits, label_time: label.time });
    }

    /// The next delivery that is due by `now`, a round or a time. The `clock` shows which outcomes
    /// have happened.
    #[inline]
    pub fn next_due(
        &mut self,
        now: i64,
        clock: Option<Time>,
        pending: &Pending,
    ) -> Option<Delivery> {
        let is_due =
            |label: &DelayedLabel| label.due <= now && (label.happens <= clock || now == i64::MAX);
        let Some(label) = self.labels.pop_if(is_due) else {
            let revision = self.revisions.pop_if(|revision| revision.due <= now);
            return revision.map(DelayedRevision::delivery);
        };
        if let Some((next, later)) = self.labels.upcoming(0).zip(self.labels.upcoming(1)) {
            pending.prefetch(next.slot, later.slot);
        }
        Some(Delivery::Label(label))
    }
}
