//! The ledger: a CSV file with one row a period.

use std::path::Path;

use noworse::portfolio::{Entry, Portfolio};

use crate::escape::escape;
use crate::store::Output;
use crate::{Error, Result};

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
}

impl Ledger {
    /// Starts the ledger of the periods that follow `start`.
    ///
    /// If `path` holds a ledger with the same columns, its rows up to `start` are kept. Later ones
    /// are from a run that was never saved, and are written afresh.
    pub fn create(path: &Path, start: &Portfolio) -> Result<Self> {
        let writer = csv::Writer::from_writer(Output::create(path)?);
        let mut ledger = Self { writer, file: path.display().to_string() };
        ledger.begin(path, start).map_err(|error| ledger.failed(error))?;
        Ok(ledger)
    }

    /// Adds a period.
    pub fn write(&mut self, entry: &Entry<'_>) -> Result<()> {
        self.row(entry).map_err(|error| self.failed(error))
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        self.writer.into_inner().map_err(|error| Error::io(self.file)(error.into_error()))?.commit()
    }

    fn begin(&mut self, path: &Path, start: &Portfolio) -> csv::Result<()> {
        let header: csv::ByteRecord =
            ledger_columns(start).iter().map(|name| escape(name).into_owned()).collect();
        self.writer.write_byte_record(&header)?;
        if start.periods() == 0 || !path.is_file() {
            return Ok(());
        }
        let mut old = csv::Reader::from_path(path)?;
        if *old.byte_headers()? == header {
            for row in old.records() {
                let row = row?;
                if row[0].parse::<u64>().is_ok_and(|period| period > start.periods()) {
                    break;
                }
                self.writer.write_record(&row)?;
            }
        }
        Ok(())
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
