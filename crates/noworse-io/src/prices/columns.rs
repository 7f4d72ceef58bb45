//! Which columns of a table are assets, and which one holds the days.

use noworse::portfolio::Day;

use super::Layout;
use crate::Result;
use crate::sheet::{Cell, DateOrder, Page, Sheet, TimeStyle, spell_time};

/// Whole numbers under these names count time. `T` and `index` are not here: they name assets.
const COUNTERS: [&str; 11] = [
    "date",
    "datetime",
    "day",
    "month",
    "period",
    "row",
    "step",
    "time",
    "timestamp",
    "week",
    "year",
];

/// A name that holds one of these, such as `trade_date`, may head dates such as 20240131.
const DATE_WORDS: [&str; 5] = ["date", "datum", "day", "dt", "time"];

/// What pandas calls a row index that has no name.
const UNNAMED: [&str; 3] = ["", "Unnamed: 0", "__index_level_0__"];

/// Numbers from here on are dates, such as 20240131 or seconds since 1970.
const FIRST_DATE: f64 = 1e7;

const MICROS_A_DAY: i64 = 86_400_000_000;

/// The column of days.
pub(super) struct Days {
    column: usize,
    /// How it spells its dates; `None` if it counts.
    style: Option<TimeStyle>,
}

impl Days {
    fn new(sheet: &Sheet, column: usize) -> Self {
        // Under the name `date`, smaller numbers are a spreadsheet's days since 1899.
        let named_date = sheet.columns()[column].eq_ignore_ascii_case("date");
        let limit = if named_date { 20_000.0 } else { FIRST_DATE };
        let counts = first_number(sheet, column).is_some_and(|number| number < limit);
        Self { column, style: (!counts).then(|| sheet.time_style(column)) }
    }

    /// A row's day, unless the cell is empty.
    pub(super) fn read(&self, page: &Page, row: usize) -> Result<Option<Day>> {
        Ok(match &self.style {
            Some(style) => page.time(row, self.column, style)?.map(|time| Day {
                at: time as f64 / 1e6,
                dated: true,
                label: spell_time(time, time % MICROS_A_DAY != 0),
            }),
            None => (page.number(row, self.column)?).map(|at| Day {
                at,
                dated: false,
                label: at.to_string(),
            }),
        })
    }

    pub(super) fn column(&self) -> usize {
        self.column
    }
}

/// The column of days, if there is one, and the assets' columns.
pub(super) fn roles(sheet: &Sheet, layout: &Layout) -> Result<(Option<Days>, Vec<usize>)> {
    let ignored = layout.ignore.iter().map(|name| sheet.find(name)).collect::<Result<Vec<_>>>()?;
    let used = || (0..sheet.columns().len()).filter(|column| !ignored.contains(column));
    let name = |column: usize| sheet.columns()[column].as_str();
    let is_counter = |&column: &usize| {
        let known = COUNTERS.iter().any(|counter| name(column).eq_ignore_ascii_case(counter));
        (known || name(column) == "t") && is_whole(sheet, column)
    };
    let is_named_date = |&column: &usize| {
        let name = name(column).to_lowercase();
        DATE_WORDS.iter().any(|word| name.contains(word)) && holds_digit_dates(sheet, column)
    };
    let days = match &layout.time {
        Some(time) => Some(sheet.find(time)?),
        None => (used().find(|&column| holds_dates(sheet, column)))
            .or_else(|| used().find(is_named_date))
            .or_else(|| used().next().filter(|&column| holds_digit_dates(sheet, column)))
            .or_else(|| used().find(is_counter)),
    };

    let mut assets = Vec::new();
    for column in used()
        .filter(|column| Some(*column) != days && !is_counter(column) && !is_named_date(column))
    {
        let refuse = |message| Err(sheet.place().column(column + 1).error(message));
        if UNNAMED.contains(&name(column)) {
            // A row index may start again in each day's file, so it is no column of days.
            if is_empty(sheet, column) || (column == 0 && is_whole(sheet, column)) {
                continue;
            }
            return refuse("this column needs the name of its asset");
        }
        if name(column).contains('.') && name(column).parse::<f64>().is_ok() {
            return refuse("the first row must name the assets, but this is a number");
        }
        sheet.check_numbers(column)?;
        assets.push(column);
    }
    Ok((days.map(|column| Days::new(sheet, column)), assets))
}

fn is_empty(sheet: &Sheet, column: usize) -> bool {
    sheet.first_cells(column).all(|cell| cell.is_missing())
}

fn first_number(sheet: &Sheet, column: usize) -> Option<f64> {
    sheet.first_cells(column).find(|cell| !cell.is_missing())?.number(sheet.decimal(column))
}

fn is_whole(sheet: &Sheet, column: usize) -> bool {
    let mut numbers = sheet.first_cells(column).map(|cell| cell.number(sheet.decimal(column)));
    numbers.all(|number| number.is_some_and(|number| number.is_nan() || number.fract() == 0.0))
}

/// Whether its first value is a date that is no bare number, in one order of day and month or both.
fn holds_dates(sheet: &Sheet, column: usize) -> bool {
    let Some(cell) = sheet.first_cells(column).find(|cell| !cell.is_missing()) else {
        return false;
    };
    cell.number(sheet.decimal(column)).is_none() && {
        let mut style = sheet.time_style(column);
        style.order = style.order.or(Some(DateOrder::Dmy));
        style.read(cell).is_ok()
    }
}

/// Whether its first values are all dates such as 20240131.
fn holds_digit_dates(sheet: &Sheet, column: usize) -> bool {
    let style = sheet.time_style(column);
    let is_date = |cell: Cell<'_>| {
        let time = style.read(cell).ok().flatten();
        let digits = time.and_then(|time| spell_time(time, false).replace('-', "").parse().ok());
        digits.is_some() && digits == cell.number(sheet.decimal(column))
    };
    !is_empty(sheet, column)
        && sheet.first_cells(column).all(|cell| cell.is_missing() || is_date(cell))
}
