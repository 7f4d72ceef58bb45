//! Cuts a chunk that would be too large once parsed into smaller ones.

use memchr::{memchr_iter, memchr2_iter};

use super::chunk::{TextChunk, opens_field};

/// A chunk that is handed out a piece at a time.
pub(super) struct OversizedChunk {
    chunk: TextChunk,
    /// Where the next piece starts, and on which line.
    start: usize,
    line: u64,
}

impl OversizedChunk {
    pub fn new(chunk: TextChunk) -> Self {
        Self { start: 0, line: chunk.first_line, chunk }
    }

    /// The next records, until they number `max_rows` or have `max_bytes`. Blank lines before
    /// them are dropped. `quoting` is the separator, where quotes may hide line breaks.
    pub fn next(
        &mut self,
        max_rows: usize,
        max_bytes: usize,
        quoting: Option<u8>,
    ) -> Option<TextChunk> {
        let text = &self.chunk.text()[self.start..];
        let is_filler =
            |byte: u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n') || Some(byte) == quoting;
        let first_value = text.iter().position(|&byte| !is_filler(byte))?;
        let from = memchr::memrchr(b'\n', &text[..first_value]).map_or(0, |at| at + 1);
        let mut ends = record_ends(&text[from..], quoting).enumerate();
        let last = ends.find(|&(row, end)| row + 1 >= max_rows || end >= max_bytes);
        let to = last.map_or(text.len(), |(_, end)| from + end);

        let lines = |text: &[u8]| memchr_iter(b'\n', text).count() as u64;
        let first_line = self.line + lines(&text[..from]);
        self.line = first_line + lines(&text[from..to]);
        self.start += to;
        let rows = last.map_or(max_rows.min((self.line - first_line) as usize), |(row, _)| row + 1);
        Some(TextChunk { rows, ..TextChunk::copied(&text[from..to], first_line) })
    }
}

/// The position after each line break that is not inside quotes.
fn record_ends(text: &[u8], quoting: Option<u8>) -> impl Iterator<Item = usize> {
    let (mut is_quoted, mut after_close) = (false, None);
    memchr2_iter(b'\n', b'"', text).filter_map(move |at| {
        if text[at] == b'\n' {
            return (!is_quoted).then_some(at + 1);
        }
        if is_quoted {
            (is_quoted, after_close) = (false, Some(at + 1));
        } else if let Some(separator) = quoting {
            is_quoted = after_close == Some(at) || opens_field(text, at, separator);
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_hold_whole_records_and_know_their_lines() {
        let text = "\n,,\na,\"1\n\"\"\n2\"\nb,5\" nail\n \r\n\nc,3\n\n";
        let mut pieces = OversizedChunk::new(TextChunk::copied(text.as_bytes(), 10));
        let found: Vec<_> = std::iter::from_fn(|| pieces.next(1, 100, Some(b',')))
            .map(|piece| (piece.first_line, String::from_utf8(piece.text().into()).unwrap()))
            .collect();
        let expected = [(12, "a,\"1\n\"\"\n2\"\n"), (15, "b,5\" nail\n"), (18, "c,3\n")];
        assert_eq!(found, expected.map(|(line, text)| (line, text.to_owned())));
    }
}
