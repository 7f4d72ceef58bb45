//! What the line parsers of both formats take and give.

use fearless_simd::Simd;
use noworse::{Features, Name};

use super::cursor::{Cursor, Run};
use crate::cell::Cell;

/// The text of so many of a chunk's first features is kept, so that a report can name them.
const NAMES: usize = 4096;

/// How a line's features are built.
#[derive(Debug, Clone, Default)]
pub struct SparseOptions {
    /// Whether features with a value become numeric columns, and not sparse features.
    pub dense: bool,
    /// The VW namespaces to leave out.
    pub ignored: Vec<Name>,
    /// Pairs of VW namespaces whose features are multiplied, each with the name of the result.
    pub crosses: Vec<(Name, [Name; 2])>,
}

/// What stands before a line's features. Positions count bytes from the start of the chunk.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinePrefix<'a> {
    /// The position of the line's first byte.
    pub start: usize,
    /// The label, after its position.
    pub label: Option<(usize, Cell<'a>)>,
    /// VW's importance weight.
    pub weight: Option<f64>,
    /// VW's initial prediction, after its position.
    pub initial: Option<(usize, f64)>,
    /// VW's tag, or nothing.
    pub tag: &'a [u8],
}

impl LinePrefix<'_> {
    /// The label as text, which is empty if there is none.
    pub(crate) fn label_text(&self) -> String {
        self.label.map(|(_, cell)| cell.lossy().into_owned()).unwrap_or_default()
    }
}

/// Collects a line's features. With `NAMING` it keeps their text too.
pub(super) struct FeatureSink<'a, S, const NAMING: bool> {
    pub(super) simd: S,
    pub(super) features: &'a mut Features,
    pub(super) names: &'a mut Vec<(u32, String)>,
    pub(super) run: &'a mut Run,
    pub(super) dense: bool,
}

impl<S: Simd, const NAMING: bool> FeatureSink<'_, S, NAMING> {
    #[inline(always)]
    pub(super) fn valued(&mut self, name: Name, value: f64) {
        if self.dense {
            self.features.push_number(name.id(), value)
        } else {
            self.features.push_valued(name.id(), value as f32)
        }
    }

    /// The fast path: adds the short features that come next, as long as single spaces separate
    /// them. With `DIGITS` their names must be whole numbers, as in LIBSVM.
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
