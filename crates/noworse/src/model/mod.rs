//! The model: a learner behind the guard, for each key.

mod agenda;
mod counter;
mod desk;
mod examples;
mod fallback;
mod ids;
mod inspect;
mod keyed;
mod live;
mod parts;
mod plain;
mod replay;
mod rules;
mod series;
mod special;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::guard::Terms;
use crate::{Closed, Error, History, Options, Request, Result, Span};
pub use examples::{Example, Examples, Fate, Replayed};
pub use plain::Plain;
use rules::{Rules, Shape};
use series::{Scratch, Series};

/// Learns corrections to a baseline, and keeps the promise after every label.
///
/// ```
/// use noworse::{Features, LossKind, Model, Options, Request};
///
/// let mut model = Model::new(Options::new(LossKind::Squared))?;
/// let mut features = Features::new();
/// for round in 0..2000 {
///     let load = f64::from(round % 7);
///     features.clear();
///     features.number("load", load);
///     let id = round.to_string();
///     let prediction = model.predict(&id, &Request::new(&features).baseline(10.0))?;
///     assert!(prediction.value().is_finite());
///     model.learn(&id, 10.0 + load)?;
/// }
/// let summary = model.summary();
/// assert_eq!(summary.violations, 0);
/// assert!(summary.loss < 0.2 * summary.baseline_loss);
/// # Ok::<(), noworse::Error>(())
/// ```
///
/// It is saved and loaded through serde, in a format that describes itself. A loaded model goes
/// on with the same bits as one that was never saved.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "State")]
pub struct Model {
    state: State,
    rules: Rules,
    scratch: Scratch,
}

/// What is saved.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    options: Options,
    shape: Option<Shape>,
    series: IndexMap<String, Series, foldhash::fast::RandomState>,
    /// All rows that the model was given.
    rows: u64,
    live: bool,
    shadow: bool,
    replay_history: History,
    live_history: History,
}

impl Model {
    /// A model that has seen nothing.
    pub fn new(options: Options) -> Result<Self> {
        Self::try_from(State {
            options,
            shape: None,
            series: IndexMap::default(),
            rows: 0,
            live: false,
            shadow: false,
            replay_history: History::default(),
            live_history: History::default(),
        })
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        &self.state.options
    }

    /// The terms of its promise.
    pub fn terms(&self) -> &Terms {
        &self.rules.terms
    }

    /// The number of its keys.
    pub fn keys(&self) -> usize {
        self.state.series.len()
    }

    /// Whether it has seen `key`.
    pub fn has_key(&self, key: &str) -> bool {
        self.state.series.contains_key(key)
    }

    /// Whether it has seen no row.
    pub fn is_new(&self) -> bool {
        self.state.series.is_empty()
    }

    /// Whether it has gone live, so that [`summary`](Self::summary) is of its live ledger.
    pub fn is_live(&self) -> bool {
        self.state.live
    }

    /// Whether it serves the baseline while it learns.
    pub fn is_shadow(&self) -> bool {
        self.state.shadow
    }

    /// Serves the baseline from now on while learning goes on, or stops doing so.
    pub fn set_shadow(&mut self, shadow: bool) {
        (self.state.shadow, self.rules.shadow) = (shadow, shadow);
    }

    /// Changes the delay that replays assume. It is refused once a replay has begun.
    pub fn set_delay(&mut self, delay: Span) -> Result<()> {
        if self.has_replayed() && delay != self.rules.delay {
            return Err(Error::option(
                "delay",
                format_args!("{}, as in the saved model", self.rules.delay),
                delay,
            ));
        }
        self.retime(Options { delay, ..self.state.options.clone() })
    }

    /// Changes when predictions expire. Those that are pending keep their deadlines by the clock.
    pub fn set_expiry(&mut self, expire_after: Option<Span>) -> Result<()> {
        self.retime(Options { expire_after, ..self.state.options.clone() })
    }

    /// Takes options that differ in their timing alone.
    fn retime(&mut self, options: Options) -> Result<()> {
        let Rules { delay, expire_rows, expire_time, expiry_is_stated, .. } = Rules::new(&options)?;
        self.rules = Rules { delay, expire_rows, expire_time, expiry_is_stated, ..self.rules };
        self.state.options = options;
        Ok(())
    }

    /// Whether it has replayed any row.
    pub fn has_replayed(&self) -> bool {
        self.state.series.values().any(|series| series.replayed.is_some())
    }

    /// Starts or stops noting the rounds that close: all of a replay's, and live ones that expire.
    pub fn keep_journal(&mut self, keep: bool) {
        self.rules.journal = keep;
    }

    /// The rounds noted since the last call, in the order in which they closed.
    pub fn take_journal(&mut self) -> Vec<Closed> {
        std::mem::take(&mut self.scratch.journal)
    }

    /// Checks a request, puts its baseline in the scratch, and gives its series, which is made if need be.
    fn series_for(&mut self, request: &Request<'_>) -> Result<usize> {
        let shaped =
            self.rules.shape.is_none().then(|| self.rules.shaped_by(request)).transpose()?;
        shaped.as_ref().unwrap_or(&self.rules).admit(request, &mut self.scratch.stake.baseline)?;
        if let Some(rules) = shaped {
            (self.state.shape, self.rules) = (rules.shape, rules);
        }
        let series = &mut self.state.series;
        let at = match series.get_index_of(request.key) {
            Some(at) => at,
            None => series.insert_full(request.key.to_owned(), Series::new(&self.rules)).0,
        };
        self.rules.keys = series.len();
        Ok(at)
    }

    #[inline]
    fn record_scores(&mut self, live: bool) {
        let history =
            if live { &mut self.state.live_history } else { &mut self.state.replay_history };
        history.record(&self.scratch.scores);
        self.scratch.scores.clear();
    }
}

impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.state.serialize(serializer)
    }
}

impl TryFrom<State> for Model {
    type Error = Error;

    fn try_from(mut state: State) -> Result<Self> {
        let mut rules = Rules::new(&state.options)?;
        if let Some(shape) = state.shape {
            rules.fix(shape)?;
        }
        (rules.keys, rules.shadow) = (state.series.len(), state.shadow);
        let sound = (state.shape.is_some() || state.series.is_empty())
            && state.series.values().all(|series| series.is_sound(&rules))
            && state.replay_history.is_sound()
            && state.live_history.is_sound();
        if !sound {
            return Err(Error::State("the model's parts do not fit together".to_owned()));
        }
        for series in state.series.values_mut() {
            series.replayed.iter_mut().chain(&mut series.live).for_each(|desk| desk.ids.index());
        }
        Ok(Self { state, rules, scratch: Scratch::default() })
    }
}
