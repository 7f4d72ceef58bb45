//! Raises the engine's errors as the exceptions of `noworse.errors`.

use std::io::ErrorKind;

use noworse::{Message, Spelling};
use noworse_io::Numbering;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub type Result<T> = std::result::Result<T, Error>;

/// Any error of a call. It can be made without the GIL.
#[derive(Debug)]
pub enum Error {
    Own(noworse_io::Error),
    /// A table's row that was refused: the cause, and the same with its place.
    Row(Box<(noworse::Error, noworse_io::Error)>),
    /// A value that could not be read, by its name.
    Field(String, Message),
    Python(PyErr),
}

impl Error {
    /// For `map_err`: names the value that a message is about.
    pub fn field<M: Into<Message>>(name: &str) -> impl FnOnce(M) -> Self {
        move |message| Self::Field(name.to_owned(), message.into())
    }
}

impl From<noworse_io::Error> for Error {
    fn from(error: noworse_io::Error) -> Self {
        Self::Own(error)
    }
}

impl From<noworse::Error> for Error {
    fn from(error: noworse::Error) -> Self {
        Self::Own(error.into())
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<pyo3::CastError<'_, '_>> for Error {
    fn from(error: pyo3::CastError<'_, '_>) -> Self {
        Self::Python(error.into())
    }
}

impl From<pythonize::PythonizeError> for Error {
    fn from(error: pythonize::PythonizeError) -> Self {
        Self::Python(error.into())
    }
}

fn class_of(error: &noworse::Error) -> &'static str {
    use noworse::Error::*;
    match error {
        Option { .. } | OptionType { .. } => "OptionError",
        ChangedInputs(_) => "ChangedInputsError",
        ChangedLoss { .. } => "ChangedLabelError",
        UnknownId(_) => "UnknownIdError",
        Expired(_) | Closed(_) => "ExpiredError",
        Limit { .. } => "LimitError",
        State(_) => "StateError",
        _ => "InputError",
    }
}

fn raise(class: &str, args: impl for<'py> PyCallArgs<'py>) -> PyErr {
    Python::attach(|py| {
        let made = py.import("noworse.errors").and_then(|errors| errors.call_method1(class, args));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Python's own words for an error of the system.
fn strerror(code: i32) -> Option<String> {
    Python::attach(|py| py.import("os")?.call_method1("strerror", (code,))?.extract()).ok()
}

fn raise_at(class: &str, error: &noworse_io::Error) -> PyErr {
    let text = error.message().spelled(Spelling::Keywords);
    let noworse_io::Error::Input { place, message } = error else { return raise(class, (text,)) };
    let (row, line) = match place.numbering {
        Numbering::Lines => (None, place.line),
        Numbering::Rows | Numbering::Indices => (place.line.map(|row| row - 1), None),
    };
    raise(class, (text, place.column.clone(), row, line, message.spelled(Spelling::Keywords)))
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        use noworse_io::Error::*;
        match error {
            Error::Python(error) => error,
            Error::Field(name, message) => raise(
                "InputError",
                (format!("{name}: {}", message.spelled(Spelling::Keywords)), name),
            ),
            Error::Row(row) => raise_at(class_of(&row.0), &row.1),
            Error::Own(Interrupted) => PyKeyboardInterrupt::new_err(()),
            Error::Own(Io { file, source }) => {
                let missing = source.kind() == ErrorKind::NotFound;
                let cause =
                    source.raw_os_error().and_then(strerror).unwrap_or_else(|| source.to_string());
                let class = if missing { "MissingFileError" } else { "FileError" };
                raise(class, (source.raw_os_error().unwrap_or_default(), cause, file))
            }
            Error::Own(error @ Saved { .. }) => raise("SavedFileError", (error.to_string(),)),
            Error::Own(ref error @ Engine(ref cause)) => raise_at(class_of(cause), error),
            Error::Own(error @ Refused(_)) => raise_at("StateError", &error),
            Error::Own(error) => raise_at("InputError", &error),
        }
    }
}

/// Decodes a dict of options. What serde refuses is an `OptionError`.
pub fn options<T: serde::de::DeserializeOwned>(given: &Bound<'_, PyAny>) -> Result<T> {
    let given: serde_json::Value = pythonize::depythonize(given)?;
    serde_path_to_error::deserialize(given)
        .map_err(|error| raise("OptionError", (error.to_string(),)).into())
}
