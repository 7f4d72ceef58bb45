//! When a replay delivers the labels that it holds back.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Time;

/// When a replay will deliver a ticket's label. They sort by when they are due, then by round.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Held {
    /// A round or a time, as the desk's `by_clock` says.
    pub due: i64,
    pub round: u64,
    pub slot: u32,
    /// When its outcome happens, before which no count of rounds can deliver it.
    pub happens: Option<Time>,
}

/// A priority queue that is a plain queue for entries that come in order, as most do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Held>", into = "Vec<Held>")]
pub(super) struct Agenda {
    in_order: VecDeque<Held>,
    others: BinaryHeap<Reverse<Held>>,
}

impl Agenda {
    #[inline]
    pub fn len(&self) -> usize {
        self.in_order.len() + self.others.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Held> {
        self.in_order.iter().chain(self.others.iter().map(|Reverse(held)| held))
    }

    /// The entry that is most likely `nth` to leave.
    #[inline]
    pub fn upcoming(&self, nth: usize) -> Option<&Held> {
        self.in_order.get(nth)
    }

    #[inline]
    pub fn push(&mut self, held: Held) {
        if self.in_order.back().is_none_or(|last| *last <= held) {
            self.in_order.push_back(held);
        } else {
            self.others.push(Reverse(held));
        }
    }

    /// Takes the least entry, if it `is_due`.
    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce(&Held) -> bool) -> Option<Held> {
        match self.others.peek() {
            Some(Reverse(other)) if self.in_order.front().is_none_or(|first| other < first) => {
                is_due(other).then(|| self.others.pop())?.map(|Reverse(held)| held)
            }
            _ => self.in_order.pop_front_if(|first| is_due(first)),
        }
    }
}

impl From<Vec<Held>> for Agenda {
    fn from(mut entries: Vec<Held>) -> Self {
        entries.sort_unstable();
        Self { in_order: entries.into(), others: BinaryHeap::new() }
    }
}

impl From<Agenda> for Vec<Held> {
    fn from(agenda: Agenda) -> Self {
        let mut entries: Self = agenda.iter().copied().collect();
        entries.sort_unstable();
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_leave_by_when_they_are_due_whatever_order_they_came_in() {
        let mut agenda = Agenda::default();
        for (due, round) in [5, 9, 2, 9, 7, 12, 5].into_iter().zip(1..) {
            agenda.push(Held { due, round, slot: 0, happens: None });
        }
        let rounds =
            std::iter::from_fn(|| agenda.pop_if(|held| held.due <= 9)).map(|held| held.round);
        assert_eq!(rounds.collect::<Vec<_>>(), [3, 1, 7, 5, 2, 4]);
        assert_eq!(agenda.len(), 1);
    }
}
