//! The replay job: history from files or tables, through a model, to a review.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use noworse::{Closed, Examples, Host, LossKind, Review, RowStatus, message};
use noworse_formats::{
    Cell, DecimalMark, Destination, FinishedOutput, Footprint, Input, Progress, TableReader,
};
use serde::Serialize;

use super::binary::{NegativeGuess, check_both_classes};
use super::join::LabelLog;
use super::leak::Probe;
use super::overlap::Overlap;
use super::what_if::WhatIfs;
use super::{Watcher, label_table, plan, reader};
use crate::predictions::{InOrder, PredictionColumns, PredictionRow, PredictionWriter};
use crate::rows::{Attached, Batch, Purpose};
use crate::{Column, Error, ModelFile, Place, Result, Settings};

/// With keys, this many rows of each are gathered so that its state is fetched once for them all.
const ROWS_A_KEY: usize = 8;
const GATHERED_ROWS: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 19;
/// Long rows are gathered only until they take this many bytes.
const GATHERED_BYTES: usize = 128 << 20;

/// Replays history in order. After an error the model is part-way through: drop the job.
///
/// ```
/// use noworse_io::{Replay, Settings};
///
/// let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, format!("y,forecast\n{}", "12,10\n".repeat(2000)))?;
/// let options = serde_json::json!({"target": "y", "baseline": "forecast"});
/// let mut replay = Replay::new(Settings::new(options.as_object().unwrap().clone())?, None)?;
/// replay.file(file.path(), &mut ())?;
/// assert!(replay.finish(&mut ())?.review.summary.ratio < Some(0.2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Replay {
    settings: Settings,
    file: Option<ModelFile>,
    /// Where to write predictions.
    pub predictions: Option<Destination>,
    /// Also keep the predictions in memory.
    pub collect: bool,
    /// Also replay with other options, for a report. A model that has seen rows before does not.
    pub what_ifs: bool,
    /// Remember the inputs, and refuse one whose rows the model has replayed before.
    pub remember_files: bool,
    run: Run,
}

/// What a replay gives.
pub struct Replayed {
    /// The model.
    pub file: ModelFile,
    /// The review of the model's replayed rows, those of earlier runs included.
    pub review: Review,
    /// The rows that this run read.
    pub rows: u64,
    /// The predictions file, which is not in place until it is committed.
    pub predictions: Option<FinishedOutput>,
    /// With [`collect`](Replay::collect), each row's baseline and its prediction; NaN for none.
    pub collected: (Vec<f64>, Vec<f64>),
}

impl Replayed {
    /// What `noworse replay --json` prints: the review, this run's rows and the features.
    pub fn summary(&self) -> impl Serialize + '_ {
        #[derive(Serialize)]
        struct Summary<'a> {
            #[serde(flatten)]
            review: &'a Review,
            rows_this_run: u64,
            features: &'a [Column],
        }
        let features = self.file.schema.columns.as_deref().unwrap_or_default();
        Summary { review: &self.review, rows_this_run: self.rows, features }
    }
}

#[derive(Default)]
struct Run {
    progress: Progress,
    out: noworse::Replayed,
    writer: Option<PredictionWriter>,
    in_order: Option<InOrder>,
    /// The rows whose label an earlier run held back, and so has written.
    written: foldhash::HashSet<u64>,
    collected: Option<(Vec<f64>, Vec<f64>)>,
    wants_what_ifs: bool,
    what_ifs: WhatIfs,
    probe: Probe,
    log: Option<LabelLog>,
    overlap: Option<Overlap>,
    /// The first input that had labels, for errors about all of them.
    place: Place,
    negative_guess: Option<NegativeGuess>,
    has_positive: bool,
    /// Whether logistic loss was chosen from the first labels.
    guessed_binary: bool,
    /// Whether a later label has shown that they are counts or quantities.
    are_quantities: bool,
    skip_bad_rows: bool,
    rows: u64,
    skipped: u64,
    first_skipped: Option<Error>,
    /// A table without rows shows no loss and no kinds, so it is read only if no other comes.
    empty: Option<Input>,
    started: bool,
    went_back: bool,
    in_model: Duration,
}

impl Replay {
    /// A replay that continues `saved`, or makes a model from its first input.
    pub fn new(settings: Settings, mut saved: Option<ModelFile>) -> Result<Self> {
        saved.iter_mut().try_for_each(|file| settings.apply_to(file))?;
        let run = Run { skip_bad_rows: settings.skip_bad_rows, ..Run::default() };
        Ok(Self {
            settings,
            file: saved,
            predictions: None,
            collect: false,
            what_ifs: false,
            remember_files: false,
            run,
        })
    }

    /// Replays files in turn.
    pub fn files(&mut self, paths: &[PathBuf], watcher: &mut dyn Watcher) -> Result<()> {
        let can_reread = paths.iter().all(|path| path.is_file());
        self.feed(can_reread, watcher, |replay, watcher| {
            paths.iter().try_for_each(|path| replay.file(path, watcher))
        })
    }

    /// Lets `feed` give all the inputs. If their labels begin as 0s and 1s but turn out to be
    /// counts, it starts afresh under squared loss, provided that it `can_reread` them.
    pub fn feed(
        &mut self,
        can_reread: bool,
        watcher: &mut dyn Watcher,
        mut feed: impl FnMut(&mut Self, &mut dyn Watcher) -> Result<()>,
    ) -> Result<()> {
        let fed = feed(self, watcher);
        let has_printed = self.predictions.as_ref().is_some_and(Destination::is_direct);
        if !(self.run.are_quantities && can_reread) || has_printed {
            return fed;
        }
        watcher.note(
            "Later labels are not 0 or 1, so the replay starts again with squared loss.".into(),
        );
        self.settings.set_loss(LossKind::Squared);
        self.file = None;
        self.run = Run { skip_bad_rows: self.settings.skip_bad_rows, ..Run::default() };
        feed(self, watcher)
    }

    /// Replays a file; `-` is standard input.
    pub fn file(&mut self, path: &Path, watcher: &mut dyn Watcher) -> Result<()> {
        let has_history =
            self.remember_files && self.file.as_ref().is_some_and(|file| !file.replayed.is_empty());
        if has_history && path.is_file() {
            self.check_new(Input::fingerprint_of(path)?, path)?;
        }
        let wanted = plan::wanted_names(&self.settings, self.file.as_ref());
        let input = Input::open(
            path,
            &self.settings.reading,
            &wanted,
            &self.run.progress,
            self.remember_files,
        )?;
        let is_unread = self.file.as_ref().is_none_or(|file| file.schema.columns.is_none());
        if let Input::Table(table) = &input
            && is_unread
            && table.first_rows().next().is_none()
        {
            // Its only line may be a row that lacks a header.
            if !table.is_typed() && self.settings.labels.is_none() {
                self.settings
                    .roles
                    .target
                    .iter()
                    .try_for_each(|name| table.find(name).map(drop))?;
            }
            self.run.empty = Some(input);
            return Ok(());
        }
        let before = self.run.rows;
        if let Some(fingerprint) =
            self.input(input, None, watcher)?.filter(|_| self.run.rows > before)
        {
            self.check_new(fingerprint, path)?;
            self.file.iter_mut().for_each(|file| file.replayed.push(fingerprint.to_le_bytes()));
        }
        Ok(())
    }

    /// Replays a table. With `features`, the table must be [in memory](TableReader::from_arrow), and
    /// gives all but the features.
    pub fn table(
        &mut self,
        table: TableReader,
        features: Option<Attached<'_>>,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        self.input(table.into(), features, watcher).map(drop)
    }

    /// The model, once there is one.
    pub fn model(&mut self) -> Option<&mut ModelFile> {
        self.file.as_mut()
    }

    /// How long the model has taken so far, as against reading and writing.
    pub fn time_in_model(&self) -> Duration {
        self.run.in_model
    }

    /// Gives the model back as it stands, without a review.
    pub fn into_model(self) -> Option<ModelFile> {
        self.file
    }

    fn check_new(&self, fingerprint: u128, path: &Path) -> Result<()> {
        if self.file.as_ref().is_some_and(|file| file.replayed.contains(&fingerprint.to_le_bytes()))
        {
            return Err(Place::file(path.display()).error(
                "the model has already replayed this file, and would learn from its own past",
            ));
        }
        Ok(())
    }

    fn input(
        &mut self,
        input: Input,
        attached: Option<Attached<'_>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<u128>> {
        let log_path = self.settings.labels.as_deref().filter(|_| !self.run.started);
        let log = log_path
            .map(|path| label_table::open(path, &self.settings, self.file.as_ref()))
            .transpose()?;
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let file = plan::new_model(&self.settings, &input, log.as_ref(), watcher)?;
                self.run.guessed_binary = self.settings.loss().is_none()
                    && file.model.options().loss == LossKind::Logistic;
                file
            }
        };
        let file = self.file.insert(file);
        let purpose = if self.settings.labels.is_some() { Purpose::Join } else { Purpose::Replay };
        plan::fit(&self.settings, file, (&input, attached.is_some()), purpose, watcher)?;
        let run = &mut self.run;
        if !std::mem::replace(&mut run.started, true) {
            (run.place, run.negative_guess) = match (&log, &input) {
                (Some(table), _) => {
                    (table.place(), NegativeGuess::from_table(table, file, watcher))
                }
                (None, Input::Table(table)) => {
                    (table.place(), NegativeGuess::from_table(table, file, watcher))
                }
                (None, Input::Sparse(lines)) => {
                    let labels =
                        lines.survey().labels.iter().map(|label| Cell::from(label.as_str()));
                    (lines.place(), NegativeGuess::new(labels, DecimalMark::Point, file, watcher))
                }
            };
            run.log = log.map(|log| LabelLog::read(log, file, run.skip_bad_rows)).transpose()?;
            run.collected = self.collect.then(Default::default);
            run.wants_what_ifs = self.what_ifs && file.model.is_new();
            self.predictions
                .iter()
                .try_for_each(|destination| run.start_writing(destination, file))?;
        }
        run.overlap = self.remember_files.then(|| Overlap::new(&file.marks));
        let (mut gathered, mut gathered_bytes) = (None::<Batch>, 0);
        let fingerprint = reader::read(input, file, (purpose, attached), |file, mut batch| {
            run.log.iter_mut().for_each(|log| log.fill(&mut batch));
            run.inspect(file, &batch, watcher)?;
            gathered_bytes += batch.footprint();
            match &mut gathered {
                Some(earlier) => earlier.append(batch),
                None => gathered = Some(batch),
            }
            let enough = (ROWS_A_KEY * file.model.keys())
                .clamp(*GATHERED_ROWS.start(), *GATHERED_ROWS.end());
            if let Some(batch) = gathered.take_if(|batch| {
                !batch.has_keys() || batch.count() >= enough || gathered_bytes >= GATHERED_BYTES
            }) {
                gathered_bytes = 0;
                run.replay(file, &batch)?;
            }
            if watcher.proceed(run.rows, run.progress.bytes()) {
                Ok(())
            } else {
                Err(Error::Interrupted)
            }
        })?;
        gathered.iter().try_for_each(|batch| run.replay(file, batch))?;
        run.overlap.take().into_iter().for_each(|overlap| overlap.finish(&mut file.marks));
        Ok(fingerprint)
    }

    /// Scores the labels that are still held back, and reviews the model.
    pub fn finish(mut self, watcher: &mut dyn Watcher) -> Result<Replayed> {
        if let Some(empty) = self.run.empty.take().filter(|_| !self.run.started) {
            self.input(empty, None, watcher)?;
        }
        let (mut file, mut run) = (
            self.file.ok_or_else(|| noworse::Error::State("nothing was replayed".to_owned()))?,
            self.run,
        );
        file.model.keep_journal(false);
        if let (Some(in_order), Some(writer)) = (&mut run.in_order, &mut run.writer) {
            in_order.close(file.model.held_back(), |row| !run.written.contains(&row.row));
            in_order.flush(writer, true)?;
        }
        run.negative_guess
            .take()
            .map_or(Ok(()), |guess| guess.confirm(run.has_positive, run.place.clone()))?;
        if let Some(first) = &run.first_skipped {
            watcher.note(message!(
                "Skipped ",
                run.skipped,
                " bad row(s). The first: ",
                first.message()
            ));
        }
        let mut review = Review {
            skipped_rows: run.skipped,
            leak: run.probe.suspect(&file),
            what_ifs: run.what_ifs.results(),
            ..file.review_of(false)
        };
        check_both_classes(&file.model, false, run.place)?;
        if let Some(log) = &run.log {
            review.summary.refused_labels += log.skipped + log.unused();
            if let Some(first) = &log.first_skipped {
                watcher.note(message!(
                    "Left out ",
                    log.skipped,
                    " label(s). The first: ",
                    first.message()
                ));
            }
            if log.unused() > 0 {
                watcher.note(message!(log.unused(), " label(s) match no row's id."));
            }
        }
        let predictions = run.writer.map(PredictionWriter::finish).transpose()?;
        Ok(Replayed {
            file,
            review,
            rows: run.rows,
            predictions,
            collected: run.collected.unwrap_or_default(),
        })
    }
}

impl Run {
    /// Counts a batch that has been read, and looks at its labels and times.
    fn inspect(
        &mut self,
        file: &mut ModelFile,
        batch: &Batch,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        if let Some(row) = batch.first_refused_number.filter(|_| self.guessed_binary) {
            self.are_quantities = true;
            return Err(Place { column: file.schema.roles.target.clone(), ..batch.place(row) }.error(message!(
                "the labels began as 0s and 1s, so logistic loss was chosen, but this one is neither; for counts, give ",
                [loss],
                " squared or poisson"
            )));
        }
        self.rows += batch.count() as u64;
        self.has_positive =
            self.has_positive || self.negative_guess.is_some() && batch.labels.contains(&1.0);
        let times = if batch.issue_times.is_empty() { &batch.times } else { &batch.issue_times };
        for (row, &time) in times.iter().enumerate().filter(|(_, time)| time.is_some()) {
            let is_earlier = time < std::mem::replace(&mut file.schema.last_time, time);
            if is_earlier && !batch.has_keys() && !std::mem::replace(&mut self.went_back, true) {
                watcher.note(message!(
                    batch.place(row),
                    ": time goes backwards here. Rows are replayed as they come, so later ones teach earlier ones, which may flatter the result."
                ));
            }
        }
        Ok(())
    }

    fn start_writing(&mut self, destination: &Destination, file: &mut ModelFile) -> Result<()> {
        let options = file.model.options();
        // Otherwise each row's label is known to count as soon as the row is read.
        let waits = file.schema.roles.label_time.is_some()
            || options.expire_after.is_some()
            || options.expire_label.is_some()
            || options.max_budget.is_some() && file.schema.roles.issue_time.is_some();
        if waits {
            self.in_order = Some(InOrder::default());
            self.written = file.model.held_back().iter().map(|row| row.row).collect();
            file.model.keep_journal(true);
        }
        self.writer = Some(PredictionWriter::new(
            destination,
            PredictionColumns {
                arrival: waits,
                ..PredictionColumns::of(&file.schema, file.model.options())
            },
            false,
        )?);
        Ok(())
    }

    fn replay(&mut self, file: &mut ModelFile, batch: &Batch) -> Result<()> {
        if batch.count() > 0 && std::mem::take(&mut self.wants_what_ifs) {
            self.what_ifs = WhatIfs::new(&file.model, batch);
        }
        let start = Instant::now();
        self.what_ifs.replay(batch, || {
            file.model.replay(batch, self.skip_bad_rows, &mut self.out);
            self.out.errors.len()
        });
        self.in_model += start.elapsed();
        if let Some((row, error)) = self.out.errors.first() {
            let error = batch.blame(*row, error, &file.schema.roles);
            if !self.skip_bad_rows {
                return Err(error);
            }
            self.first_skipped.get_or_insert(error);
            self.skipped += self.out.errors.len() as u64;
        }
        self.overlap.iter_mut().try_for_each(|overlap| overlap.check(batch, &self.out))?;
        self.probe.watch(batch, &self.out, file.model.terms().loss);
        if let Some((baselines, predictions)) = &mut self.collected {
            baselines.extend_from_slice(&self.out.baselines);
            predictions.extend_from_slice(&self.out.predictions);
        }
        self.write(batch, file.model.terms().loss.outputs(), file.model.take_journal())
    }

    fn write(&mut self, batch: &Batch, outputs: usize, closed: Vec<Closed>) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        for (row, &status) in self.out.statuses.iter().enumerate() {
            let revised = batch.revisions.get(row).and_then(|all| all.last()).map(|&(y, _)| y);
            // A row that waits in order gets the label that it closes with.
            let is_known = self.in_order.is_none() || status == RowStatus::Relabelled;
            let own = batch.labels.get(row).copied().filter(|y| !y.is_nan() && is_known);
            let line = status.is_answered().then(|| PredictionRow {
                baseline: &self.out.baselines[row * outputs..][..outputs],
                prediction: &self.out.predictions[row * outputs..][..outputs],
                y: revised.or(own).filter(|_| status != RowStatus::Repeat),
                ..PredictionRow::of_batch(batch, row)
            });
            match &mut self.in_order {
                Some(in_order) => in_order.push(
                    self.out.first_row + row as u64,
                    line,
                    status == RowStatus::Waiting,
                ),
                None => line.iter().try_for_each(|line| writer.write(line))?,
            }
        }
        let Some(in_order) = &mut self.in_order else { return Ok(()) };
        in_order.close(closed, |row| !self.written.contains(&row.row));
        in_order.flush(writer, false)
    }
}
