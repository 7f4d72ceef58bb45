//! Parses a chunk of lines, whichever of the two formats they are in.

use fearless_simd::{Level, Simd};
use noworse::{Features, vectorised};

use super::cursor::{Cursor, LineFault, Run};
use super::line::{FeatureSink, LinePrefix, SparseOptions};
use super::{libsvm, vw};
use crate::header::RowFault;
use crate::options::Format;
use crate::text::{TextChunk, positions};

/// The parsed lines of one chunk. Blank lines and comments give no row.
#[derive(Debug, Clone)]
pub struct SparseBlock {
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    /// Each row's features.
    pub features: Features,
    /// The ids of the first features with their text, if that was asked for.
    pub names: Vec<(u32, String)>,
    /// The rows that are not valid, in order.
    pub faults: Vec<RowFault>,
}

/// Parses the chunks of one file, on any thread.
#[derive(Debug, Clone)]
pub struct LineParser {
    pub(super) format: Format,
    pub(super) options: SparseOptions,
}

/// Takes a row's label, weight and tag, and may refuse them. It is `dyn` so that the vector code
/// around it is compiled once, and not for each caller.
type TakePrefix<'a> = &'a mut dyn FnMut(&LinePrefix<'_>) -> Result<(), LineFault>;

impl LineParser {
    /// Calls `take` once for each row, with an empty prefix for one that is not valid. With
    /// `naming`, the block has the text of its first features.
    pub fn parse(&self, chunk: &TextChunk, naming: bool, take: TakePrefix<'_>) -> SparseBlock {
        if naming {
            return vectorised!(Level::new(), simd => self.parse_all::<_, true>(simd, chunk, take));
        }
        vectorised!(Level::new(), simd => self.parse_all::<_, false>(simd, chunk, take))
    }

    #[inline(always)]
    fn parse_all<S: Simd, const NAMING: bool>(
        &self,
        simd: S,
        chunk: &TextChunk,
        take: TakePrefix<'_>,
    ) -> SparseBlock {
        let (is_vw, dense) = (self.format == Format::Vw, self.options.dense);
        let marks =
            positions(chunk, [b' ', b'\n', b':', if is_vw { b'|' } else { b'#' }, b'\t', b'\r']);
        let mut block = SparseBlock {
            lines: Vec::new(),
            features: Features::with_zeros(),
            names: Vec::new(),
            faults: Vec::new(),
        };
        block.features.reserve(if dense { marks.len() / 2 } else { 0 }, marks.len());
        let mut run = Run::EMPTY;
        let mut cursor = Cursor::new(&chunk.bytes, &marks);
        for line in chunk.first_line.. {
            if cursor.is_done() {
                break;
            }
            let start = cursor.start;
            let mut sink = FeatureSink::<S, NAMING> {
                simd,
                features: &mut block.features,
                names: &mut block.names,
                run: &mut run,
                dense,
            };
            let parsed = if is_vw {
                vw::line(&mut cursor, &self.options, &mut sink)
            } else {
                libsvm::line(&mut cursor, &mut sink)
            };
            let Some(prefix) = parsed.transpose() else { continue };
            if prefix.is_err() {
                cursor.skip_line(start);
            }
            let taken = take(&LinePrefix { start, ..prefix.as_ref().copied().unwrap_or_default() });
            if let Err(LineFault { at, message }) = prefix.and(taken) {
                block.faults.push(RowFault::named(block.lines.len(), at - start + 1, message));
            }
            block.lines.push(line);
            block.features.end_row();
        }
        block
    }
}
