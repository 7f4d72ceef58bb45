//! Horizontal bars.

use std::fmt::Display;

use askama::Template;

use crate::{Tone, clip, number};

/// The bars that are shown. The rest are counted.
const MAX_BARS: usize = 50;

/// Named values as horizontal bars from zero, in the order added; at most 50 are shown.
#[derive(Debug, Clone, Template)]
#[template(path = "bars.html", whitespace = "minimize")]
#[must_use]
pub struct Bars {
    title: String,
    caption: String,
    format: fn(f64) -> String,
    bars: Vec<(String, f64, Tone)>,
    hidden: usize,
}

impl Bars {
    /// A bar for each name and value.
    pub fn new(title: impl Display, bars: impl IntoIterator<Item = (impl Display, f64)>) -> Self {
        let (title, caption) = (clip(title), String::new());
        let empty = Self { title, caption, format: number::figure, bars: Vec::new(), hidden: 0 };
        bars.into_iter().fold(empty, |bars, (name, value)| bars.bar(name, value, Tone::Neutral))
    }

    /// Adds a bar in the colour of `tone`.
    pub fn bar(mut self, name: impl Display, value: f64, tone: Tone) -> Self {
        if self.bars.len() < MAX_BARS {
            self.bars.push((clip(name), value, tone));
        } else {
            self.hidden += 1;
        }
        self
    }

    /// Sets the text under the bars.
    pub fn caption(self, text: impl Display) -> Self {
        Self { caption: text.to_string(), ..self }
    }

    /// Writes the values with `format`, such as [`number::percent`].
    pub fn format(self, format: fn(f64) -> String) -> Self {
        Self { format, ..self }
    }

    fn label(&self, value: f64) -> String {
        (self.format)(value)
    }

    /// Where a bar of `value` starts, and its length, as percentages of the width.
    fn span(&self, value: f64) -> (String, String) {
        // Halved, so that the distance between the ends cannot overflow.
        let halves = self.bars.iter().map(|bar| bar.1 / 2.0).filter(|half| half.is_finite());
        let (low, high) = halves.fold((0.0, 0.0), |(low, high), v| (v.min(low), v.max(high)));
        let half = if value.is_finite() { value / 2.0 } else { 0.0 };
        let share = |length: f64| {
            format!("{:.1}%", if high > low { 100.0 * (length / (high - low)) } else { 0.0 })
        };
        (share(half.min(0.0) - low), share(half.abs()))
    }
}
