//! VW text and LIBSVM: one row a line, each listing its own features.

mod cursor;
mod libsvm;
mod plain;
mod vw;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use noworse::{Examples, Features, Loss, Name};

use crate::input::Format;
use crate::rows::{Batch, LabelReader};
use crate::sheet::{Cell, Decimal, Fault, Heading};
use crate::text::{Chunks, TextChunk};
use crate::{ModelFile, Place, Result};
use cursor::{Cursor, Refusal, Run};
pub use plain::read_libsvm;

/// Up to this many valued features in the first rows are numeric columns; more are sparse.
pub const DENSE_LIMIT: usize = 64;

const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 2 << 20;

/// A file of VW text or LIBSVM whose first lines have been read.
pub(crate) struct Lines {
    pub(crate) chunks: Chunks,
    pub(crate) sample: VecDeque<TextChunk>,
    heading: Arc<Heading>,
    format: Format,
    survey: OnceLock<Survey>,
}

/// What a file's first lines show.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub labels: Vec<String>,
    pub has_baseline: bool,
    pub dense: bool,
    /// The first line that is not valid.
    fault: Option<(Fault, u64)>,
}

impl Lines {
    pub(crate) fn new(mut chunks: Chunks, place: Place, format: Format) -> Result<Self> {
        let (mut sample, mut bytes) = (VecDeque::<TextChunk>::new(), 0);
        while bytes < SAMPLE_BYTES
            && sample.back().is_none_or(|chunk| chunk.first_line <= SAMPLE_ROWS as u64)
        {
            let Some(chunk) = chunks.next()? else { break };
            bytes += chunk.bytes.len();
            sample.push_back(chunk);
        }
        Ok(Self {
            chunks,
            sample,
            heading: Arc::new(Heading { place, columns: Vec::new(), decimals: Vec::new() }),
            format,
            survey: OnceLock::new(),
        })
    }

    pub(crate) fn place(&self) -> Place {
        self.heading.place.clone()
    }

    pub(crate) fn is_vw(&self) -> bool {
        self.format == Format::Vw
    }

    /// The first of the first lines that is not valid.
    pub(crate) fn first_fault(&self) -> Option<crate::Error> {
        self.survey().fault.as_ref().map(|(fault, line)| fault.error(&self.heading, *line))
    }

    pub(crate) fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| self.take_survey())
    }

    fn take_survey(&self) -> Survey {
        let parser = LineParser {
            heading: self.heading.clone(),
            format: self.format,
            dense: true,
            ..LineParser::surveying()
        };
        let (mut survey, mut valued) = (Survey::default(), foldhash::HashSet::default());
        let mut rows = 0;
        for chunk in &self.sample {
            let (batch, labels) = parser.parse_all::<false>(chunk);
            survey.has_baseline |=
                rows == 0 && batch.baselines.first().is_some_and(|initial| !initial.is_nan());
            for (index, label) in
                labels.into_iter().enumerate().take(SAMPLE_ROWS.saturating_sub(rows))
            {
                let row = batch.row(index);
                let pairs = row.names.iter().zip(row.numbers);
                valued.extend(
                    pairs
                        .clone()
                        .filter(|_| pairs.len() > DENSE_LIMIT)
                        .map(|(name, _)| *name)
                        .take(DENSE_LIMIT + 1),
                );
                survey.dense |= row.numbers.iter().any(|&value| value != 1.0);
                if valued.len() <= DENSE_LIMIT {
                    valued.extend(row.names);
                }
                survey.labels.push(label);
            }
            rows += batch.count();
            let fault = batch.faults.first().map(|fault| (fault.clone(), batch.lines[fault.row]));
            survey.fault = survey.fault.or(fault);
        }
        survey.dense &= valued.len() <= DENSE_LIMIT;
        survey
    }

    pub(crate) fn parser(&self, file: &ModelFile, labelled: bool) -> Result<LineParser> {
        let roles = &file.schema.roles;
        Ok(LineParser {
            heading: self.heading.clone(),
            format: self.format,
            labels: Some((file.label_reader()?, file.model.terms().loss)),
            labelled,
            keeps_margins: file.model.options().baseline_logit,
            dense: file.schema.dense == Some(true),
            has_baseline: self.survey().has_baseline,
            tags: !roles.id.is_empty(),
            ignored: roles
                .ignore
                .iter()
                .flat_map(|names| names.split(','))
                .map(Name::new)
                .collect(),
            crosses: roles.crosses().map(|(name, sides)| (name, sides.map(Name::new))).collect(),
        })
    }
}

/// What stands before a line's features.
#[derive(Debug, Clone, Copy, Default)]
struct Header<'a> {
    label: Option<(usize, Cell<'a>)>,
    weight: Option<f64>,
    initial: Option<(usize, f64)>,
    tag: &'a [u8],
}

#[derive(Debug, Clone)]
pub(crate) struct LineParser {
    heading: Arc<Heading>,
    format: Format,
    /// `None` for a survey, which keeps the labels as text.
    labels: Option<(LabelReader, Loss)>,
    labelled: bool,
    keeps_margins: bool,
    dense: bool,
    has_baseline: bool,
    tags: bool,
    ignored: Vec<Name>,
    crosses: Vec<(Name, [Name; 2])>,
}

/// Takes a line's features. With `NAMING` it notes their names too.
struct Sink<'a, const NAMING: bool> {
    features: &'a mut Features,
    names: &'a mut Vec<(u32, String)>,
    run: &'a mut Run,
    dense: bool,
}

impl<const NAMING: bool> Sink<'_, NAMING> {
    #[inline(always)]
    fn valued(&mut self, name: Name, value: f64) {
        if self.dense {
            self.features.push_number(name.id(), value)
        } else {
            self.features.push_valued(name.id(), value as f32)
        }
    }

    /// Takes the runs of plain features that come next. `DIGITS` is for LIBSVM's.
    #[inline(always)]
    fn runs<const DIGITS: bool>(&mut self, cursor: &mut Cursor<'_>, space: Name) {
        if NAMING {
            return;
        }
        let count = if DIGITS { 0 } else { cursor.names(space, self.run) };
        if count > 0 {
            self.features.push_tokens(&self.run.ids[..count]);
        }
        let count = cursor.pairs::<DIGITS>(space, self.run);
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
    fn name(&mut self, name: Name, space: &[u8], text: &[u8]) {
        if NAMING && self.names.len() < 4096 {
            let (space, text) = (String::from_utf8_lossy(space), String::from_utf8_lossy(text));
            self.names.push((
                name.id(),
                format!("{space}{}{text:.60}", if space.is_empty() { "" } else { "^" }),
            ));
        }
    }
}

impl LineParser {
    fn surveying() -> Self {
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

    pub fn parse(&self, chunk: &TextChunk, naming: bool) -> Batch {
        if naming {
            return self.parse_all::<true>(chunk).0;
        }
        // With AVX2 come the shifts and bit counts that reading numbers leans on.
        noworse::vectorised!(fearless_simd::Level::new(), _simd => self.parse_all::<false>(chunk).0)
    }

    #[inline(always)]
    fn parse_all<const NAMING: bool>(&self, chunk: &TextChunk) -> (Batch, Vec<String>) {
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
            let mut sink = Sink::<NAMING> {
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
    #[inline]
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
        let tag = str::from_utf8(header.tag).unwrap_or_default();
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
