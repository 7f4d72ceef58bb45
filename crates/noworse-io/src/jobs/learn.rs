//! The learn job: a file's labels settle earlier predictions.

use std::path::Path;

use noworse::{Label, Learned, Model};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::join::{Entries, LogReader, open_log};
use super::{Watcher, plan};
use crate::escape::unescape;
use crate::predictions::{Destination, Finished, Layout, Line, Writer};
use crate::rows::Style;
use crate::{Error, ModelFile, Result, Settings};

/// The most rejected rows that are listed.
const LISTED: usize = 1000;

/// What a learn job did with its rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Learning {
    /// Labels that settled a prediction.
    pub settled: u64,
    /// Labels that had come before.
    pub repeated: u64,
    /// Rows with an empty label.
    pub unlabelled: u64,
    /// Labels that were changed, too late, or for an unknown id.
    pub rejected: u64,
    /// The first 1,000 of those.
    pub errors: Vec<Rejected>,
}

/// A row whose label was not taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Rejected {
    /// Its line.
    pub line: u64,
    /// Its id.
    pub id: String,
    /// Its place and the cause.
    pub error: String,
}

/// Settles predictions with the labels in `path`.
///
/// The predictions file has the settled rounds, repeats included, so the same job again writes the
/// same file. It also has the rounds that `expire_label` has settled since the job before.
pub fn learn(
    path: &Path,
    settings: &Settings,
    file: &mut ModelFile,
    to: Option<&Destination>,
    watcher: &mut dyn Watcher,
) -> Result<(Learning, Option<Finished>)> {
    let roles = file.schema.roles.clone();
    settings.apply_to(file)?;
    plan::drop_outcomes(file, watcher)?;
    let mut sheet = open_log(path, settings, Some(file))?;
    let mut reader = LogReader::new(&sheet, file, true)?;
    // The labels' table may spell the id otherwise than the next one to predict.
    if !roles.id.is_empty() {
        file.schema.roles.id = roles.id;
    }
    let summary = file.model.summary();
    let layout = Layout::of(file);
    let layout = Layout {
        key: layout.key || summary.keys > 0,
        segment: layout.segment || summary.segments > 0,
        ..layout
    };
    let mut writer = to.map(|to| Writer::new(to, layout, true)).transpose()?;
    // A job is known by its first rows.
    let first =
        reader.id.iter().chain([&reader.target]).flat_map(|&column| sheet.first_cells(column));
    let job = first.fold(0, |hash, cell| xxh3_64_with_seed(cell.lossy().as_bytes(), hash));
    for round in file.expired.claim(job) {
        writer.iter_mut().try_for_each(|writer| writer.write(&Line::from(round)))?;
    }
    let (mut counts, mut written, mut rows) =
        (Learning::default(), foldhash::HashSet::default(), 0);
    while let Some(page) = sheet.next_unchecked()? {
        let Entries { ids, keys, labels, faults } = reader.entries(&page);
        let mut faults = faults.iter().peekable();
        for (row, (id, &y)) in ids.iter().zip(&labels).enumerate() {
            let label = Label { key: keys.get(row).unwrap_or_default(), id, y, served: None };
            let error = match std::iter::from_fn(|| faults.next_if(|fault| fault.row == row)).last()
            {
                Some(fault) if settings.skip_bad_rows => fault.error(&page.heading, page.line(row)),
                Some(fault) => return Err(fault.error(&page.heading, page.line(row))),
                None if y.is_nan() => {
                    counts.unlabelled += 1;
                    continue;
                }
                None => match settle(&mut file.model, label) {
                    Ok((learned, Label { key, id, .. })) => {
                        *if learned == Learned::Repeat {
                            &mut counts.repeated
                        } else {
                            &mut counts.settled
                        } += 1;
                        let writer =
                            writer.as_mut().filter(|_| written.insert(super::join::hash(key, id)));
                        if let Some((writer, round)) =
                            writer.and_then(|writer| Some((writer, file.model.settled(key, id)?)))
                        {
                            writer.write(&Line::from(&round))?;
                        }
                        continue;
                    }
                    Err(error @ noworse::Error::ChangedLabel(_)) => {
                        page.place(row, reader.target).error(error)
                    }
                    Err(error) => page.place(row, reader.id[0]).error(error),
                },
            };
            counts.rejected += 1;
            if counts.errors.len() < LISTED {
                counts.errors.push(Rejected {
                    line: page.line(row),
                    id: id.to_owned(),
                    error: error.to_string(),
                });
            }
        }
        rows += page.rows() as u64;
        if !watcher.proceed(rows, 0) {
            return Err(Error::Interrupted);
        }
    }
    file.schema.negative = file.schema.negative.or(reader.style.and_then(Style::named));
    Ok((counts, writer.map(Writer::finish).transpose()?))
}

/// An id that is unknown as it stands may have been escaped by a predictions file.
fn settle<'a>(model: &mut Model, label: Label<'a>) -> noworse::Result<(Learned, Label<'a>)> {
    let plain = Label { key: unescape(label.key), id: unescape(label.id), ..label };
    match model.settle(&label) {
        Err(noworse::Error::UnknownId(_)) if (plain.key, plain.id) != (label.key, label.id) => {
            Ok((model.settle(&plain)?, plain))
        }
        other => Ok((other?, label)),
    }
}
