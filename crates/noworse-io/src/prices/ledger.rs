//! The ledger: a CSV file with one row a period.

use std::collections::VecDeque;
use std::path::Path;

use csv::ByteRecord;
use noworse::message;
use noworse::portfolio::{Entry, Portfolio};
use noworse_formats::escape::escape;

use crate::store::Output;
use crate::{Error, Place, Result};

/// The columns between the day and the assets, each with its value.
const FIGURES: [(&str, Figure); 5] = [
    ("wealth", |entry| entry.wealth),
    ("index_wealth", |entry| entry.index_wealth),
    ("fees", |entry| entry.fees),
    ("turnover", |entry| entry.turnover),
    ("held_back", |entry| entry.held_back),
];

type Figure = fn(&Entry<'_>) -> f64;

/// A period's values in the [`ledger_columns`] that follow the period's number and its day.
pub fn ledger_numbers(entry: &Entry<'_>) -> impl Iterator<Item = f64> {
    FIGURES.map(|(_, value)| value(entry)).into_iter().chain(entry.weights.iter().copied())
}

/// The names of a ledger's columns: those of an [`Entry`]'s fields, then the assets.
///
/// An asset that has the name of an earlier column, such as `fees`, gets ` (asset)` after it.
pub fn ledger_columns(portfolio: &Portfolio) -> Vec<String> {
    let day = portfolio.last_day().map(|day| if day.dated { "date" } else { "day" });
    let figures = FIGURES.map(|(name, _)| name);
    let own: Vec<&str> = ["period"].into_iter().chain(day).chain(figures).collect();
    let asset = |name: &String| {
        if own.contains(&name.as_str()) { format!("{name} (asset)") } else { name.clone() }
    };
    own.iter().map(|&name| name.to_owned()).chain(portfolio.assets().iter().map(asset)).collect()
}

/// A ledger that is being written. Its numbers read back to the same bits.
#[derive(Debug)]
pub struct Ledger {
    writer: csv::Writer<Output>,
    file: String,
    /// The rows of the old file that this run has yet to write again.
    replaced: VecDeque<ByteRecord>,
    /// The periods of the old file that a run which is not saved has yet to match in number.
    periods_to_match: usize,
    row: ByteRecord,
    note: Option<String>,
}

impl Ledger {
    /// Starts the ledger of the periods that follow `start`.
    ///
    /// A continued run keeps the rows of `path` up to `start`, and refuses other columns. Later rows
    /// may be from a run that was never saved, or show that the saved run's name was mistyped. So a
    /// run that continues or `will_be_saved` is refused unless it writes them all again as they are.
    /// Any other run replaces the file, unless that is a longer ledger of the same assets.
    pub fn create(path: &Path, start: &Portfolio, will_be_saved: bool) -> Result<Self> {
        let writer = csv::Writer::from_writer(Output::create(path)?);
        let file = path.display().to_string();
        let mut ledger = Self {
            writer,
            file,
            replaced: VecDeque::new(),
            periods_to_match: 0,
            row: ByteRecord::new(),
            note: None,
        };
        let header: ByteRecord =
            ledger_columns(start).iter().map(|name| escape(name).into_owned()).collect();
        ledger.writer.write_byte_record(&header).map_err(|error| ledger.failed(error))?;

        let replaces = path.is_file() && !ledger.writer.get_ref().is_direct();
        let old = replaces
            .then(|| csv::ReaderBuilder::new().has_headers(false).flexible(true).from_path(path));
        let old = old.transpose().map_err(|error| ledger.failed(error))?;
        let mut rows = old.into_iter().flat_map(csv::Reader::into_byte_records);
        let old_header = rows.next().transpose().map_err(|error| ledger.failed(error))?;
        if !will_be_saved && start.periods() == 0 {
            ledger.periods_to_match = if old_header == Some(header) { rows.count() } else { 0 };
            return Ok(ledger);
        }
        if start.periods() > 0 && old_header.is_some_and(|old| old != header) {
            return Err(Place::file(&ledger.file).line(1).error(message!(
                "these are not the columns of this run's ledger; give ",
                [ledger],
                " another file"
            )));
        }
        ledger.keep(rows, start.periods()).map_err(|error| ledger.failed(error))?;
        Ok(ledger)
    }

    /// Says which earlier periods the file lacks, if any.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Adds a period.
    pub fn write(&mut self, entry: &Entry<'_>) -> Result<()> {
        self.periods_to_match = self.periods_to_match.saturating_sub(1);
        self.row.clear();
        self.row.push_field(itoa::Buffer::new().format(entry.period).as_bytes());
        if let Some(day) = entry.day {
            self.row.push_field(escape(&day.label).as_bytes());
        }
        let mut buffer = zmij::Buffer::new();
        ledger_numbers(entry).for_each(|x| self.row.push_field(buffer.format(x).as_bytes()));
        if let Some(old) = self.replaced.pop_front().filter(|old| *old != self.row) {
            return Err(self.would_erase(&old));
        }
        self.writer.write_byte_record(&self.row).map_err(|error| self.failed(error))
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        if let Some(old) = self.replaced.front() {
            return Err(self.would_erase(old));
        }
        if self.periods_to_match > 0 {
            return Err(Place::file(&self.file).error(
                message!("this run would replace a longer ledger of the same assets. To add to it, give the ", [model], " of the run that wrote it; else give ", [ledger], " another file, or delete this one"),
            ));
        }
        self.writer.into_inner().map_err(|error| Error::io(self.file)(error.into_error()))?.commit()
    }

    /// Copies the old rows up to period `end`, and sets the others aside.
    fn keep(
        &mut self,
        rows: impl Iterator<Item = csv::Result<ByteRecord>>,
        end: u64,
    ) -> csv::Result<()> {
        let mut last = 0;
        for row in rows {
            let row = row?;
            let period = period_of(&row).unwrap_or(last);
            if end == 0 || period > end || !self.replaced.is_empty() {
                self.replaced.push_back(row);
            } else {
                last = period;
                self.writer.write_byte_record(&row)?;
            }
        }
        self.note = (last < end).then(|| {
            let periods = match last + 1 {
                first if first == end => format!("period {end}"),
                first => format!("periods {first} to {end}"),
            };
            format!("{} lacks {periods}, which ran without this ledger.", self.file)
        });
        Ok(())
    }

    fn would_erase(&self, row: &ByteRecord) -> Error {
        Place::file(&self.file).line(row.position().map_or(1, csv::Position::line)).error(
            message!("this run would erase the ledger's rows from here on. To go on with the run that wrote them, check the name given to ", [model], "; else give ", [ledger], " another file, or delete those rows"),
        )
    }

    fn failed(&self, error: csv::Error) -> Error {
        Error::io(&self.file)(error.into())
    }
}

fn period_of(row: &ByteRecord) -> Option<u64> {
    str::from_utf8(row.get(0)?).ok()?.parse().ok()
}
