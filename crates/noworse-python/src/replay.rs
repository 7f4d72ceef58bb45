//! Replays of files, tables and matrices.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use noworse_io::store::{self, Lock};
use noworse_io::{Destination, ModelFile, Replay, Replayed, Settings};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch::{Numbers, Rows, Source};
use crate::engine::{Engine, State, settings};
use crate::error::Result;
use crate::job::{self, Watch};
use crate::report::{Report, as_json};

/// A `noworse._replay.Job`: how to run a replay, apart from the model's options.
#[derive(FromPyObject)]
pub struct Job {
    title: Option<String>,
    files: Vec<PathBuf>,
    model_file: Option<PathBuf>,
    predictions: Option<PathBuf>,
    what_if: bool,
    threads: Option<NonZeroUsize>,
}

#[derive(IntoPyObject)]
pub struct Outcome<'py> {
    /// The model, unless the replay went on with one in memory.
    engine: Option<Engine>,
    baselines: Numbers<'py>,
    predictions: Numbers<'py>,
    summary: Bound<'py, PyAny>,
    report: Option<Report>,
    notes: Vec<String>,
}

/// Starts a replay, and gives it the rows that are in memory.
fn start(
    settings: &Settings,
    mut saved: Option<ModelFile>,
    source: Option<Source<'_>>,
    watch: &mut Watch<'_>,
    prepare: impl FnOnce(&mut Replay),
) -> Result<Replay> {
    let matrix = source.as_ref().and_then(|source| source.matrix);
    let naming = saved.as_ref().is_none_or(|file| file.schema.columns.is_none());
    let attached = matrix.map(|matrix| matrix.attach(saved.as_mut()));
    let mut replay = Replay::new(settings.clone(), saved)?;
    prepare(&mut replay);
    if let Some(source) = source {
        replay.table(source.sheet(settings)?, attached.as_deref(), watch)?;
    }
    if let Some((matrix, file)) = matrix.zip(replay.model()) {
        matrix.describe(file, naming);
        watch.notes.retain(|note| !note.starts_with("Features: "));
    }
    Ok(replay)
}

impl Job {
    fn run(
        &self,
        settings: &Settings,
        mut saved: Option<ModelFile>,
        source: Option<Source<'_>>,
        watch: &mut Watch<'_>,
    ) -> Result<Replayed> {
        let _lock = self.model_file.as_ref().map(|path| Lock::acquire(path, || ())).transpose()?;
        if let Some(path) = &self.model_file {
            saved = store::load_if_exists(path)?;
        }
        let mut replay = start(settings, saved, source, watch, |replay| {
            replay.predictions = self.predictions.clone().map(Destination::from);
            (replay.collect, replay.what_ifs, replay.remember_files) = (true, self.what_if, true);
        })?;
        self.files.iter().try_for_each(|path| replay.file(path, watch))?;
        let mut done = replay.finish(watch)?;
        watch.check()?;
        done.predictions.take().map(|predictions| predictions.commit()).transpose()?;
        self.model_file.iter().try_for_each(|path| done.file.save(path))?;
        Ok(done)
    }
}

/// Replays on a copy of `engine`, which takes its place only if all went well.
#[pyfunction]
pub fn replay<'py>(
    engine: Option<&Engine>,
    rows: Option<Rows<'py>>,
    options: &Bound<'py, PyDict>,
    job: Job,
) -> Result<Outcome<'py>> {
    let (py, settings) = (options.py(), settings(options)?);
    let source = rows.as_ref().map(Rows::source).transpose()?;
    let mut turn = engine.map(|engine| engine.0.turn(py)).transpose()?;
    let saved = turn.as_ref().map(|state| &state.file);
    let (done, notes) = job::in_pool(py, job.threads, |watch| {
        let done = job.run(&settings, saved.cloned(), source, watch)?;
        Ok((done, std::mem::take(&mut watch.notes)))
    })?;
    let summary = as_json(py, &done.summary())?;
    let engine = match &mut turn {
        Some(state) => State::new(done.file).map(|new| **state = new).map(|()| None)?,
        None => Some(Engine::of(done.file)?),
    };
    Ok(Outcome {
        engine,
        baselines: PyArray1::from_vec(py, done.collected.0),
        predictions: PyArray1::from_vec(py, done.collected.1),
        summary,
        report: job.title.map(|title| Report::forecast(&done.review, &title, false)),
        notes,
    })
}

/// Replays rows without keys, and reviews nothing: for the many small batches of an estimator.
#[pyfunction]
pub fn teach_many(engine: &Engine, rows: Rows<'_>, options: &Bound<'_, PyDict>) -> Result<()> {
    let (py, settings, source) = (options.py(), settings(options)?, rows.source()?);
    let state = &mut *engine.0.turn(py)?;
    let saved = &state.file;
    let replay = job::here(py, |watch| {
        Ok(start(&settings, Some(saved.clone()), Some(source), watch, |_| ())?.into_model())
    })?;
    replay.into_iter().try_for_each(|file| State::new(file).map(|new| *state = new))
}
