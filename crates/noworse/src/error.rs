//! The engine's errors.

use std::fmt::Display;

/// A result with the engine's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused call changes nothing.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range, or contradicts another.
    #[error("{name} must be {allowed}, but is {given}")]
    Option {
        /// The setting, spelled with underscores.
        name: String,
        /// What it may be.
        allowed: String,
        /// What it was.
        given: String,
    },
    /// A setting is of the wrong type, such as a word in place of a number.
    #[error("{name}: {cause}")]
    OptionType {
        /// The setting, spelled with underscores.
        name: String,
        /// What was expected, and what was found.
        cause: String,
    },
    /// A value in the data is not usable.
    #[error("{field} must be {allowed}, but is {given}")]
    Value {
        /// The part of the row, such as `baseline` or `y`.
        field: String,
        /// What it may be.
        allowed: String,
        /// What it was.
        given: String,
    },
    /// An id was used again with other inputs.
    #[error("id {0:?} was already used with other inputs")]
    ChangedInputs(String),
    /// Two rows of one call have the same id, so one reservation would be served twice.
    #[error("id {id:?} is also in {first}; each row of a call needs an id of its own")]
    RepeatedId {
        /// The id.
        id: String,
        /// Where its first row is, such as `line 2`.
        first: String,
    },
    /// A tuner's round was told a second, different result.
    #[error("round {round} already has {result}")]
    ChangedLoss {
        /// The round's number.
        round: u64,
        /// Its first result, in words.
        result: String,
    },
    /// An outcome came for an id that was never issued, or is no longer remembered.
    #[error("id {0:?} is unknown")]
    UnknownId(String),
    /// An outcome came after its window had closed, or `expire_label` had settled its prediction.
    #[error("id {0:?} expired before its label came")]
    Expired(String),
    /// An actual would change forecasts that are forgotten, or whose window has closed.
    #[error("the forecasts of {0} are closed, and their actual can no longer change")]
    Closed(String),
    /// The input is past a stated limit.
    #[error("too many {what}: the limit is {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// A call came out of turn, such as `tell` before `ask`.
    #[error("{0}")]
    State(String),
}

impl Error {
    /// An [`Error::Option`].
    pub fn option(name: impl Display, allowed: impl Display, given: impl Display) -> Self {
        Self::Option {
            name: name.to_string(),
            allowed: allowed.to_string(),
            given: given.to_string(),
        }
    }

    /// An [`Error::Value`].
    #[cold]
    pub fn value(field: impl Display, allowed: impl Display, given: impl Display) -> Self {
        Self::Value {
            field: field.to_string(),
            allowed: allowed.to_string(),
            given: given.to_string(),
        }
    }
}
