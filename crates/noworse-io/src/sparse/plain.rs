//! LIBSVM for callers that have no model.

use std::path::Path;

use noworse::{Examples, Row};

use super::LineParser;
use crate::Result;
use crate::input::{Format, Input};
use crate::sheet::Reading;
use crate::text::Progress;

/// Calls `each` with every line's label, and its features as tokens. Zeros are left out.
pub fn read_libsvm(path: &Path, mut each: impl FnMut(f64, Row<'_>)) -> Result<()> {
    let reading = Reading { format: Some(Format::Libsvm), ..Reading::default() };
    let mut lines = match Input::open(path, &reading, &[], &Progress::default(), false)? {
        Input::Sparse(lines) => lines,
        Input::Table(sheet) => return Err(sheet.place().error("this is a table, not LIBSVM")),
    };
    let heading = lines.heading.clone();
    let parser =
        LineParser { heading: heading.clone(), format: Format::Libsvm, ..LineParser::surveying() };
    while let Some(chunk) =
        lines.sample.pop_front().map_or_else(|| lines.chunks.next(), |c| Ok(Some(c)))?
    {
        let (mut batch, labels) = parser.parse(&chunk, false);
        if let Some(fault) = batch.faults.first() {
            return Err(fault.error(&heading, batch.lines[fault.row]));
        }
        batch.seal();
        for (index, label) in labels.iter().enumerate() {
            let unlabelled = |_| heading.place.line(batch.lines[index]).error("it has no label");
            each(label.parse().map_err(unlabelled)?, batch.row(index));
        }
    }
    Ok(())
}
