//! When a prediction stops waiting for its label, and frees its reservation.

use serde::{Deserialize, Serialize};

use super::queue::DueQueue;
use super::{Pending, PendingPrediction};
use crate::{Span, Time};

/// By default a prediction also expires after this many later ones, which bounds memory.
const MOST_LATER_ROUNDS: u64 = 1_000_000;

/// By default, labels must have come for predictions that were due at least this much later.
const LEAST_PATIENCE: i64 = 30 * Span::DAY;

/// A step of the clock up to this long needs no second witness. It is longer than a quarter and
/// shorter than a mistyped year.
const PLAIN_STEP: u64 = 100 * Span::DAY as u64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ExpiryRule {
    /// The default: once labels have come for predictions that were due much later. A replay knows that
    /// a label which it holds will come, and waits for it unless the expiry is the label's window.
    Overtaken { is_window: bool },
    /// A stated number of later predictions.
    Rounds(u64),
    /// A stated duration after the prediction was issued.
    Duration(Span),
}

impl ExpiryRule {
    pub fn new(expire_after: Option<Span>, is_window: bool) -> Self {
        match expire_after {
            None => Self::Overtaken { is_window },
            Some(Span::Rows(rounds)) => Self::Rounds(rounds),
            Some(duration) => Self::Duration(duration),
        }
    }

    /// How many later predictions make one expire.
    #[inline]
    pub fn rounds(self) -> Option<u64> {
        match self {
            Self::Overtaken { .. } => Some(MOST_LATER_ROUNDS),
            Self::Rounds(rounds) => Some(rounds),
            Self::Duration(_) => None,
        }
    }

    /// When a prediction that is issued at `start` expires, if a duration decides that.
    #[inline]
    pub fn deadline(self, start: Time) -> Option<Time> {
        if let Self::Duration(life) = self { life.after(start) } else { None }
    }

    #[inline]
    fn spares(self, prediction: &PendingPrediction) -> bool {
        prediction.is_expired
            || self == (Self::Overtaken { is_window: false }) && prediction.held.is_some()
    }
}

/// A ledger's present time, which one wrong time does not move.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    #[serde(rename = "clock")]
    now: Option<Time>,
    /// The last time given, if it was too far from `now` to be believed on its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    doubted: Option<Time>,
}

impl Clock {
    #[inline(always)]
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// The time by which deadlines are judged: none, while either it or the clock may be wrong.
    #[inline(always)]
    pub fn trusted(&self) -> Option<Time> {
        self.now.filter(|_| self.doubted.is_none())
    }

    /// Takes a prediction's time. A leap is believed once a second, different time agrees.
    #[inline]
    pub fn tick(&mut self, time: Option<Time>) {
        let Some((time, now)) = time.zip(self.now.or(time)) else { return };
        let agrees = |other: Time| other != time && (other > now) == (time > now);
        if time.abs_diff(now) <= PLAIN_STEP || self.doubted.is_some_and(agrees) {
            self.set(time);
        } else {
            self.doubted = Some(time);
        }
    }

    /// Takes a time that is known to be right. The clock goes back only if it was far ahead.
    #[inline]
    pub fn set(&mut self, time: Time) {
        let kept = self.now.filter(|&now| now > time && now.abs_diff(time) <= PLAIN_STEP);
        *self = Self { now: kept.or(Some(time)), doubted: None };
    }
}

/// How far the labels have got.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct LabelProgress {
    /// The two latest distinct due times that labels have come for.
    recent: [Option<Time>; 2],
    /// The latest time that the labels of three distinct due times in a row have all reached, so
    /// that a wrong time never counts.
    labelled: Option<Time>,
    /// The latest issue time. Labels that come early, such as cancellations, say nothing about
    /// what is due after it.
    issued: Option<Time>,
    /// The most that any label has been overtaken by those of later predictions.
    overtaken: i64,
}

impl LabelProgress {
    /// Notes a new prediction, and gives its due time. That is never before the labels' progress,
    /// so a time that is wrongly long ago neither expires at once nor looks overtaken.
    #[inline(always)]
    pub fn note_issue(&mut self, issued: Option<Time>, due: Option<Time>) -> Option<Time> {
        let due = due?;
        self.issued = self.issued.max(issued.or(Some(due)));
        self.reached().max(Some(due))
    }

    /// Notes that a prediction with this due time has got its label.
    #[inline(always)]
    pub fn note_label(&mut self, due: Option<Time>) {
        let Some(time) = due else { return };
        if let Some(reached) = self.reached() {
            self.overtaken = self.overtaken.max(reached.saturating_sub(time));
        }
        let [last, before] = self.recent;
        if due != last && due != before {
            self.labelled = self.labelled.max(due.min(last).min(before));
            self.recent = [due, last];
        }
    }

    #[inline]
    fn reached(&self) -> Option<Time> {
        self.labelled.min(self.issued)
    }

    /// Predictions that were due by this time have waited long enough.
    #[inline]
    pub fn cutoff(&self) -> Option<Time> {
        let patience = self.overtaken.saturating_mul(3).max(LEAST_PATIENCE);
        self.reached().map(|reached| reached.saturating_sub(patience))
    }
}

/// The order in which pending predictions expire. Entries of those that have closed are skipped.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Expiry {
    pub progress: LabelProgress,
    /// Each prediction's round and slot.
    #[serde(skip)]
    by_round: DueQueue<(u64, u32)>,
    /// The same after its deadline, or by default after its due time.
    #[serde(skip)]
    by_time: DueQueue<(Time, u64, u32)>,
    /// The same after the end of its window.
    #[serde(skip)]
    by_window: DueQueue<(Time, u64, u32)>,
}

impl Expiry {
    /// Lets a prediction expire, with a deadline that counts from `start`.
    #[inline]
    pub fn schedule(
        &mut self,
        rule: ExpiryRule,
        (slot, prediction): (u32, &mut PendingPrediction),
        start: Option<Time>,
    ) {
        if let Some(end) = prediction.window {
            return self.by_window.push((end, prediction.round, slot));
        }
        if rule.spares(prediction) {
            return;
        }
        let time = match rule {
            ExpiryRule::Overtaken { .. } => prediction.due,
            ExpiryRule::Rounds(_) => None,
            ExpiryRule::Duration(life) => {
                prediction.deadline = prediction.deadline.or_else(|| life.after(start?));
                prediction.deadline
            }
        };
        if rule.rounds().is_some() {
            self.by_round.push((prediction.round, slot));
        }
        if let Some(time) = time {
            self.by_time.push((time, prediction.round, slot));
        }
    }

    /// Schedules all pending predictions afresh: after loading, or under a new rule.
    pub fn reschedule(&mut self, rule: ExpiryRule, pending: &mut Pending, now: Option<Time>) {
        (self.by_round, self.by_time, self.by_window) = Default::default();
        for (slot, prediction) in pending.iter_mut() {
            // Format 1 has no due times, and by default had a deadline 30 days after them.
            if !matches!(rule, ExpiryRule::Duration(_))
                && let Some(deadline) = prediction.deadline.take()
            {
                prediction.due.get_or_insert(deadline.saturating_sub(LEAST_PATIENCE));
            }
            let start = prediction.due.map(|due| due.min(now.unwrap_or(due)));
            self.schedule(rule, (slot, prediction), start);
        }
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.by_round.is_empty() && self.by_time.is_empty() && self.by_window.is_empty()
    }

    /// The slot of the next prediction that has expired, when `rounds` have been issued.
    #[inline]
    pub fn next_expired(
        &mut self,
        rule: ExpiryRule,
        pending: &Pending,
        (rounds, clock): (u64, &Clock),
    ) -> Option<u32> {
        let has_closed = |&(end, _, _): &(Time, u64, u32)| Some(end) < clock.trusted();
        while let Some((_, round, slot)) = self.by_window.pop_if(has_closed) {
            if pending.holds(slot, round) {
                return Some(slot);
            }
        }
        let waits = |slot, round| pending.holds(slot, round) && !rule.spares(&pending[slot]);
        let is_old = |round| rule.rounds().is_some_and(|most| rounds.saturating_sub(round) >= most);
        while let Some((round, slot)) =
            self.by_round.pop_if(|&(round, slot)| is_old(round) || !waits(slot, round))
        {
            if waits(slot, round) {
                return Some(slot);
            }
        }
        let limit = match rule {
            ExpiryRule::Overtaken { .. } => self.progress.cutoff(),
            ExpiryRule::Rounds(_) | ExpiryRule::Duration(_) => clock.trusted(),
        };
        while let Some((_, round, slot)) =
            self.by_time.pop_if(|&(time, round, slot)| Some(time) < limit || !waits(slot, round))
        {
            if waits(slot, round) {
                return Some(slot);
            }
        }
        None
    }
}
