//! Errors that say where in the input they arose.

use std::fmt::{self, Display};

use noworse::{Message, Spelling, message};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A position in an input: its file, and perhaps a line and a column.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// The file's name, or a description such as `standard input`.
    pub file: String,
    /// The line, from 1; for inputs without lines, the row.
    pub line: Option<u64>,
    /// The column's name, or the position in the line.
    pub column: Option<String>,
    /// What `line` counts.
    pub numbering: Numbering,
}

/// How an input's rows are numbered in messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Numbering {
    /// By their lines, from 1.
    #[default]
    Lines,
    /// A file without lines counts rows from 1.
    Rows,
    /// A table in memory counts rows from 0, as the program that holds it does.
    Indices,
}

impl Numbering {
    /// How a message shows a [`Place::line`], such as `("line", 3)` or `("row", 2)`.
    pub fn position(self, line: u64) -> (&'static str, u64) {
        match self {
            Self::Lines => ("line", line),
            Self::Rows => ("row", line),
            Self::Indices => ("row", line.saturating_sub(1)),
        }
    }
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

    /// The same file and line, at `column`.
    pub fn column(self, column: impl Display) -> Self {
        Self { column: Some(column.to_string()), ..self }
    }

    /// An error about the input at this position.
    pub fn error(self, message: impl Into<Message>) -> Error {
        Error::Input { place: Box::new(self), message: message.into() }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some((unit, number)) = self.line.map(|line| self.numbering.position(line)) {
            write!(f, ", {unit} {number}")?;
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
    #[error("{place}: {}", message.spelled(Spelling::Flags))]
    Input {
        /// Where.
        place: Box<Place>,
        /// What is wrong, and how to fix it.
        message: Message,
    },
    /// The job cannot run as it was asked for.
    #[error("{}", .0.spelled(Spelling::Flags))]
    Refused(Message),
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
    /// The message, in which each interface spells the names of options in its own way.
    pub fn message(&self) -> Message {
        match self {
            Self::Input { place, message } => message!(place, ": ", message.clone()),
            Self::Refused(message) => message.clone(),
            other => other.into(),
        }
    }

    /// For `map_err`: names the file in a system error.
    pub fn io(file: impl Display) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { file: file.to_string(), source }
    }
}

/// Says that `name` is not among `names`, and suggests the nearest.
pub fn no_such(what: &str, name: &str, names: &[impl AsRef<str>]) -> String {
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
pub fn listing(names: &[impl AsRef<str>]) -> String {
    let some: Vec<String> = names
        .iter()
        .take(12)
        .map(|name| format!("{:.40}", name.as_ref().escape_debug().to_string()))
        .collect();
    format!("there are: {}{}", some.join(", "), if names.len() > some.len() { ", …" } else { "" })
}
