//! One adaptive-gradient learner on the features alone: the update of [`super::lanes`] with one
//! step size, and with the vector lanes across features.

use serde::{Deserialize, Serialize};

use super::Setup;
use super::head::{MARGIN, OWN};
use super::lanes::FLOOR;
use super::scaler::Scaler;
use super::simd::*;
use super::table::Table;
use super::work::Work;

const STEP: f32 = 0.8;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Adagrad {
    pub heads: Vec<Dense>,
    /// Each sparse feature's weight and sum of squared gradients.
    pub table: Table<[f32; 2]>,
    labels: f64,
    energy: f64,
}

/// One output's weights for a block with the intercept and the margin, then for the columns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Dense {
    #[serde(with = "crate::packed")]
    pub weights: Vec<Block>,
    #[serde(with = "crate::packed")]
    squares: Vec<Block>,
    margin: Scaler,
}

impl Dense {
    #[inline(always)]
    fn own_inputs(&self, margin: f64) -> Block {
        let mut scaled = [Block::default()];
        self.margin.apply(&[margin], 6.0, &mut scaled);
        Block([1.0, scaled[0].0[0], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    }
}

impl Adagrad {
    pub fn new(setup: &Setup, columns: usize) -> Self {
        let mut head = Dense::default();
        head.margin.grow(1);
        let mut adagrad = Self {
            heads: vec![head; setup.loss.outputs()],
            table: Table::new(),
            labels: 0.0,
            energy: 0.0,
        };
        adagrad.grow(columns);
        adagrad
    }

    pub fn is_sound(&self, setup: &Setup, columns: usize) -> bool {
        let blocks = 1 + columns.div_ceil(8);
        let fits = |head: &Dense| {
            head.weights.len() == blocks
                && head.squares.len() == blocks
                && head.margin.is_sound()
                && head.margin.len() == 1
        };
        self.heads.len() == setup.loss.outputs()
            && self.heads.iter().all(fits)
            && self.table.is_sound()
    }

    pub fn grow(&mut self, columns: usize) {
        for head in &mut self.heads {
            head.weights.resize(1 + columns.div_ceil(8), Block::default());
            head.squares.resize(1 + columns.div_ceil(8), Block::default());
        }
    }

    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, work: &mut Work) {
        work.locate(&self.table);
        let table = self.table.entries.as_slice();
        for (k, head) in self.heads.iter().enumerate() {
            work.x[0] = head.own_inputs(work.issued.margins[k]);
            let (places, values) = work.sparse(k);
            let sparse = if values.is_empty() {
                sum_by_turns(places.iter().map(|&place| table[place as usize][0]))
            } else {
                sum_by_turns(
                    places.iter().zip(values).map(|(&place, x)| table[place as usize][0] * x),
                )
            };
            let correction = dot(simd, &head.weights, &work.x) + sparse;
            work.corrections[k] = Block([correction, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        }
    }

    /// One step. `unit` is the size of a typical error.
    #[inline(always)]
    pub fn backward<S: Simd>(&mut self, simd: S, setup: &Setup, unit: f32, work: &mut Work) {
        work.settle_in(&mut self.table, setup.table_bits);
        let (places, values) = work.sparse(0);
        let sparse =
            if values.is_empty() { places.len() as f32 } else { sum_of_squares(simd, values) };
        self.energy += f64::from(dot(simd, &work.x, &work.x) + sparse);
        self.labels += 1.0;
        let step = STEP * ((self.labels / self.energy) as f32).sqrt();
        let several = self.heads.len() > 1;
        for (k, head) in self.heads.iter_mut().enumerate() {
            if several {
                work.x[0] = head.own_inputs(work.issued.margins[k]);
            }
            let [gradient, curvature] = work.slopes[k].map(|block| block.0[0]);
            let square = gradient * gradient + FLOOR;
            let mut reach = V::splat(simd, 0.0);
            for (squares, x) in head.squares.iter_mut().zip(&work.x) {
                let xx = x.get(simd) * x.get(simd);
                squares.set(squares.get(simd) + xx * square + FLOOR);
                reach += rough_rsqrt(simd, squares.get(simd)) * xx;
            }
            let (places, values) = work.sparse(k);
            let table = self.table.entries.as_mut_slice();
            let mut accumulate = |place: u32, xx: f32| {
                let squares = &mut table[place as usize][1];
                *squares += square * xx;
                rough_rsqrt_one(*squares) * xx
            };
            let sparse = if values.is_empty() {
                sum_by_turns(places.iter().map(|&place| accumulate(place, 1.0)))
            } else {
                sum_by_turns(places.iter().zip(values).map(|(&place, x)| accumulate(place, x * x)))
            };
            let push =
                step * gradient * unit / (1.0 + curvature * step * (reach.reduce_sum() + sparse));
            for ((weights, squares), x) in head.weights.iter_mut().zip(&head.squares).zip(&work.x) {
                weights.set(
                    weights.get(simd) - x.get(simd) * push * rough_rsqrt(simd, squares.get(simd)),
                );
            }
            let mut descend = |place: u32, push: f32| {
                let [weight, squares] = &mut table[place as usize];
                *weight -= push * rough_rsqrt_one(*squares);
            };
            if values.is_empty() {
                places.iter().for_each(|&place| descend(place, push));
            } else {
                places.iter().zip(values).for_each(|(&place, x)| descend(place, push * x));
            }
        }
    }

    /// Follows the columns' changes of standard in `work`, and updates the margins'.
    pub fn restandardise(&mut self, work: &mut Work) {
        let of_columns = work.changes.len();
        work.changes.iter_mut().for_each(|change| change.input += OWN);
        for (head, &margin) in self.heads.iter_mut().zip(&work.issued.margins) {
            work.changes.truncate(of_columns);
            head.margin.observe(&[margin], MARGIN, &mut work.changes);
            let weights = flat_mut(&mut head.weights);
            for change in &work.changes {
                weights[0] += weights[change.input] * change.shift;
                weights[change.input] *= change.stretch;
            }
        }
    }
}

/// Two sums by turns halve the chain of dependent additions.
#[inline(always)]
fn sum_by_turns(terms: impl Iterator<Item = f32>) -> f32 {
    let (sum, other) = terms.fold((0.0, 0.0), |(sum, other), term| (other, sum + term));
    sum + other
}
