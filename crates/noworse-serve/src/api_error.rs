//! Why a request, or one row of it, was refused.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use axum::http::StatusCode;
use noworse::{Message, Spelling};
use schemars::JsonSchema;
use serde::Serialize;

/// The result of a request or a row.
pub type ApiResult<T> = Result<T, ApiError>;

/// The kinds of error that a client can tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownId,
    MethodNotAllowed,
    Timeout,
    Conflict,
    ChangedInputs,
    ChangedLabel,
    Expired,
    TooLarge,
    ContentType,
    Limit,
    Internal,
    Unavailable,
}

impl ErrorCode {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound | Self::UnknownId => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict | Self::ChangedInputs | Self::ChangedLabel => StatusCode::CONFLICT,
            Self::Expired => StatusCode::GONE,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::ContentType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Limit => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// The body of an error reply.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ApiError {
    /// What is wrong.
    #[serde(rename = "error")]
    pub message: String,
    /// The kind of error.
    pub code: ErrorCode,
    /// The field or header at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl ApiError {
    /// The message is cut to 500 characters, because it may quote the request.
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self { message: clipped(message), code, field: None }
    }

    /// An invalid field, with the message "`field` must be `must`".
    pub fn field(field: impl Display, must: impl Display) -> Self {
        Self::new(ErrorCode::Invalid, format_args!("{field} must be {must}")).at(field)
    }

    /// An invalid field, with the message "`field`: `why`".
    pub fn because(field: impl Display, why: impl Into<Message>) -> Self {
        let why = why.into().spelled(Spelling::Keywords);
        Self::new(ErrorCode::Invalid, format_args!("{field}: {why}")).at(field)
    }

    /// The same error, blamed on `field`.
    pub fn at(self, field: impl Display) -> Self {
        Self { field: Some(clipped(field)), ..self }
    }

    /// A change could not be written to disk, or is refused because the disk is failing.
    pub fn unrecorded(why: impl Display) -> Self {
        Self::new(
            ErrorCode::Unavailable,
            format_args!("the disk is failing ({why}); try again later"),
        )
    }

    pub fn limit(what: &str, limit: usize, flag: &str) -> Self {
        Self::new(ErrorCode::Limit, format_args!("too many {what}: the limit is {limit} ({flag})"))
    }
}

fn clipped(text: impl Display) -> String {
    const MAX_CHARS: usize = 500;
    format!("{:.MAX_CHARS$}", text.to_string())
}

impl From<noworse::Error> for ApiError {
    fn from(error: noworse::Error) -> Self {
        use noworse::Error as E;
        let (code, field) = match &error {
            E::Option { name: field, .. }
            | E::OptionType { name: field, .. }
            | E::Value { field, .. } => {
                (ErrorCode::Invalid, Some(field.as_str()).filter(|field| !field.contains(' ')))
            }
            E::ChangedInputs(_) => (ErrorCode::ChangedInputs, Some("id")),
            E::ChangedLoss { .. } => (ErrorCode::ChangedLabel, Some("id")),
            E::RepeatedId { .. } => (ErrorCode::Conflict, Some("id")),
            E::UnknownId(_) => (ErrorCode::UnknownId, Some("id")),
            E::Expired(_) => (ErrorCode::Expired, Some("id")),
            E::Closed(_) => (ErrorCode::Expired, Some("time")),
            E::State(_) => (ErrorCode::Conflict, None),
            _ => (ErrorCode::Invalid, None),
        };
        Self { field: field.map(clipped), ..Self::new(code, &error) }
    }
}

impl From<crate::Error> for ApiError {
    fn from(error: crate::Error) -> Self {
        Self::unrecorded(error)
    }
}

/// Runs `work`, and turns a panic into a 500 error. The caller must then discard whatever `work`
/// was changing.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> ApiResult<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        ApiError::new(
            ErrorCode::Internal,
            "this request met a fault in noworse, and changed nothing",
        )
    })
}
