//! VW text and LIBSVM: one row a line, each listing its own features.

mod cursor;
mod libsvm;
mod line;
mod parser;
mod vw;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use crate::header::{Header, RowFault};
use crate::options::Format;
use crate::pipeline::{self, Footprint};
use crate::text::{Chunker, TextChunk};
use crate::{Place, Result};
pub use cursor::LineFault;
pub use line::{LinePrefix, SparseOptions};
pub use parser::{LineParser, SparseBlock};

/// Up to this many valued features in the first rows are numeric columns; more are sparse.
pub const DENSE_LIMIT: usize = 64;

const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 2 << 20;

/// A file of VW text or LIBSVM whose first lines have been read.
pub struct SparseReader {
    chunks: Chunker,
    sample: VecDeque<TextChunk>,
    header: Arc<Header>,
    format: Format,
    survey: OnceLock<Survey>,
}

/// What a file's first lines show.
#[derive(Debug, Default)]
pub struct Survey {
    /// Their labels as text. A line without one gives an empty text.
    pub labels: Vec<String>,
    /// Whether the first has an initial prediction.
    pub has_baseline: bool,
    /// Whether their features are few and have values, as numeric columns do.
    pub dense: bool,
    /// The first line that is not valid.
    fault: Option<(RowFault, u64)>,
}

impl SparseReader {
    pub(crate) fn new(mut chunks: Chunker, place: Place, format: Format) -> Result<Self> {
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
            header: Arc::new(Header { place, columns: Vec::new(), decimals: Vec::new() }),
            format,
            survey: OnceLock::new(),
        })
    }

    /// The file's name, as its blocks share it.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The file, for an error about all of it.
    pub fn place(&self) -> Place {
        self.header.place.clone()
    }

    /// Whether it is VW text, and not LIBSVM.
    pub fn is_vw(&self) -> bool {
        self.format == Format::Vw
    }

    /// The first of the first lines that is not valid.
    pub fn first_fault(&self) -> Option<crate::Error> {
        self.survey().fault.as_ref().map(|(fault, line)| fault.error(&self.header, *line))
    }

    /// What the first lines show.
    pub fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| self.take_survey())
    }

    fn take_survey(&self) -> Survey {
        let parser = self.parser(SparseOptions { dense: true, ..SparseOptions::default() });
        let (mut survey, mut valued) = (Survey::default(), foldhash::HashSet::default());
        let mut rows = 0;
        for chunk in &self.sample {
            let mut labels = Vec::new();
            let block = parser.parse(chunk, false, &mut |prefix| {
                survey.has_baseline |= rows == 0 && labels.is_empty() && prefix.initial.is_some();
                labels.push(prefix.label_text());
                Ok(())
            });
            for (index, label) in
                labels.into_iter().enumerate().take(SAMPLE_ROWS.saturating_sub(rows))
            {
                let row = block.features.ended(index);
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
            rows += block.lines.len();
            let fault = block.faults.first().map(|fault| (fault.clone(), block.lines[fault.row]));
            survey.fault = survey.fault.or(fault);
        }
        survey.dense &= valued.len() <= DENSE_LIMIT;
        survey
    }

    /// A parser for this file's chunks.
    pub fn parser(&self, options: SparseOptions) -> LineParser {
        LineParser { format: self.format, options }
    }

    pub(crate) fn next_chunk(&mut self) -> Result<Option<TextChunk>> {
        self.sample.pop_front().map_or_else(|| self.chunks.next(), |chunk| Ok(Some(chunk)))
    }

    /// Reads the whole file. `encode` gets each chunk and its number, from 1, on any thread.
    /// `consume` gets the results in the order of the file, on this thread.
    ///
    /// Gives the hash of the file's content, if one was asked for when it was opened.
    pub fn read_parallel<T: Footprint + Send>(
        mut self,
        encode: impl Fn(&TextChunk, u64) -> T + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<Option<u128>> {
        let mut numbers = 1..;
        let read = || Ok(self.next_chunk()?.zip(numbers.next()));
        pipeline::run(false, read, |(chunk, number)| Ok(encode(&chunk, number)), consume)?;
        Ok(self.chunks.fingerprint())
    }
}
