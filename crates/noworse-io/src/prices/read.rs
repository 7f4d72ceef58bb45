//! A sheet as a table of numbers, a column an asset.

use noworse::portfolio::{Refusal, Table};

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

pub(super) fn table(mut sheet: Sheet, layout: &Layout) -> Result<(Table, Source)> {
    let (day_column, columns) = columns::roles(&sheet, layout)?;
    let (mut values, mut days, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    let mut block = Vec::new();
    while let Some(page) = sheet.next_page()? {
        block.resize(page.rows() * columns.len(), 0.0);
        for (asset, &column) in columns.iter().enumerate() {
            let (decimal, mut fault) = (sheet.decimal(column), None);
            page.each(column, |row, cell| match cell.number(decimal) {
                Some(number) => block[row * columns.len() + asset] = number,
                None => fault = fault.or(Some((row, cell))),
            });
            if let Some((row, cell)) = fault {
                return Err(page.place(row, column).error(format_args!(
                    "{} is not a number; if this column is no asset, leave it out with --ignore",
                    cell.shown()
                )));
            }
        }
        for (row, numbers) in block.chunks_exact(columns.len().max(1)).enumerate() {
            if numbers.iter().all(|number| number.is_nan()) {
                continue;
            }
            if let Some(column) = &day_column {
                let undated = || page.place(row, column.column()).error("this row has no day");
                days.push(column.read(&page, row)?.ok_or_else(undated)?);
            }
            values.extend_from_slice(numbers);
            lines.push(page.line(row));
        }
    }
    let name = |column: usize| sheet.columns()[column].clone();
    let assets = columns.into_iter().map(name).collect();
    let table = Table::new(assets, day_column.is_some().then_some(days), values);
    let table = table.map_err(|error| sheet.place().error(error))?;
    let days = day_column.map(|days| name(days.column())).filter(|name| !name.is_empty());
    Ok((table, Source { place: sheet.place(), lines, days }))
}
