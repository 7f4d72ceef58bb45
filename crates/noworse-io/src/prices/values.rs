//! All the numbers of a table of prices or weights, with the lines that they came from.

use noworse::portfolio::{Day, Portfolio, Refusal, Table};
use noworse_formats::TableReader;

use super::fields::Asset;
use super::{Layout, columns};
use crate::{Error, Place, Result};

/// Where a table's rows came from.
pub(super) struct Source {
    place: Place,
    lines: Vec<u64>,
    days: Option<String>,
}

impl Source {
    /// The error for `refusal`, with its line and column.
    pub(super) fn locate(self, refusal: Refusal) -> Error {
        if matches!(*refusal.error, noworse::Error::Option { .. }) {
            return Error::Engine(*refusal.error);
        }
        let line = refusal.row.map(|row| self.lines[row]);
        let column = refusal.asset.or(self.days.filter(|_| line.is_some() && !refusal.in_weights));
        Place { line, column, ..self.place }.error(refusal.error)
    }
}

/// All the numbers of a table, before the assets are chosen among its columns.
pub(super) struct Values {
    /// The table's columns that they come from.
    pub columns: Vec<usize>,
    /// Row by row. A cell that is empty or no number is NaN.
    numbers: Vec<f64>,
    /// For each column, the error about its first cell that is no number.
    faults: Vec<Option<Error>>,
    lines: Vec<u64>,
    /// The column of days, and each row's day.
    days: Option<(usize, Vec<Day>)>,
    utc_offsets: Vec<Option<i32>>,
    periods_per_year: Option<f64>,
}

impl Values {
    pub fn read(
        table: &mut TableReader,
        layout: &Layout,
        saved: Option<&Portfolio>,
    ) -> Result<Self> {
        let roles = columns::roles(table, layout, saved)?;
        let (width, columns) = (roles.values.len(), roles.values);
        let mut faults: Vec<_> = columns.iter().map(|&at| table.check_numbers(at).err()).collect();
        let (mut numbers, mut lines, mut block_numbers) = (Vec::new(), Vec::new(), Vec::new());
        let (mut days, mut utc_offsets) = (Vec::new(), Vec::new());
        while let Some(block) = table.next_block()? {
            block_numbers.resize(block.rows() * width, 0.0);
            for (at, &column) in columns.iter().enumerate() {
                let (decimal, mut first_word) = (table.decimal(column), None);
                block.each(column, |row, cell| {
                    block_numbers[row * width + at] = cell.number(decimal).unwrap_or_else(|| {
                        first_word = first_word.or(Some((row, cell)));
                        f64::NAN
                    });
                });
                if let Some((row, cell)) = first_word.filter(|_| faults[at].is_none()) {
                    faults[at] = Some(block.place(row, column).error(noworse::message!(
                        cell.shown(),
                        " is not a number; if this column is no asset, leave it out with ",
                        [ignore]
                    )));
                }
            }
            numbers
                .try_reserve(block_numbers.len())
                .map_err(|_| table.place().error("this table of prices does not fit in memory"))?;
            for (row, cells) in block_numbers.chunks_exact(width.max(1)).enumerate() {
                if cells.iter().all(|number| number.is_nan()) {
                    continue;
                }
                if let Some(reader) = &roles.days {
                    let undated = || block.place(row, reader.column).error("this row has no day");
                    let (day, utc_offset) = reader.read(&block, row)?.ok_or_else(undated)?;
                    days.push(day);
                    utc_offsets.push(utc_offset);
                }
                numbers.extend_from_slice(cells);
                lines.push(block.line(row));
            }
        }
        let days = roles.days.map(|reader| (reader.column, days));
        let periods_per_year = roles.periods_per_year;
        Ok(Self { columns, numbers, faults, lines, days, utc_offsets, periods_per_year })
    }

    pub fn names<'a>(&self, table: &'a TableReader) -> Vec<&'a str> {
        self.columns.iter().map(|&column| table.columns()[column].as_str()).collect()
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn has_any(&self, column: usize) -> bool {
        self.numbers.iter().skip(column).step_by(self.columns.len()).any(|number| !number.is_nan())
    }

    /// A number, with the rows counted from the oldest.
    pub fn oldest_first(&self, row: usize, column: usize) -> f64 {
        let days = self.days.as_ref().map_or(&[][..], |(_, days)| days);
        let is_reversed = matches!(days, [first, .., last] if first.at > last.at);
        let row = if is_reversed { self.rows() - 1 - row } else { row };
        self.numbers[row * self.columns.len() + column]
    }

    /// The table of `assets`, which are in the order of their columns.
    pub fn into_table(
        mut self,
        table: &TableReader,
        assets: Vec<Asset>,
    ) -> Result<(Table, Source)> {
        if let Some(fault) = assets.iter().find_map(|asset| self.faults[asset.column].take()) {
            return Err(fault);
        }
        if assets.len() < self.columns.len() {
            let mut is_kept = vec![false; self.columns.len()];
            assets.iter().for_each(|asset| is_kept[asset.column] = true);
            let mut is_kept = is_kept.iter().cycle();
            self.numbers.retain(|_| is_kept.next() == Some(&true));
        }
        let (day_column, days) = self.days.unzip();
        let names = assets.into_iter().map(|asset| asset.name).collect();
        let mut prices = Table::new(names, days, self.numbers);
        if self.utc_offsets.iter().any(Option::is_some) {
            let offsets = self.utc_offsets.iter().map(|offset| offset.unwrap_or(0)).collect();
            prices = prices.and_then(|prices| prices.with_utc_offsets(offsets));
        }
        let prices = prices.map_err(|error| table.place().error(error))?;
        let days = day_column.map(|at| table.columns()[at].clone()).filter(|name| !name.is_empty());
        let source = Source { place: table.place(), lines: self.lines, days };
        Ok((prices.with_periods_per_year(self.periods_per_year), source))
    }
}
