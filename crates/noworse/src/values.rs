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
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String", rename_all = "lowercase")]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!try_from))]
        pub enum $kind { $($(#[$each])* $variant,)* }

        impl $kind {
            /// Every name.
            pub const NAMES: &[&str] = &[$($name),*];
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name,)* })
            }
        }

        impl std::str::FromStr for $kind {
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

pub(crate) use named;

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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LabelRange {
    /// The least label, or minus infinity.
    pub low: f64,
    /// The greatest label, or infinity.
    pub high: f64,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a range such as \"0:100\", \"0:\" or [0, null]")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
