//! Takes a model apart by key and joins it again, for callers that keep each key elsewhere.

use super::{Model, State};
use crate::{Error, History, Result};

impl Model {
    /// Its keys, in the order in which they first came. Rows without one have the empty key.
    pub fn key_names(&self) -> impl Iterator<Item = &str> {
        self.state.series.keys().map(String::as_str)
    }

    /// A model that holds `key` alone, and goes on for it with the same bits as this one. The
    /// history behind a report's plots is not kept by key, so it starts empty.
    pub fn part(&self, key: &str) -> Result<Self> {
        let series = self.state.series.get_key_value(key);
        Self::try_from(State {
            options: self.state.options.clone(),
            series: series.into_iter().map(|(key, series)| (key.clone(), series.clone())).collect(),
            replay_history: History::default(),
            live_history: History::default(),
            ..self.state
        })
    }

    /// Takes over the keys of a model with the same options, which must all be new here. The
    /// history behind a report's plots starts again.
    pub fn absorb(&mut self, other: Self) -> Result<()> {
        let (state, other) = (&mut self.state, other.state);
        let shapes_differ = state.shape.zip(other.shape).is_some_and(|(a, b)| a != b);
        if state.options != other.options || shapes_differ {
            return Err(Error::State("models with other options cannot be joined".to_owned()));
        }
        if let Some(key) = other.series.keys().find(|&key| state.series.contains_key(key)) {
            return Err(Error::State(format!("both models hold the key {key:?}")));
        }
        if let Some(shape) = other.shape {
            self.rules.fix(shape)?;
            state.shape = Some(shape);
        }
        state.series.extend(other.series);
        state.rows = state.rows.saturating_add(other.rows);
        state.live |= other.live;
        (state.replay_history, state.live_history) = Default::default();
        self.rules.keys = state.series.len();
        Ok(())
    }

    /// Gives the key `from` a name that no other key has.
    pub fn rename_key(&mut self, from: &str, to: &str) -> Result<()> {
        let series = &mut self.state.series;
        let renamed = series.get_index_of(from).map(|at| series.replace_index(at, to.to_owned()));
        if !matches!(renamed, Some(Ok(_))) {
            return Err(Error::State(format!("the key {from:?} cannot become {to:?}")));
        }
        Ok(())
    }

    /// Keeps what was learned, and starts the live ledger from zero. It is for a copy that serves
    /// beside its original, since the two must not spend the same savings.
    pub fn forget_live_ledger(&mut self) {
        self.state.series.values_mut().for_each(|series| series.live = None);
        self.state.live_history = History::default();
    }

    /// Forgets each key's oldest ids beyond its latest `horizon`, up to the first that is pending.
    pub fn forget_ids(&mut self, horizon: usize) {
        for series in self.state.series.values_mut() {
            let desks = series.replayed.iter_mut().chain(&mut series.live);
            desks.for_each(|desk| desk.ids.forget(horizon));
        }
    }
}
