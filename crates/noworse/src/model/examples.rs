//! What a replay is given, and what it answers.

use crate::{Error, Request, Row, Time};

/// One row of history.
#[derive(Debug, Clone)]
pub struct Example<'a> {
    /// What was known when predicting.
    pub request: Request<'a>,
    /// Its id, if rows have them.
    pub id: Option<&'a str>,
    /// Its label. Without one it stays pending.
    pub y: Option<f64>,
    /// When its label arrived. This overrides the model's delay.
    pub label_time: Option<Time>,
    /// Later labels for its id that replace the first in turn, each with the time it arrived.
    pub revisions: &'a [(f64, Option<Time>)],
    /// When the outcome happens, if that is later than the request's time. A delay that is a
    /// duration counts from here.
    pub event_time: Option<Time>,
    /// Whether rows with the same request time were predicted together, with no label between.
    pub grouped: bool,
}

impl<'a> Example<'a> {
    /// A labelled row.
    #[inline]
    pub fn new(request: Request<'a>, y: f64) -> Self {
        Self {
            request,
            id: None,
            y: Some(y),
            label_time: None,
            revisions: &[],
            event_time: None,
            grouped: false,
        }
    }
}

/// Rows of history that threads can share.
pub trait Examples: Sync {
    /// The number of rows.
    fn count(&self) -> usize;
    /// A row.
    fn get(&self, index: usize) -> Example<'_>;
    /// A row's features alone.
    fn row(&self, index: usize) -> Row<'_> {
        self.get(index).request.row
    }
    /// As [`row`](Self::row), while the rows are gone through in order. It may prefetch later ones.
    fn row_in_order(&self, index: usize) -> Row<'_> {
        self.row(index)
    }
    /// A row's key alone.
    fn key(&self, index: usize) -> &str {
        self.get(index).request.key
    }
    /// Whether any row may have a key.
    fn has_keys(&self) -> bool {
        (0..self.count()).any(|index| !self.key(index).is_empty())
    }
}

impl Examples for [Example<'_>] {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> Example<'_> {
        self[index].clone()
    }
}

/// What became of a replayed row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowStatus {
    /// It was predicted and settled at once.
    Settled,
    /// It was predicted, and waits for its label.
    Waiting,
    /// Its id had come before with the same inputs, and it got the first answer.
    Repeat,
    /// A repeat that brought its id's first label.
    Labelled,
    /// A repeat that brought a changed label, or one for an id that had expired.
    Relabelled,
    /// It went into fitting the baseline, and has no prediction.
    Fitted,
    /// It was refused and changed nothing, or was never reached.
    Refused,
}

/// The answers to a batch of [`Examples`].
#[derive(Debug, Clone, Default)]
pub struct Replayed {
    /// The number of the batch's first row among all that the model was given.
    pub first_row: u64,
    /// Each row's status.
    pub statuses: Vec<RowStatus>,
    /// Each row's baseline, one after the other; NaN where there is none.
    pub baselines: Vec<f64>,
    /// Each row's prediction likewise.
    pub predictions: Vec<f64>,
    /// The refused rows in order, each with its cause.
    pub errors: Vec<(usize, Error)>,
}

impl RowStatus {
    /// Whether the row has a prediction.
    #[inline]
    pub fn is_answered(self) -> bool {
        !matches!(self, Self::Fitted | Self::Refused)
    }
}

impl Replayed {
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        index: usize,
        status: RowStatus,
        baseline: &[f64],
        prediction: &[f64],
    ) {
        self.statuses[index] = status;
        if let ([baseline], [prediction], true) = (baseline, prediction, status.is_answered()) {
            return (self.baselines[index], self.predictions[index]) = (*baseline, *prediction);
        }
        let start = index * baseline.len();
        for (i, (b, p)) in
            baseline.iter().zip(prediction).enumerate().filter(|_| status.is_answered())
        {
            (self.baselines[start + i], self.predictions[start + i]) = (*b, *p);
        }
    }
}
