//! What a command prints, and how it ends.

use std::fmt::Display;
use std::io::{self, Write};

use noworse_io::Destination;
use serde::Serialize;

/// A command's result. Any error ends it with status 2.
pub type Result<T = Outcome> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How a command that ran to its end went.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Status 0.
    Held,
    /// Status 1: a promise was broken.
    Broken,
}

impl Outcome {
    /// `Held` if `held`.
    pub fn of(held: bool) -> Self {
        if held { Self::Held } else { Self::Broken }
    }
}

/// Results go to standard output and all else to standard error.
#[derive(Debug)]
pub struct Console {
    json: bool,
    /// Whether standard output carries predictions, so that the result must keep off it.
    taken: bool,
}

/// Whether the reader of an output has gone, as `head` does.
pub fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(noworse_io::Error::Io { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe)
}

/// Lets a command go on to its other outputs when the reader of a finished one has had enough.
pub fn despite_closed_pipe<T: Default>(written: noworse_io::Result<T>) -> Result<T> {
    match written {
        Err(error) if is_closed_pipe(&error) => Ok(T::default()),
        other => Ok(other?),
    }
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, taken: false }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// The console of a command that writes predictions to `destination`.
    pub fn beside(&self, destination: Option<&Destination>) -> Result<Self> {
        if destination == Some(&Destination::Stdout) && self.json {
            return Err(
                "--json and `--predictions -` both need standard output; give a file".into()
            );
        }
        Ok(Self { taken: !self.json && destination.is_some_and(Destination::is_stdout), ..*self })
    }

    /// Prints the result: `value` under `--json`, else `text`. A closed pipe is no error.
    pub fn result(&self, value: &impl Serialize, text: impl Display) -> Result<()> {
        let text = if self.json { serde_json::to_string(value)? } else { text.to_string() };
        if self.taken {
            self.note(text.trim_end());
            return Ok(());
        }
        match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Prints a message.
    pub fn note(&self, text: impl Display) {
        let _ = writeln!(io::stderr(), "{text}");
    }

    /// Prints an error message.
    pub fn error(&self, error: &impl Display) {
        self.note(format_args!("error: {error}"));
    }
}
