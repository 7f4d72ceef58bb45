//! Estimates of the memory that rows take, so that reading ahead can be limited in bytes.

use noworse::Examples;

use crate::rows::Batch;
use crate::sheet::{Chunk, Page};
use crate::text::TextChunk;

/// While text is parsed, each byte may become a delimiter's position and a feature.
const PER_TEXT_BYTE: usize = 8;

/// A cell's span and its feature, with a share for an error message about it.
const PER_CELL: usize = 64;

const PER_FAULT: usize = 200;

/// A batch is measured on about this many of its rows. One with very long rows has fewer.
const MEASURED_ROWS: usize = 64;

pub(crate) trait Footprint {
    /// About how many bytes it takes, or will take while it is parsed.
    fn footprint(&self) -> usize;
}

impl Footprint for TextChunk {
    fn footprint(&self) -> usize {
        PER_TEXT_BYTE * self.bytes.len() + PER_CELL * self.rows * self.width
    }
}

impl Footprint for Chunk {
    fn footprint(&self) -> usize {
        match self {
            Self::Delimited(text, _) | Self::Json(text) => text.footprint(),
            // A batch borrows its memory from a table or a row group, which is held anyway.
            Self::Arrow(..) => 0,
        }
    }
}

impl Footprint for Page {
    fn footprint(&self) -> usize {
        self.owned_bytes()
    }
}

impl Footprint for Batch {
    fn footprint(&self) -> usize {
        let row_bytes = |index: usize| {
            let row = self.row(index);
            let texts = [&self.ids, &self.keys, &self.segments].map(|texts| texts.get(index));
            size_of_val(row.names)
                + size_of_val(row.numbers)
                + size_of_val(row.tokens)
                + size_of_val(row.values)
                + size_of::<u32>() * self.category_count
                + size_of::<f64>() * (self.widths.0 + self.widths.1)
                + texts.into_iter().flatten().map(str::len).sum::<usize>()
        };
        let step = self.count().div_ceil(MEASURED_ROWS).max(1);
        // Counting from the end includes a very long row, which always ends its chunk.
        let measured: usize = (0..self.count()).rev().step_by(step).map(row_bytes).sum();
        step * measured + PER_FAULT * self.faults.len()
    }
}

/// Rows that are either parsed or not yet.
impl<A: Footprint, B: Footprint> Footprint for Result<A, B> {
    fn footprint(&self) -> usize {
        self.as_ref().map_or_else(B::footprint, A::footprint)
    }
}

/// A chunk with its number.
impl<C: Footprint> Footprint for (C, u64) {
    fn footprint(&self) -> usize {
        self.0.footprint()
    }
}
