//! A ledger's forecasts, series by series. A forecast is known by its time and its issue time, and
//! an actual settles every forecast of its series and time.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::expiry::LabelProgress;
use super::forecast_record::{
    self, EXPIRED, ForecastRecord, IS_HELD, IS_OVERRULED, IS_RESTORED, PENDING, SETTLED, SpareWords,
};
use super::forecast_windows::Provisional;
use super::queue::DueQueue;
use super::{Books, ExpiryRule, LabelToBook, Ledger, NewLabel};
use crate::guard::{IssuedPrediction, Terms};
use crate::history::Score;
use crate::metrics::{ErrorSums, HorizonSums};
use crate::name::scramble;
use crate::panel::Inbox;
use crate::simd::{prefetch_at, prefetch_whole};
use crate::{Closed, ForecastTimes, Learned, Prediction, Time};

/// A series remembers the settled forecasts of at least this many times, so that their actuals can
/// be revised and their jobs run again.
const FEWEST_TIMES: u32 = 14;

/// Beyond those, all series of a ledger share this many settled forecasts.
const SHARED_RECORDS: usize = 400_000;

/// A series keeps a hash of this many still older actuals, so that one which is sent again is known
/// as a repeat.
const DIGESTS: usize = 400;

/// The same in a replay, whose input has given each actual already.
const REPLAY_DIGESTS: usize = 16;

/// This many of a series' last records are searched one by one, and fetched ahead of their use.
const NEAR_RECORDS: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct SeriesForecasts {
    /// Its account in the books, or 0 before its first forecast.
    pub account: u32,
    /// In the order of their times, then of their issue times.
    #[serde(with = "forecast_record")]
    pub records: VecDeque<ForecastRecord>,
    /// How many records at the front are no longer pending.
    pub closed_records: u32,
    /// For how many different times those are.
    closed_times: u32,
    /// The latest time whose forecasts have been forgotten.
    forgotten: Option<Time>,
    /// The actuals that were replaced or forgotten.
    #[serde(with = "crate::packed")]
    digests: Vec<Digest>,
    pub progress: LabelProgress,
    errors: ErrorSums,
    /// The actuals that count unless others come before their windows close.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisional: Vec<Provisional>,
}

/// An actual's time in seconds, and a hash of its value.
type Digest = [u32; 2];

fn digest(time: Time, y: Option<f64>) -> Digest {
    [(time / 1_000_000) as u32, y.map_or(0, |y| scramble((y + 0.0).to_bits() ^ time as u64) as u32)]
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Forecasts {
    /// By the numbers that the key's panel gives them.
    pub(super) series: Vec<SeriesForecasts>,
    pub(super) pending: usize,
    pub horizons: HorizonSums,
    /// Under a window or a stated expiry, when the forecasts of each series end their wait.
    #[serde(skip)]
    pub(super) deadlines: DueQueue<(Time, u32)>,
    #[serde(skip)]
    pub(super) spare: SpareWords,
}

/// The outcome of one series at one time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Actual {
    pub series: u32,
    pub time: Time,
    pub label: NewLabel,
    /// Whether a replay has held it back, as against a user sending it.
    pub was_held: bool,
}

/// An actual cannot be booked: its forecasts are forgotten, or their window has closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TooLate;

/// What an actual did to several forecasts is the most that it did to one.
pub(crate) fn greater_effect(
    a: Result<Learned, TooLate>,
    b: Result<Learned, TooLate>,
) -> Result<Learned, TooLate> {
    std::cmp::max_by_key(a, b, |outcome| match outcome {
        Ok(Learned::Unmatched) => 0,
        Err(TooLate) => 1,
        Ok(Learned::Repeat) => 2,
        Ok(Learned::Revised) => 3,
        Ok(Learned::Late) => 4,
        Ok(Learned::Settled) => 5,
    })
}

/// What settling a forecast goes by, and where it leaves its traces.
pub(crate) struct SettleContext<'a> {
    pub terms: Terms,
    /// The label for forecasts that expire.
    pub implied: Option<f64>,
    pub scores: &'a mut Vec<Score>,
    /// Where the learner finds the forecasts that were settled in time.
    pub inbox: &'a mut Inbox,
}

impl SeriesForecasts {
    /// Where the forecast with these times is, or would be.
    #[inline]
    fn position(&self, times: ForecastTimes) -> Result<usize, usize> {
        // A new forecast lies among the pending ones, which are few and come last.
        let recent = self.records.iter().enumerate().rev().take(NEAR_RECORDS);
        match recent.into_iter().find(|(_, record)| record.times() <= times) {
            Some((at, record)) if record.times() == times => Ok(at),
            Some((at, _)) => Err(at + 1),
            None => self.records.binary_search_by_key(&times, ForecastRecord::times),
        }
    }

    /// The places of the forecasts of `time`. They mostly follow the closed ones.
    #[inline]
    pub fn of_time(&self, time: Time) -> Range<usize> {
        let (records, next) = (&self.records, self.closed_records as usize);
        let is_next = records.get(next).is_some_and(|record| record.header.time == time)
            && (next == 0 || records[next - 1].header.time < time);
        let start = if is_next {
            next
        } else {
            records.partition_point(|record| record.header.time < time)
        };
        start
            ..start + records.range(start..).take_while(|record| record.header.time == time).count()
    }

    fn note_digest(&mut self, digest: Digest, kept: usize) {
        if self.digests.len() >= kept + kept / 4 {
            self.digests.drain(..self.digests.len() - kept);
        }
        self.digests.push(digest);
    }

    /// Moves past the records that have closed, and forgets the oldest times beyond `kept_times`
    /// while more than `kept_records` are closed.
    #[inline]
    fn tidy(&mut self, kept_times: u32, kept_records: usize) {
        let (records, (count, times)) =
            (&self.records, (&mut self.closed_records, &mut self.closed_times));
        while let Some(record) =
            records.get(*count as usize).filter(|record| record.header.status != PENDING)
        {
            *times += u32::from(
                *count == 0 || records[*count as usize - 1].header.time != record.header.time,
            );
            *count += 1;
        }
        while self.closed_times > kept_times && self.closed_records as usize > kept_records {
            let (time, y) = (self.records[0].header.time, self.records[0].actual());
            let is_replayed = self.records[0].header.flags & IS_HELD != 0;
            let count = self.records.iter().take_while(|record| record.header.time == time).count();
            if count > self.closed_records as usize {
                return;
            }
            self.records.drain(..count);
            self.closed_records -= count as u32;
            self.closed_times -= 1;
            self.forgotten = Some(time);
            self.note_digest(digest(time, y), if is_replayed { REPLAY_DIGESTS } else { DIGESTS });
        }
    }
}

impl Forecasts {
    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub fn series_count(&self) -> usize {
        self.series.len()
    }

    #[inline]
    pub fn pending(&self) -> usize {
        self.pending
    }

    pub(super) fn is_sound(
        &self,
        books: &Books,
        (outputs, challengers): (usize, usize),
        is_label: impl Fn(f64) -> bool,
    ) -> bool {
        let records = self.series.iter().flat_map(|series| &series.records);
        self.series.iter().all(|series| {
            books.has_account(series.account)
                && series.provisional.iter().all(|actual| is_label(actual.y))
                && series.closed_times <= series.closed_records
                && series.closed_records as usize <= series.records.len()
        }) && records.clone().filter(|record| record.header.status == PENDING).count()
            == self.pending
            && records.into_iter().all(|record| {
                record.has_shape(outputs, challengers) && record.actual().is_none_or(&is_label)
            })
    }

    /// The answer that the forecast with these times got, with the hash of its request.
    #[inline]
    pub fn find(&self, series: u32, times: ForecastTimes) -> Option<(Prediction, u32)> {
        let series = self.series.get(series as usize)?;
        let record = &series.records[series.position(times).ok()?];
        Some((record.answer(), record.header.fingerprint))
    }

    /// The forecast with these times as it was served.
    pub fn served(&self, series: u32, times: ForecastTimes) -> Option<IssuedPrediction> {
        let series = self.series.get(series as usize)?;
        Some(series.records[series.position(times).ok()?].served())
    }

    /// Notes that the client has served the baseline, and says whether the forecast was pending.
    pub fn serve_baseline(&mut self, series: u32, times: ForecastTimes) -> bool {
        let record = self.series.get_mut(series as usize).and_then(|series| {
            let at = series.position(times).ok()?;
            Some(&mut series.records[at]).filter(|record| record.header.status == PENDING)
        });
        record.map(ForecastRecord::serve_baseline).is_some()
    }

    /// The numbers of the label ranges that the pending forecasts of `time` were issued under.
    pub fn range_numbers(&self, series: u32, time: Time) -> impl Iterator<Item = u32> {
        let series = self.series.get(series as usize).into_iter();
        let records = series.flat_map(move |series| series.records.range(series.of_time(time)));
        records
            .filter(|record| record.header.status == PENDING)
            .map(|record| record.header.range_number.into())
    }

    /// Whether the forecasts of `time` are too old to be remembered.
    #[inline]
    pub fn has_forgotten(&self, series: u32, time: Time) -> bool {
        self.series.get(series as usize).is_some_and(|series| series.forgotten >= Some(time))
    }

    /// Each series' account with the sums of its errors.
    pub fn errors(&self) -> impl Iterator<Item = (u32, &ErrorSums)> {
        self.series
            .iter()
            .filter(|series| series.account > 0)
            .map(|series| (series.account, &series.errors))
    }

    /// Forgets the forecasts that are closed. A model that is live has no use for its replay's.
    pub fn keep_pending_alone(&mut self) {
        for series in &mut self.series {
            series.tidy(0, 0);
            series.records.shrink_to_fit();
            series.digests = Vec::new();
        }
    }

    /// Jobs go through the series in order. This starts to fetch what the next forecasts will need.
    #[inline]
    pub fn prefetch_for_issue(&self, series: u32) {
        prefetch_whole(self.series.get(series as usize + 8));
        if let Some(SeriesForecasts { records, closed_records, .. }) =
            self.series.get(series as usize + 2)
        {
            let count =
                (records.len() + 1).saturating_sub(*closed_records as usize).min(NEAR_RECORDS);
            records.iter().rev().take(count).for_each(ForecastRecord::prefetch);
            let (front, back) = records.as_slices();
            let last = if back.is_empty() { front } else { back };
            (0..count.isqrt()).for_each(|more| prefetch_at(last, last.len() + more));
        }
    }

    /// The same for the next actuals: first the records, and one series later what they point to.
    #[inline]
    fn prefetch_for_actual(&self, series: u32, count: usize) {
        prefetch_whole(self.series.get(series as usize + 10));
        let oldest = |ahead: usize| {
            let series = self.series.get(series as usize + ahead).into_iter();
            series.flat_map(move |series| {
                series.records.iter().skip(series.closed_records as usize).take(count)
            })
        };
        oldest(4).for_each(ForecastRecord::prefetch);
        oldest(2).for_each(ForecastRecord::prefetch_words);
        if let Some(later) = self.series.get(series as usize + 4) {
            later.records.iter().take(count + 1).for_each(ForecastRecord::prefetch);
            prefetch_at(&later.digests, later.digests.len());
        }
    }

    pub(super) fn tidy(&mut self, series: u32) {
        let kept = SHARED_RECORDS / self.series.len();
        self.series[series as usize].tidy(FEWEST_TIMES, kept);
    }

    pub(super) fn forfeit_gains(&mut self) {
        let records = self.series.iter_mut().flat_map(|series| &mut series.records);
        records.for_each(|record| record.header.flags |= IS_RESTORED);
    }
}

impl Ledger {
    /// The account of a series, which is opened if need be.
    #[inline]
    pub fn open_series(&mut self, series: u32, name: &str, terms: &Terms) -> u32 {
        let all = &mut self.forecasts.series;
        if all.len() <= series as usize {
            all.resize_with(series as usize + 1, SeriesForecasts::default);
        }
        let account = &mut all[series as usize].account;
        if *account == 0 {
            *account = self.books.open_account(name, &terms.promise);
        }
        *account
    }

    /// Leaves a new forecast pending. `pass` is what the learner keeps of it, and `is_held` says that
    /// a replay has read its actual.
    #[inline]
    pub fn add_forecast(
        &mut self,
        (series, times): (u32, ForecastTimes),
        (issued, fingerprint): (&IssuedPrediction, u32),
        pass: &[i16],
        (is_held, rule, window): (bool, ExpiryRule, Option<Time>),
    ) {
        let deadline = window.or_else(|| rule.deadline(times.issued));
        deadline.into_iter().for_each(|deadline| self.forecasts.deadlines.push((deadline, series)));
        let series = &mut self.forecasts.series[series as usize];
        let mut record = ForecastRecord::new(
            (times, window),
            fingerprint,
            (issued, pass),
            &mut self.forecasts.spare,
        );
        record.header.flags |= if is_held { IS_HELD } else { 0 };
        let (Ok(at) | Err(at)) = series.position(times);
        if at < series.closed_records as usize {
            (series.closed_records, series.closed_times) = (0, 0);
        }
        if let Some(last) = series.records.back() {
            self.forecasts.horizons.note_step(times.time.abs_diff(last.header.time));
        }
        series.progress.note_issue(Some(times.issued), Some(times.issued.max(times.time)));
        series.records.insert(at, record);
        self.forecasts.pending += 1;
        self.expiry.progress.note_issue(Some(times.issued), Some(times.issued.max(times.time)));
        self.note_waiting();
    }

    /// Books an actual on every forecast of its series and time.
    pub fn take_actual(
        &mut self,
        Actual { series: number, time, mut label, was_held }: Actual,
        to: &mut SettleContext<'_>,
    ) -> Result<Learned, TooLate> {
        let Some(series) = self.forecasts.series.get_mut(number as usize) else {
            return Ok(Learned::Unmatched);
        };
        let (places, given) = (series.of_time(time), digest(time, Some(label.y)));
        if places.is_empty() {
            let is_known = series.digests.iter().any(|known| known[0] == given[0]);
            return if is_known {
                series.digests.contains(&given).then_some(Learned::Repeat).ok_or(TooLate)
            } else {
                Ok(Learned::Unmatched)
            };
        }
        for ForecastRecord { header, .. } in series.records.range_mut(places.clone()) {
            if was_held && header.flags & IS_OVERRULED != 0 {
                return Ok(Learned::Repeat);
            }
            if !was_held && header.flags & IS_HELD != 0 && header.status == PENDING {
                header.flags |= IS_OVERRULED;
            }
        }
        let has_window = |record: &ForecastRecord| record.header.window().is_some();
        if to.implied.is_some() || series.records.range(places.clone()).any(has_window) {
            return self.take_provisional((number, places), label, to);
        }
        let booked =
            series.records.range(places.clone()).find(|record| record.header.status == SETTLED);
        if let Some(header) =
            booked.map(|record| record.header).filter(|header| header.risk_or_actual != label.y)
        {
            let (y, known) =
                (header.risk_or_actual, Some(header.label_time).filter(|&known| known > Time::MIN));
            if label.replaces(y, known, !series.digests.contains(&given)) {
                series.note_digest(digest(time, Some(y)), DIGESTS);
            } else {
                (label.y, label.time) = (y, known);
            }
        }
        self.books.prefetch_after(series.account);
        self.forecasts.prefetch_for_actual(number, places.len());
        let outcomes = places.map(|at| Ok(self.book_forecast((number, at), label, SETTLED, to)));
        let learned = outcomes.fold(Err(TooLate), greater_effect);
        self.forecasts.tidy(number);
        learned
    }

    /// Books `label` on one forecast, which then has `status`.
    #[inline]
    pub(super) fn book_forecast(
        &mut self,
        (number, at): (u32, usize),
        label: NewLabel,
        status: u8,
        to: &mut SettleContext<'_>,
    ) -> Learned {
        let (Self { books, forecasts, clock, .. }, y) = (self, label.y);
        let series = &mut forecasts.series[number as usize];
        let record = &mut series.records[at];
        let (times, header, issued) = (record.times(), record.header, record.served());
        let due = times.issued.max(times.time);
        let entry = LabelToBook {
            issued: &issued,
            y,
            account: series.account,
            position: due,
            now: clock.now(),
        };
        record.header.label_time = header.label_time.max(label.time.unwrap_or(Time::MIN));
        let learned = match header.status {
            PENDING => {
                let least_cost = (header.flags & IS_RESTORED != 0).then_some(0.0);
                let score = books.settle(to.terms, entry, least_cost);
                let losses = books.account_mut(series.account).relative(score.losses);
                to.scores.push(score);
                to.inbox.add((number, times), (&issued, record.pass()), y, losses);
                forecasts.pending -= 1;
                Learned::Settled
            }
            EXPIRED => {
                books.counts.late += 1;
                to.scores.push(books.settle_late(to.terms, entry));
                Learned::Late
            }
            _ if header.risk_or_actual == y => return Learned::Repeat,
            _ => {
                let old = header.risk_or_actual;
                to.scores.extend(books.revise(to.terms, LabelToBook { y: old, ..entry }, entry));
                series.errors.add(&issued, old, -1.0);
                forecasts.horizons.add(to.terms.loss, times, (&issued, old), -1.0);
                Learned::Revised
            }
        };
        series.errors.add(&issued, y, 1.0);
        forecasts.horizons.add(to.terms.loss, times, (&issued, y), 1.0);
        // An implied actual says nothing about how far the real ones have got.
        series
            .progress
            .note_label(Some(due).filter(|_| status == SETTLED && learned != Learned::Revised));
        (record.header.risk_or_actual, record.header.booking) = (y, books.bookings());
        record.close(status, &mut forecasts.spare);
        learned
    }

    /// The forecasts of a series and time that have an actual, as rows.
    pub fn settled_forecasts<'a>(
        &'a self,
        key: &'a str,
        series: u32,
        time: Time,
    ) -> impl Iterator<Item = Closed> + 'a {
        self.forecasts.series.get(series as usize).into_iter().flat_map(move |series| {
            series.records.range(series.of_time(time)).filter_map(move |record| {
                let issued = record.served();
                Some(Closed {
                    y: Some(record.actual()?),
                    row: 0,
                    key: key.to_owned(),
                    segment: self.books.segment(series.account).to_owned(),
                    id: String::new(),
                    baseline: issued.baseline.to_vec(),
                    prediction: issued.prediction.to_vec(),
                    weight: issued.weight,
                    booking: record.header.booking,
                    tolerance: issued.tolerance,
                    forecast: Some(record.times()),
                })
            })
        })
    }
}
