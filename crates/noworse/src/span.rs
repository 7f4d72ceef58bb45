//! Times, and the lengths of delays and expiries.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A moment, in microseconds since 1970.
pub type Time = i64;

/// A stretch of a stream: a number of predictions, or a duration such as `24h` or `1d12h`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SpanSpelling", into = "SpanSpelling")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Span {
    /// This many later predictions of the same key.
    Rows(u64),
    /// This many microseconds.
    Time(i64),
    /// A duration by the calendar, such as `3mo` or `1y15d`.
    Calendar {
        /// Its whole months.
        months: u16,
        /// The microseconds after those.
        micros: i64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number of predictions, or a duration such as \"24h\"")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    (60 * SECOND, &["min", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "second", "seconds"]),
    (1000, &["ms"]),
    (1, &["us"]),
];

/// The units that go by the calendar, in months.
const CALENDAR_UNITS: [(i64, &[&str]); 3] = [
    (12, &["y", "yr", "year", "years"]),
    (3, &["q", "quarter", "quarters"]),
    (1, &["mo", "mon", "month", "months"]),
];

impl Span {
    /// The microseconds in a day.
    pub const DAY: i64 = 86_400 * SECOND;

    /// Whether it has no length.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Rows(0) | Self::Time(..=0))
    }

    /// Whether it is a duration, and not a number of predictions.
    pub fn is_duration(self) -> bool {
        !matches!(self, Self::Rows(_))
    }

    /// The moment that is this long after `time`, if this is a duration. A month after 31 January
    /// is the last day of February.
    #[inline]
    pub fn after(self, time: Time) -> Option<Time> {
        match self {
            Self::Rows(_) => None,
            Self::Time(micros) => Some(time.saturating_add(micros)),
            Self::Calendar { months, micros } => {
                Some(add_months(time, months).unwrap_or(Time::MAX).saturating_add(micros))
            }
        }
    }

    fn duration(mut text: &str) -> Option<Self> {
        let (mut months, mut micros) = (0.0, 0.0);
        while !text.is_empty() {
            let (number, rest) = text.split_at(text.find(|c: char| c.is_alphabetic())?);
            let (unit, rest) =
                rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
            let (number, unit) =
                (number.trim().parse::<f64>().ok().filter(|n| *n >= 0.0)?, unit.to_lowercase());
            let length = |units: &[(i64, &[&str])]| {
                let known = units.iter().find(|(_, names)| names.contains(&unit.as_str()));
                known.map(|&(length, _)| number * length as f64)
            };
            match length(&CALENDAR_UNITS) {
                Some(length) => months += length,
                None => micros += length(&UNITS)?,
            }
            text = rest;
        }
        let is_valid = micros < 1e18 && months.fract() == 0.0 && months <= f64::from(u16::MAX);
        let (months, micros) = (months as u16, micros.round() as i64);
        is_valid.then_some(if months > 0 {
            Self::Calendar { months, micros }
        } else {
            Self::Time(micros)
        })
    }
}

fn add_months(time: Time, months: u16) -> Option<Time> {
    let start = Offset::UTC.to_datetime(Timestamp::from_microsecond(time).ok()?);
    let end = start.checked_add(jiff::Span::new().months(i32::from(months))).ok()?;
    Some(Offset::UTC.to_timestamp(end).ok()?.as_microsecond())
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let given = Some(text.trim()).filter(|text| !text.is_empty());
        let span = given.and_then(|t| t.parse().map(Self::Rows).ok().or_else(|| Self::duration(t)));
        let mut units = text.split(|c: char| !c.is_alphabetic());
        let allowed = if units.any(|unit| unit.eq_ignore_ascii_case("m")) {
            "written with mo for months or min for minutes, since m could be either"
        } else {
            "a number of predictions, or a duration such as 90s, 15min, 24h, 7d, 2w, 3mo, 1q or 1y"
        };
        span.ok_or_else(|| Error::option("a delay or expiry", allowed, format_args!("{text:?}")))
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Calendar { months, micros: 0 } => write!(f, "{months}mo"),
            Self::Calendar { months, micros } => write!(f, "{months}mo{}", Self::Time(micros)),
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
