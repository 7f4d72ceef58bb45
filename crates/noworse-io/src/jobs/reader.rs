//! Turns an input into batches of rows, parsing on other cores.

use noworse::Loss;
use noworse_formats::{Input, RowFault};

use crate::rows::{Attached, Batch, NegativeSpelling, Purpose, SparseEncoder, TableEncoder};
use crate::{ModelFile, Result};

/// Features' names are taken from the first chunks, and then from ever fewer.
fn names_features(chunk: u64) -> bool {
    chunk.is_power_of_two()
}

/// Calls `consume` with each batch, and gives the input's fingerprint if one was asked for.
pub(super) fn read(
    input: Input,
    file: &mut ModelFile,
    (purpose, attached): (Purpose, Option<Attached<'_>>),
    mut consume: impl FnMut(&mut ModelFile, Batch) -> Result<()>,
) -> Result<Option<u128>> {
    let is_binary = file.model.terms().loss == Loss::Logistic;
    let label_column = file
        .schema
        .roles
        .target
        .clone()
        .filter(|_| matches!(input, Input::Table(_)))
        .unwrap_or_else(|| "1".to_owned());
    let mut style = NegativeSpelling::default();
    let mut finish = |file: &mut ModelFile, mut batch: Batch| {
        if is_binary {
            style.decode(&mut batch.labels, |row, message| {
                batch.faults.push(RowFault::named(row, &label_column, message))
            });
        }
        batch.seal();
        file.note_names(std::mem::take(&mut batch.names));
        consume(file, batch)
    };
    match input {
        Input::Table(table) => {
            let encoder = TableEncoder::new(&table, &file.schema, file.model.options(), purpose)?;
            let shown = encoder.times.iter().flatten().find_map(|(_, style)| style.order);
            file.schema.date_order = shown.or(file.schema.date_order);
            let counting = encoder.times.iter().flatten().find_map(|(_, style)| style.counting);
            file.schema.counting = counting.or(file.schema.counting);
            table.read_parallel(
                !file.schema.roles.series.is_empty(),
                |block, number| encoder.encode(block, names_features(number), attached),
                |batch| finish(file, batch),
            )
        }
        Input::Sparse(lines) => {
            let (options, loss) = (file.model.options(), file.model.terms().loss);
            let reads_labels = purpose == Purpose::Replay;
            let encoder = SparseEncoder::new(&lines, &file.schema, options, loss, reads_labels)?;
            lines.read_parallel(
                |chunk, number| encoder.encode(chunk, names_features(number)),
                |batch| finish(file, batch),
            )
        }
    }
}
