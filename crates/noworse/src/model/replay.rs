//! Replaying history: each row is predicted, and its label is held back for as long as it would
//! have been live.

use super::agenda::Held;
use super::counter::Counter;
use super::examples::{Example, Examples, Fate, Replayed};
use super::ids::{IdHash, State};
use super::rules::Rules;
use super::series::{Scratch, Series, with_segment};
use super::{Model, keyed};
use crate::{Error, Result, Row, Span, Time};

/// How many rows are settled before the history takes their scores.
pub(super) const RUN: usize = 64;

impl Model {
    /// Goes through history in order: predict, then learn once the label is due.
    ///
    /// Keys run in parallel, with the same result as one by one. A refused row changes nothing and
    /// is listed in `out.errors`. Unless `skip_bad_rows`, no later row of its key is then replayed.
    /// A replay has a ledger of its own, and never touches the live one.
    ///
    /// ```
    /// use noworse::{Example, Features, LossKind, Model, Options, Replayed, Request};
    ///
    /// let features = Features::new();
    /// let rows = vec![Example::new(Request::new(&features).baseline(10.0), 12.0); 2000];
    /// let mut model = Model::new(Options::new(LossKind::Squared))?;
    /// let mut out = Replayed::default();
    /// model.replay(rows.as_slice(), false, &mut out);
    /// assert!(out.errors.is_empty() && (out.predictions[1999] - 12.0).abs() < 0.01);
    /// # Ok::<(), noworse::Error>(())
    /// ```
    pub fn replay<E: Examples + ?Sized>(
        &mut self,
        rows: &E,
        skip_bad_rows: bool,
        out: &mut Replayed,
    ) {
        let (count, outputs) = (rows.count(), self.rules.terms.loss.outputs());
        out.first_row = self.state.rows;
        out.errors.clear();
        out.fates.clear();
        out.fates.resize(count, Fate::Refused);
        for values in [&mut out.baselines, &mut out.predictions] {
            values.clear();
            values.resize(count * outputs, f64::NAN);
        }
        if rows.has_keys() {
            keyed::replay(self, rows, skip_bad_rows, out);
        } else {
            self.replay_one_key(rows, skip_bad_rows, out);
        }
        self.record_scores(false);
        self.state.rows += count as u64;
    }

    fn replay_one_key<E: Examples + ?Sized>(
        &mut self,
        rows: &E,
        skip_bad_rows: bool,
        out: &mut Replayed,
    ) {
        let (mut found, plain, mut index) = (self.state.series.get_index_of(""), rows.plain(), 0);
        while index < rows.count() {
            // The history takes scores faster in a loop of their own.
            if self.scratch.scores.len() >= RUN {
                self.record_scores(false);
            }
            if let Some((at, plain)) = found.zip(plain.as_ref()) {
                let end = rows.count().min(index + RUN);
                let series = &mut self.state.series[at];
                index =
                    series.replay_plain(&self.rules, (plain, index..end), &mut self.scratch, out);
                if index == end {
                    continue;
                }
            }
            if let Err(error) = self.replay_row(rows, index, &mut found, out) {
                out.errors.push((index, error));
                if !skip_bad_rows {
                    return;
                }
            }
            index += 1;
        }
    }

    /// `found` is the index of the one series, once there is one.
    #[inline(always)]
    fn replay_row<E: Examples + ?Sized>(
        &mut self,
        rows: &E,
        index: usize,
        found: &mut Option<usize>,
        out: &mut Replayed,
    ) -> Result<()> {
        let at = match *found {
            Some(at) => at,
            None => *found.insert(self.admit_key(&rows.get(index))?),
        };
        let series = &mut self.state.series[at];
        if index + 1 < rows.count() {
            series.mind.learner.prefetch(rows.row(index + 1).tokens);
        }
        let number = out.first_row + index as u64;
        let fate = series.replay(&self.rules, &rows.get(index), number, &mut self.scratch)?;
        out.record(index, fate, &self.scratch.stake.baseline, &self.scratch.stake.prediction);
        Ok(())
    }

    /// Makes the series for an example's new key, unless the example will be refused.
    pub(super) fn admit_key(&mut self, example: &Example<'_>) -> Result<usize> {
        self.rules.check_example(example)?;
        self.series_for(&example.request)
    }
}

impl Rules {
    /// Checks the label and times, and says when the label is due if a clock decides that.
    #[inline(always)]
    fn check_example(&self, example: &Example<'_>) -> Result<Option<Time>> {
        let Some(y) = example.y else { return Ok(None) };
        self.terms.check_label(y)?;
        let now = example.request.time;
        let due = match (example.label_time, self.delay, example.event_time) {
            (Some(arrival), ..) if now > Some(arrival) => {
                return Err(Error::value(
                    "label_time",
                    "at or after the time of its prediction",
                    "earlier",
                ));
            }
            (Some(arrival), ..) => Some(arrival),
            (None, Span::Time(delay), event) => {
                event.max(now).map(|time| time.saturating_add(delay))
            }
            (None, Span::Rows(0), Some(event)) => Some(event),
            (None, Span::Rows(_), _) => return Ok(None),
        };
        now.and(due)
            .map(Some)
            .ok_or_else(|| Error::value("time", "given, since it schedules labels", "missing"))
    }
}

impl Series {
    /// Replays one row, and leaves its baseline and prediction in `scratch.stake`.
    #[inline(always)]
    pub(super) fn replay(
        &mut self,
        rules: &Rules,
        example: &Example<'_>,
        number: u64,
        scratch: &mut Scratch,
    ) -> Result<Fate> {
        let request = &example.request;
        rules.admit(request, &mut scratch.stake.baseline)?;
        let due = rules.check_example(example)?;
        with_segment(
            request,
            #[inline(always)]
            |row| {
                if self.mind.fallback.fitted_rows < rules.baseline_rows {
                    self.mind.fallback.fit(
                        rules,
                        row,
                        example.y,
                        request.weight,
                        &mut scratch.fit_work,
                    );
                    return Ok(Fate::Fitted);
                }
                self.counter(rules, request.key, false, scratch).replay(example, row, due, number)
            },
        )
    }
}

impl Counter<'_> {
    #[inline(always)]
    fn replay(
        &mut self,
        example: &Example<'_>,
        row: &Row<'_>,
        due: Option<Time>,
        number: u64,
    ) -> Result<Fate> {
        let &Example { ref request, id, y, grouped, .. } = example;
        let id = id.map(|id| (id, IdHash::new(id)));
        if let Some(first) = id.map(|id| self.desk.first_answer(id, request)).transpose()?.flatten()
        {
            (self.scratch.stake.baseline, self.scratch.stake.prediction) =
                (first.baseline, first.values);
            return self.label_again(example.id.unwrap_or_default(), y, due);
        }
        self.check_schedule(example, due.is_some())?;
        let joins_group = grouped && request.time == self.desk.clock;
        self.tick(request.time);
        if !joins_group {
            self.release_due();
            self.expire();
        }
        if let Some(y) = y.filter(|_| {
            due.is_none() && self.rules.delay.is_zero() && !grouped && !self.rules.journal
        }) {
            let account = self.settle_at_once(request, row, y);
            if let Some((_, hash)) = id {
                self.remember(hash, request, account, State::Settled(y));
            }
            self.expire();
            return Ok(Fate::Settled);
        }
        let expires = y.is_none() || example.label_time.is_some() || self.rules.expiry_is_stated;
        let slot = self.keep((request, row), id, number, expires);
        if let Some(y) = y {
            self.hold(slot, y, due, example.event_time);
        }
        if !grouped {
            self.release_due();
        }
        self.expire();
        Ok(Fate::Waiting)
    }

    #[inline(always)]
    fn check_schedule(&self, example: &Example<'_>, by_clock: bool) -> Result<()> {
        let desk = &*self.desk;
        desk.check_room()?;
        if example.y.is_some() && by_clock != desk.by_clock && !desk.held.is_empty() {
            return Err(Error::value(
                "label_time",
                "given for every label or for none",
                "given for some",
            ));
        }
        if by_clock || desk.by_clock || example.grouped {
            let allowed =
                "in order within its key, since it schedules labels (sort the rows by it)";
            match example.request.time {
                None => {
                    return Err(Error::value(
                        "time",
                        "given, since it schedules labels",
                        "missing",
                    ));
                }
                now if now < desk.clock => {
                    return Err(Error::value("time", allowed, "earlier than the row before"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn hold(&mut self, slot: u32, y: f64, due: Option<Time>, happens: Option<Time>) {
        let rows = if let Span::Rows(rows) = self.rules.delay { rows } else { 0 };
        let ticket = &mut self.desk.tickets[slot as usize];
        let round = ticket.round;
        ticket.held = Some(y);
        self.desk.by_clock = due.is_some();
        self.desk.held.push(Held {
            due: due.unwrap_or(round.wrapping_add(rows) as i64),
            round,
            slot,
            happens: happens.filter(|_| due.is_none()),
        });
    }

    /// Takes the label of a repeated row: it may be the first for its id, or must agree.
    fn label_again(&mut self, id: &str, y: Option<f64>, due: Option<Time>) -> Result<Fate> {
        let (Some(y), Some((_, known))) = (y, self.desk.ids.find(IdHash::new(id))) else {
            return Ok(Fate::Repeat);
        };
        let first = match known.state {
            State::Settled(first) | State::FellBack(first) => first,
            State::Open(slot) => {
                let Some(first) = self.desk.tickets[slot as usize].held else {
                    self.hold(slot, y, due, None);
                    return Ok(Fate::Labelled);
                };
                first
            }
            State::Expired | State::Late => y,
        };
        if first == y { Ok(Fate::Repeat) } else { Err(Error::ChangedLabel(id.to_owned())) }
    }

    #[inline(always)]
    fn release_due(&mut self) {
        if self.desk.held.is_empty() {
            return;
        }
        self.release(if self.desk.by_clock {
            self.desk.clock.unwrap_or(i64::MIN)
        } else {
            self.desk.counts.rows as i64
        });
    }

    /// Delivers the held labels that are due by `now`.
    #[inline]
    pub(super) fn release(&mut self, now: i64) {
        while let Some(held) = self.desk.next_due(now) {
            if let Some(y) = self.desk.timely_label(&held) {
                self.close(held.slot, Some(y), State::Settled(y));
                continue;
            }
            self.desk.counts.late += 1;
            if self.desk.holds(held.slot, held.round) {
                self.close(held.slot, self.rules.expire_label, State::Expired);
            }
        }
    }
}
