//! Headers of several rows, as pandas writes columns that have several levels:
//!
//! ```text
//! Price,Close,Close
//! Ticker,A,B
//! Date,,
//! ```
//!
//! Such a column is named `('Close', 'A')`, as it is in a Parquet file or a frame from pandas.

use std::borrow::Cow;

use super::delimited::Records;
use crate::cell::{Cell, DecimalMark};

/// The most rows of names below the first.
const MOST_LOWER_LEVELS: usize = 3;

/// The columns' names and the header's last row, if the header at `top` goes on below it.
pub(super) fn merge(records: &Records, top: usize) -> Option<(Vec<String>, usize)> {
    let width = records.record(top).len();
    let exists = |row: &usize| *row < records.lines.len() && records.record(*row).len() == width;
    let is_number =
        |cell: Cell<'_>| !cell.is_missing() && cell.number(DecimalMark::Point).is_some();
    let is_word = |cell: Cell<'_>| cell.number(DecimalMark::Point).is_none();
    // A row of data starts with a date or a number.
    let holds_names = |&row: &usize| {
        let cells = || records.record(row);
        let first = cells().next().map(Cell::lossy).unwrap_or_default();
        let are_words = cells().skip(1).any(is_word) && !cells().any(is_number);
        // Tickers may be numbers. They are then needed to tell the columns apart.
        let are_numbered = || {
            first.chars().all(char::is_alphabetic)
                && cells().skip(1).any(is_number)
                && has_repeats(records, top, row)
        };
        !first.starts_with(|c: char| c.is_ascii_digit()) && (are_words || are_numbered())
    };
    let last =
        (top + 1..).take(MOST_LOWER_LEVELS).take_while(exists).take_while(holds_names).last()?;
    // pandas puts the index's name in a row of its own.
    let index_row = Some(last + 1).filter(exists).filter(|&row| {
        let mut cells = records.record(row).map(Cell::lossy);
        cells.next().is_some_and(|name| !name.contains(|c: char| c.is_ascii_digit()))
            && cells.all(|cell| cell.is_empty())
    });
    let first_data = Some(index_row.unwrap_or(last) + 1).filter(exists)?;
    if !records.record(first_data).skip(1).any(is_number) {
        return None;
    }

    let mut levels = vec![Vec::new(); width];
    for row in top..=last {
        levels.iter_mut().zip(records.record(row)).for_each(|(all, cell)| all.push(cell.lossy()));
    }
    // Above the index stand the names of the levels themselves, which no other column has.
    let is_level_name = |(at, name): (usize, &Cow<'_, str>)| {
        !name.is_empty() && levels[1..].iter().all(|other| other[at] != *name)
    };
    if index_row.is_some() || levels[0].iter().enumerate().all(is_level_name) {
        levels[0] = index_row
            .iter()
            .flat_map(|&row| records.record(row).take(1))
            .map(Cell::lossy)
            .collect();
    }
    let names = levels.into_iter().map(|mut levels| {
        levels.retain(|level| !level.is_empty());
        if levels.len() > 1 { format!("('{}')", levels.join("', '")) } else { levels.concat() }
    });
    Some((names.collect(), first_data - 1))
}

/// Whether the rows from `top` to just above `row` leave two columns with the same name.
fn has_repeats(records: &Records, top: usize, row: usize) -> bool {
    let mut names = vec![String::new(); records.record(top).len()];
    for above in top..row {
        names.iter_mut().zip(records.record(above)).for_each(|(name, cell)| *name += &cell.lossy());
    }
    let mut seen = foldhash::HashSet::default();
    names.iter().any(|name| !name.is_empty() && !seen.insert(name))
}

/// The levels of a column's name, without the empty ones. Most names have one.
pub fn split(name: &str) -> Vec<&str> {
    let Some(tuple) = name.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else {
        return vec![name];
    };
    let (mut levels, mut rest) = (Vec::new(), tuple);
    while !rest.is_empty() {
        let quote = rest.chars().next().filter(|&c| c == '\'' || c == '"');
        let (level, after) = match quote {
            Some(quote) => {
                let inner = &rest[1..];
                let ends_level = |&(at, _): &(usize, &str)| {
                    at + 1 == inner.len() || inner[at + 1..].starts_with(',')
                };
                let Some((at, _)) = inner.match_indices(quote).find(ends_level) else {
                    return vec![name];
                };
                (&inner[..at], &inner[at + 1..])
            }
            None => rest.split_at(rest.find(',').unwrap_or(rest.len())),
        };
        levels.push(level);
        rest = after.trim_start_matches([',', ' ']);
    }
    if levels.len() < 2 {
        return vec![name];
    }
    levels.retain(|level| !level.is_empty());
    levels
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tuple_is_split_into_its_levels() {
        assert_eq!(super::split("('Adj Close', 'A, Inc.')"), ["Adj Close", "A, Inc."]);
        assert_eq!(super::split("(7203, \"Plus haut d'hier\")"), ["7203", "Plus haut d'hier"]);
        assert_eq!(super::split("('Date', '')"), ["Date"]);
        assert_eq!(super::split("(cash)"), ["(cash)"]);
    }
}
