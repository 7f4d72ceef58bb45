//! Live calls on many rows at once.

use noworse::{Example, Label, Learned, Model};
use noworse_io::sheet::{Sheet, batch_rows};
use noworse_io::{ModelFile, Settings};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::engine::{Engine, settings};
use crate::error::{Error, Result};
use crate::job::{self, Watch};
use crate::matrix::{Held, Matrix};
use crate::table::{Column, Table};

/// Labels are read and settled this many at a time, and other threads run between.
const LABELS_AT_A_TIME: usize = 4096;

pub type Numbers<'py> = Bound<'py, PyArray1<f64>>;

/// Each refused row with its exception.
type Refused = Vec<(usize, PyErr)>;

/// A `noworse._tables.Rows`.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    stream: Option<Bound<'py, PyAny>>,
    columns: Vec<Column<'py>>,
    length: usize,
    matrix: Option<Held<'py>>,
}

/// Rows that can be read without the GIL.
pub struct Source<'a> {
    pub table: Table,
    pub matrix: Option<Matrix<'a>>,
}

impl Rows<'_> {
    pub fn source(&self) -> Result<Source<'_>> {
        Ok(Source {
            table: Table::new(self.stream.as_ref(), &self.columns, self.length)?,
            matrix: self.matrix.as_ref().map(Held::view).transpose()?,
        })
    }
}

impl Source<'_> {
    pub fn sheet(mut self, settings: &Settings) -> Result<Sheet> {
        self.table.step = self.matrix.map_or(usize::MAX, |matrix| batch_rows(matrix.width()));
        Ok(Sheet::from_arrow(Box::new(self.table), "the table", &settings.reading)?)
    }

    /// Calls `each` with every row. Unless bad rows are skipped, the first is the error.
    fn visit(
        self,
        settings: &Settings,
        file: &mut ModelFile,
        watch: &mut Watch<'_>,
        each: impl FnMut(&mut Model, &Example<'_>) -> noworse::Result<()>,
    ) -> Result<Vec<(usize, Error)>> {
        let (matrix, before, mut refused) = (self.matrix, file.schema.clone(), Vec::new());
        let sheet = self.sheet(settings)?;
        let attached = matrix.map(|matrix| matrix.attach(Some(file)));
        let refuse = |row, cause: &noworse::Error, error| {
            refused.push((row, Error::Row((cause.clone(), error).into())));
            if settings.skip_bad_rows { Ok(()) } else { Err(noworse_io::Error::Interrupted) }
        };
        let result =
            noworse_io::visit((sheet, attached.as_deref()), settings, file, watch, each, refuse);
        if file.model.is_new() {
            file.schema = before;
        } else if let Some(matrix) = matrix {
            matrix.describe(file, before.columns.is_none());
        }
        match refused.pop_if(|_| !settings.skip_bad_rows) {
            Some((_, error)) => Err(error),
            None => Ok(result.map(|()| refused)?),
        }
    }
}

/// A stand-in that reads tables as `file` does, so that reading changes nothing.
fn reader_for(file: &ModelFile) -> Result<ModelFile> {
    let mut reader = ModelFile::from(Model::new(file.model.options().clone())?);
    reader.schema = file.schema.clone();
    reader.schema.roles.id.clear();
    Ok(reader)
}

#[derive(IntoPyObject)]
pub struct Answers<'py> {
    predictions: Numbers<'py>,
    baselines: Numbers<'py>,
    repeated: Bound<'py, PyArray1<bool>>,
    refused: Refused,
    notes: Vec<String>,
}

/// Predicts or previews a table's rows. A refused row's numbers are NaN.
#[pyfunction]
pub fn answer_many<'py>(
    engine: &Engine,
    rows: Rows<'py>,
    options: &Bound<'py, PyDict>,
    proposals: Option<PyReadonlyArray1<'py, f64>>,
    preview: bool,
) -> Result<Answers<'py>> {
    let (py, settings, source) = (options.py(), settings(options)?, rows.source()?);
    let proposals =
        proposals.as_ref().map(|all| all.as_slice()).transpose().map_err(PyErr::from)?;
    let state = &mut *engine.0.turn(py)?;
    let file = &mut state.file;
    let outputs = file.model.terms().loss.outputs();
    let mut proposals = proposals.map(|all| all.chunks(outputs));
    let (mut predictions, mut baselines, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    let mut answer = |model: &mut Model, example: &Example<'_>| {
        let proposal = proposals.as_mut().map(|rest| rest.next().unwrap_or_default());
        let request = example.request.clone().proposal(proposal);
        let id = example.id.unwrap_or_default();
        let answer = if preview { model.preview(&request) } else { model.predict(id, &request) };
        repeated.push(answer.as_ref().is_ok_and(|answer| answer.is_repeat()));
        if let Ok(answer) = &answer {
            predictions.extend_from_slice(answer.values());
            baselines.extend_from_slice(answer.baseline());
        }
        predictions.resize(repeated.len() * outputs, f64::NAN);
        baselines.resize(repeated.len() * outputs, f64::NAN);
        answer.map(drop)
    };
    let result = job::here(py, |watch| {
        let refused = if preview {
            let mut reader = reader_for(file)?;
            let each = |_: &mut Model, example: &Example<'_>| answer(&mut file.model, example);
            source.visit(&settings, &mut reader, watch, each)
        } else {
            file.model.begin_job();
            let refused = source.visit(&settings, file, watch, answer);
            file.model.end_job();
            refused
        };
        Ok((refused?, std::mem::take(&mut watch.notes)))
    });
    state.refresh()?;
    let (refused, notes) = result?;
    Ok(Answers {
        predictions: PyArray1::from_vec(py, predictions),
        baselines: PyArray1::from_vec(py, baselines),
        repeated: PyArray1::from_vec(py, repeated),
        refused: refused.into_iter().map(|(row, error)| (row, error.into())).collect(),
        notes,
    })
}

/// A hash of each row's features.
#[pyfunction]
pub fn fingerprints<'py>(
    engine: &Engine,
    rows: Rows<'py>,
    options: &Bound<'py, PyDict>,
) -> Result<Bound<'py, PyArray1<u64>>> {
    let (py, settings, source) = (options.py(), settings(options)?, rows.source()?);
    let (mut reader, mut hashes) = (reader_for(&engine.0.turn(py)?.file)?, Vec::new());
    job::here(py, |watch| {
        source.visit(&settings, &mut reader, watch, |_, example| {
            hashes.push(example.request.row().fingerprint());
            Ok(())
        })
    })?;
    Ok(PyArray1::from_vec(py, hashes))
}

/// Settles labels. A row's fate is 0 if it settled, 1 for a repeat, 2 if empty and 3 if refused.
#[pyfunction]
pub fn learn_many<'py>(
    py: Python<'py>,
    engine: &Engine,
    ids: Vec<Bound<'py, PyAny>>,
    labels: Vec<Bound<'py, PyAny>>,
    keys: Option<Vec<Bound<'py, PyAny>>>,
) -> Result<(Bound<'py, PyArray1<u8>>, Refused)> {
    let state = &mut *engine.0.turn(py)?;
    let (mut fates, mut refused) = (vec![3; ids.len()], Vec::new());
    let mut rows = ids.into_iter().zip(&labels).enumerate().peekable();
    while rows.peek().is_some() {
        let mut read = Vec::new();
        for (row, (id, y)) in rows.by_ref().take(LABELS_AT_A_TIME) {
            let key = keys.as_ref().and_then(|keys| keys.get(row).cloned());
            let reader = &mut state.rows;
            match reader.address(&state.file, Some(id), key).and_then(|()| reader.label(y)) {
                Ok(Some(y)) => read.push((row, reader.key.clone(), reader.id.clone(), y)),
                Ok(None) => fates[row] = 2,
                Err(Error::Python(error))
                    if !error.is_instance_of::<pyo3::exceptions::PyException>(py) =>
                {
                    return Err(error.into());
                }
                Err(error) => refused.push((row, error)),
            }
        }
        let model = &mut state.file.model;
        py.detach(|| {
            for (row, key, id, y) in read {
                match model.settle(&Label { key: &key, id: &id, y, served: None }) {
                    Ok(learned) => fates[row] = u8::from(learned == Learned::Repeat),
                    Err(error) => refused.push((row, error.into())),
                }
            }
        });
        py.check_signals()?;
    }
    refused.sort_by_key(|(row, _)| *row);
    let refused = refused.into_iter().map(|(row, error)| (row, error.into()));
    Ok((PyArray1::from_vec(py, fates), refused.collect()))
}

/// The baselines, predictions and weights of one key's settled rounds; NaN for other ids.
#[pyfunction]
pub fn settled<'py>(
    engine: &Engine,
    ids: Vec<Bound<'py, PyAny>>,
    key: Bound<'py, PyAny>,
) -> Result<(Numbers<'py>, Numbers<'py>, Numbers<'py>)> {
    let (py, mut columns) = (key.py(), [const { Vec::new() }; 3]);
    let state = &mut *engine.0.turn(py)?;
    let outputs = state.file.model.terms().loss.outputs();
    for (row, id) in ids.into_iter().enumerate() {
        let known = state.rows.address(&state.file, Some(id), Some(key.clone())).ok();
        if let Some(round) =
            known.and_then(|()| state.file.model.settled(&state.rows.key, &state.rows.id))
        {
            columns[0].extend(round.baseline);
            columns[1].extend(round.prediction);
            columns[2].push(round.weight);
        }
        for (column, width) in columns.iter_mut().zip([outputs, outputs, 1]) {
            column.resize((row + 1) * width, f64::NAN);
        }
    }
    Ok(columns.map(|column| PyArray1::from_vec(py, column)).into())
}
