//! A sheet as a table of numbers, a column an asset.

use noworse::portfolio::{Day, Portfolio, Refusal, Table};

use super::choice::{self, Context};
use super::fields::{self, Asset};
use super::{Layout, columns};
use crate::sheet::Sheet;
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

/// All the numbers of a sheet, before the assets are chosen among its columns.
pub(super) struct Values {
    /// The sheet's columns that they come from.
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

/// A table of prices, and a note if some of its columns were left out.
pub(super) fn prices(
    mut sheet: Sheet,
    context: Context<'_>,
) -> Result<(Table, Source, Option<String>)> {
    let values = Values::read(&mut sheet, context.layout, context.saved)?;
    let (assets, note) = choice::assets(&sheet, &values, context)?;
    let (table, source) = values.into_table(&sheet, assets)?;
    Ok((table.with_price_columns(context.layout.price.clone()), source, note))
}

/// A table of weights, in which every column but the days is an asset.
pub(super) fn weights(
    mut sheet: Sheet,
    layout: &Layout,
    saved: Option<&Portfolio>,
) -> Result<(Table, Source)> {
    let time = layout.time.clone().filter(|name| columns::named(&sheet, name).is_ok());
    let values = Values::read(&mut sheet, &Layout { time, ..Layout::default() }, saved)?;
    let names = values.names(&sheet);
    let mut assets = fields::assets(&names, (0..names.len()).collect(), &[]);
    saved.iter().for_each(|saved| choice::use_saved_names(&names, &mut assets, saved));
    values.into_table(&sheet, assets)
}

impl Values {
    fn read(sheet: &mut Sheet, layout: &Layout, saved: Option<&Portfolio>) -> Result<Self> {
        let roles = columns::roles(sheet, layout, saved)?;
        let (width, columns) = (roles.values.len(), roles.values);
        let mut faults: Vec<_> = columns.iter().map(|&at| sheet.check_numbers(at).err()).collect();
        let (mut numbers, mut lines, mut block) = (Vec::new(), Vec::new(), Vec::new());
        let (mut days, mut utc_offsets) = (Vec::new(), Vec::new());
        while let Some(page) = sheet.next_page()? {
            block.resize(page.rows() * width, 0.0);
            for (at, &column) in columns.iter().enumerate() {
                let (decimal, mut first_word) = (sheet.decimal(column), None);
                page.each(column, |row, cell| {
                    block[row * width + at] = cell.number(decimal).unwrap_or_else(|| {
                        first_word = first_word.or(Some((row, cell)));
                        f64::NAN
                    });
                });
                if let Some((row, cell)) = first_word.filter(|_| faults[at].is_none()) {
                    faults[at] = Some(page.place(row, column).error(noworse::message!(
                        cell.shown(),
                        " is not a number; if this column is no asset, leave it out with ",
                        [ignore]
                    )));
                }
            }
            numbers
                .try_reserve(block.len())
                .map_err(|_| sheet.place().error("this table of prices does not fit in memory"))?;
            for (row, cells) in block.chunks_exact(width.max(1)).enumerate() {
                if cells.iter().all(|number| number.is_nan()) {
                    continue;
                }
                if let Some(reader) = &roles.days {
                    let undated = || page.place(row, reader.column).error("this row has no day");
                    let (day, utc_offset) = reader.read(&page, row)?.ok_or_else(undated)?;
                    days.push(day);
                    utc_offsets.push(utc_offset);
                }
                numbers.extend_from_slice(cells);
                lines.push(page.line(row));
            }
        }
        let days = roles.days.map(|reader| (reader.column, days));
        let periods_per_year = roles.periods_per_year;
        Ok(Self { columns, numbers, faults, lines, days, utc_offsets, periods_per_year })
    }

    pub fn names<'a>(&self, sheet: &'a Sheet) -> Vec<&'a str> {
        self.columns.iter().map(|&column| sheet.columns()[column].as_str()).collect()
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
    fn into_table(mut self, sheet: &Sheet, assets: Vec<Asset>) -> Result<(Table, Source)> {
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
        let mut table = Table::new(names, days, self.numbers);
        if self.utc_offsets.iter().any(Option::is_some) {
            let offsets = self.utc_offsets.iter().map(|offset| offset.unwrap_or(0)).collect();
            table = table.and_then(|table| table.with_utc_offsets(offsets));
        }
        let table = table.map_err(|error| sheet.place().error(error))?;
        let days = day_column.map(|at| sheet.columns()[at].clone()).filter(|name| !name.is_empty());
        let source = Source { place: sheet.place(), lines: self.lines, days };
        Ok((table.with_periods_per_year(self.periods_per_year), source))
    }
}
