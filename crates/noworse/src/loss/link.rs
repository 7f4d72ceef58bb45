//! Links: how a margin, which may be any number, becomes a prediction.

use super::{EDGE, MAX_VALUE, softmax};
use crate::LabelRange;
use crate::simd::rough_ln;

/// The scale on which the learner corrects a baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The margin is the prediction.
    Identity,
    /// The margin is the logarithm of a rate.
    Log,
    /// The margin is the log-odds of a probability.
    Logit,
    /// The margins are the logarithms of class probabilities, up to a constant.
    Softmax,
}

impl Link {
    /// The values that a label, or one number of a prediction, can take.
    #[inline(always)]
    pub(crate) fn domain(self) -> LabelRange {
        match self {
            Self::Identity => LabelRange { low: -MAX_VALUE, high: MAX_VALUE },
            Self::Log => LabelRange { low: 0.0, high: MAX_VALUE },
            Self::Logit | Self::Softmax => LabelRange { low: 0.0, high: 1.0 },
        }
    }

    /// The margin of one number of a prediction. That of a probability is good to about 1e-5.
    #[inline(always)]
    pub(crate) fn margin(self, p: f64) -> f64 {
        match self {
            Self::Identity => p,
            Self::Log => libm::log(p.max(EDGE)),
            Self::Logit => (rough_ln(floored(p)) - rough_ln(floored(1.0 - p))).into(),
            Self::Softmax => rough_ln(floored(p)).into(),
        }
    }

    /// Turns margins into a prediction, in place.
    #[inline]
    pub(crate) fn invert(self, margins: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Log => margins.iter_mut().for_each(|m| *m = libm::exp(*m)),
            Self::Logit => margins.iter_mut().for_each(|m| *m = 1.0 / (1.0 + libm::exp(-*m))),
            Self::Softmax => softmax::from_margins(margins),
        }
    }

    /// What one output should have been, when the label is `y`.
    #[inline(always)]
    pub(crate) fn target(self, output: usize, y: f64) -> f64 {
        match self {
            Self::Identity | Self::Log | Self::Logit => y,
            Self::Softmax => f64::from(output == y as usize),
        }
    }
}

/// A probability for the learner. One of 0 would never move, so it is at least 1e-6.
#[inline(always)]
pub(crate) fn floored(probability: f64) -> f32 {
    if probability as f32 > 1e-6 { probability as f32 } else { 1e-6 }
}
