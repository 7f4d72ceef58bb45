//! The losses: each one's value, and the label that hurts a move the most.

mod huber;
mod ln;
mod logistic;
mod poisson;
mod quantile;
pub(crate) mod softmax;
mod squared;

use serde::{Deserialize, Serialize};

use crate::guard::Point;
use crate::{Error, LabelRange, Result};

/// The largest magnitude of a label or a baseline, so that no weighted sum of losses overflows.
pub const MAX_VALUE: f64 = 1e120;

/// Inside a loss, probabilities and rates are kept this far from 0, and probabilities from 1.
pub const EDGE: f64 = 1e-15;

/// A loss with its parameter.
///
/// A prediction is a slice: one number, or under softmax one probability a class. A softmax label
/// is the index of its class.
///
/// ```
/// use noworse::Loss;
///
/// assert_eq!(Loss::Squared.value(&[3.0], 5.0), 4.0);
/// assert_eq!(Loss::Quantile(0.75).value(&[3.0], 5.0), 1.5);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Loss {
    /// `(p − y)²`.
    Squared,
    /// `|p − y|`.
    Absolute,
    /// The pinball loss at this level.
    Quantile(f64),
    /// `½(p − y)²` up to this threshold, and linear beyond it.
    Huber(f64),
    /// The deviance `2(y ln(y/p) − y + p)`.
    Poisson,
    /// `−y ln p − (1 − y) ln(1 − p)`.
    Logistic,
    /// `−ln p[y]`, over this many classes.
    Softmax(usize),
}

/// A move away from the baseline, for working out how far it may go.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub baseline: f64,
    /// Whether the prediction is above the baseline.
    pub up: bool,
    pub alpha: f64,
    /// The most that the move may cost, for a weight of 1.
    pub budget: f64,
    pub range: LabelRange,
}

/// A convex loss of one number.
pub(crate) trait Scalar {
    fn value(&self, p: f64, y: f64) -> f64;

    /// The label that maximises `loss(p, y) − (1 + α) loss(b, y)`. That excess rises up to this
    /// label and falls after it, so clamping it to a range gives the worst label in the range.
    fn worst_label(&self, p: f64, b: f64, alpha: f64) -> f64;

    /// How far the step may go, where a closed form is known. The guard checks the answer.
    fn reach(&self, _: Step) -> Option<f64> {
        None
    }

    /// An upper bound on the worst excess that needs no logarithm, where the exact one does.
    fn quick_bound(&self, _p: f64, _b: f64) -> Option<f64> {
        None
    }

    /// A bound on the absolute error of the loss when it is computed naively.
    fn noise(&self, _p: f64, _b: f64, _y: f64) -> f64 {
        0.0
    }
}

/// Runs `$body` with `$loss` bound to the [`Scalar`] behind a [`Loss`], or `$softmax`.
macro_rules! with_scalar {
    ($of:expr, $loss:ident => $body:expr, softmax => $softmax:expr) => {{
        use $crate::loss::{Loss, scalars::*};
        match $of {
            Loss::Squared => with_scalar!(@ $loss = Squared, $body),
            Loss::Absolute => with_scalar!(@ $loss = Pinball::ABSOLUTE, $body),
            Loss::Quantile(level) => with_scalar!(@ $loss = Pinball::at(level), $body),
            Loss::Huber(threshold) => with_scalar!(@ $loss = Huber(threshold), $body),
            Loss::Poisson => with_scalar!(@ $loss = Poisson, $body),
            Loss::Logistic => with_scalar!(@ $loss = Logistic, $body),
            Loss::Softmax(_) => $softmax,
        }
    }};
    (@ $loss:ident = $value:expr, $body:expr) => {{
        let $loss = $value;
        $body
    }};
}
pub(crate) use with_scalar;

pub(crate) mod scalars {
    pub(crate) use super::{
        huber::Huber, logistic::Logistic, poisson::Poisson, quantile::Pinball, squared::Squared,
    };
}

impl Loss {
    /// The loss of `prediction` when the label is `y`.
    ///
    /// # Panics
    /// If the prediction has no entry for the label.
    #[inline(always)]
    pub fn value(self, prediction: &[f64], y: f64) -> f64 {
        with_scalar!(self, loss => loss.value(prediction[0], y), softmax => softmax::value(prediction, y))
    }

    /// The prediction with the least loss for `y` among those from `low` to `high`.
    pub(crate) fn best_between(self, low: &[f64], high: &[f64], y: f64) -> Point {
        match self {
            Self::Softmax(_) => Point::from_slice(high),
            _ => Point::One(y.max(low[0]).min(high[0])),
        }
    }

    /// How many numbers a prediction has.
    #[inline(always)]
    pub fn outputs(self) -> usize {
        if let Self::Softmax(classes) = self { classes } else { 1 }
    }

    /// Whether predictions are probabilities.
    #[inline(always)]
    pub fn is_classification(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax(_))
    }

    /// The values that a label, or one number of a prediction, can take.
    #[inline(always)]
    pub(crate) fn domain(self) -> LabelRange {
        match self {
            Self::Logistic | Self::Softmax(_) => LabelRange { low: 0.0, high: 1.0 },
            Self::Poisson => LabelRange { low: 0.0, high: MAX_VALUE },
            _ => LabelRange { low: -MAX_VALUE, high: MAX_VALUE },
        }
    }

    /// Checks a prediction from outside, and rescales class probabilities that nearly sum to 1.
    #[inline(always)]
    pub(crate) fn admit(self, field: &str, prediction: &mut [f64]) -> Result<()> {
        if prediction.len() != self.outputs() {
            let allowed = format_args!("{} number(s)", self.outputs());
            return Err(Error::value(field, allowed, prediction.len()));
        }
        let domain = self.domain();
        if let Some(&bad) = prediction.iter().find(|&&p| !domain.contains(p)) {
            let kind = if self.is_classification() { "a probability" } else { "a number" };
            return Err(Error::value(field, format_args!("{kind} {domain:#}"), Shown(bad)));
        }
        if let Self::Softmax(_) = self { softmax::rescale(field, prediction) } else { Ok(()) }
    }

    /// Turns margins into a prediction, in place: log-odds into a probability, and so on.
    #[inline]
    pub fn from_margins(self, margins: &mut [f64]) {
        match self {
            Self::Logistic => margins.iter_mut().for_each(|m| *m = 1.0 / (1.0 + libm::exp(-*m))),
            Self::Poisson => margins.iter_mut().for_each(|m| *m = libm::exp(*m)),
            Self::Softmax(_) => softmax::from_margins(margins),
            _ => {}
        }
    }
}

/// A number in a message: short at any magnitude.
pub(crate) struct Shown(pub f64);

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.abs() {
            size if size.is_nan() => f.write_str("missing"),
            0.0 | 1e-6..1e16 => write!(f, "{}", self.0),
            _ => write!(f, "{:e}", self.0),
        }
    }
}
