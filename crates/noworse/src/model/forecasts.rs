//! The life of a forecast of a series: issued, left pending, then settled by an actual.

use super::Model;
use super::config::{Config, Flaws};
use super::key::{KeyLearner, KeyState, Scratch, Stage};
use super::round::RoundContext;
use crate::guard::Point;
use crate::ledger::{Actual, Ledger, NewLabel, SettleContext, TooLate, greater_effect};
use crate::panel::{Forecast, Panel};
use crate::quantiles::{Centre, Place, middle};
use crate::{Error, ForecastTimes, Label, Learned, Prediction, Request, Result, Time};

/// The first answer to a forecast, if it was asked before. One too old to look up is refused, since
/// a second answer would be served on the same reservation.
#[inline]
pub(super) fn first_answer(
    ledger: &Ledger,
    series: u32,
    request: &Request<'_>,
    times: ForecastTimes,
) -> Result<Option<Prediction>> {
    match ledger.forecasts.find(series, times) {
        Some((first, fingerprint)) if fingerprint == request.fingerprint() as u32 => {
            Ok(Some(first))
        }
        Some(_) => Err(Error::ChangedInputs(times.name(request.segment))),
        None if ledger.forecasts.has_forgotten(series, times.time) => {
            let allowed = "later than the times that this series has settled and forgotten";
            Err(Error::value("time", allowed, "one of them"))
        }
        None => Ok(None),
    }
}

impl KeyLearner {
    /// The panel, which every key of a model with series has.
    #[inline]
    pub fn panel(&mut self) -> &mut Panel {
        self.panel.as_mut().expect("the model's rows are forecasts of series")
    }

    /// Whether it has learned from every label that has come.
    pub fn is_up_to_date(&self) -> bool {
        self.panel.as_ref().is_none_or(|panel| panel.inbox.is_empty())
    }

    /// Teaches the learners the actuals that have come since the last forecast.
    #[inline]
    pub fn catch_up(&mut self) {
        if self.is_up_to_date() {
            return;
        }
        for version in self.panel().inbox.versions() {
            self.in_version(version, |Self { panel, quantiles, brake, .. }| {
                panel
                    .iter_mut()
                    .for_each(|panel| panel.teach(version, quantiles.as_deref_mut(), brake))
            });
        }
        self.panel().inbox.clear();
    }

    /// As [`propose`](Self::propose), for a forecast. `series` is its series' number, if that is known.
    #[inline]
    pub fn propose_forecast(
        &self,
        config: Config,
        request: &Request<'_>,
        times: ForecastTimes,
        series: Option<u32>,
        scratch: &mut Scratch,
    ) -> bool {
        let Scratch { issued, pass, .. } = scratch;
        let faulty = config.take_inputs(request, issued);
        pass.clear();
        if let Some(panel) = self.panel.as_ref().filter(|_| request.proposal.is_none()) {
            let series =
                series.or_else(|| panel.find(request.segment)).unwrap_or(panel.names.len() as u32);
            let keeps_sign = config.prediction_range.is_none();
            let baseline = middle(&issued.baseline);
            let forecast = Forecast::new(series, times, request.row, baseline, &issued.challengers);
            let corrected = panel.learner.propose(&Forecast { keeps_sign, ..forecast }, pass);
            if self.quantiles.is_some() {
                let place = Place::new(series, times.time.saturating_sub(times.issued));
                self.propose_quantiles(&config, (place, Centre { baseline, corrected }), issued);
            } else {
                issued.proposal = Point::One(corrected);
            }
        }
        faulty | self.bound_proposal(config, request, issued)
    }
}

impl RoundContext<'_> {
    /// Predicts `scratch.issued` as a new forecast of `series`, and leaves it pending.
    #[inline]
    pub fn issue_forecast(
        &mut self,
        request: &Request<'_>,
        series: u32,
        times: ForecastTimes,
        is_held: bool,
    ) {
        let account = self.ledger.open_series(series, request.segment, &self.config.terms);
        let [is_first, is_next_series] = self.learner.panel().note_issue(series, times.issued);
        self.expire_stated(self.ledger.clock.trusted());
        if is_next_series {
            self.ledger.forecasts.prefetch_for_issue(series);
            self.ledger.books.prefetch_after(account);
            self.learner.panel().learner.prefetch(series + 2);
            if self.config.expiry.deadline(times.issued).is_none() {
                self.expire_series(series, None);
            }
        }
        let Self { config, learner, ledger, scratch, .. } = self;
        // The learner takes one step for an issue time, so implied actuals wait for the next.
        if is_first {
            learner.catch_up();
        }
        let has_learner = learner.versions.is_current(request.version)
            || learner.switch_version(config, request.version, Some(times.issued));
        scratch.issued.version =
            if has_learner { learner.versions.current.number } else { u32::MAX };
        let is_suspended = !has_learner
            || learner.brake.is_engaged()
            || config.is_binary() && ledger.has_positives_alone();
        let centre = middle(&scratch.issued.baseline);
        let faulty = learner.propose_forecast(**config, request, times, Some(series), scratch);
        let Scratch { issued, pass, .. } = scratch;
        config.issue(&mut ledger.books, account, request, issued, Flaws { is_suspended, faulty });
        if issued.weight > 0.0 && has_learner {
            learner.signs.note_baseline(centre);
            learner.panel().learner.issue(&Forecast::new(
                series,
                times,
                request.row,
                centre,
                &issued.challengers,
            ));
        }
        ledger.add_forecast(
            (series, times),
            (issued, request.fingerprint() as u32),
            pass,
            (is_held, config.expiry, config.window_end(request.due)),
        );
    }

    /// Expires the forecasts of all series whose window or stated expiry has passed by `now`.
    #[inline]
    pub fn expire_stated(&mut self, now: Option<Time>) {
        while let Some(series) = self.ledger.forecasts.next_overdue(now) {
            self.expire_series(series, now);
        }
    }

    #[inline]
    fn expire_series(&mut self, series: u32, now: Option<Time>) {
        let Self { config, key, learner, ledger, scratch, .. } = self;
        let Scratch { scores, journal, .. } = scratch;
        let to = &mut SettleContext {
            terms: config.terms,
            implied: config.expire_label,
            scores,
            inbox: &mut learner.panel().inbox,
        };
        let note = |ledger: &Ledger, times: ForecastTimes| {
            let rows = ledger.settled_forecasts(key, series, times.time);
            journal.extend(rows.filter(|row| config.journal && row.forecast == Some(times)));
        };
        ledger.expire_forecasts((series, now), config.expiry, to, note);
    }
}

impl KeyState {
    /// Books an actual in one ledger. In a replay it was `due` at some time, and a stated expiry may
    /// have come first.
    #[inline]
    pub fn take_actual(
        &mut self,
        config: &Config,
        stage: Stage,
        (actual, due): (Actual, Option<Time>),
        scratch: &mut Scratch,
    ) -> Result<Learned, TooLate> {
        if self.ledger_of(stage).is_none() {
            return Ok(Learned::Unmatched);
        }
        let mut context = self.context(config, "", stage, scratch);
        context.expire_stated(due);
        let RoundContext { learner, ledger, scratch, .. } = context;
        let panel = learner.panel();
        let mut to = SettleContext {
            terms: config.terms,
            implied: config.expire_label,
            scores: &mut scratch.scores,
            inbox: &mut panel.inbox,
        };
        let learned = ledger.take_actual(actual, &mut to);
        if learned == Ok(Learned::Settled) {
            panel.note_actual();
            learner.signs.note_label(actual.label.y);
        }
        learned
    }
}

impl Model {
    pub(super) fn predict_forecast(
        &mut self,
        request: &Request<'_>,
        times: ForecastTimes,
    ) -> Result<Prediction> {
        let at = self.key_index(request)?;
        let state = &mut self.saved.keys[at];
        let series = state.learner.panel().number(request.segment);
        if let Some(ledger) = &state.live {
            if let Some(first) = first_answer(ledger, series, request, times)? {
                return Ok(first);
            }
            ledger.check_room()?;
        }
        self.count_live_row(at, request.segment, request);
        self.saved.keys[at]
            .context(&self.config, request.key, Stage::Live, &mut self.scratch)
            .ledger
            .clock
            .tick(Some(times.issued));
        self.close_replayed_windows(at);
        let mut context =
            self.saved.keys[at].context(&self.config, request.key, Stage::Live, &mut self.scratch);
        context.issue_forecast(request, series, times, false);
        self.record_scores(true);
        Ok(self.scratch.prediction())
    }

    /// Books an actual on the live forecasts of its series and time, and on any that a replay left.
    pub(super) fn book_actual(
        &mut self,
        label: &Label<'_>,
        series: &str,
        time: Time,
    ) -> Result<Learned> {
        if label.served.is_some() {
            return Err(Error::value(
                "served",
                "left out of an actual, which settles several forecasts",
                "given",
            ));
        }
        let found = self
            .saved
            .keys
            .get_full(label.key)
            .and_then(|(at, _, state)| Some((at, state.learner.panel.as_ref()?.find(series)?)));
        let Some((at, series)) = found else { return Ok(Learned::Unmatched) };
        if let Some(ledger) =
            self.saved.keys[at].ledger(true).filter(|_| self.config.range_number > 0)
        {
            let mut numbers = ledger.forecasts.range_numbers(series, time);
            numbers.try_for_each(|number| self.check_label(label.y, Some(number)))?;
        }
        let actual = Actual {
            series,
            time,
            label: NewLabel { y: label.y, time: label.time, fell_back: false },
            was_held: false,
        };
        let mut learned = Ok(Learned::Unmatched);
        for stage in Stage::ALL {
            let outcome = self.scratch.on(stage, |scratch| {
                self.saved.keys[at].take_actual(&self.config, stage, (actual, None), scratch)
            });
            self.record_scores(stage == Stage::Live);
            learned = greater_effect(learned, outcome);
        }
        learned.map_err(|TooLate| Error::Closed(label.name().into_owned()))
    }
}
