//! Steps through a chunk from one delimiter to the next.

use std::fmt::Display;

use noworse::Name;

use crate::sheet::{Cell, Text};
use crate::text::leading_number;

/// What is wrong with a line, and the position in the chunk to blame.
#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub at: usize,
    pub message: String,
}

impl Refusal {
    #[cold]
    pub fn new(at: usize, message: impl Display) -> Self {
        Self { at, message: message.to_string() }
    }
}

/// The text up to a delimiter, which may be empty.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word<'a> {
    /// The chunk from the word's start on.
    onward: &'a [u8],
    pub at: usize,
    pub length: usize,
    /// The delimiter after it.
    pub mark: u8,
}

impl<'a> Word<'a> {
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.length]
    }

    pub fn cell(self) -> Cell<'a> {
        Cell::Text(Text::prefix(self.onward, self.length))
    }

    #[inline(always)]
    pub fn name_in(self, space: Name) -> Name {
        space.child_prefix(self.onward, self.length)
    }

    /// Its value, if it is a finite number.
    #[inline(always)]
    pub fn number(self) -> Option<f64> {
        // Text features are nearly all `:1`.
        if self.onward.starts_with(b"1 ") {
            return Some(1.0);
        }
        leading_number(self.onward, self.length).filter(|number| number.is_finite())
    }

    /// This word and all up to the end of a later one.
    pub fn through(self, last: Self) -> Self {
        Self { length: last.at + last.length - self.at, mark: last.mark, ..self }
    }

    #[cold]
    pub fn refuse(self, why: &str) -> Refusal {
        Refusal::new(self.at, format_args!("{} {why}", self.cell().shown()))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    marks: std::slice::Iter<'a, u32>,
    pub start: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], marks: &'a [u32]) -> Self {
        Self { bytes, marks: marks.iter(), start: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.marks.len() == 0
    }

    /// The next word. A chunk ends in a line break, so no line runs out of them.
    #[inline(always)]
    pub fn word(&mut self) -> Word<'a> {
        let at = self.start;
        let onward = &self.bytes[at..];
        let Some(&end) = self.marks.next() else {
            return Word { onward, at, length: 0, mark: b'\n' };
        };
        self.start = end as usize + 1;
        let length = end as usize - at;
        Word { onward, at, length, mark: onward[length] }
    }

    /// Goes past the end of the line that began at `start`, unless it is there already.
    pub fn skip_line(&mut self, start: usize) {
        if self.start == start || self.bytes[self.start - 1] != b'\n' {
            while self.word().mark != b'\n' {}
        }
    }
}
