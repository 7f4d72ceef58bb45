//! Hands a table's rows, read as a live job reads them, to a caller who answers them in memory.

use noworse::{Example, Examples, Model};

use super::{Watcher, plan, reader};
use crate::input::Input;
use crate::rows::{Attached, Purpose};
use crate::sheet::Sheet;
use crate::{Error, ModelFile, Result, Settings};

/// Calls `each` with the model and every row of `sheet`, without its label.
///
/// A row that `each` refuses goes to `refused` with its place, and an error from there ends the
/// job. A row that could not be read has a weight of NaN, which a model refuses.
pub fn visit(
    (sheet, attached): (Sheet, Option<Attached<'_>>),
    settings: &Settings,
    file: &mut ModelFile,
    watcher: &mut dyn Watcher,
    mut each: impl FnMut(&mut Model, &Example<'_>) -> noworse::Result<()>,
    mut refused: impl FnMut(usize, &noworse::Error, Error) -> Result<()>,
) -> Result<()> {
    settings.apply_to(file)?;
    let input = Input::from(sheet);
    plan::fit(settings, file, &input, Purpose::Predict, watcher)?;
    let mut rows = 0;
    reader::read(input, file, (Purpose::Predict, attached), |file, batch| {
        for row in 0..batch.count() {
            if let Err(cause) = each(&mut file.model, &batch.get(row)) {
                refused(rows + row, &cause, batch.blame(row, &cause, &file.schema.roles))?;
            }
        }
        rows += batch.count();
        if watcher.proceed(rows as u64, 0) { Ok(()) } else { Err(Error::Interrupted) }
    })
    .map(drop)
}
