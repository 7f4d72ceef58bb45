//! Gives each numeric column a fixed slot, in the order in which columns first have a value.

use serde::{Deserialize, Serialize};

use super::scaler::Scaler;
use crate::Row;

/// The most slots. Numbers beyond them are learned as sparse features.
const MAX_SLOTS: usize = 1 << 15;

/// So many slots are cheap enough to give to any short row.
const FEW: usize = 64;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Columns {
    /// Each slot's column.
    #[serde(with = "crate::packed")]
    pub names: Vec<u32>,
    /// Pairs of a column and its slot, sorted.
    #[serde(with = "crate::packed")]
    sorted: Vec<[u32; 2]>,
    pub scaler: Scaler,
}

/// A row's numbers by slot. It remembers where the last row's columns went, since the next row
/// mostly has the same ones.
#[derive(Debug, Clone, Default)]
pub(super) struct Gathered {
    /// Whether the row has just the slots' columns, in their order. If not, `moved` has them.
    in_place: bool,
    moved: Vec<f64>,
    /// The positions in the row of the values whose column has no slot: those that will get one,
    /// and those that are learned as sparse features.
    pub newcomers: Vec<usize>,
    pub strays: Vec<usize>,
    pub has_valued_strays: bool,
    row_names: Vec<u32>,
    slot_names: Vec<u32>,
    slots: Vec<u32>,
    /// Whether such a row may open slots.
    opens: bool,
}

impl Gathered {
    /// The numbers of the row that was gathered last.
    #[inline(always)]
    pub fn raw<'a>(&'a self, row: &Row<'a>) -> &'a [f64] {
        if self.in_place { row.numbers } else { &self.moved }
    }
}

impl Columns {
    pub fn is_sound(&self) -> bool {
        let size = self.names.len();
        self.scaler.is_sound()
            && self.scaler.len() == size
            && self.sorted.len() == size
            && self.sorted.iter().all(|&[name, slot]| self.names.get(slot as usize) == Some(&name))
    }

    fn search(&self, name: u32) -> Result<usize, usize> {
        self.sorted.binary_search_by_key(&name, |pair| pair[0])
    }

    pub fn slot(&self, name: u32) -> Option<usize> {
        self.search(name).ok().map(|at| self.sorted[at][1] as usize)
    }

    #[inline(always)]
    pub fn gather(&self, row: &Row<'_>, out: &mut Gathered) {
        out.newcomers.clear();
        out.strays.clear();
        out.has_valued_strays = false;
        out.in_place = row.names == self.names;
        if !out.in_place {
            self.rearrange(row, out);
        }
    }

    #[inline(never)]
    fn rearrange(&self, row: &Row<'_>, out: &mut Gathered) {
        if row.names != out.row_names || self.names != out.slot_names {
            self.map(row.names, out);
        }
        out.moved.clear();
        out.moved.resize(self.names.len(), if row.absent_is_zero { 0.0 } else { f64::NAN });
        for (i, (&slot, &value)) in out.slots.iter().zip(row.numbers).enumerate() {
            match out.moved.get_mut(slot as usize) {
                // Sparse formats may repeat a feature, and mean the sum.
                Some(raw) if row.absent_is_zero => *raw += value,
                Some(raw) => *raw = value,
                None if !value.is_finite() => {}
                // In a long row, a 1 is most likely a word.
                None if out.opens && (value != 1.0 || row.names.len() <= FEW) => {
                    out.newcomers.push(i)
                }
                None => {
                    out.strays.push(i);
                    out.has_valued_strays |= value != 1.0;
                }
            }
        }
    }

    fn map(&self, names: &[u32], out: &mut Gathered) {
        names.clone_into(&mut out.row_names);
        out.slot_names.clone_from(&self.names);
        out.slots.clear();
        let mut next = 0;
        out.slots.extend(names.iter().map(|&name| {
            let slot = match self.names.get(next as usize) {
                Some(&expected) if expected == name => next,
                _ => self.slot(name).map_or(u32::MAX, |slot| slot as u32),
            };
            next = slot.wrapping_add(1);
            slot
        }));
        // Every slot costs time on every row, so a row that names few of them opens no more.
        let (named, all) =
            (out.slots.iter().filter(|&&slot| slot != u32::MAX).count(), self.names.len());
        out.opens = all < MAX_SLOTS && (2 * named >= all || all < FEW && names.len() <= FEW);
    }

    /// Opens slots for a row's newcomers.
    #[inline(never)]
    pub fn admit(&mut self, row: &Row<'_>, newcomers: &[usize]) {
        for &i in newcomers.iter().take(MAX_SLOTS.saturating_sub(self.names.len())) {
            if let Err(at) = self.search(row.names[i]) {
                self.sorted.insert(at, [row.names[i], self.names.len() as u32]);
                self.names.push(row.names[i]);
            }
        }
        self.scaler.grow(self.names.len());
    }
}
