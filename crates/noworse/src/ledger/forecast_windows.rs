//! How the wait of a series' forecasts ends: by expiry, or when their label window closes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::forecast_record::{
    EXPIRED, ForecastHeader, IMPLIED, IS_HELD, IS_LATE, PENDING, SETTLED,
};
use super::{ExpiryRule, Forecasts, Ledger, NewLabel, SettleContext, TooLate, greater_effect};
use crate::{ForecastTimes, Learned, Time};

/// An actual that counts unless another comes before the window closes.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Provisional {
    time: Time,
    pub y: f64,
    /// When it was known.
    known: Option<Time>,
}

impl ForecastHeader {
    #[inline]
    fn deadline(&self, rule: ExpiryRule) -> Option<Time> {
        self.window().or_else(|| rule.deadline(self.issue_time))
    }
}

impl Forecasts {
    /// Lists the deadlines afresh: after loading, or under a new rule.
    pub(super) fn reschedule(&mut self, rule: ExpiryRule) {
        let deadlines = self.series.iter().zip(0..).flat_map(|(series, number)| {
            let pending = series.records.iter().filter(|record| record.header.status == PENDING);
            pending.filter_map(move |record| Some((record.header.deadline(rule)?, number)))
        });
        self.deadlines = deadlines.collect::<Vec<_>>().into();
    }

    /// A series with a forecast whose window or stated expiry has passed by `now`.
    #[inline]
    pub fn next_overdue(&mut self, now: Option<Time>) -> Option<u32> {
        let (_, series) = self.deadlines.pop_if(|&(deadline, _)| Some(deadline) < now)?;
        let is_same = |&(deadline, next): &(Time, u32)| Some(deadline) < now && next == series;
        while self.deadlines.pop_if(is_same).is_some() {}
        Some(series)
    }

    /// How many forecasts have a provisional actual.
    pub(super) fn provisional(&self) -> usize {
        let of_series = self.series.iter().flat_map(|series| {
            series
                .provisional
                .iter()
                .flat_map(|actual| series.records.range(series.of_time(actual.time)))
        });
        of_series.filter(|record| record.header.status == PENDING).count()
    }
}

impl Ledger {
    /// Takes an actual for the forecasts at `places`, which have windows.
    pub(super) fn take_provisional(
        &mut self,
        (number, places): (u32, Range<usize>),
        label: NewLabel,
        to: &mut SettleContext<'_>,
    ) -> Result<Learned, TooLate> {
        let (mut learned, mut open) = (Err(TooLate), None);
        for at in places {
            let record = &mut self.forecasts.series[number as usize].records[at];
            let (header, booked) = (record.header, record.actual());
            let is_after = header.window().is_some_and(|end| label.time > Some(end));
            let is_timely = label.time > Some(header.label_time) && label.time <= header.window();
            if header.status == PENDING && !is_after {
                open = Some(record.times());
            } else if booked == Some(label.y)
                || label.time.is_some_and(|time| time <= header.label_time)
            {
                learned = greater_effect(learned, Ok(Learned::Repeat));
            } else if is_timely {
                learned = greater_effect(
                    learned,
                    Ok(self.book_forecast((number, at), label, SETTLED, to)),
                );
            } else {
                self.books.counts.late += u64::from(header.flags & IS_LATE == 0);
                record.header.flags |= IS_LATE;
            }
        }
        let Some(ForecastTimes { time, issued }) = open else { return learned };
        self.expiry.progress.note_label(Some(time.max(issued)));
        let all = &mut self.forecasts.series[number as usize].provisional;
        let new = Provisional { time, y: label.y, known: label.time };
        let outcome = match all.iter_mut().find(|actual| actual.time == time) {
            Some(old) if label.replaces(old.y, old.known, true) => {
                *old = Provisional { known: new.known.max(old.known), ..new };
                Learned::Revised
            }
            Some(_) => Learned::Repeat,
            None => {
                all.push(new);
                Learned::Settled
            }
        };
        greater_effect(learned, Ok(outcome))
    }

    /// Ends the wait of a series' forecasts that are overdue at `now`. Those that get a provisional
    /// or an implied actual are given to `note` before they may be forgotten.
    #[inline]
    pub fn expire_forecasts(
        &mut self,
        (number, now): (u32, Option<Time>),
        rule: ExpiryRule,
        to: &mut SettleContext<'_>,
        mut note: impl FnMut(&Self, ForecastTimes),
    ) {
        let (series, pending) = (&self.forecasts.series[number as usize], self.forecasts.pending);
        // Where no actual means an implied one, a series may never get any, so all series count.
        let cutoff =
            if to.implied.is_some() { self.expiry.progress } else { series.progress }.cutoff();
        for at in series.closed_records as usize..series.records.len() {
            let series = &mut self.forecasts.series[number as usize];
            let record = &mut series.records[at];
            let (times, header) = (record.times(), record.header);
            let is_overdue = match header.deadline(rule) {
                // A deadline may count from the issue time, which does not follow the records' order.
                Some(deadline) => Some(deadline) < now,
                None if Some(times.time) >= cutoff && now.is_none() => break,
                None => {
                    Some(times.time.max(times.issued)) < cutoff
                        && (header.flags & IS_HELD == 0 || to.implied.is_some())
                }
            };
            if !is_overdue || header.status != PENDING {
                continue;
            }
            let provisional = series.provisional.iter().find(|actual| actual.time == times.time);
            let actual = provisional.map(|actual| (actual.y, actual.known, SETTLED));
            self.books.counts.expired += u64::from(actual.is_none());
            if let Some((y, time, status)) = actual.or(to.implied.map(|y| (y, None, IMPLIED))) {
                self.book_forecast(
                    (number, at),
                    NewLabel { y, time, fell_back: false },
                    status,
                    to,
                );
                note(self, times);
            } else {
                self.books.account_mut(series.account).release(&record.served());
                record.close(EXPIRED, &mut self.forecasts.spare);
                self.forecasts.pending -= 1;
            }
        }
        if self.forecasts.pending < pending {
            self.forecasts.tidy(number);
            let series = &mut self.forecasts.series[number as usize];
            let first =
                series.records.get(series.closed_records as usize).map(|record| record.header.time);
            series.provisional.retain(|actual| first.is_some_and(|first| actual.time >= first));
        }
    }
}
