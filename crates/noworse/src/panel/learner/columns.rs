//! The numeric columns, each standardised within each series.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::numeric::grown;
use crate::Row;

/// Columns after this many are ignored, since a ridge's cost grows with the square of its inputs.
pub(super) const MAX_COLUMNS: usize = 28;
/// The most rows that count in a column's mean and spread, so that they follow a drift.
const MEMORY: f64 = 100.0;
/// A column is on the actuals' scale if it is mostly within this many scales of the baseline.
const NEAR: f64 = 6.0;
/// Larger numbers count as missing, since their squares could overflow.
const MAX_NUMBER: f64 = 1e150;
/// A value counts as at most this many times the column's usual size, so a typo is soon forgotten.
const MAX_JUMP: f64 = 100.0;

/// One column in one series.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Moments {
    mean: f64,
    variance: f64,
    count: f64,
}

impl Moments {
    #[inline(always)]
    fn learn(&mut self, x: f64) {
        let mut distance = x - self.mean;
        let limit = MAX_JUMP * MAX_JUMP * (self.variance + self.mean * self.mean);
        if limit > 0.0 && distance * distance > limit {
            distance = limit.sqrt().copysign(distance);
        }
        self.count = (self.count + 1.0).min(MEMORY);
        let gain = 1.0 / self.count;
        self.mean += gain * distance;
        self.variance = (1.0 - gain) * (self.variance + gain * distance * distance);
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Column {
    name: u32,
    /// The rows in which it was near the baseline, less those in which it was not.
    near: i64,
    #[serde(with = "crate::packed")]
    series: Vec<Moments>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Columns(Vec<Column>);

impl Columns {
    pub fn is_sound(&self) -> bool {
        self.len() <= MAX_COLUMNS
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Rows mostly name their columns in the same order, so the row's own place is tried first.
    #[inline(always)]
    fn find(&self, name: u32, place: usize) -> Option<usize> {
        if self.0.get(place).is_some_and(|column| column.name == name) {
            return Some(place);
        }
        self.0.iter().position(|column| column.name == name)
    }

    /// Calls `visit` with the place and the value of each known column that the row has.
    #[inline(always)]
    fn values(&self, row: Row<'_>, mut visit: impl FnMut(usize, f64)) {
        let mut named = 0u32;
        for (place, (&name, &x)) in row.names.iter().zip(row.numbers).enumerate() {
            if let Some(at) = self.find(name, place) {
                named |= 1 << at;
                if x.abs() < MAX_NUMBER {
                    visit(at, x);
                }
            }
        }
        if row.absent_is_zero {
            (0..self.len()).filter(|at| named >> at & 1 == 0).for_each(|at| visit(at, 0.0));
        }
    }

    /// Writes two inputs for each column: its distance from the baseline in scales, if it is on the
    /// actuals' scale, and its standardised value. A missing number leaves both as they are.
    #[inline(always)]
    pub fn write(
        &self,
        series: usize,
        row: Row<'_>,
        baseline: f64,
        per_scale: f64,
        inputs: &mut [f32],
    ) {
        self.values(
            row,
            #[inline(always)]
            |at, x| {
                let column = &self.0[at];
                if column.near > 0 {
                    inputs[2 * at] = ((x - baseline) * per_scale) as f32;
                }
                if let Some(moments) = column.series.get(series).filter(|m| m.count > 0.0) {
                    // A value counts towards its own spread, so a first promotion is finite.
                    let distance = x - moments.mean;
                    let square = distance * distance * (moments.count + 1.0);
                    let total = moments.variance * (moments.count + 1.0) + distance * distance;
                    inputs[2 * at + 1] = ((square / total) as f32).sqrt().copysign(distance as f32);
                }
            },
        );
    }

    /// Takes in the row of a forecast that was issued. `scale` is 0 while the series has none.
    pub fn observe(&mut self, series: usize, row: Row<'_>, baseline: f64, scale: f64) {
        for (place, (&name, x)) in row.names.iter().zip(row.numbers).enumerate() {
            if self.len() < MAX_COLUMNS && self.find(name, place).is_none() && x.is_finite() {
                self.0.push(Column { name, near: 0, series: Vec::new() });
            }
        }
        let mut values = [f64::NAN; MAX_COLUMNS];
        self.values(row, |at, x| values[at] = x);
        for (column, &x) in self.0.iter_mut().zip(&values).filter(|(_, x)| !x.is_nan()) {
            if scale > 0.0 {
                let is_near = (x - baseline).abs() < NEAR * scale;
                column.near = column.near.saturating_add(if is_near { 1 } else { -1 });
            }
            grown(&mut column.series, series).learn(x);
        }
    }
}
