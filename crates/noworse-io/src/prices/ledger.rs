//! The ledger: a CSV file with one row a period.

use std::path::Path;

use csv::ByteRecord;
use noworse::portfolio::{Entry, Portfolio};

use crate::escape::escape;
use crate::store::Output;
use crate::{Error, Place, Result};

/// The names of a ledger's columns: those of an [`Entry`]'s fields, then the assets.
///
/// An asset that has the name of an earlier column, such as `fees`, gets ` (asset)` after it.
pub fn ledger_columns(portfolio: &Portfolio) -> Vec<String> {
    let day = portfolio.last_day().map(|day| if day.dated { "date" } else { "day" });
    let figures = ["wealth", "index_wealth", "fees", "turnover", "held_back"];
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
    /// The first row of the file that a new run replaces, until that run has matched it.
    replaced: Option<ByteRecord>,
    note: Option<String>,
}

impl Ledger {
    /// Starts the ledger of the periods that follow `start`.
    ///
    /// A continued run keeps the rows of `path` up to `start`, and refuses other columns. Later rows
    /// are from a run that was never saved, and are written afresh. A new run that `will_be_saved`
    /// replaces only rows that begin with its own first period, as a mistyped name starts one too.
    pub fn create(path: &Path, start: &Portfolio, will_be_saved: bool) -> Result<Self> {
        let writer = csv::Writer::from_writer(Output::create(path)?);
        let file = path.display().to_string();
        let mut ledger = Self { writer, file, replaced: None, note: None };
        let header: ByteRecord =
            ledger_columns(start).iter().map(|name| escape(name).into_owned()).collect();
        ledger.writer.write_byte_record(&header).map_err(|error| ledger.failed(error))?;

        let old = (path.is_file() && (will_be_saved || start.periods() > 0))
            .then(|| csv::ReaderBuilder::new().has_headers(false).flexible(true).from_path(path));
        let old = old.transpose().map_err(|error| ledger.failed(error))?;
        let mut rows = old.into_iter().flat_map(csv::Reader::into_byte_records);
        let old_header = rows.next().transpose().map_err(|error| ledger.failed(error))?;
        if start.periods() == 0 {
            ledger.replaced = rows.next().transpose().map_err(|error| ledger.failed(error))?;
        } else if old_header.is_some_and(|old| old != header) {
            return Err(Place::file(&ledger.file).line(1).error(
                "these are not the columns of this run's ledger; give --ledger another file",
            ));
        } else {
            ledger.keep(rows, start.periods()).map_err(|error| ledger.failed(error))?;
        }
        Ok(ledger)
    }

    /// Says which earlier periods the file lacks, if any.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Adds a period.
    pub fn write(&mut self, entry: &Entry<'_>) -> Result<()> {
        if self.replaced.take().is_some_and(|row| !is_same_period(&row, entry)) {
            return Err(self.taken());
        }
        self.row(entry).map_err(|error| self.failed(error))
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        if self.replaced.is_some() {
            return Err(self.taken());
        }
        self.writer.into_inner().map_err(|error| Error::io(self.file)(error.into_error()))?.commit()
    }

    /// Copies the old rows up to period `end`.
    fn keep(
        &mut self,
        rows: impl Iterator<Item = csv::Result<ByteRecord>>,
        end: u64,
    ) -> csv::Result<()> {
        let mut last = 0;
        for row in rows {
            let row = row?;
            match field(&row, 0) {
                Some(period) if period > end => break,
                period => last = period.unwrap_or(last),
            }
            self.writer.write_byte_record(&row)?;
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

    fn taken(&self) -> Error {
        Place::file(&self.file).error(
            "a new run would erase the rows of this ledger. To go on with the run that wrote \
             them, check the name given to --model; to start afresh, give --ledger another file",
        )
    }

    fn row(&mut self, entry: &Entry<'_>) -> csv::Result<()> {
        self.writer.write_field(itoa::Buffer::new().format(entry.period))?;
        if let Some(day) = entry.day {
            self.writer.write_field(escape(&day.label).as_bytes())?;
        }
        let figures =
            [entry.wealth, entry.index_wealth, entry.fees, entry.turnover, entry.held_back];
        let mut buffer = zmij::Buffer::new();
        for &number in figures.iter().chain(entry.weights) {
            self.writer.write_field(buffer.format(number))?;
        }
        self.writer.write_record(None::<&[u8]>)
    }

    fn failed(&self, error: csv::Error) -> Error {
        Error::io(&self.file)(error.into())
    }
}

fn field<T: std::str::FromStr>(row: &ByteRecord, column: usize) -> Option<T> {
    str::from_utf8(row.get(column)?).ok()?.parse().ok()
}

/// A period is known by its day, or without days by the index's wealth at its end.
fn is_same_period(row: &ByteRecord, entry: &Entry<'_>) -> bool {
    field(row, 0) == Some(entry.period)
        && match entry.day {
            Some(day) => row.get(1) == Some(escape(&day.label).as_bytes()),
            None => field(row, 2) == Some(entry.index_wealth),
        }
}
