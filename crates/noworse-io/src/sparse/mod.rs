//! VW text and LIBSVM: one row a line, each listing its own features.

mod cursor;
mod libsvm;
mod parser;
mod plain;
mod vw;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use noworse::{Examples, Name};

use crate::input::Format;
use crate::sheet::{Fault, Heading};
use crate::text::{Chunks, TextChunk};
use crate::{ModelFile, Place, Result};
use parser::{Header, LineParser, Sink};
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
            let (batch, labels) = parser.parse(chunk, false);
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
                .flat_map(|names| crate::split_names(names))
                .map(Name::new)
                .collect(),
            crosses: roles.crosses().map(|(name, sides)| (name, sides.map(Name::new))).collect(),
        })
    }
}
