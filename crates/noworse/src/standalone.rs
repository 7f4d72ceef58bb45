//! The guard by itself, around proposals from any model.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Label, Learned, LearnerKind, Model, Options, Prediction, Request, Result, Row, Summary,
};

/// Keeps the promise around proposals that come from elsewhere.
///
/// It serves the point nearest the proposal, on the way from the baseline, that no label can make
/// too dear. A proposal that is NaN or out of range becomes the baseline, and is counted. Ids,
/// expiry, keys and segments work as in a [`Model`].
///
/// ```
/// use noworse::{Guard, LossKind, Options};
///
/// let mut guard = Guard::new(Options::new(LossKind::Absolute))?;
/// assert_eq!(guard.predict("a", 10.0, 12.0)?, 10.0); // nothing is saved yet
/// guard.learn("a", 60.0)?; // saves 1% of the baseline's loss of 50
/// assert!((guard.predict("b", 10.0, 12.0)? - 10.5).abs() < 1e-5);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Guard(Model);

impl Guard {
    /// A guard with the promise and expiry of `options`.
    pub fn new(options: Options) -> Result<Self> {
        if options.baseline_rows.is_some() || !options.challengers.is_empty() {
            return Err(Error::option(
                "baseline_rows and challengers",
                "left out for a guard",
                "given",
            ));
        }
        Model::new(Options { learner: LearnerKind::None, ..options }).map(Self)
    }

    /// Guards one number with a weight of 1, and reserves what it may cost.
    pub fn predict(&mut self, id: &str, baseline: f64, proposal: f64) -> Result<f64> {
        Ok(self
            .predict_with(id, Request::new(Row::default()).baseline(baseline), &[proposal])?
            .value())
    }

    /// As [`predict`](Self::predict), with the request's classes, weight, key, segment and time.
    pub fn predict_with<'a>(
        &mut self,
        id: &str,
        request: Request<'a>,
        proposal: &'a [f64],
    ) -> Result<Prediction> {
        self.0.predict(id, &Request { proposal: Some(proposal), ..request })
    }

    /// What [`predict_with`](Self::predict_with) would answer now. It changes nothing.
    pub fn preview<'a>(&self, request: Request<'a>, proposal: &'a [f64]) -> Result<Prediction> {
        self.0.preview(&Request { proposal: Some(proposal), ..request })
    }

    /// Settles a prediction, as [`Model::learn`] does.
    pub fn learn(&mut self, id: &str, y: f64) -> Result<Learned> {
        self.0.learn(id, y)
    }

    /// Settles a prediction, as [`Model::settle`] does.
    pub fn settle(&mut self, label: &Label<'_>) -> Result<Learned> {
        self.0.settle(label)
    }

    /// The counts and sums so far.
    pub fn summary(&self) -> Summary {
        self.0.summary()
    }

    /// The model behind it, which has no learner: for its options and history.
    pub fn model(&self) -> &Model {
        &self.0
    }
}
