//! Finds a delimited file's separator and its header, which may stand below a title.

use super::delimited::Records;
use super::levels;
use crate::cell::{Cell, DecimalMark};
use crate::header::same_name;
use crate::text::TextChunk;

/// A title may take this many rows.
const TITLE_ROWS: usize = 30;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How well a separator fits, most important first: the number of wanted names found; whether it
/// gives several columns; whether the cells are free of semicolons and tabs; the share of rows as
/// wide as the header; and the width.
type Score = (usize, bool, bool, usize, usize);

#[derive(Debug)]
pub(super) struct DetectedHeader {
    pub separator: u8,
    pub names: Vec<String>,
    pub line: u64,
    /// The lines up to the first row of data.
    pub lines: u64,
}

/// The best header that the `stated` separator gives, or else any.
/// `wanted` are names that it should have.
pub(super) fn find(head: &[u8], wanted: &[&str], stated: Option<u8>) -> Option<DetectedHeader> {
    let end =
        memchr::memchr_iter(b'\n', head).nth(8 * TITLE_ROWS).map_or(head.len(), |end| end + 1);
    if let Some(separator) = stated {
        return with_separator(&head[..end], separator, wanted).map(|(_, header)| header);
    }
    let candidates = SEPARATORS
        .iter()
        .rev()
        .filter(|&&separator| separator == b',' || head[..end].contains(&separator));
    candidates
        .filter_map(|&separator| with_separator(&head[..end], separator, wanted))
        .max_by_key(|(score, _)| *score)
        .map(|(_, header)| header)
}

fn bytes(cell: Cell<'_>) -> &[u8] {
    if let Cell::Text(text) = cell { text.bytes() } else { &[] }
}

fn with_separator(head: &[u8], separator: u8, wanted: &[&str]) -> Option<(Score, DetectedHeader)> {
    let records = Records::split(TextChunk::copied(head, 1), separator, None);
    let rows = records.lines.len().min(2 * TITLE_ROWS);
    let filled = |row: usize| records.record(row).filter(|cell| !bytes(*cell).is_empty()).count();
    let found = |row: usize| {
        let names: Vec<_> = records.record(row).map(Cell::lossy).collect();
        wanted.iter().filter(|want| names.iter().any(|name| same_name(name, want))).count()
    };
    let mut widths: Vec<usize> = (0..rows).map(filled).collect();
    let filled = widths.clone();
    widths.sort_unstable();
    let full = *widths.get(rows * 3 / 4)?;
    // A title has fewer cells than the table. A header may have one fewer, since pandas leaves its
    // index column unnamed.
    let is_wide = |row: usize| filled[row] + usize::from(full > 2) >= full;
    let is_wordy =
        |row: usize| records.record(row).any(|cell| cell.number(DecimalMark::Point).is_none());
    let matches =
        |row: usize| row + 1 >= rows || records.record(row + 1).len() == records.record(row).len();
    let rank = |row: usize| {
        (
            found(row).min(usize::from(is_wide(row)) + 1),
            is_wide(row),
            is_wide(row) && is_wordy(row) && matches(row),
        )
    };
    let first_wide = (0..rows).find(|&row| is_wide(row))?;
    let last = if wanted.is_empty() { first_wide + 1 } else { TITLE_ROWS };
    let row = match (0..=first_wide.min(last))
        .find(|&row| rank(row) == (wanted.len().min(2), true, true))
    {
        Some(unbeaten) => unbeaten,
        None => (0..rows.min(last + 1))
            .rev()
            .filter(|&row| row <= first_wide || found(row) > 0 || filled[first_wide] < full)
            .max_by_key(|&row| rank(row))?,
    };
    let width = records.record(row).len();
    let agreeing = (row..rows).filter(|&other| records.record(other).len() == width).count();
    // Decimal commas can split each row of a file with semicolons into equally many parts.
    let is_unsplit = |other: &usize| {
        records.record(*other).any(|cell| bytes(cell).iter().any(|byte| b";\t".contains(byte)))
    };
    let is_clean = 2 * (row..rows).filter(is_unsplit).count() < rows - row;
    // A caller that wants certain names expects them in one row, so rows are merged only otherwise.
    let merged = wanted.is_empty().then(|| levels::merge(&records, row)).flatten();
    let (names, last_row) = merged
        .unwrap_or_else(|| (records.record(row).map(|cell| cell.lossy().into()).collect(), row));
    let line = records.lines[row];
    let lines = records
        .lines
        .get(last_row + 1)
        .map_or(line + names.concat().matches('\n').count() as u64, |next| next - 1);
    Some((
        (found(row), width > 1, is_clean, agreeing * 4 / (rows - row), width),
        DetectedHeader { separator, names, line, lines },
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_stated_tsv_is_split_at_tabs_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "a;b;c\ty\n1;2;3\t4\n").unwrap();
        let reading = serde_json::from_str(r#"{"format": "tsv"}"#).unwrap();
        let table = crate::TableReader::open(file.path(), &reading, &["a"]).unwrap();
        assert_eq!(table.columns(), ["a;b;c", "y"]);
    }

    #[test]
    fn semicolons_win_over_decimal_commas_in_every_cell() {
        let text = format!("Prices, daily\nDate;A;B\n{}", "2021-09-29;141,38;100,35\n".repeat(30));
        assert_eq!(super::find(text.as_bytes(), &[], None).unwrap().names, ["Date", "A", "B"]);
    }
}
