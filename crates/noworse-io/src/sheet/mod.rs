//! Tables as people save them: CSV with any separator, JSON Lines, Parquet and Arrow.
//!
//! ```
//! use noworse_io::sheet::{Reading, Sheet};
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, "Prices\n\nDay;Price\n31.01.2024;1,5\n")?;
//! let mut sheet = Sheet::open(file.path(), &Reading::default(), &["price"])?;
//! let (day, price) = (sheet.find("day")?, sheet.find("price")?);
//! let style = sheet.time_style(day);
//! while let Some(page) = sheet.next_page()? {
//!     assert_eq!(page.number(0, price)?, Some(1.5));
//!     assert_eq!(page.time(0, day, &style)?, Some(1_706_659_200_000_000));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrow;
mod cell;
mod delimited;
mod dictionary;
mod flatten;
mod header;
mod json;
mod levels;
mod numbers;
mod page;
mod pages;
mod parquet;
mod times;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use serde::{Deserialize, Serialize};

use crate::input::{Format, Input};
use crate::text::{Chunks, Progress, TextChunk};
use crate::{Numbering, Place, Result};
pub use arrow::batch_rows;
pub(crate) use cell::without_zero_fraction;
pub use cell::{Cell, Text};
pub(crate) use dictionary::{Coded, Latest};
pub use flatten::{Leaves, flatten, without_nan};
pub(crate) use levels::split as name_levels;
pub use numbers::Decimal;
use numbers::Evidence;
pub use page::Page;
pub(crate) use page::{Chunk, Fault, Heading, NOT_UTF8, not_a_number};
pub(crate) use pages::{Pages, Stored};
pub use times::{Counting, DateOrder, TimeStyle, spell as spell_time};

/// The most columns.
pub const MAX_COLUMNS: usize = 20_000;

/// Guesses about a table are made from this many of its first rows.
pub const SAMPLE_ROWS: usize = 2000;
/// A wide table gives fewer rows, with about this many cells.
const SAMPLE_CELLS: usize = 500_000;
/// So does a table of very long rows, whose pages may take this many bytes.
const SAMPLE_BYTES: usize = 64 << 20;

/// Answers for files that would otherwise be ambiguous.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// The format, where the name and the first lines mislead.
    pub format: Option<Format>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub date_order: Option<DateOrder>,
}

/// A table that is read a page at a time.
pub struct Sheet {
    pub(crate) heading: Arc<Heading>,
    /// The first pages, which guesses are made from.
    pub(crate) sample: VecDeque<Page>,
    pub(crate) rest: Pages,
    /// For each column, the error to give if it is read as numbers.
    doubts: Vec<Option<(u64, String)>>,
    pub(crate) declared: Vec<Stored>,
    header_line: Option<u64>,
    date_order: Option<DateOrder>,
}

/// Whether two names differ in letter case and surrounding spaces at most.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

impl Sheet {
    /// Opens a table; `-` is standard input. `wanted` names help to find a header below a title.
    pub fn open(path: &Path, reading: &Reading, wanted: &[&str]) -> Result<Self> {
        match Input::open(path, reading, wanted, &Progress::default(), false)? {
            Input::Table(sheet) => Ok(*sheet),
            Input::Sparse(lines) => Err(lines
                .place()
                .error("this is VW text or LIBSVM, but a table with a header is needed")),
        }
    }

    /// A table in memory, which errors call `name`.
    pub fn from_arrow(
        batches: Box<dyn RecordBatchReader + Send>,
        name: &str,
        reading: &Reading,
    ) -> Result<Self> {
        let place = Place { numbering: Numbering::Indices, ..Place::file(name) };
        Self::of_batches(Pages::arrow(batches), place, reading)
    }

    pub(crate) fn of_batches(pages: Pages, place: Place, reading: &Reading) -> Result<Self> {
        let (columns, declared) = pages.arrow_columns().into_iter().unzip();
        let mut sheet = Self::start(pages, place, columns, None, reading)?;
        sheet.declared = declared;
        Ok(sheet)
    }

    pub(crate) fn delimited(
        mut chunks: Chunks,
        place: Place,
        reading: &Reading,
        wanted: &[&str],
    ) -> Result<Self> {
        let tab = (reading.format == Some(Format::Tsv)).then_some(b'\t');
        let header = header::find(chunks.head(), wanted, tab)
            .ok_or_else(|| place.clone().error("this file is empty: it needs a header"))?;
        chunks.skip(header.lines);
        chunks.quoting = Some(header.separator);
        chunks.size = chunks.size.max(512 * header.names.len().min(MAX_COLUMNS));
        chunks.width = header.names.len();
        Self::start(
            Pages::Delimited(chunks, header.separator),
            place,
            header.names,
            Some(header.line),
            reading,
        )
    }

    pub(crate) fn json(chunks: Chunks, place: Place, reading: &Reading) -> Result<Self> {
        Self::start(Pages::Json(chunks), place, Vec::new(), None, reading)
    }

    fn start(
        rest: Pages,
        place: Place,
        columns: Vec<String>,
        header_line: Option<u64>,
        reading: &Reading,
    ) -> Result<Self> {
        let heading = Arc::new(Heading { place, columns, decimals: Vec::new() });
        let mut sheet = Self {
            heading,
            sample: VecDeque::new(),
            rest,
            doubts: Vec::new(),
            declared: Vec::new(),
            header_line,
            date_order: reading.date_order,
        };
        sheet.check_names()?;
        let json_chunks = sheet.read_sample()?;
        if sheet.is_loose() {
            let rows = sheet
                .sample
                .iter()
                .flat_map(|page| (0..page.rows()).filter_map(|row| page.fields(row)))
                .take(SAMPLE_ROWS);
            let names: indexmap::IndexSet<&str> = rows.flatten().map(|(name, _)| name).collect();
            let columns = names.into_iter().take(MAX_COLUMNS).map(str::to_owned).collect();
            sheet.set_heading(Heading { columns, ..Heading::clone(&sheet.heading) });
            sheet.fit_sample_to_width(json_chunks)?;
        }
        sheet.find_decimals(reading.decimal);
        sheet.declared = vec![Stored::AsShown; sheet.columns().len()];
        Ok(sheet)
    }

    /// Reads the first pages. For JSON Lines it gives their text too.
    fn read_sample(&mut self) -> Result<Vec<TextChunk>> {
        let (mut rows, mut bytes, mut json_chunks) = (0, 0, Vec::new());
        while rows < self.sample_rows() && bytes < SAMPLE_BYTES {
            let Some(chunk) = self.rest.next(&self.heading.place)? else { break };
            let json = if let Chunk::Json(text) = &chunk { Some(text.clone()) } else { None };
            let page = Page::parse(chunk, self.heading.clone())?;
            // Blank lines must not use up the sample.
            if page.rows() > 0 || matches!(self.rest, Pages::Arrow(_)) {
                (rows, bytes) = (rows + page.rows(), bytes + page.owned_bytes());
                json_chunks.extend(json);
                self.sample.push_back(page);
            }
        }
        Ok(json_chunks)
    }

    /// JSON Lines show their width only in the sample, which is cut again if its pages are too
    /// long for that width.
    fn fit_sample_to_width(&mut self, sampled: Vec<TextChunk>) -> Result<()> {
        let Pages::Json(chunks) = &mut self.rest else { return Ok(()) };
        chunks.width = self.heading.columns.len();
        if self.sample.iter().any(|page| page.rows() > chunks.most_rows()) {
            chunks.put_back(sampled);
            self.sample.clear();
            self.read_sample()?;
        }
        Ok(())
    }

    fn set_heading(&mut self, heading: Heading) {
        self.heading = Arc::new(heading);
        self.sample.iter_mut().for_each(|page| page.heading = self.heading.clone());
    }

    pub(crate) fn header_place(&self) -> Place {
        Place { line: self.header_line, ..self.heading.place.clone() }
    }

    fn check_names(&self) -> Result<()> {
        let columns = self.columns();
        if columns.len() > MAX_COLUMNS {
            let message = format_args!("there are more columns than the limit of {MAX_COLUMNS}");
            return Err(self.header_place().column(MAX_COLUMNS + 1).error(message));
        }
        let mut seen = foldhash::HashSet::default();
        match columns.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            Some(name) if name.parse::<f64>().is_ok() => {
                Err(self.header_place().column(name).error("the first row must name the columns"))
            }
            Some(name) => Err(self.header_place().column(name).error("two columns have this name")),
            None => Ok(()),
        }
    }

    /// Decides each column's decimal mark. Formats with types always use the point.
    fn find_decimals(&mut self, stated: Option<Decimal>) {
        let separator = self.rest.separator();
        let mut each = vec![Evidence::default(); self.columns().len()];
        let mut all = Evidence::default();
        for (column, evidence) in
            each.iter_mut().enumerate().filter(|_| stated.is_none() && separator.is_some())
        {
            for (row, cell) in self.first_cells(column).enumerate() {
                let Cell::Text(text) = cell else { break };
                evidence.add(row, text.bytes());
                if evidence.is_settled() {
                    break;
                }
            }
            all.merge(evidence);
        }
        let decided = |evidence: &Evidence| match separator {
            Some(separator) => stated.or_else(|| evidence.decide(&all, separator)),
            None => Some(Decimal::Point),
        };
        let doubt = |(column, evidence): (usize, &Evidence)| {
            let (row, _) = evidence.doubt.filter(|_| decided(evidence).is_none())?;
            let (page, row) = self.first_rows().nth(row)?;
            Some((page.line(row), page.cell(row, column).shown()))
        };
        self.doubts = each.iter().enumerate().map(doubt).collect();
        let decimals = each.iter().map(|evidence| decided(evidence).unwrap_or_default()).collect();
        self.set_heading(Heading { decimals, ..Heading::clone(&self.heading) });
    }

    fn sample_rows(&self) -> usize {
        (SAMPLE_CELLS / self.columns().len().max(1)).clamp(100, SAMPLE_ROWS)
    }

    /// Whether rows may have other names than the first ones show, as in JSON Lines.
    pub(crate) fn is_loose(&self) -> bool {
        matches!(self.rest, Pages::Json(_))
    }

    /// Whether its format has types, so that text was meant as text.
    pub(crate) fn is_typed(&self) -> bool {
        self.rest.separator().is_none()
    }

    pub(crate) fn first_rows(&self) -> impl Iterator<Item = (&Page, usize)> + Clone {
        self.sample
            .iter()
            .flat_map(|page| (0..page.rows()).map(move |row| (page, row)))
            .take(self.sample_rows())
    }

    /// The columns' names. One that has none is empty.
    pub fn columns(&self) -> &[String] {
        &self.heading.columns
    }

    /// The file, for an error about all of it.
    pub fn place(&self) -> Place {
        self.heading.place.clone()
    }

    /// The index of the column `name`, in any letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        let columns = self.columns();
        columns
            .iter()
            .position(|column| column == name)
            .or_else(|| columns.iter().position(|column| same_name(column, name)))
    }

    /// As [`position`](Self::position), with an error that suggests the nearest name.
    pub fn find(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            self.header_place().error(crate::error::no_such("column", name, self.columns()))
        })
    }

    /// A column's first cells, to guess from. Call it before [`next_page`](Self::next_page).
    pub fn first_cells(&self, column: usize) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.first_rows().map(move |(page, row)| page.cell(row, column))
    }

    /// A column's decimal mark.
    pub fn decimal(&self, column: usize) -> Decimal {
        self.heading.decimals[column]
    }

    /// Refuses a column whose numbers, such as `1,234`, can be read in two ways.
    pub fn check_numbers(&self, column: usize) -> Result<()> {
        let Some((line, cell)) = &self.doubts[column] else { return Ok(()) };
        let message = noworse::message!(
            cell,
            " may have a decimal mark or grouped thousands; say which with ",
            [decimal],
            " point or ",
            [decimal],
            " comma"
        );
        Err(self.heading.place.line(*line).column(&self.columns()[column]).error(message))
    }

    /// The time zone of a column of Arrow timestamps, whose cells are in UTC.
    pub(crate) fn time_zone(&self, column: usize) -> Option<&str> {
        self.rest.time_zone(column)
    }

    /// How a column spells its times. Call it before [`next_page`](Self::next_page).
    pub fn time_style(&self, column: usize) -> TimeStyle {
        self.time_style_like(column, TimeStyle::default())
    }

    /// Whether a column's first value is a date that is no bare number, in either order of day and
    /// month.
    pub(crate) fn holds_dates(&self, column: usize) -> bool {
        let first = self.first_cells(column).find(|cell| !cell.is_missing());
        first.filter(|cell| cell.number(self.decimal(column)).is_none()).is_some_and(|cell| {
            let orders = [DateOrder::Dmy, DateOrder::Mdy];
            orders
                .into_iter()
                .any(|order| TimeStyle::remembered(Some(order), None).read(cell).is_ok())
        })
    }

    /// As [`time_style`](Self::time_style), with what earlier input has shown.
    pub(crate) fn time_style_like(&self, column: usize, remembered: TimeStyle) -> TimeStyle {
        TimeStyle::guess(
            self.first_cells(column),
            self.decimal(column),
            self.date_order,
            remembered,
        )
    }

    /// The next rows. A row that cannot be split into the header's columns is an error.
    pub fn next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.next_unchecked()? else { return Ok(None) };
        match page.faults().first() {
            Some(fault) => Err(fault.error(&self.heading, page.line(fault.row))),
            None => Ok(Some(page)),
        }
    }

    /// The next rows, with their faults left for the caller to find.
    pub(crate) fn next_unchecked(&mut self) -> Result<Option<Page>> {
        match self.sample.pop_front() {
            Some(page) => Ok(Some(page)),
            None => self
                .rest
                .next(&self.heading.place)?
                .map(|chunk| Page::parse(chunk, self.heading.clone()))
                .transpose(),
        }
    }
}
