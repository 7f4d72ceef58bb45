//! Ridge regression from running sums.

use serde::{Deserialize, Serialize};

use super::inputs::MAX_INPUTS;
use super::numeric::{LANES, add_scaled, dot};

/// The weighted sums XᵀX and Xᵀy. They grow when a row has more inputs than any before it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    /// The lower triangle of XᵀX by rows, each padded to whole blocks.
    #[serde(with = "crate::packed")]
    gram: Vec<f32>,
    #[serde(with = "crate::packed")]
    moments: Vec<f32>,
}

/// Where a row of the triangle starts.
#[inline(always)]
fn start(row: usize) -> usize {
    let block = row / LANES;
    LANES * (block + 1) * (LANES * block / 2 + row % LANES)
}

/// Lowers the weight of a row whose sum of squares exceeds `limit`, so that a few wild rows cannot
/// decide a fit.
#[inline(always)]
pub(super) fn bounded_weight(weight: f32, x: &[f32], limit: f32) -> f32 {
    weight * limit / dot(x, x).max(limit)
}

impl Sums {
    pub fn is_sound(&self) -> bool {
        let inputs = self.moments.len();
        inputs.is_multiple_of(LANES) && inputs <= MAX_INPUTS && self.gram.len() == start(inputs)
    }

    pub fn inputs(&self) -> usize {
        self.moments.len()
    }

    /// An entry of Xᵀy.
    pub fn moment(&self, i: usize) -> f32 {
        self.moments[i]
    }

    /// An entry of XᵀX.
    pub fn product(&self, i: usize, j: usize) -> f32 {
        self.gram[start(i.max(j)) + i.min(j)]
    }

    #[inline(always)]
    fn grow(&mut self, inputs: usize) {
        if self.moments.len() < inputs {
            self.moments.resize(inputs, 0.0);
            self.gram.resize(start(inputs), 0.0);
        }
    }

    #[inline(always)]
    pub fn add_row(&mut self, x: &[f32], target: f32, weight: f32) {
        self.grow(x.len());
        add_scaled(&mut self.moments, weight * target, x);
        for (row, &value) in x.iter().enumerate() {
            add_scaled(&mut self.gram[start(row)..start(row + 1)], weight * value, x);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.grow(other.moments.len());
        add_scaled(&mut self.moments, 1.0, &other.moments);
        add_scaled(&mut self.gram, 1.0, &other.gram);
    }

    pub fn multiply(&mut self, factor: f32) {
        // Tiny sums become 0, because arithmetic on subnormal numbers is slow.
        let sums = self.gram.iter_mut().chain(&mut self.moments);
        sums.for_each(|sum| *sum = if sum.abs() > 1e-20 { *sum * factor } else { 0.0 });
    }

    pub fn clear(&mut self) {
        self.gram.clear();
        self.moments.clear();
    }

    /// The w that minimises ‖y − Xw‖² + Σ penalty(i) (wᵢ − centreᵢ)², by Cholesky's method.
    pub fn solve(&self, penalty: impl Fn(usize) -> f32, centre: &[f32]) -> Vec<f32> {
        let inputs = self.moments.len();
        let mut factor = vec![0.0; self.gram.len()];
        let mut inverse_pivots = [0.0; MAX_INPUTS];
        let mut solution = vec![0.0; inputs.max(centre.len())];
        for i in 0..inputs {
            let (above, rest) = factor.split_at_mut(start(i));
            let (row, sums) = (&mut rest[..start(i + 1) - start(i)], &self.gram[start(i)..]);
            for j in 0..i {
                row[j] = (sums[j] - dot(row, &above[start(j)..start(j + 1)])) * inverse_pivots[j];
            }
            // The second term keeps the matrix positive in spite of rounding.
            let penalty = penalty(i) + 1e-4 * sums[i];
            inverse_pivots[i] = 1.0 / (sums[i] + penalty - dot(row, row)).max(penalty).sqrt();
            let moment = self.moments[i] + penalty * centre.get(i).unwrap_or(&0.0);
            solution[i] = (moment - dot(row, &solution)) * inverse_pivots[i];
        }
        for i in (0..inputs).rev() {
            solution[i] *= inverse_pivots[i];
            let coefficient = solution[i];
            add_scaled(&mut solution, -coefficient, &factor[start(i)..start(i + 1)]);
        }
        solution[inputs..].copy_from_slice(centre.get(inputs..).unwrap_or_default());
        solution
    }
}
