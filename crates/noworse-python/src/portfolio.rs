//! Backtests above a wealth floor.

use std::path::PathBuf;

use noworse::portfolio::{self, Options};
use noworse_io::formats::{ReadOptions, TableReader};
use noworse_io::prices::{self, Layout, Ledger, ledger_columns, ledger_numbers};
use noworse_io::store;
use noworse_report::portfolio::{page, text};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::batch::{Numbers, Rows};
use crate::error::{Result, options};
use crate::job;
use crate::report::{Report, as_json};
use crate::table::Table;

#[pyclass(frozen, module = "noworse._core")]
pub struct Portfolio(portfolio::Portfolio);

#[pymethods]
impl Portfolio {
    #[new]
    fn new(state: &[u8]) -> Result<Self> {
        Ok(Self(store::from_bytes(state, "the pickle")?))
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (store::to_bytes(&self.0),)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self> {
        Ok(Self(store::load(&path)?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| store::save(&self.0, &path))?)
    }

    fn next_weights(&self) -> Vec<(String, f64)> {
        self.0.assets().iter().cloned().zip(self.0.next_weights()).collect()
    }
}

/// Keeps other jobs from a saved portfolio until it is closed.
#[pyclass(module = "noworse._core")]
pub struct Lock(Option<store::Lock>);

#[pymethods]
impl Lock {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(Some(py.detach(|| store::Lock::acquire(&path, || ()))?)))
    }

    fn close(&mut self) {
        self.0.take();
    }
}

#[derive(FromPyObject)]
pub enum Given<'py> {
    File(PathBuf),
    Rows(Rows<'py>),
}

enum Unread {
    File(PathBuf),
    Table(Table, &'static str),
}

impl Given<'_> {
    fn unread(&self, name: &'static str) -> Result<Unread> {
        Ok(match self {
            Self::File(path) => Unread::File(path.clone()),
            Self::Rows(rows) => Unread::Table(rows.source()?.table, name),
        })
    }
}

impl Unread {
    fn open(self, reading: &ReadOptions) -> noworse_io::Result<TableReader> {
        match self {
            Self::File(path) => TableReader::open(&path, reading, &[]),
            Self::Table(table, name) => TableReader::from_arrow(Box::new(table), name, reading),
        }
    }
}

/// A backtest that has been read, and can be run.
#[pyclass(frozen, module = "noworse._core")]
pub struct Backtest(portfolio::Backtest);

#[derive(IntoPyObject)]
pub struct Outcome<'py> {
    portfolio: Portfolio,
    summary: Bound<'py, PyAny>,
    report: Report,
    notes: Vec<String>,
    columns: Vec<String>,
    days: Vec<String>,
    /// The ledger's other columns, row by row.
    ledger: Numbers<'py>,
}

#[pymethods]
impl Backtest {
    /// `reading` has the keys of both `ReadOptions` and `Layout`.
    #[new]
    fn new(
        prices: Given<'_>,
        weights: Option<Given<'_>>,
        reading: &Bound<'_, PyAny>,
        given: &Bound<'_, PyAny>,
        saved: Option<&Portfolio>,
    ) -> Result<Self> {
        let (py, layout): (_, Layout) = (given.py(), options(reading)?);
        let (reading, given): (ReadOptions, Options) = (options(reading)?, options(given)?);
        let prices = prices.unread("the prices")?;
        let weights = weights.map(|weights| weights.unread("the weights")).transpose()?;
        py.detach(|| {
            let weights = weights.map(|weights| weights.open(&reading)).transpose()?;
            let saved = saved.map(|saved| &saved.0);
            Ok(Self(prices::backtest(prices.open(&reading)?, weights, &layout, &given, saved)?))
        })
    }

    /// The number of new periods.
    fn periods(&self) -> usize {
        self.0.periods()
    }

    /// With `other_fees`, the report also has the same run at other fees. `file` is the ledger's.
    fn run<'py>(
        &self,
        py: Python<'py>,
        other_fees: bool,
        file: Option<PathBuf>,
        will_be_saved: bool,
    ) -> Result<Outcome<'py>> {
        let (mut days, mut ledger, mut notes) = (Vec::new(), Vec::new(), self.0.notes().to_vec());
        let (portfolio, summary, others) = job::in_pool(py, None, |watch| {
            let file = file.map(|path| Ledger::create(&path, self.0.start(), will_be_saved));
            let mut file = file.transpose()?;
            notes.extend(file.as_ref().and_then(Ledger::note).map(str::to_owned));
            let (portfolio, summary) = self.0.run_with(|entry| {
                file.iter_mut().try_for_each(|file| file.write(entry))?;
                days.extend(entry.day.map(|day| day.label.clone()));
                ledger.push(entry.period as f64);
                ledger.extend(ledger_numbers(entry));
                watch.check()
            })?;
            file.map(Ledger::commit).transpose()?;
            Ok((portfolio, summary, if other_fees { self.0.at_other_fees() } else { Vec::new() }))
        })?;
        Ok(Outcome {
            summary: as_json(py, &summary)?,
            report: Report::new(
                &text(&summary),
                &page("the prices", &portfolio, &summary, &others),
            ),
            notes,
            columns: ledger_columns(&portfolio),
            days,
            ledger: PyArray1::from_vec(py, ledger),
            portfolio: Portfolio(portfolio),
        })
    }
}
