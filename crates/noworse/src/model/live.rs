//! Live use: predictions that reserve budget under an id, and the labels that settle them.

use super::Model;
use super::desk::Desk;
use super::ids::{IdHash, Known, State};
use super::series::{Scratch, Series, with_segment};
use crate::guard::{Account, Point};
use crate::{Closed, Error, Label, Learned, Prediction, Request, Result, Time};

impl Model {
    /// Predicts, and reserves what the prediction may cost until its label comes or it expires.
    ///
    /// A repeat of the id with the same inputs gives the first answer; with other inputs it is
    /// [`Error::ChangedInputs`]. The first call makes the model [go live](Self::go_live).
    pub fn predict(&mut self, id: &str, request: &Request<'_>) -> Result<Prediction> {
        if id.is_empty() {
            return Err(Error::value("id", "a string or a whole number", "missing"));
        }
        self.check_fitted(request)?;
        let at = self.series_for(request)?;
        self.state.series[at].mind.learner.prefetch(request.row.tokens);
        let id = (id, IdHash::new(id));
        if let Some(desk) = &self.state.series[at].live {
            if let Some(first) = desk.first_answer(id, request)? {
                return Ok(first);
            }
            desk.check_room()?;
        }
        if !self.state.live {
            self.go_live();
        }
        self.flush_held(at);
        let number = self.state.rows;
        self.state.rows += 1;
        let mut counter =
            self.state.series[at].counter(&self.rules, request.key, true, &mut self.scratch);
        // A job's rows are issued at one moment, however far ahead they look: that of its first.
        if counter.rules.job == 0 || counter.desk.job != counter.rules.job {
            counter.tick(request.time);
        }
        counter.expire();
        with_segment(request, |row| counter.keep((request, row), Some(id), number, true));
        counter.expire();
        self.record_scores(true);
        Ok(self.scratch.prediction())
    }

    /// As [`predict`](Self::predict), but books `served`, the answer that this request got before
    /// a restart. A log of answers thus restores the ledger even if the learner has since changed.
    pub fn restore<'a>(
        &mut self,
        id: &str,
        request: &Request<'a>,
        served: &'a [f64],
    ) -> Result<Prediction> {
        self.rules.terms.loss.admit("served", &mut Point::from_slice(served))?;
        self.predict(id, &Request { served: Some(served), ..request.clone() })
    }

    /// The answer that [`predict`](Self::predict) gave to `id`, if it is remembered.
    pub fn first_answer(&self, id: &str, request: &Request<'_>) -> Result<Option<Prediction>> {
        let desk = self.state.series.get(request.key).and_then(|series| series.desk(true));
        desk.map_or(Ok(None), |desk| desk.first_answer((id, IdHash::new(id)), request))
    }

    /// The number of live predictions that wait for a label. It visits every key.
    pub fn pending(&self) -> usize {
        self.state.series.values().filter_map(|series| series.desk(true)).map(Desk::pending).sum()
    }

    /// What [`predict`](Self::predict) would answer now. It changes nothing and reserves nothing,
    /// so the promise does not cover it.
    pub fn preview(&self, request: &Request<'_>) -> Result<Prediction> {
        self.check_fitted(request)?;
        let shaped =
            self.rules.shape.is_none().then(|| self.rules.shaped_by(request)).transpose()?;
        let rules = shaped.as_ref().unwrap_or(&self.rules);
        let (mut scratch, mut copy) = (Scratch::default(), None);
        rules.admit(request, &mut scratch.stake.baseline)?;
        let series = match self.state.series.get(request.key) {
            Some(series) if !series.holds_labels() => series,
            Some(series) => {
                let series = copy.insert(series.clone());
                series.counter(rules, request.key, false, &mut scratch).release(i64::MAX);
                series
            }
            None => copy.insert(Series::new(rules)),
        };
        let unopened = Account::new(rules.terms.promise);
        let account = series
            .desk(true)
            .and_then(|desk| desk.find_account(request.segment))
            .unwrap_or(&unopened);
        with_segment(
            request,
            |row| crate::vectorised!(scratch.work.level, simd => series.mind.quote(simd, *rules, account, (request, row), &mut scratch)),
        );
        Ok(scratch.prediction())
    }

    /// Settles the prediction `id` with its label; under softmax, the index of its class.
    pub fn learn(&mut self, id: &str, y: f64) -> Result<Learned> {
        self.settle(&Label { id, y, ..Label::default() })
    }

    /// As [`learn`](Self::learn), for a label with a key or with the value that was served.
    ///
    /// The same label again does nothing. Another is [`Error::ChangedLabel`]; an id that is not
    /// remembered is [`Error::UnknownId`], and one that has expired [`Error::Expired`].
    pub fn settle(&mut self, label: &Label<'_>) -> Result<Learned> {
        let &Label { key, id, y, served } = label;
        self.rules.terms.check_label(y)?;
        let (live, desk, number, known) =
            self.find(key, id).ok_or_else(|| Error::UnknownId(id.to_owned()))?;
        let fell_back = served.is_some_and(|served| served != &*known.prediction);
        // A client that got no answer knows the baseline only as it gave it, perhaps as log-odds.
        let is_baseline = |served: &[f64]| {
            let mut given = Point::from_slice(served);
            let is_readable = self.rules.admit_prediction("served", &mut given).is_ok();
            served == &*known.baseline || is_readable && given == known.baseline
        };
        if fell_back && !served.is_some_and(is_baseline) {
            return Err(Error::value("served", "the prediction or the baseline", "another value"));
        }
        let state = match known.state {
            State::Open(slot) => {
                desk.tickets[slot as usize].held.map_or(known.state, State::Settled)
            }
            state => state,
        };
        let mut counter = self.state.series[key].counter(&self.rules, key, live, &mut self.scratch);
        match state {
            State::Open(slot) if fell_back => {
                let stake = &mut counter.desk.tickets[slot as usize].stake;
                stake.prediction.clone_from(&stake.baseline);
                counter.close(slot, Some(y), State::FellBack(y));
            }
            State::Open(slot) => counter.close(slot, Some(y), State::Settled(y)),
            State::Settled(first) | State::FellBack(first) if first == y => {
                return Ok(Learned::Repeat);
            }
            State::Settled(_) | State::FellBack(_) => {
                return Err(Error::ChangedLabel(id.to_owned()));
            }
            State::Expired | State::Late => {
                counter.desk.counts.late += u64::from(state == State::Expired);
                counter.desk.ids.set(number, State::Late);
                return Err(Error::Expired(id.to_owned()));
            }
        }
        self.record_scores(live);
        Ok(Learned::Settled)
    }

    /// The round that a label settled in the ledger of [`summary`](Self::summary), while its id is
    /// remembered.
    pub fn settled(&self, key: &str, id: &str) -> Option<Closed> {
        let (_, desk, _, known) =
            self.find(key, id).filter(|(live, ..)| *live == self.state.live)?;
        let (y, served) = match known.state {
            State::Settled(y) => (y, &known.prediction),
            State::FellBack(y) => (y, &known.baseline),
            _ => return None,
        };
        Some(Closed {
            row: 0,
            key: key.to_owned(),
            segment: desk.segment(known.account).to_owned(),
            id: id.to_owned(),
            baseline: known.baseline.to_vec(),
            prediction: served.to_vec(),
            weight: known.weight,
            y: Some(y),
        })
    }

    /// Learns from the labels that a replay still holds back, and starts the live ledger from
    /// zero: budget earned in a replay is not real savings. A live model keeps its ledger.
    pub fn go_live(&mut self) {
        (0..self.state.series.len()).for_each(|at| self.flush_held(at));
        self.state.live = true;
    }

    /// Moves the clock of every key to `now`, which expires the predictions that are overdue.
    pub fn advance(&mut self, now: Time) {
        for (key, series) in
            self.state.series.iter_mut().filter(|(_, series)| series.live.is_some())
        {
            let mut counter = series.counter(&self.rules, key, true, &mut self.scratch);
            counter.tick(Some(now));
            counter.expire();
        }
        self.record_scores(true);
    }

    /// Until [`end_job`](Self::end_job), no new id is forgotten, however many there are. So the
    /// same job can be run again right after, and change nothing.
    pub fn begin_job(&mut self) {
        self.rules.job = self.state.rows.wrapping_add(1);
    }

    /// Lets old ids be forgotten as new ones come.
    pub fn end_job(&mut self) {
        self.rules.job = 0;
    }

    fn find(&self, key: &str, id: &str) -> Option<(bool, &Desk, u64, &Known)> {
        let (series, hash) = (self.state.series.get(key)?, IdHash::new(id));
        [true, false].into_iter().find_map(|live| {
            let desk = series.desk(live)?;
            desk.ids.find(hash).map(|(number, known)| (live, desk, number, known))
        })
    }

    #[inline]
    fn flush_held(&mut self, at: usize) {
        let Some((key, series)) =
            self.state.series.get_index_mut(at).filter(|(_, series)| series.holds_labels())
        else {
            return;
        };
        let noted = self.scratch.journal.len();
        series.counter(&self.rules, key, false, &mut self.scratch).release(i64::MAX);
        self.scratch.journal.truncate(noted);
        self.record_scores(false);
    }

    #[inline]
    fn check_fitted(&self, request: &Request<'_>) -> Result<()> {
        let needed = self.rules.baseline_rows;
        if needed > 0
            && self
                .state
                .series
                .get(request.key)
                .is_none_or(|series| series.mind.fallback.fitted_rows < needed)
        {
            return Err(Error::State(format!(
                "the baseline is fitted on {needed} labelled rows: replay those first"
            )));
        }
        Ok(())
    }
}

impl Series {
    #[inline]
    fn holds_labels(&self) -> bool {
        self.desk(false).is_some_and(|desk| !desk.held.is_empty())
    }
}
