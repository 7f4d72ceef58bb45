//! The guarded tuner.

use std::path::PathBuf;

use noworse::tuner;
use noworse_io::{store, tuning};
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::error::{Result, options};
use crate::report::{Report, as_json};
use crate::shared::Shared;

#[pyclass(frozen, module = "noworse._core")]
pub struct Tuner(Shared<tuner::Tuner>);

#[pymethods]
impl Tuner {
    #[new]
    fn new(state: &[u8]) -> Result<Self> {
        Ok(Self(Shared::new(store::from_bytes(state, "the pickle")?)))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        Ok((store::to_bytes(&*self.0.turn(py)?),))
    }

    /// `space` is a dict, or the path of a space file.
    #[staticmethod]
    fn start(space: &Bound<'_, PyAny>, given: &Bound<'_, PyAny>) -> Result<Self> {
        let space = match space.extract::<PathBuf>() {
            Ok(path) => tuning::read_space(&path)?,
            Err(_) => options(space)?,
        };
        Ok(Self(Shared::new(tuner::Tuner::new(space, options(given)?)?)))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self> {
        Ok(Self(Shared::new(store::load(&path)?)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        let tuner = &*self.0.turn(py)?;
        Ok(py.detach(|| store::save(tuner, &path))?)
    }

    fn ask<'py>(&self, py: Python<'py>) -> Result<(u64, Bound<'py, PyAny>, bool)> {
        let trial = self.0.turn(py)?.ask();
        Ok((trial.id, pythonize(py, &trial.params)?, trial.is_default))
    }

    fn tell(&self, py: Python<'_>, id: u64, loss: f64, baseline_loss: Option<f64>) -> Result<bool> {
        Ok(!self.0.turn(py)?.tell_with_baseline(id, loss, baseline_loss)?.repeated)
    }

    fn set_frozen(&self, py: Python<'_>, frozen: bool) -> Result<()> {
        self.0.turn(py)?.set_frozen(frozen);
        Ok(())
    }

    fn recommended<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.turn(py)?.recommended())?)
    }

    fn summary<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        as_json(py, &self.0.turn(py)?.summary())
    }

    fn report(&self, py: Python<'_>) -> Result<Report> {
        let tuner = &*self.0.turn(py)?;
        Ok(Report::new(&tuner.summary().to_string(), &noworse_report::tuner::page(tuner, "Tuner")))
    }
}
