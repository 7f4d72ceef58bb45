//! The moment at which a replay pretends to go live.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Time};

/// Rows before it only teach the learner. The ledger starts there from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "GoLiveSpelling", into = "GoLiveSpelling")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum GoLive {
    /// After this many rows.
    After(u64),
    /// With the predictions that are issued at this time or later.
    At(Time),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number of rows, or a time such as \"2024-07-01\"")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
enum GoLiveSpelling {
    Rows(u64),
    Text(String),
}

impl GoLive {
    /// Whether a row that is issued at `time`, after `earlier` others, comes before it.
    #[inline]
    pub(crate) fn is_rehearsal(self, earlier: u64, time: Option<Time>) -> bool {
        match self {
            Self::After(rows) => earlier < rows,
            Self::At(start) => time < Some(start),
        }
    }
}

impl FromStr for GoLive {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = || Some(Self::At(text.parse::<Timestamp>().ok()?.as_microsecond()));
        text.trim().parse().map(Self::After).ok().or_else(time).ok_or_else(|| {
            let allowed = "a number of rows, or a time such as 2024-07-01T00:00:00Z";
            Error::option("go_live", allowed, format_args!("{text:?}"))
        })
    }
}

impl Display for GoLive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::After(rows) => write!(f, "{rows}"),
            Self::At(time) => {
                write!(f, "{}", Timestamp::from_microsecond(time).unwrap_or_default())
            }
        }
    }
}

impl TryFrom<GoLiveSpelling> for GoLive {
    type Error = Error;

    fn try_from(spelling: GoLiveSpelling) -> Result<Self> {
        match spelling {
            GoLiveSpelling::Rows(rows) => Ok(Self::After(rows)),
            GoLiveSpelling::Text(text) => text.parse(),
        }
    }
}

impl From<GoLive> for GoLiveSpelling {
    fn from(start: GoLive) -> Self {
        if let GoLive::After(rows) = start {
            Self::Rows(rows)
        } else {
            Self::Text(start.to_string())
        }
    }
}
