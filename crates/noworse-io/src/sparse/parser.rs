//! Turns a chunk of lines into a batch, whichever of the two formats they are in.

use std::sync::Arc;

use fearless_simd::{Level, Simd};
use noworse::{Features, Loss, Name, vectorised};

use super::cursor::{Cursor, Refusal, Run};
use super::{libsvm, vw};
use crate::Place;
use crate::input::Format;
use crate::rows::{Batch, LabelReader};
use crate::sheet::{Cell, Decimal, Fault, Heading};
use crate::text::TextChunk;

/// So many of a chunk's first features are named.
const NAMES: usize = 4096;

/// What stands before a line's features.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Header<'a> {
    pub(super) label: Option<(usize, Cell<'a>)>,
    pub(super) weight: Option<f64>,
    pub(super) initial: Option<(usize, f64)>,
    pub(super) tag: &'a [u8],
}

#[derive(Debug, Clone)]
pub(crate) struct LineParser {
    pub(super) heading: Arc<Heading>,
    pub(super) format: Format,
    /// `None` for a survey, which keeps the labels as text.
    pub(super) labels: Option<(LabelReader, Loss)>,
    pub(super) labelled: bool,
    pub(super) keeps_margins: bool,
    pub(super) dense: bool,
    pub(super) has_baseline: bool,
    pub(super) tags: bool,
    pub(super) ignored: Vec<Name>,
    pub(super) crosses: Vec<(Name, [Name; 2])>,
}

/// Takes a line's features. With `NAMING` it notes their names too.
pub(super) struct Sink<'a, S, const NAMING: bool> {
    simd: S,
    pub(super) features: &'a mut Features,
    pub(super) names: &'a mut Vec<(u32, String)>,
    pub(super) run: &'a mut Run,
    pub(super) dense: bool,
}

impl<S: Simd, const NAMING: bool> Sink<'_, S, NAMING> {
    #[inline(always)]
    pub(super) fn valued(&mut self, name: Name, value: f64) {
        if self.dense {
            self.features.push_number(name.id(), value)
        } else {
            self.features.push_valued(name.id(), value as f32)
        }
    }

    /// Takes the runs of plain features that come next. `DIGITS` is for LIBSVM's.
    #[inline(always)]
    pub(super) fn runs<const DIGITS: bool>(&mut self, cursor: &mut Cursor<'_>, space: Name) {
        if NAMING && self.names.len() < NAMES {
            return;
        }
        let count = if DIGITS { 0 } else { cursor.names(space, self.run) };
        if count > 0 {
            self.features.push_tokens(&self.run.ids[..count]);
        }
        let count = cursor.pairs::<S, DIGITS>(self.simd, space, self.run);
        let (ids, values) = (&self.run.ids[..count], &self.run.values[..count]);
        match self.dense {
            _ if count == 0 => {}
            true => self.features.push_numbers(ids, values),
            false if values.iter().all(|&value| value == 1.0) => self.features.push_tokens(ids),
            false => ids
                .iter()
                .zip(values)
                .for_each(|(&id, &value)| self.features.push_valued(id, value as f32)),
        }
    }

    #[inline(always)]
    pub(super) fn name(&mut self, name: Name, space: &[u8], text: &[u8]) {
        if NAMING && self.names.len() < NAMES {
            let (space, text) = (String::from_utf8_lossy(space), String::from_utf8_lossy(text));
            self.names.push((
                name.id(),
                format!("{space}{}{text:.60}", if space.is_empty() { "" } else { "^" }),
            ));
        }
    }
}

impl LineParser {
    pub(super) fn surveying() -> Self {
        Self {
            heading: Arc::new(Heading {
                place: Place::default(),
                columns: Vec::new(),
                decimals: Vec::new(),
            }),
            format: Format::Vw,
            labels: None,
            labelled: true,
            keeps_margins: true,
            dense: false,
            has_baseline: false,
            tags: false,
            ignored: Vec::new(),
            crosses: Vec::new(),
        }
    }

    /// Gives the batch, and in a survey each row's label as text.
    pub fn parse(&self, chunk: &TextChunk, naming: bool) -> (Batch, Vec<String>) {
        if naming {
            return vectorised!(Level::new(), simd => self.parse_all::<_, true>(simd, chunk));
        }
        vectorised!(Level::new(), simd => self.parse_all::<_, false>(simd, chunk))
    }

    #[inline(always)]
    fn parse_all<S: Simd, const NAMING: bool>(
        &self,
        simd: S,
        chunk: &TextChunk,
    ) -> (Batch, Vec<String>) {
        let marks = crate::text::positions(
            chunk,
            [b' ', b'\n', b':', if self.format == Format::Vw { b'|' } else { b'#' }, b'\t', b'\r'],
        );
        let (mut batch, mut labels) = (Batch::new(self.heading.clone()), Vec::new());
        batch.features = Features::with_zeros();
        batch.features.reserve(if self.dense { marks.len() / 2 } else { 0 }, marks.len());
        batch.widths.0 = usize::from(self.has_baseline);
        let mut run = Run::EMPTY;
        let mut cursor = Cursor::new(&chunk.bytes, &marks);
        for line in chunk.first_line.. {
            if cursor.is_done() {
                break;
            }
            let start = cursor.start;
            let mut sink = Sink::<S, NAMING> {
                simd,
                features: &mut batch.features,
                names: &mut batch.names,
                run: &mut run,
                dense: self.dense,
            };
            let parsed = if self.format == Format::Vw {
                vw::line(&mut cursor, self, &mut sink)
            } else {
                libsvm::line(&mut cursor, &mut sink)
            };
            let Some(header) = parsed.transpose() else { continue };
            if header.is_err() {
                cursor.skip_line(start);
            }
            if self.labels.is_none() {
                labels.push(
                    header
                        .as_ref()
                        .ok()
                        .and_then(|header| header.label)
                        .map(|(_, cell)| cell.lossy().into_owned())
                        .unwrap_or_default(),
                );
            }
            let pushed = self.push(header.as_ref().copied().unwrap_or_default(), start, &mut batch);
            if let Err(Refusal { at, message }) = header.and(pushed) {
                batch.faults.push(Fault::named(batch.lines.len(), at - start + 1, message));
            }
            batch.lines.push(line);
            batch.features.end_row();
        }
        (batch, labels)
    }

    /// Adds all of a row but its features, even if some of it is refused.
    #[inline(always)]
    fn push(
        &self,
        header: Header<'_>,
        start: usize,
        batch: &mut Batch,
    ) -> std::result::Result<(), Refusal> {
        batch.weights.push(header.weight.unwrap_or(1.0));
        let mut baseline = [header.initial.map_or(f64::NAN, |(_, margin)| margin)];
        let Some((reader, loss)) = &self.labels else {
            batch.baselines.push(baseline[0]);
            return Ok(());
        };
        if self.has_baseline {
            if !self.keeps_margins {
                loss.from_margins(&mut baseline);
            }
            batch.baselines.push(baseline[0]);
        }
        let tag = if self.tags { str::from_utf8(header.tag).unwrap_or_default() } else { "" };
        if self.tags {
            batch.ids.push(tag);
        }
        let code = header.label.filter(|_| self.labelled).map(|(at, cell)| {
            reader.code(cell, Decimal::Point).map_err(|message| Refusal { at, message })
        });
        batch.labels.push(if let Some(Ok(code)) = code { code } else { f64::NAN });
        code.transpose()?;
        if header.initial.is_some() != self.has_baseline {
            let (has, first) = if self.has_baseline { ("no", "one") } else { ("an", "none") };
            let message = format_args!(
                "this line has {has} initial prediction (the baseline), but the first has {first}; give it on every line or on none"
            );
            return Err(Refusal::new(header.initial.map_or(start, |(at, _)| at), message));
        }
        if self.tags && tag.is_empty() {
            Err(Refusal::new(start, "this line has no tag, which is its id"))
        } else {
            Ok(())
        }
    }
}
