//! One run of a replay: takes batches through the model, and keeps what a review needs beside it.

use std::time::{Duration, Instant};

use noworse::{Closed, Examples, Host, RowStatus, Sample, message};
use noworse_formats::{Destination, Footprint, Input, Progress};

use super::binary::NegativeGuess;
use super::join::LabelLog;
use super::leak::Probe;
use super::overlap::Overlap;
use super::panel_rows::{PanelRows, Part, locate};
use super::what_if::WhatIfs;
use super::{Collected, Watcher};
use crate::predictions::{InOrder, PredictionColumns, PredictionRow, PredictionWriter};
use crate::rows::Batch;
use crate::{Error, ModelFile, Place, Result};

/// With keys, this many rows of each are gathered so that its state is fetched once for them all.
const ROWS_A_KEY: usize = 8;
const GATHERED_ROWS: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 19;
/// Long rows are gathered only until they take this many bytes.
const GATHERED_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Run {
    pub progress: Progress,
    pub out: noworse::Replayed,
    pub writer: Option<PredictionWriter>,
    pub in_order: Option<InOrder>,
    /// The rows whose label an earlier run held back, and so has written.
    pub written: foldhash::HashSet<u64>,
    pub collected: Option<Collected>,
    pub wants_what_ifs: bool,
    pub what_ifs: WhatIfs,
    pub probe: Probe,
    pub sample: Sample,
    /// Rows with keys that wait for more, and their bytes.
    gathered: Option<(Batch, usize)>,
    pub panel: PanelRows,
    /// Whether forecasts of series have turned out not to be in the order of their issue times.
    pub is_unsorted: bool,
    pub log: Option<LabelLog>,
    pub overlap: Option<Overlap>,
    /// The first input that had labels, for errors about all of them.
    pub place: Place,
    pub negative_guess: Option<NegativeGuess>,
    pub has_positive: bool,
    /// Whether logistic loss was chosen from the first labels.
    pub guessed_binary: bool,
    /// Whether a later label has shown that they are counts or quantities.
    pub are_quantities: bool,
    pub skip_bad_rows: bool,
    pub rows: u64,
    pub skipped: u64,
    pub first_skipped: Option<Error>,
    /// A table without rows shows no loss and no kinds, so it is read only if no other comes.
    pub empty: Option<Input>,
    pub started: bool,
    pub went_back: bool,
    pub in_model: Duration,
}

impl Run {
    pub fn new(skip_bad_rows: bool) -> Self {
        Self { skip_bad_rows, ..Self::default() }
    }

    /// Replays a batch, or keeps it until more have come.
    pub fn take(&mut self, file: &mut ModelFile, batch: Batch) -> Result<()> {
        if batch.has_series {
            self.is_unsorted = !self.panel.push(batch);
            return if self.is_unsorted {
                Err(Error::Interrupted)
            } else {
                self.replay_forecasts(file, false)
            };
        }
        let bytes = batch.footprint();
        match &mut self.gathered {
            Some((earlier, all_bytes)) => {
                earlier.append(batch);
                *all_bytes += bytes;
            }
            None => self.gathered = Some((batch, bytes)),
        }
        let enough =
            (ROWS_A_KEY * file.model.keys()).clamp(*GATHERED_ROWS.start(), *GATHERED_ROWS.end());
        let is_ready = |(batch, bytes): &(Batch, usize)| {
            !batch.has_keys() || batch.count() >= enough || *bytes >= GATHERED_BYTES
        };
        if self.gathered.as_ref().is_some_and(is_ready) {
            self.replay_gathered(file)
        } else {
            Ok(())
        }
    }

    pub fn replay_gathered(&mut self, file: &mut ModelFile) -> Result<()> {
        let Some((batch, _)) = self.gathered.take() else { return Ok(()) };
        self.replay(file, &batch, &[Part::whole(&batch)])?;
        self.overlap.iter_mut().try_for_each(|overlap| overlap.check(&batch, &self.out))
    }

    /// Replays the forecasts of series that are ready; at the `end`, all.
    pub fn replay_forecasts(&mut self, file: &mut ModelFile, end: bool) -> Result<()> {
        let mut panel = std::mem::take(&mut self.panel);
        let replayed = panel.hand_on(end, |rows| self.replay(file, rows, &rows.parts));
        self.panel = panel;
        replayed
    }

    /// Counts a batch that has been read, and looks at its labels and times.
    pub fn inspect(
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
        if batch.has_series {
            return Ok(());
        }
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

    pub fn start_writing(&mut self, destination: &Destination, file: &mut ModelFile) -> Result<()> {
        let options = file.model.options();
        // Otherwise each row's label is known to count as soon as the row is read.
        let waits = file.schema.roles.label_time.is_some()
            || options.expire_after.is_some()
            || options.has_windows()
            || options.max_budget.is_some() && file.schema.roles.issue_time.is_some();
        // An actual of a series counts for all rows of its time, so those need not wait for it.
        let waits = waits && file.schema.roles.series.is_empty();
        if waits {
            self.in_order = Some(InOrder::default());
            self.written = file.model.held_back().iter().map(|row| row.row).collect();
            file.model.keep_journal(true);
        }
        self.writer = Some(PredictionWriter::new(
            destination,
            PredictionColumns {
                arrival: waits,
                ..PredictionColumns::of(&file.schema, &file.model)
            },
            false,
        )?);
        Ok(())
    }

    /// Replays `rows`, which are those of `parts`.
    fn replay<E: Examples>(
        &mut self,
        file: &mut ModelFile,
        rows: &E,
        parts: &[Part<'_>],
    ) -> Result<()> {
        if rows.count() > 0 && std::mem::take(&mut self.wants_what_ifs) {
            self.what_ifs = WhatIfs::new(&file.model, parts[0].batch);
        }
        let start = Instant::now();
        self.what_ifs.replay(rows, || {
            file.model.replay(rows, self.skip_bad_rows, &mut self.out);
            self.out.errors.len()
        });
        self.in_model += start.elapsed();
        if let Some((index, error)) = self.out.errors.first() {
            let (batch, row) = locate(parts, *index);
            let error = batch.blame(row, error, &file.schema.roles);
            if !self.skip_bad_rows {
                return Err(error);
            }
            self.first_skipped.get_or_insert(error);
            self.skipped += self.out.errors.len() as u64;
        }
        self.sample.add(&file.model, rows, &self.out);
        self.collected.iter_mut().for_each(|collected| collected.add(parts, &self.out));
        let loss = file.model.terms().loss;
        for part in parts {
            self.probe.watch(part, &self.out, &file.model);
            self.write(part, loss.outputs())?;
        }
        self.write_closed(file.model.take_journal())
    }

    fn write(&mut self, part @ Part { batch, .. }: &Part<'_>, outputs: usize) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        for (row, index) in part.indices() {
            let status = self.out.statuses[index];
            let revised = batch.revisions.get(row).and_then(|all| all.last()).map(|&(y, _)| y);
            // A row that waits in order gets the label that it closes with.
            let is_known = self.in_order.is_none() || status == RowStatus::Relabelled;
            let own = batch.labels.get(row).copied().filter(|y| !y.is_nan() && is_known);
            let line = status.is_answered().then(|| PredictionRow {
                baseline: &self.out.baselines[index * outputs..][..outputs],
                prediction: &self.out.predictions[index * outputs..][..outputs],
                tolerance: self.out.tolerances.get(index).copied().unwrap_or_default(),
                y: revised.or(own).filter(|_| status != RowStatus::Repeat),
                ..PredictionRow::of_batch(batch, row)
            });
            match &mut self.in_order {
                Some(in_order) => in_order.push(
                    self.out.first_row + index as u64,
                    line,
                    status == RowStatus::Waiting,
                ),
                None => line.iter().try_for_each(|line| writer.write(line))?,
            }
        }
        Ok(())
    }

    fn write_closed(&mut self, closed: Vec<Closed>) -> Result<()> {
        let (Some(in_order), Some(writer)) = (&mut self.in_order, &mut self.writer) else {
            return Ok(());
        };
        in_order.close(closed, |row| !self.written.contains(&row.row));
        in_order.flush(writer, false)
    }
}
