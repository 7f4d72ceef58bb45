//! Replays the same rows with one option changed, so that a report's advice rests on real runs.

use noworse::{Example, Examples, LossKind, Model, Options, Replayed, Row, Span, WhatIf};
use rayon::prelude::*;

use crate::rows::Batch;

struct Variant {
    option: &'static str,
    value: String,
    model: Model,
    /// Added to each label's own arrival time.
    later: i64,
    /// How many rows of the latest batch it refused. A label range may refuse more than the real run.
    refused: usize,
    /// Under another loss, the squared errors of its predictions and of the baseline.
    squares: [f64; 2],
}

#[derive(Default)]
pub(super) struct WhatIfs(Vec<Variant>);

/// A batch whose labels arrive later.
struct Later<'a>(&'a dyn Examples, i64);

impl Examples for Later<'_> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn get(&self, index: usize) -> Example<'_> {
        let example = self.0.get(index);
        Example { label_time: example.label_time.map(|time| time + self.1), ..example }
    }

    fn row(&self, index: usize) -> Row<'_> {
        self.0.row(index)
    }

    fn key(&self, index: usize) -> &str {
        self.0.key(index)
    }

    fn has_keys(&self) -> bool {
        self.0.has_keys()
    }
}

impl WhatIfs {
    /// A larger α, the label ranges that the first batch suggests, absolute loss, and a longer delay.
    pub fn new(model: &Model, first: &Batch) -> Self {
        let base = model.options();
        let labels = first
            .labels
            .iter()
            .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &y| [low.min(y), high.max(y)]);
        let remedies = base.remedies(None, labels).into_iter();
        let mut changes: Vec<_> =
            remedies.map(|(option, value, options)| (option, value, options, 0)).collect();
        if base.loss == LossKind::Squared
            && !first.baselines.is_empty()
            && base.allowance == 0.0
            && base.max_budget.is_none()
        {
            changes.push((
                "loss",
                "absolute".to_owned(),
                Options { loss: LossKind::Absolute, ..base.clone() },
                0,
            ));
        }
        let delay = match base.delay {
            _ if !first.label_times.is_empty() => None,
            Span::Rows(0) if !(first.issue_times.is_empty() || first.times.is_empty()) => {
                Some(Span::Time(Span::DAY))
            }
            Span::Rows(rows) => Some(Span::Rows((2 * rows).max(rows + 24))),
            Span::Time(time) => Some(Span::Time((2 * time).max(time + Span::DAY))),
            Span::Calendar { months, micros } => {
                Some(Span::Calendar { months: months.saturating_mul(2), micros: 2 * micros })
            }
        };
        changes.push(match delay {
            Some(delay) => ("delay", delay.to_string(), Options { delay, ..base.clone() }, 0),
            None => ("delay", "24h more".to_owned(), base.clone(), Span::DAY),
        });
        let variant = |(option, value, options, later)| {
            Some(Variant {
                option,
                value,
                model: Model::new(options).ok()?,
                later,
                refused: 0,
                squares: [0.0; 2],
            })
        };
        Self(changes.into_iter().filter_map(variant).collect())
    }

    /// Replays a batch beside the `real` run of it, which gives the number of rows that it refused.
    pub fn replay(&mut self, batch: &dyn Examples, real: impl FnOnce() -> usize + Send) {
        if self.0.is_empty() {
            real();
            return;
        }
        let replay = |variant: &mut Variant| {
            let mut out = Replayed::default();
            variant.model.replay(&Later(batch, variant.later), true, &mut out);
            variant.refused = out.errors.len();
            for row in (0..batch.count())
                .filter(|&row| variant.option == "loss" && out.statuses[row].is_answered())
            {
                let Example { request, y: Some(y), .. } = batch.get(row) else { continue };
                let errors = [out.predictions[row] - y, out.baselines[row] - y];
                variant
                    .squares
                    .iter_mut()
                    .zip(errors)
                    .for_each(|(sum, error)| *sum += request.row_weight() * error * error);
            }
        };
        let (refused, ()) = rayon::join(real, || self.0.par_iter_mut().for_each(replay));
        self.0.retain(|variant| variant.refused <= refused);
    }

    pub fn results(self) -> Vec<WhatIf> {
        let result = |Variant { option, value, model, squares: [ours, baseline], .. }| {
            let ratio = if option == "loss" {
                Some(ours / baseline).filter(|ratio| ratio.is_finite())
            } else {
                model.summary().ratio
            };
            Some(WhatIf { option, value, ratio: ratio? })
        };
        self.0.into_iter().filter_map(result).collect()
    }
}
