//! Replays forecasts of series. Rows may come in any order: they are predicted by issue time, then by
//! key, series and time, and each actual is held back until it is due.

use super::Model;
use super::config::Config;
use super::examples::{Example, Replayed, RowStatus};
use super::forecasts::first_answer;
use super::key::{KeyState, Scratch, Stage};
use super::replay::RUN;
use crate::ledger::{Actual, NewLabel};
use crate::panel::{HeldActual, HeldActuals};
use crate::{Error, ForecastTimes, Result, Time};

/// Gives a row by its index.
pub(super) type RowSource<'a, 'b> = &'a dyn Fn(usize) -> Example<'b>;

/// Stands for the number of a series that has none yet.
const NEW: u32 = u32::MAX;

/// A row's place in the order of prediction, which is that of the fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    issued: Time,
    key: u32,
    series: u32,
    time: Time,
    pub row: u32,
}

impl Model {
    /// Puts `count` rows in the order of prediction, and lists those that are refused. New series are
    /// numbered by their first issue time and their name, so the rows' own order changes nothing.
    pub(super) fn order_forecasts(
        &mut self,
        rows: RowSource<'_, '_>,
        count: usize,
        errors: &mut Vec<(usize, Error)>,
    ) -> Vec<Turn> {
        let (mut turns, mut last) = (Vec::<Turn>::with_capacity(count), None);
        for row in 0..count {
            match self.find_turn(&rows(row), row as u32, last) {
                Ok(turn) => {
                    turns.push(turn);
                    last = Some(turn);
                }
                Err(error) => errors.push((row, error)),
            }
        }
        turns.sort_by_key(|turn| (turn.issued, turn.key));
        for group in turns.chunk_by_mut(|a, b| (a.issued, a.key) == (b.issued, b.key)) {
            let panel = self.saved.keys[group[0].key as usize].learner.panel();
            let new = group.iter_mut().filter(|turn| turn.series == NEW);
            let mut new: Vec<_> =
                new.map(|turn| (rows(turn.row as usize).request.segment, turn)).collect();
            new.retain_mut(|(name, turn)| {
                panel.find(name).map(|number| turn.series = number).is_none()
            });
            new.sort_by_key(|(name, _)| *name);
            new.into_iter().for_each(|(name, turn)| turn.series = panel.number(name));
            group.sort();
        }
        turns
    }

    #[inline]
    fn find_turn(&mut self, example: &Example<'_>, row: u32, last: Option<Turn>) -> Result<Turn> {
        let request = &example.request;
        self.config.check_example(example)?;
        let key = self.key_index(request)? as u32;
        let missing = || Error::value("series", "given in every row of this model", "missing");
        let ForecastTimes { time, issued } = request.forecast.ok_or_else(missing)?;
        let panel = self.saved.keys[key as usize].learner.panel();
        // A series' horizons mostly come together.
        let same = last.map(|last| last.series).filter(|&series| {
            panel.names.get_index(series as usize).is_some_and(|name| **name == *request.segment)
        });
        let series = same.or_else(|| panel.find(request.segment)).unwrap_or(NEW);
        Ok(Turn { issued, key, series, time, row })
    }

    pub(super) fn replay_forecasts(
        &mut self,
        rows: RowSource<'_, '_>,
        skip_bad_rows: bool,
        out: &mut Replayed,
    ) {
        let turns = self.order_forecasts(rows, out.statuses.len(), &mut out.errors);
        let (mut earlier_rows, mut stage, mut last_issued) = (out.first_row, Stage::Replay, None);
        for group in turns.chunk_by(|a, b| (a.issued, a.key) == (b.issued, b.key)) {
            if !(skip_bad_rows || out.errors.is_empty()) {
                break;
            }
            let Turn { issued, key, .. } = group[0];
            if last_issued.replace(issued) != Some(issued) {
                let is_early = self
                    .config
                    .go_live
                    .is_some_and(|start| start.is_rehearsal(earlier_rows, Some(issued)));
                stage = if is_early { Stage::Rehearsal } else { Stage::Replay };
            }
            earlier_rows += group.len() as u64;
            self.deliver_before(group);
            if stage == Stage::Replay && self.config.has_windows() {
                let state = &mut self.saved.keys[key as usize];
                state.close_earlier_windows(
                    &self.config,
                    Stage::Rehearsal,
                    Some(issued),
                    &mut self.scratch,
                );
            }
            for turn in group {
                let (row, state) = (turn.row as usize, &mut self.saved.keys[key as usize]);
                let replayed = self.scratch.on(stage, |scratch| {
                    state.replay_forecast(&self.config, stage, &rows(row), turn, scratch)
                });
                match replayed {
                    Ok(status) => out.record(row, status, &self.scratch.issued),
                    Err(error) => out.errors.push((row, error)),
                }
                if self.scratch.scores.len() >= RUN {
                    self.record_scores(false);
                }
            }
        }
        out.order.extend(turns.iter().map(|turn| turn.row));
        out.errors.sort_by_key(|(row, _)| *row);
    }

    /// Delivers the actuals that are known when a group of forecasts is issued. One that the group
    /// still forecasts cannot be known yet, whatever the delay says, and waits until after it.
    fn deliver_before(&mut self, group: &[Turn]) {
        let earliest = group.iter().map(|turn| turn.time).min();
        let is_forecast = |series: u32, time: Time| {
            Some(time) >= earliest
                && group
                    .binary_search_by_key(&(series, time), |turn| (turn.series, turn.time))
                    .is_ok()
        };
        let state = &mut self.saved.keys[group[0].key as usize];
        state.deliver_actuals(&self.config, group[0].issued, is_forecast, &mut self.scratch);
        self.record_scores(false);
    }
}

impl KeyState {
    /// Replays one forecast, and leaves it in `scratch.issued`.
    #[inline]
    fn replay_forecast(
        &mut self,
        config: &Config,
        stage: Stage,
        example: &Example<'_>,
        &Turn { issued, series, time, .. }: &Turn,
        scratch: &mut Scratch,
    ) -> Result<RowStatus> {
        let (request, times) = (&example.request, ForecastTimes { time, issued });
        config.admit(request, &mut scratch.issued.baseline)?;
        let due = config.check_example(example)?;
        let mut context = self.context(config, request.key, stage, scratch);
        let mut status = RowStatus::Waiting;
        if let Some(first) = first_answer(context.ledger, series, request, times)? {
            context.scratch.repeat(first);
            status = RowStatus::Repeat;
        } else if context.learner.panel().latest_replayed > Some(issued) {
            let allowed = "no earlier than the forecasts that the model has replayed";
            return Err(Error::value("time", allowed, "earlier"));
        } else {
            context.ledger.check_room()?;
            context.ledger.clock.set(issued);
            context.learner.panel().latest_replayed = Some(issued);
            context.issue_forecast(request, series, times, example.y.is_some());
        }
        if let Some((y, due)) = example.y.zip(due) {
            let held = &mut self.learner.panel().held;
            for &(y, known) in [(y, example.label_time)].iter().chain(example.revisions) {
                let actual = HeldActual {
                    series: series.into(),
                    time,
                    y,
                    label_time: known.unwrap_or(Time::MIN),
                };
                held.entry(due.max(actual.label_time)).or_default().0.push(actual);
            }
        }
        Ok(if stage == Stage::Rehearsal { RowStatus::Taught } else { status })
    }

    /// Delivers the actuals that a replay holds and that are due by `now`, but for those that `wait`.
    pub(super) fn deliver_actuals(
        &mut self,
        config: &Config,
        now: Time,
        waits: impl Fn(u32, Time) -> bool,
        scratch: &mut Scratch,
    ) {
        let mut waiting = Vec::new();
        while let Some(due) = self.learner.panel.as_mut().and_then(|panel| panel.held.first_entry())
        {
            if *due.key() > now {
                break;
            }
            let (due, HeldActuals(mut actuals)) = due.remove_entry();
            // Every forecast of a time has brought its actual.
            actuals.sort_by_key(|actual| (actual.series, actual.time));
            actuals.dedup();
            for held in actuals {
                let (series, time) = (held.series as u32, held.time);
                if waits(series, time) {
                    waiting.push(held);
                    continue;
                }
                let known = Some(held.label_time).filter(|&known| known > Time::MIN);
                let actual = Actual {
                    series,
                    time,
                    label: NewLabel { y: held.y, time: known, fell_back: false },
                    was_held: true,
                };
                let [_, learned] = [Stage::Rehearsal, Stage::Replay].map(|stage| {
                    scratch.on(stage, |scratch| {
                        self.take_actual(config, stage, (actual, Some(due)), scratch)
                    })
                });
                if let Some(ledger) =
                    self.replayed.as_mut().filter(|_| learned.is_err() && !config.has_windows())
                {
                    ledger.books.counts.refused += 1;
                }
            }
        }
        if !waiting.is_empty() {
            self.learner
                .panel()
                .held
                .entry(now.saturating_add(1))
                .or_default()
                .0
                .splice(..0, waiting);
        }
    }
}
