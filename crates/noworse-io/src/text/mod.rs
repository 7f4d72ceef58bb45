//! Text input: opening it, cutting it into chunks that threads can parse, and finding delimiters.

mod chunks;
mod decimal;
mod decimals;
mod pieces;
mod scan;
mod source;

pub(crate) use chunks::{Chunks, TextChunk};
pub(crate) use decimal::{leading_digits, leading_number};
pub(crate) use decimals::Decimals;
pub(crate) use scan::positions;

pub(crate) use source::{Opened, Progress, fingerprint, open};
