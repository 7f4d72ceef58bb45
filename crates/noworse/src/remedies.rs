//! The changes of terms that make the guard cheaper.

use crate::{LabelRange, Options, Span};

impl Options {
    /// Other terms under which the guard moves sooner, each with the option that changes and its new
    /// value: `warm_up`, a larger α, and the ranges that suit labels from `low` to `high`.
    pub fn remedies(
        &self,
        warm_up: Option<Span>,
        [low, high]: [f64; 2],
    ) -> Vec<(&'static str, String, Self)> {
        let alpha =
            if self.alpha == 0.0 { Self::default().alpha } else { round_up(5.0 * self.alpha) };
        let mut changes = vec![("alpha", alpha.to_string(), Self { alpha, ..self.clone() })];
        if let Some(span) = warm_up.filter(|_| self.warm_up.is_none() && self.alpha > 0.0) {
            changes.push(("warm_up", span.to_string(), Self { warm_up, ..self.clone() }));
        }
        let loss =
            self.terms().map(|terms| terms.loss).ok().filter(|loss| loss.gains_from_label_range());
        if let Some(loss) = loss.filter(|_| self.label_range.is_none() && low < high) {
            // "Not negative" if the labels are not, and a range three times as wide as theirs.
            let positive = (low >= 0.0 && loss.domain().low < 0.0)
                .then_some(LabelRange { low: 0.0, high: f64::INFINITY });
            let spread = high - low;
            let wide = LabelRange {
                low: if low >= 0.0 { 0.0 } else { -round_up(spread - low) },
                high: round_up((high + spread).max(spread)),
            };
            let change = |range: LabelRange| {
                (
                    "label_range",
                    range.to_string(),
                    Self { label_range: Some(range), ..self.clone() },
                )
            };
            changes.extend(positive.into_iter().chain([wide]).map(change));
        }
        changes
    }
}

/// The least number with one significant digit that is at least `x`, but for rounding.
fn round_up(x: f64) -> f64 {
    let exponent = libm::log10(x).floor();
    format!("{}e{exponent}", (x / libm::pow(10.0, exponent) - 1e-9).ceil()).parse().unwrap_or(x)
}
