//! The numeric columns, each standardised within each series.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::numeric::clip;
use crate::Row;

/// Columns after this many are ignored, since a ridge's cost grows with the square of its inputs.
pub(super) const MAX_COLUMNS: usize = 28;
/// The least gain of a column's mean and spread, for each row.
const COLUMN_GAIN: f32 = 0.01;
/// A column is on the actuals' scale if it is mostly within this many scales of the baseline.
const NEAR: f32 = 4.0;
/// The largest standardised value.
const COLUMN_CLIP: f32 = 5.0;

/// One column in one series.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Moments {
    mean: f64,
    variance: f64,
    count: f64,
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
        for (place, (&name, &x)) in row.names.iter().zip(row.numbers).enumerate() {
            let Some(at) = self.find(name, place).filter(|_| x.is_finite()) else { continue };
            let column = &self.0[at];
            if column.near > 0 {
                inputs[2 * at] = ((x - baseline) * per_scale) as f32;
            }
            if let Some(moments) = column.series.get(series) {
                // The value counts towards its own spread, so a first promotion has a finite size.
                let square = (x - moments.mean) * (x - moments.mean);
                let variance = moments.variance + square / (moments.count + 1.0);
                let size = ((square / variance) as f32).sqrt() * f32::from(moments.count > 0.0);
                inputs[2 * at + 1] = clip(size.copysign((x - moments.mean) as f32), COLUMN_CLIP);
            }
        }
    }

    pub fn observe(&mut self, series: usize, row: Row<'_>, baseline: f64, scale: f64) {
        for (place, (&name, &x)) in row.names.iter().zip(row.numbers).enumerate() {
            // Beyond this size a square could overflow.
            if x.is_nan() || x.abs() > 1e150 {
                continue;
            }
            let at = self.find(name, place).unwrap_or(self.0.len());
            if at == self.0.len() && at < MAX_COLUMNS {
                self.0.push(Column { name, near: 0, series: Vec::new() });
            }
            let Some(column) = self.0.get_mut(at) else { continue };
            if scale > 0.0 {
                let is_near = (x - baseline).abs() < f64::from(NEAR) * scale;
                column.near = column.near.saturating_add(if is_near { 1 } else { -1 });
            }
            if column.series.len() <= series {
                column.series.resize(series + 1, Moments::zeroed());
            }
            let moments = &mut column.series[series];
            moments.count = (moments.count + 1.0).min(f64::from(1.0 / COLUMN_GAIN));
            let (gain, distance) = (1.0 / moments.count, x - moments.mean);
            moments.mean += gain * distance;
            moments.variance = (1.0 - gain) * (moments.variance + gain * distance * distance);
        }
    }
}
