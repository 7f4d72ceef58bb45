//! The predict job: live predictions for a file's rows.

use std::path::Path;

use noworse::Examples;
use serde::Serialize;

use super::{Watcher, plan, reader};
use crate::input::Input;
use crate::predictions::{Destination, Finished, Layout, Line, Writer};
use crate::rows::{Batch, Purpose};
use crate::text::Progress;
use crate::{Error, ModelFile, Result, Settings};

/// What a predict job did with its rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Predicting {
    /// New predictions.
    pub predicted: u64,
    /// Rows that got their first answer again.
    pub repeated: u64,
    /// Bad rows that were skipped.
    #[serde(skip)]
    pub skipped: u64,
}

/// Predicts every row of `path` with `saved`, or with a new model.
///
/// Save the model before you commit the predictions: none may be served before its reservation
/// is on disk. The same job again then gives the same answers and changes nothing.
pub fn predict(
    path: &Path,
    settings: &Settings,
    saved: Option<ModelFile>,
    to: &Destination,
    watcher: &mut dyn Watcher,
) -> Result<(ModelFile, Predicting, Finished)> {
    let mut file = match saved {
        Some(mut file) => settings.apply_to(&mut file).map(|()| file)?,
        None => settings.new_model()?,
    };
    if file.schema.roles.id.is_empty() {
        return Err(noworse::Error::option(
            "id",
            "given, so that labels can find their predictions",
            "missing",
        )
        .into());
    }
    let (wanted, progress) = (plan::wanted_names(settings, Some(&file)), Progress::default());
    let input = Input::open(path, &settings.reading, &wanted, &progress, false)?;
    plan::fit(settings, &mut file, &input, Purpose::Predict, watcher)?;
    let mut writer = Writer::new(to, Layout::of(&file), true)?;
    let (mut counts, mut first_skipped) = (Predicting::default(), None);
    file.model.begin_job();
    file.model.keep_journal(file.model.options().expire_label.is_some());
    reader::read(input, &mut file, (Purpose::Predict, None), |file, batch| {
        for row in 0..batch.count() {
            match predict_row(file, &batch, row, &mut writer, &mut counts)? {
                Err(error) if settings.skip_bad_rows => {
                    counts.skipped += 1;
                    first_skipped.get_or_insert(error);
                }
                other => other?,
            }
        }
        let rows = counts.predicted + counts.repeated + counts.skipped;
        if watcher.proceed(rows, progress.bytes()) { Ok(()) } else { Err(Error::Interrupted) }
    })?;
    file.model.end_job();
    file.model.keep_journal(false);
    file.expired.unclaimed.extend(file.model.take_journal());
    first_skipped.iter().for_each(|first| {
        watcher.note(&format!("Skipped {} bad row(s). The first: {first}", counts.skipped))
    });
    Ok((file, counts, writer.finish()?))
}

/// The inner error is the row's own, and the outer one is the writer's.
fn predict_row(
    file: &mut ModelFile,
    batch: &Batch,
    row: usize,
    writer: &mut Writer,
    counts: &mut Predicting,
) -> Result<Result<()>> {
    let example = batch.get(row);
    let prediction = match file.model.predict(example.id.unwrap_or_default(), &example.request) {
        Ok(prediction) => prediction,
        Err(error) => return Ok(Err(batch.blame(row, &error, &file.schema.roles))),
    };
    *if prediction.is_repeat() { &mut counts.repeated } else { &mut counts.predicted } += 1;
    writer
        .write(&Line {
            baseline: prediction.baseline(),
            prediction: prediction.values(),
            ..batch.line(row)
        })
        .map(Ok)
}
