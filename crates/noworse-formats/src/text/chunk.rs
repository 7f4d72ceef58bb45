//! A piece of a text file that one thread can parse by itself.

use crate::pipeline::Footprint;

/// While text is parsed, each byte may become a delimiter's position and a feature.
const BYTES_PER_TEXT_BYTE: usize = 8;

/// A cell's span and its feature, with a share for an error message about it.
const BYTES_PER_CELL: usize = 64;

/// Zeros after a chunk's text, so that parsers can read whole words at its end.
pub(crate) const PADDING: usize = 64;

/// Whole records, the last one ending in a line break, then zeros as padding.
#[derive(Debug, Clone)]
pub struct TextChunk {
    pub(crate) bytes: Vec<u8>,
    pub(crate) first_line: u64,
    /// It has at most this many records, each of `width` cells.
    pub(crate) rows: usize,
    pub(crate) width: usize,
}

impl TextChunk {
    pub(crate) fn new(mut bytes: Vec<u8>, first_line: u64) -> Self {
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        bytes.resize(bytes.len() + PADDING, 0);
        Self { bytes, first_line, rows: 0, width: 1 }
    }

    pub(crate) fn copied(text: &[u8], first_line: u64) -> Self {
        let mut bytes = Vec::with_capacity(text.len() + 1 + PADDING);
        bytes.extend_from_slice(text);
        Self::new(bytes, first_line)
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - PADDING]
    }
}

impl Footprint for TextChunk {
    fn footprint(&self) -> usize {
        BYTES_PER_TEXT_BYTE * self.bytes.len() + BYTES_PER_CELL * self.rows * self.width
    }
}

/// Whether only spaces stand between the start of a field and `at`.
pub(super) fn opens_field(text: &[u8], at: usize, separator: u8) -> bool {
    text[..at]
        .iter()
        .rev()
        .find(|&&byte| byte != b' ')
        .is_none_or(|&byte| byte == separator || byte == b'\n')
}
