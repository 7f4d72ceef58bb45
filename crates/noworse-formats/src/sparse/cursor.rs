//! Steps through a chunk from one delimiter to the next.
//!
//! The positions of the delimiters, the marks, are found beforehand. A run is a series of short
//! features with single spaces between them, which is parsed in a tight loop. Anything else is read
//! a word at a time.

use std::fmt::Display;

use fearless_simd::Simd;
use noworse::Name;

use crate::cell::{Cell, Text};
use crate::text::{DecimalBatch, leading_digits, leading_number};

/// The most features that one run takes.
const RUN: usize = DecimalBatch::ROOM;

/// A run's feature hashes and values. The buffers are used again for each run.
#[derive(Debug, Clone)]
pub(super) struct Run {
    pub ids: [u32; RUN],
    pub values: [f64; RUN],
    texts: DecimalBatch,
}

impl Run {
    pub const EMPTY: Self = Self { ids: [0; RUN], values: [0.0; RUN], texts: DecimalBatch::EMPTY };
}

/// What is wrong with a line.
#[derive(Debug, Clone)]
pub struct LineFault {
    /// The position, in bytes from the start of the chunk.
    pub at: usize,
    /// What is wrong.
    pub message: noworse::Message,
}

impl LineFault {
    /// A fault whose message names no option.
    #[cold]
    pub fn new(at: usize, message: impl Display) -> Self {
        Self { at, message: message.into() }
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
        leading_number(self.onward, self.length).filter(|number| number.is_finite())
    }

    /// The text from the start of this word to the end of `last`.
    pub fn through(self, last: Self) -> Self {
        Self { length: last.at + last.length - self.at, mark: last.mark, ..self }
    }

    #[cold]
    pub fn refuse(self, why: &str) -> LineFault {
        LineFault::new(self.at, format_args!("{} {why}", self.cell().shown()))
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

    /// Reads a run of features without values in the namespace `space`, and gives their number.
    #[inline(always)]
    pub fn names(&mut self, space: Name, run: &mut Run) -> usize {
        let (marks, mut start, mut count) = (self.marks.as_slice(), self.start, 0);
        for (&end, id) in marks.iter().zip(&mut run.ids) {
            let Some(text) = self.bytes.get(start..start + 17) else { break };
            let length @ 1..=16 = end as usize - start else { break };
            if text[length] != b' ' {
                break;
            }
            *id = space.child_prefix(text, length).id();
            (start, count) = (start + length + 1, count + 1);
        }
        (self.marks, self.start) = (marks[count..].iter(), start);
        count
    }

    /// As [`names`](Self::names), for `name:number`. With `DIGITS`, the names are whole numbers.
    #[inline(always)]
    pub fn pairs<S: Simd, const DIGITS: bool>(
        &mut self,
        simd: S,
        space: Name,
        run: &mut Run,
    ) -> usize {
        let (pairs, mut start, mut count) = (self.marks.as_slice().as_chunks().0, self.start, 0);
        for (&[colon, end], id) in pairs.iter().zip(&mut run.ids) {
            let Some(text) = self.bytes.get(start..start + 48) else { break };
            let (length @ 1..=16, digits @ 1..=30) =
                (colon as usize - start, (end - colon - 1) as usize)
            else {
                break;
            };
            let value = &text[length + 1..];
            if text[length] != b':'
                || value[digits] != b' '
                || value[0] > b'9'
                || DIGITS && !is_index(text, length)
            {
                break;
            }
            run.texts.set(count, value, digits);
            *id = space.child_prefix(text, length).id();
            (start, count) = (end as usize + 1, count + 1);
        }
        if count > 0 && !run.texts.read(simd, count, &mut run.values) {
            count = self.long_values(&pairs[..count], &mut run.values);
        }
        if let Some([_, end]) = pairs[..count].last() {
            (self.marks, self.start) =
                (self.marks.as_slice()[2 * count..].iter(), *end as usize + 1);
        }
        count
    }

    /// Parses one by one the values that the vector parser left as NaN. Gives the number of pairs
    /// before the first value that is no finite number.
    #[inline(always)]
    fn long_values(&self, pairs: &[[u32; 2]], values: &mut [f64]) -> usize {
        for (index, (&[colon, end], value)) in pairs.iter().zip(values).enumerate() {
            if value.is_nan() {
                match leading_number(&self.bytes[colon as usize + 1..], (end - colon - 1) as usize)
                {
                    Some(number) if number.is_finite() => *value = number,
                    _ => return index,
                }
            }
        }
        pairs.len()
    }

    /// Goes past the end of the line that began at `start`, unless it is there already.
    pub fn skip_line(&mut self, start: usize) {
        if self.start == start || self.bytes[self.start - 1] != b'\n' {
            while self.word().mark != b'\n' {}
        }
    }
}

/// Whether `text` starts with `length` digits, at most eight.
#[inline(always)]
fn is_index(text: &[u8], length: usize) -> bool {
    text.first_chunk().is_some_and(|bytes| leading_digits(bytes) >= length)
}
