//! The constants that a promise rests on, and the observations that contradict them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::convex::check::{self, exceeds};
use crate::guard::Promise;
use crate::{Error, Result};

/// What is known of the losses. Every bound that is stated is checked against what is observed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// G: no gradient in the domain is longer. Conservative Projection needs it.
    pub gradient: Option<f64>,
    /// D: no two points of the domain are further apart. It caps the conservative ball's radius,
    /// as in the paper, but nothing needs it.
    pub diameter: Option<f64>,
    /// ε_l: no loss is lower. If unstated it is 0, except for Conservative Projection with α = 0,
    /// which takes losses of any sign.
    pub min_loss: Option<f64>,
    /// ε_u: no loss is higher. Conservative Switching needs it.
    pub max_loss: Option<f64>,
}

impl Bounds {
    /// States G alone.
    pub fn gradient(bound: f64) -> Self {
        Self { gradient: Some(bound), ..Self::default() }
    }

    /// States ε_l and ε_u alone.
    pub fn losses(min_loss: f64, max_loss: f64) -> Self {
        Self { min_loss: Some(min_loss), max_loss: Some(max_loss), ..Self::default() }
    }

    /// Checks the bounds. Under α > 0, a negative loss of the default would break the promise by
    /// itself, so losses must be at least 0.
    pub(super) fn checked(self, promise: &Promise) -> Result<Self> {
        self.gradient.map(|bound| check::positive("gradient_bound", bound)).transpose()?;
        self.diameter.map(|bound| check::non_negative("diameter", bound)).transpose()?;
        check::settings("min_loss", self.min_loss.as_slice())?;
        check::settings("max_loss", self.max_loss.as_slice())?;
        let min_loss = self.min_loss.or((promise.alpha() > 0.0).then_some(0.0));
        match (min_loss, self.max_loss) {
            (Some(min), _) if min < 0.0 && promise.alpha() > 0.0 => {
                Err(Error::option("min_loss", "at least 0 unless alpha is 0", min))
            }
            (Some(min), Some(max)) if max < min => {
                Err(Error::option("max_loss", format!("at least min_loss ({min})"), max))
            }
            _ => Ok(Self { min_loss, ..self }),
        }
    }
}

/// Something that a conservative algorithm was told, and checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// G, against gradients and against the slope from the default to the point played.
    Gradient,
    /// D, against the distance from the default to the learner's point.
    Diameter,
    /// ε_l, against every loss seen.
    MinLoss,
    /// ε_u, against every loss seen.
    MaxLoss,
    /// CRDG's μ, against the default's mean loss so far.
    MeanDefaultLoss,
    /// That the learner's point lies in its domain. While it does not, the default is played.
    Domain,
}

/// A bound that proved untrue.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    /// Which one.
    pub bound: Bound,
    /// Its stated value; 0 for [`Bound::Domain`].
    pub stated: f64,
    /// The observation furthest beyond it; 0 for [`Bound::Domain`].
    pub worst: f64,
    /// The first round that contradicted it, counting from 1.
    pub first_round: u64,
    /// The number of rounds that did.
    pub rounds: u64,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stated, worst, first_round, rounds, .. } = self;
        let (what, relation) = match self.bound {
            Bound::Gradient => ("the gradient's norm", "at most"),
            Bound::Diameter => ("the distance between points", "at most"),
            Bound::MinLoss => ("the loss", "at least"),
            Bound::MaxLoss => ("the loss", "at most"),
            Bound::MeanDefaultLoss => ("the default's mean loss", "at least"),
            Bound::Domain => {
                return write!(f, "the learner's point left its domain in round {first_round}");
            }
        };
        write!(
            f,
            "{what} was stated to be {relation} {stated}, but reached {worst} (first in round \
             {first_round}; {rounds} in all)"
        )
    }
}

/// Holds one round's observations against the bounds.
pub(super) struct Inspection<'a> {
    breaches: &'a mut Vec<Breach>,
    round: u64,
    pub(super) found: Option<Bound>,
}

impl<'a> Inspection<'a> {
    #[inline]
    pub(super) fn new(breaches: &'a mut Vec<Breach>, round: u64) -> Self {
        Self { breaches, round, found: None }
    }

    #[inline]
    pub(super) fn at_most(&mut self, bound: Bound, stated: Option<f64>, observed: f64) {
        if let Some(stated) = stated.filter(|&stated| exceeds(observed, stated)) {
            self.record(bound, stated, observed);
        }
    }

    #[inline]
    pub(super) fn at_least(&mut self, bound: Bound, stated: Option<f64>, observed: f64) {
        if let Some(stated) = stated.filter(|&stated| exceeds(-observed, -stated)) {
            self.record(bound, stated, observed);
        }
    }

    #[cold]
    pub(super) fn record(&mut self, bound: Bound, stated: f64, worst: f64) {
        self.found.get_or_insert(bound);
        let Some(known) = self.breaches.iter_mut().find(|breach| breach.bound == bound) else {
            let first_round = self.round;
            return self.breaches.push(Breach { bound, stated, worst, first_round, rounds: 1 });
        };
        known.rounds += 1;
        if (worst - stated).abs() > (known.worst - stated).abs() {
            known.worst = worst;
        }
    }
}
