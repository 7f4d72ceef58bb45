//! Arrow's dictionary-encoded columns: a list of the distinct strings, and for each row a code that
//! indexes it. Each string is hashed once, and not once a row.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{Array, Int32Array};
use noworse::Name;

use super::arrow::{Column, scatter};

/// A dictionary with more than this many entries for each row of a block is not hashed whole.
const LONGEST: usize = 256;

/// One column's latest dictionary, with each entry's feature hash. Consecutive blocks usually share
/// a dictionary.
#[derive(Debug, Default)]
pub struct DictionaryCache(Mutex<Option<(Column, Arc<[u32]>)>>);

/// A block's codes, and the feature that each stands for.
#[derive(Debug)]
pub struct DictionaryCodes<'a> {
    codes: &'a Int32Array,
    features: Arc<[u32]>,
}

impl DictionaryCache {
    /// The codes of `column` as categories of `name`, if it is dictionary-encoded.
    pub(super) fn coded<'a>(&self, column: &'a Column, name: Name) -> Option<DictionaryCodes<'a>> {
        let (codes, list) = column.dictionary()?;
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.as_ref().is_none_or(|(known, _)| !known.is_same(list)) {
            if list.rows() > LONGEST * codes.len() {
                return None;
            }
            let mut features = vec![0; list.rows()];
            list.each(
                0..list.rows(),
                #[inline(always)]
                |at, cell| features[at] = cell.category(name).map_or(0, Name::id),
            );
            *latest = Some((list.clone(), features.into()));
        }
        latest.as_ref().map(|(_, features)| DictionaryCodes { codes, features: features.clone() })
    }
}

impl DictionaryCodes<'_> {
    /// Writes each row's feature, or 0 if it has none, to every `stride`-th place of `out`.
    #[inline]
    pub fn write(&self, rows: Range<usize>, out: &mut [u32], stride: usize) {
        let (features, codes) = (&*self.features, &self.codes.values()[rows.clone()]);
        let feature = |code: i32| features.get(code as u32 as usize).copied().unwrap_or(0);
        scatter(codes, out, stride, feature);
        if let Some(nulls) = self.codes.nulls().filter(|nulls| nulls.null_count() > 0) {
            for (i, row) in rows.enumerate() {
                out[i * stride] *= u32::from(nulls.is_valid(row));
            }
        }
    }
}
