//! The values that options take, each with the one spelling that all interfaces share.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::loss::Shown;
use crate::{Error, Result};

/// An enum that is read and written by name.
macro_rules! named {
    ($(#[$doc:meta])* $kind:ident as $option:literal { $($(#[$each:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(try_from = "String", rename_all = "lowercase")]
        pub enum $kind { $($(#[$each])* $variant,)* }

        impl $kind {
            /// Every name.
            pub const NAMES: &[&str] = &[$($name),*];
        }

        impl Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $name,)* })
            }
        }

        impl FromStr for $kind {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text.to_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)*
                    _ => {
                        let allowed = format!("one of {}", Self::NAMES.join(", "));
                        Err(Error::option($option, allowed, format_args!("{text:?}")))
                    }
                }
            }
        }

        impl TryFrom<String> for $kind {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    };
}

named! {
    /// The name of a loss. [`Loss`](crate::Loss) has the formulas.
    LossKind as "loss" {
        /// Squared error.
        Squared = "squared",
        /// Absolute error.
        Absolute = "absolute",
        /// The pinball loss.
        Quantile = "quantile",
        /// Huber's loss.
        Huber = "huber",
        /// The Poisson deviance.
        Poisson = "poisson",
        /// The log loss of a probability.
        Logistic = "logistic",
        /// The log loss of class probabilities.
        Softmax = "softmax",
    }
}

named! {
    /// What proposes corrections to the baseline.
    LearnerKind as "learner" {
        /// A mix of sparse learners, Kalman filters, level trackers and any challengers.
        Auto = "auto",
        /// One sparse learner, which is the fastest.
        Adagrad = "adagrad",
        /// The challengers alone.
        None = "none",
    }
}

/// Where labels lie. It is written `LO:HI`, and an end may be empty.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "RangeSpelling", into = "String")]
pub struct LabelRange {
    /// The least label, or minus infinity.
    pub low: f64,
    /// The greatest label, or infinity.
    pub high: f64,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a range such as \"0:100\", \"0:\" or [0, null]")]
enum RangeSpelling {
    Text(String),
    Ends(Option<f64>, Option<f64>),
}

impl LabelRange {
    /// Whether `y` is in the range.
    #[inline]
    pub fn contains(&self, y: f64) -> bool {
        self.low <= y && y <= self.high
    }
}

impl FromStr for LabelRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let end = |end: &str, empty| {
            if end.trim().is_empty() { Some(empty) } else { end.trim().parse().ok() }
        };
        let range = text.split_once(':').and_then(|(low, high)| {
            Some(Self { low: end(low, f64::NEG_INFINITY)?, high: end(high, f64::INFINITY)? })
        });
        range.ok_or_else(|| {
            Error::option("label_range", "LO:HI, such as 0:100 or 0:", format_args!("{text:?}"))
        })
    }
}

/// `LO:HI`, or with `{:#}` in words.
impl Display for LabelRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |end: f64| if end.is_infinite() { String::new() } else { Shown(end).to_string() };
        if f.alternate() {
            write!(f, "from {} to {}", Shown(self.low), Shown(self.high))
        } else {
            write!(f, "{}:{}", end(self.low), end(self.high))
        }
    }
}

impl TryFrom<RangeSpelling> for LabelRange {
    type Error = Error;

    fn try_from(spelling: RangeSpelling) -> Result<Self> {
        match spelling {
            RangeSpelling::Text(text) => text.parse(),
            RangeSpelling::Ends(low, high) => Ok(Self {
                low: low.unwrap_or(f64::NEG_INFINITY),
                high: high.unwrap_or(f64::INFINITY),
            }),
        }
    }
}

impl From<LabelRange> for String {
    fn from(range: LabelRange) -> Self {
        range.to_string()
    }
}

/// A moment, in microseconds since 1970.
pub type Time = i64;

/// A stretch of a stream: a number of predictions, or a duration such as `24h` or `1d12h`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SpanSpelling", into = "SpanSpelling")]
pub enum Span {
    /// This many later predictions of the same key.
    Rows(u64),
    /// This many microseconds.
    Time(i64),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number of predictions, or a duration such as \"24h\"")]
enum SpanSpelling {
    Rows(u64),
    Text(String),
}

const SECOND: i64 = 1_000_000;

/// Each unit's length and names, longest first. The first name is the one that is written.
const UNITS: [(i64, &[&str]); 7] = [
    (604_800 * SECOND, &["w", "week", "weeks"]),
    (Span::DAY, &["d", "day", "days"]),
    (3600 * SECOND, &["h", "hr", "hour", "hours"]),
    (60 * SECOND, &["min", "m", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "second", "seconds"]),
    (1000, &["ms"]),
    (1, &["us"]),
];

impl Span {
    /// The microseconds in a day.
    pub const DAY: i64 = 86_400 * SECOND;

    /// Whether it has no length.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Rows(0) | Self::Time(..=0))
    }

    fn duration(mut text: &str) -> Option<i64> {
        let mut total = 0.0;
        while !text.is_empty() {
            let (number, rest) = text.split_at(text.find(|c: char| c.is_alphabetic())?);
            let (unit, rest) =
                rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
            // A capital M means months as often as minutes.
            let unit = Some(unit).filter(|unit| *unit != "M")?.to_lowercase();
            let (length, _) = UNITS.iter().find(|(_, names)| names.contains(&unit.as_str()))?;
            total += number.trim().parse::<f64>().ok().filter(|n| *n >= 0.0)? * *length as f64;
            text = rest;
        }
        (total < 1e18).then_some(total.round() as i64)
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let given = Some(text.trim()).filter(|text| !text.is_empty());
        let span = given.and_then(|t| {
            t.parse().map(Self::Rows).ok().or_else(|| Self::duration(t).map(Self::Time))
        });
        let allowed = "a number of predictions, or a duration such as 90s, 15min, 24h, 7d or 2w";
        span.ok_or_else(|| Error::option("a delay or expiry", allowed, format_args!("{text:?}")))
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Time(0) => f.write_str("0s"),
            Self::Time(Self::DAY) => f.write_str("24h"),
            Self::Time(time) => {
                let (length, names) =
                    UNITS[1..].iter().find(|(length, _)| time % length == 0).unwrap_or(&UNITS[6]);
                write!(f, "{}{}", time / length, names[0])
            }
        }
    }
}

impl TryFrom<SpanSpelling> for Span {
    type Error = Error;

    fn try_from(spelling: SpanSpelling) -> Result<Self> {
        match spelling {
            SpanSpelling::Rows(rows) => Ok(Self::Rows(rows)),
            SpanSpelling::Text(text) => text.parse(),
        }
    }
}

impl From<Span> for SpanSpelling {
    fn from(span: Span) -> Self {
        if let Span::Rows(rows) = span { Self::Rows(rows) } else { Self::Text(span.to_string()) }
    }
}
