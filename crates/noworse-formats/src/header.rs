//! An input's name and columns, and faults in single rows, which are reported with those names.

use std::fmt::Display;

use noworse::Message;

use crate::cell::DecimalMark;
use crate::{Error, Place};

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 20_000;

/// What all rows of an input share. VW text and LIBSVM have no columns.
#[derive(Debug, Clone)]
pub struct Header {
    /// The file, for errors.
    pub place: Place,
    /// The columns' names.
    pub columns: Vec<String>,
    /// Each column's decimal mark.
    pub decimals: Vec<DecimalMark>,
}

/// What is wrong with one row. Reading goes on, so that the caller may skip the row.
#[derive(Debug, Clone)]
pub struct RowFault {
    /// The row's index in its block.
    pub row: usize,
    /// The column's index, or else its name or the position in the line.
    pub column: Result<usize, String>,
    /// What is wrong.
    pub message: Message,
}

impl RowFault {
    /// A fault in the column with the index `column`.
    #[cold]
    pub fn at(row: usize, column: usize, message: impl Into<Message>) -> Self {
        Self { row, column: Ok(column), message: message.into() }
    }

    /// A fault in a field that the header may not list, or at a position in the line.
    #[cold]
    pub fn named(row: usize, column: impl Display, message: impl Into<Message>) -> Self {
        Self { row, column: Err(column.to_string()), message: message.into() }
    }

    /// The fault as an error that names its file, `line` and column.
    pub fn error(&self, header: &Header, line: u64) -> Error {
        let column = match &self.column {
            Ok(index) => header
                .columns
                .get(*index)
                .filter(|name| !name.is_empty())
                .cloned()
                .unwrap_or_else(|| (index + 1).to_string()),
            Err(name) => name.clone(),
        };
        header.place.line(line).column(column).error(self.message.clone())
    }
}

/// Whether two names differ in letter case and surrounding spaces at most.
#[inline]
pub fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}
