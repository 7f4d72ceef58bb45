//! The warm-up: a tolerance that starts wide and narrows to α, so that a new promise can move at once.

use serde::{Deserialize, Serialize};

use crate::{Span, Time};

/// The tolerance of a promise's first prediction under a warm-up.
pub const FIRST_TOLERANCE: f64 = 0.5;

/// The tolerance when the share `progress` of a warm-up has passed. Its reciprocal rises in a
/// straight line, since the savings of n label waits cover a move's risk at a tolerance of 1/n.
#[inline]
pub(super) fn tolerance(alpha: f64, progress: f64) -> f64 {
    if progress >= 1.0 {
        return alpha;
    }
    let start = 1.0 / FIRST_TOLERANCE;
    (1.0 / (start + (1.0 / alpha - start) * progress)).max(alpha)
}

/// The earliest time at which a promise has issued a prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Start(Option<Time>);

impl Start {
    pub fn is_unset(&self) -> bool {
        self.0.is_none()
    }

    /// The earliest time counts, so a wrong one can shorten a warm-up but never lengthen it.
    #[inline]
    pub fn note(&mut self, time: Time) {
        self.0 = Some(self.0.map_or(time, |start| start.min(time)));
    }

    /// The share of `warm_up` that has passed for a prediction at `time`, after `earlier` others.
    #[inline]
    pub fn progress(self, warm_up: Span, earlier: u64, time: Option<Time>) -> f64 {
        if let Span::Rows(length) = warm_up {
            return earlier as f64 / length as f64;
        }
        let Some(time) = time else { return 1.0 };
        let start = self.0.map_or(time, |start| start.min(time));
        let end = warm_up.after(start).unwrap_or(start);
        time.abs_diff(start) as f64 / end.abs_diff(start).max(1) as f64
    }
}
