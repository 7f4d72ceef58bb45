//! Raises the engine's errors as the exceptions of `noworse.errors`.

use std::io::ErrorKind;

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
    Field(String, String),
    Python(PyErr),
}

impl Error {
    /// For `map_err`: names the value that a message is about.
    pub fn field(name: &str) -> impl FnOnce(String) -> Self {
        move |message| Self::Field(name.to_owned(), message)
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
        Option { .. } => "OptionError",
        ChangedInputs(_) => "ChangedInputsError",
        ChangedLabel(_) | ChangedLoss { .. } => "ChangedLabelError",
        UnknownId(_) => "UnknownIdError",
        Expired(_) => "ExpiredError",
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

/// Spells the flags in a message as keywords. Quoted text is the user's, and stays as it is.
pub fn with_keywords(message: &str) -> String {
    let mut quoted = false;
    let words = message.split_inclusive(char::is_whitespace).map(|word| {
        let flag = word.trim_start_matches('(').strip_prefix("--").filter(|_| !quoted);
        quoted ^= word.matches('"').count() % 2 == 1;
        let name = flag.and_then(|flag| flag.split(|c| !matches!(c, 'a'..='z' | '-')).next());
        let Some(name) = name.filter(|name| name.starts_with(char::is_alphabetic)) else {
            return word.to_owned();
        };
        let keyword = if name == "challenger" { "challengers" } else { name }.replace('-', "_");
        word.replacen(&format!("--{name}"), &format!("`{keyword}`"), 1)
    });
    words.collect()
}

fn raise_at(class: &str, error: &noworse_io::Error) -> PyErr {
    let noworse_io::Error::Input { place, message } = error else {
        return raise(class, (with_keywords(&error.to_string()),));
    };
    // Python counts rows from 0.
    let line = place.line.map(|line| line - u64::from(place.by_rows));
    let place = noworse_io::Place { line, ..noworse_io::Place::clone(place) };
    let text = format!("{place}: {}", with_keywords(message));
    let (row, line) = if place.by_rows { (line, None) } else { (None, line) };
    raise(class, (text, place.column, row, line))
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        use noworse_io::Error::*;
        match error {
            Error::Python(error) => error,
            Error::Field(name, message) => {
                raise("InputError", (format!("{name}: {}", with_keywords(&message)), name))
            }
            Error::Row(row) => raise_at(class_of(&row.0), &row.1),
            Error::Own(Interrupted) => PyKeyboardInterrupt::new_err(()),
            Error::Own(Io { file, source }) => {
                let missing = source.kind() == ErrorKind::NotFound;
                let text = source.to_string();
                let cause = text.split(" (os error").next().unwrap_or_default().to_owned();
                let class = if missing { "MissingFileError" } else { "FileError" };
                raise(class, (source.raw_os_error().unwrap_or_default(), cause, file))
            }
            Error::Own(error @ Saved { .. }) => raise("SavedFileError", (error.to_string(),)),
            Error::Own(ref error @ Engine(ref cause)) => raise_at(class_of(cause), error),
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
