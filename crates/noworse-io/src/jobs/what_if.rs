//! Replays the same rows with one option changed, so that a report's advice rests on real runs.

use noworse::{Example, Examples, LabelRange, Loss, Model, Options, Replayed, Row, Span, WhatIf};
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
}

#[derive(Default)]
pub(super) struct WhatIfs(Vec<Variant>);

/// A batch whose labels arrive later.
struct Later<'a>(&'a Batch, i64);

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
    /// A larger α, the label ranges that the first batch suggests, and a longer delay.
    pub fn new(model: &Model, first: &Batch) -> Self {
        let base = model.options();
        let alpha =
            if base.alpha == 0.0 { Options::default().alpha } else { round_up(5.0 * base.alpha) };
        let mut changes = vec![("alpha", alpha.to_string(), Options { alpha, ..base.clone() }, 0)];
        for range in ranges(model, first) {
            changes.push((
                "label_range",
                range.to_string(),
                Options { label_range: Some(range), ..base.clone() },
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
            Some(Variant { option, value, model: Model::new(options).ok()?, later, refused: 0 })
        };
        Self(changes.into_iter().filter_map(variant).collect())
    }

    /// Replays a batch beside the `real` run of it, which gives the number of rows that it refused.
    pub fn replay(&mut self, batch: &Batch, real: impl FnOnce() -> usize + Send) {
        if self.0.is_empty() {
            real();
            return;
        }
        let replay = |variant: &mut Variant| {
            let mut out = Replayed::default();
            variant.model.replay(&Later(batch, variant.later), true, &mut out);
            variant.refused = out.errors.len();
        };
        let (refused, ()) = rayon::join(real, || self.0.par_iter_mut().for_each(replay));
        self.0.retain(|variant| variant.refused <= refused);
    }

    pub fn results(self) -> Vec<WhatIf> {
        let result = |Variant { option, value, model, .. }| {
            Some(WhatIf { option, value, ratio: model.summary().ratio? })
        };
        self.0.into_iter().filter_map(result).collect()
    }
}

/// "Not negative" if the first labels are not, and a range three times as wide as theirs.
fn ranges(model: &Model, first: &Batch) -> Vec<LabelRange> {
    let loss = model.terms().loss;
    let (low, high) = first
        .labels
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &y| (low.min(y), high.max(y)));
    if model.options().label_range.is_some() || !loss.gains_from_label_range() || low >= high {
        return Vec::new();
    }
    let spread = high - low;
    let wide = LabelRange {
        low: if low >= 0.0 { 0.0 } else { -round_up(spread - low) },
        high: round_up((high + spread).max(spread)),
    };
    let positive = (low >= 0.0 && loss == Loss::Squared)
        .then_some(LabelRange { low: 0.0, high: f64::INFINITY });
    positive.into_iter().chain([wide]).collect()
}

/// The least number with one significant digit that is at least `x`, but for rounding.
fn round_up(x: f64) -> f64 {
    let exponent = libm::log10(x).floor();
    format!("{}e{exponent}", (x / libm::pow(10.0, exponent) - 1e-9).ceil()).parse().unwrap_or(x)
}
