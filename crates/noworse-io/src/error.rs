//! Errors that say where in the input they arose.

use std::fmt::{self, Display};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A spot in an input.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// The file's name, or a description such as `standard input`.
    pub file: String,
    /// The line, from 1; for inputs without lines, the row.
    pub line: Option<u64>,
    /// The column's name, or the position in the line.
    pub column: Option<String>,
    /// Whether `line` counts rows.
    pub by_rows: bool,
}

impl Place {
    /// A whole file.
    pub fn file(file: impl Display) -> Self {
        Self { file: file.to_string(), ..Self::default() }
    }

    /// The same file at `line`.
    pub fn line(&self, line: u64) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    /// The same spot in `column`.
    pub fn column(self, column: impl Display) -> Self {
        Self { column: Some(column.to_string()), ..self }
    }

    /// An error about the input at this spot.
    pub fn error(self, message: impl Display) -> Error {
        Error::Input { place: Box::new(self), message: message.to_string() }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(line) = self.line {
            write!(f, ", {} {line}", if self.by_rows { "row" } else { "line" })?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {}", column.escape_debug())?;
        }
        Ok(())
    }
}

/// Why reading, running or writing stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not usable.
    #[error("{place}: {message}")]
    Input {
        /// Where.
        place: Box<Place>,
        /// What is wrong, and how to fix it.
        message: String,
    },
    /// A saved file is damaged, of another kind, or from a newer release.
    #[error("{file}: {message}")]
    Saved {
        /// The file.
        file: String,
        /// What is wrong.
        message: String,
    },
    /// The operating system refused.
    #[error("{file}: {source}")]
    Io {
        /// The file.
        file: String,
        /// The system's error.
        source: std::io::Error,
    },
    /// The engine refused a call that belongs to no one place in the input.
    #[error(transparent)]
    Engine(#[from] noworse::Error),
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// For `map_err`: names the file in a system error.
    pub fn io(file: impl Display) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { file: file.to_string(), source }
    }
}

/// Says that `name` is not among `names`, and suggests the nearest.
pub(crate) fn no_such(what: &str, name: &str, names: &[impl AsRef<str>]) -> String {
    let lower = name.to_lowercase();
    let known = names.iter().map(AsRef::as_ref).filter(|known| !known.is_empty());
    let distances = known.map(|other| {
        (
            strsim::osa_distance(
                &lower,
                &other.chars().take(200).collect::<String>().to_lowercase(),
            ),
            other,
        )
    });
    let near =
        |(distance, other): &(usize, &str)| *distance <= name.len().max(other.len()).div_ceil(2);
    match distances.filter(near).min_by_key(|(distance, _)| *distance) {
        Some((_, nearest)) => format!("there is no {what} {name:?}; did you mean {nearest:?}?"),
        None => format!("there is no {what} {name:?}; {}", listing(names)),
    }
}

/// Lists the first few names.
pub(crate) fn listing(names: &[impl AsRef<str>]) -> String {
    let some: Vec<String> = names
        .iter()
        .take(12)
        .map(|name| format!("{:.40}", name.as_ref().escape_debug().to_string()))
        .collect();
    format!("there are: {}{}", some.join(", "), if names.len() > some.len() { ", …" } else { "" })
}
