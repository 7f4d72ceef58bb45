//! Turns an input into batches of rows, parsing on other cores.

use noworse::Loss;

use crate::input::Input;
use crate::rows::{Attached, Batch, NegativeSpelling, Purpose, TableEncoder};
use crate::sheet::{Chunk, Fault, Page};
use crate::{ModelFile, Result, pipeline};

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
                batch.faults.push(Fault::named(row, &label_column, message))
            });
        }
        batch.seal();
        file.note_names(std::mem::take(&mut batch.names));
        consume(file, batch)
    };
    let mut chunks = 1..;
    match input {
        Input::Table(mut sheet) => {
            let encoder = TableEncoder::new(&sheet, file, purpose)?;
            let shown = encoder.times.iter().flatten().find_map(|(_, style)| style.order);
            file.schema.date_order = shown.or(file.schema.date_order);
            let counting = encoder.times.iter().flatten().find_map(|(_, style)| style.counting);
            file.schema.counting = counting.or(file.schema.counting);
            let (heading, bursty) = (sheet.heading.clone(), sheet.rest.is_bursty());
            let next = || {
                let piece: Option<std::result::Result<Page, Chunk>> = match sheet.sample.pop_front()
                {
                    Some(page) => Some(Ok(page)),
                    None => sheet.rest.next(&heading.place)?.map(Err),
                };
                Ok(piece.zip(chunks.next()))
            };
            let parse = |(piece, number): (std::result::Result<Page, Chunk>, u64)| {
                let page = piece.or_else(|chunk| Page::parse(chunk, heading.clone()))?;
                Ok(encoder.encode(&page, names_features(number), attached))
            };
            pipeline::run(bursty, next, parse, |batch| finish(file, batch))?;
            Ok(sheet.rest.fingerprint())
        }
        Input::Sparse(mut lines) => {
            let parser = lines.parser(file, purpose == Purpose::Replay)?;
            let next = || {
                Ok(lines
                    .sample
                    .pop_front()
                    .map_or_else(|| lines.chunks.next(), |chunk| Ok(Some(chunk)))?
                    .zip(chunks.next()))
            };
            pipeline::run(
                false,
                next,
                |(chunk, number)| Ok(parser.parse(&chunk, names_features(number)).0),
                |batch| finish(file, batch),
            )?;
            Ok(lines.chunks.fingerprint())
        }
    }
}
