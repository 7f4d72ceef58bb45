//! The replay job: history from files or tables, through a model, to a review.

use std::path::Path;
use std::time::{Duration, Instant};

use noworse::{Closed, Examples, Fate, Review};
use serde::Serialize;

use super::join::{Log, open_log};
use super::leak::Probe;
use super::what_if::WhatIfs;
use super::{Watcher, plan, reader};
use crate::input::Input;
use crate::predictions::{Destination, Finished, InOrder, Layout, Line, Writer};
use crate::rows::{Attached, Batch, Purpose};
use crate::sheet::Sheet;
use crate::text::Progress;
use crate::{Column, Error, ModelFile, Place, Result, Settings};

/// With keys, this many rows of each are gathered so that its state is fetched once for them all.
const ROWS_A_KEY: usize = 8;
const GATHERED_ROWS: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 19;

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
    /// Remember the files, and refuse one that the model has replayed before.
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
    pub predictions: Option<Finished>,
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
    writer: Option<Writer>,
    in_order: Option<InOrder>,
    /// The rows whose label an earlier run held back, and so has written.
    written: foldhash::HashSet<u64>,
    collected: Option<(Vec<f64>, Vec<f64>)>,
    wants_what_ifs: bool,
    what_ifs: WhatIfs,
    probe: Probe,
    log: Option<Log>,
    skip_bad_rows: bool,
    rows: u64,
    skipped: u64,
    first_skipped: Option<String>,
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
        if let Input::Table(sheet) = &input
            && is_unread
            && sheet.first_rows().next().is_none()
        {
            // Its only line may be a row that lacks a header.
            if !sheet.is_typed() && self.settings.labels.is_none() {
                self.settings
                    .roles
                    .target
                    .iter()
                    .try_for_each(|name| sheet.find(name).map(drop))?;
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

    /// Replays a table. With `features`, the table must be [in memory](Sheet::from_arrow), and
    /// gives all but the features.
    pub fn table(
        &mut self,
        sheet: Sheet,
        features: Option<Attached<'_>>,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        self.input(sheet.into(), features, watcher).map(drop)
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
        let log =
            log_path.map(|path| open_log(path, &self.settings, self.file.as_ref())).transpose()?;
        let file = match self.file.take() {
            Some(file) => file,
            None => plan::new_model(&self.settings, &input, log.as_ref(), watcher)?,
        };
        let file = self.file.insert(file);
        let purpose = if self.settings.labels.is_some() { Purpose::Join } else { Purpose::Replay };
        plan::fit(&self.settings, file, &input, purpose, watcher)?;
        let run = &mut self.run;
        if !std::mem::replace(&mut run.started, true) {
            run.log = log.map(|log| Log::read(log, file, run.skip_bad_rows)).transpose()?;
            run.collected = self.collect.then(Default::default);
            run.wants_what_ifs = self.what_ifs && file.model.is_new();
            self.predictions
                .iter()
                .try_for_each(|destination| run.start_writing(destination, file))?;
        }
        let mut gathered: Option<Batch> = None;
        let fingerprint = reader::read(input, file, (purpose, attached), |file, mut batch| {
            run.log.iter_mut().for_each(|log| log.fill(&mut batch));
            run.rows += batch.count() as u64;
            let times =
                if batch.issue_times.is_empty() { &batch.times } else { &batch.issue_times };
            for (row, &time) in times.iter().enumerate().filter(|(_, time)| time.is_some()) {
                let is_earlier = time < std::mem::replace(&mut file.schema.last_time, time);
                if is_earlier && !batch.has_keys() && !std::mem::replace(&mut run.went_back, true) {
                    let place = batch.heading.place.line(batch.lines[row]);
                    watcher.note(&format!("{place}: time goes backwards here. Rows are replayed as they come, so later ones teach earlier ones, which may flatter the result."));
                }
            }
            match &mut gathered {
                Some(earlier) => earlier.append(batch),
                None => gathered = Some(batch),
            }
            let enough = (ROWS_A_KEY * file.model.keys())
                .clamp(*GATHERED_ROWS.start(), *GATHERED_ROWS.end());
            if let Some(batch) =
                gathered.take_if(|batch| !batch.has_keys() || batch.count() >= enough)
            {
                run.replay(file, &batch)?;
            }
            if watcher.proceed(run.rows, run.progress.bytes()) {
                Ok(())
            } else {
                Err(Error::Interrupted)
            }
        })?;
        gathered.iter().try_for_each(|batch| run.replay(file, batch))?;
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
        if let Some(first) = &run.first_skipped {
            watcher.note(&format!("Skipped {} bad row(s). The first: {first}", run.skipped));
        }
        if let Some(log) = &run.log {
            log.rejected.1.iter().for_each(|first| {
                watcher.note(&format!("Left out {} label(s). The first: {first}", log.rejected.0))
            });
            if log.unused() > 0 {
                watcher.note(&format!("{} label(s) match no row's id.", log.unused()));
            }
        }
        let review = Review {
            skipped_rows: run.skipped,
            leak: run.probe.suspect(&file),
            what_ifs: run.what_ifs.results(),
            ..file.review_of(false)
        };
        let predictions = run.writer.map(Writer::finish).transpose()?;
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
        self.writer =
            Some(Writer::new(destination, Layout { arrival: waits, ..Layout::of(file) }, false)?);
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
            self.first_skipped.get_or_insert_with(|| error.to_string());
            self.skipped += self.out.errors.len() as u64;
        }
        self.probe.watch(batch, &self.out, file.model.terms().loss);
        if let Some((baselines, predictions)) = &mut self.collected {
            baselines.extend_from_slice(&self.out.baselines);
            predictions.extend_from_slice(&self.out.predictions);
        }
        self.write(batch, file.model.terms().loss.outputs(), file.model.take_journal())
    }

    fn write(&mut self, batch: &Batch, outputs: usize, closed: Vec<Closed>) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        for (row, &fate) in self.out.fates.iter().enumerate() {
            let line = fate.is_answered().then(|| Line {
                baseline: &self.out.baselines[row * outputs..][..outputs],
                prediction: &self.out.predictions[row * outputs..][..outputs],
                y: batch.labels.get(row).copied().filter(|y| !y.is_nan() && fate != Fate::Repeat),
                ..batch.line(row)
            });
            match &mut self.in_order {
                Some(in_order) => {
                    in_order.push(self.out.first_row + row as u64, line, fate == Fate::Waiting)
                }
                None => line.iter().try_for_each(|line| writer.write(line))?,
            }
        }
        let Some(in_order) = &mut self.in_order else { return Ok(()) };
        in_order.close(closed, |row| !self.written.contains(&row.row));
        in_order.flush(writer, false)
    }
}
