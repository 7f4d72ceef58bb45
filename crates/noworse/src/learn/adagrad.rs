//! One adaptive-gradient learner on the features alone: the update of [`super::lanes`] with one
//! step size, and with the vector lanes across features.
//!
//! A row's sparse weights are copied out and stepped as dense ones are. Their changes are then added
//! to the table, since a row may repeat a feature.

use fearless_simd::u64x8;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::head::{MARGIN, OWN};
use super::inputs::{Encoded, Picked};
use super::lanes::FLOOR;
use super::scaler::{Change, Scaler};
use super::table::Table;
use super::workspace::RoundBuffers;
use crate::Row;
use crate::simd::*;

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
    /// The intercept and the margin.
    #[inline(always)]
    fn own_inputs<S: Simd>(&self, simd: S, margin: f64) -> V<S> {
        let intercept = V::load_array(simd, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        is_lane(simd, 0, MARGIN).select(self.margin.apply_one(simd, margin, 6.0), intercept)
    }
}

impl Adagrad {
    pub fn new(setup: Setup, columns: usize) -> Self {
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

    pub fn is_sound(&self, setup: Setup, columns: usize) -> bool {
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

    /// Copies out the state of the row's sparse inputs, for each output in turn.
    #[inline(always)]
    fn pick<S: Simd>(&self, simd: S, outputs: usize, inputs: &mut Encoded) -> usize {
        let (Encoded { sparse, picked, .. }, table) = (inputs, &self.table.entries[..]);
        let blocks = sparse.of(0).0.len().div_ceil(8);
        if picked.len() < outputs * blocks {
            picked.resize(outputs * blocks, Picked::default());
        }
        for k in 0..outputs {
            let ((places, values), picked) = (sparse.of(k), &mut picked[k * blocks..][..blocks]);
            let (whole, rest) = places.as_chunks::<8>();
            for (picked, places) in picked.iter_mut().zip(whole) {
                picked.fetch(simd, table, places);
                picked.x.set(V::splat(simd, 1.0));
            }
            if let Some(last) = picked.get_mut(whole.len()) {
                last.fetch(simd, table, &padded(rest));
                let is_used = is_below(simd, 0, rest.len());
                last.x.set(is_used.select(V::splat(simd, 1.0), V::splat(simd, 0.0)));
            }
            let (whole, rest) = values.as_chunks::<8>();
            picked.iter_mut().zip(whole).for_each(|(picked, values)| picked.x = Block(*values));
            if !rest.is_empty() {
                picked[whole.len()].x = Block(padded(rest));
            }
        }
        blocks
    }

    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        setup: Setup,
        row: &Row<'_>,
        round: &mut RoundBuffers<'_>,
    ) {
        let (outputs, inputs) = (setup.loss.outputs(), &mut *round.inputs);
        inputs.locate(row, &self.table, outputs);
        let blocks = self.pick(simd, outputs, inputs);
        for (k, head) in self.heads[..outputs].iter().enumerate() {
            inputs.x[0].set(head.own_inputs(simd, round.issued.margins[k]));
            let mut sum = V::splat(simd, 0.0);
            for picked in &inputs.picked[k * blocks..][..blocks] {
                sum += picked.weights.get(simd) * picked.x.get(simd);
            }
            for (weights, x) in head.weights.iter().zip(&inputs.x) {
                sum += weights.get(simd) * x.get(simd);
            }
            let correction = V::splat(simd, sum.reduce_sum());
            round.corrections[k].set(is_lane(simd, 0, 0).select(correction, V::splat(simd, 0.0)));
        }
    }

    #[inline(always)]
    fn step(&self) -> f32 {
        STEP * ((self.labels / self.energy) as f32).sqrt()
    }

    /// One step. `unit` is the size of a typical error.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        (row, unit): (&Row<'_>, f32),
        round: &mut RoundBuffers<'_>,
    ) {
        let (outputs, inputs) = (setup.loss.outputs(), &mut *round.inputs);
        if inputs.settle_in(row, &mut self.table, setup) {
            self.pick(simd, outputs, inputs);
        }
        // Once one row hardly moves the mean, the step need not wait for this one's energy.
        let earlier = (self.labels > 4096.0).then(|| self.step());
        self.energy += inputs.energy(simd);
        self.labels += 1.0;
        let step = earlier.unwrap_or_else(|| self.step());
        let blocks = inputs.sparse.of(0).0.len().div_ceil(8);
        for (k, head) in self.heads[..outputs].iter_mut().enumerate() {
            if outputs > 1 {
                inputs.x[0].set(head.own_inputs(simd, round.issued.margins[k]));
            }
            let (gradient, curvature) =
                (round.derivatives[k][0].0[0], round.derivatives[k][1].0[0]);
            let (square, mut reach) = (gradient * gradient + FLOOR, V::splat(simd, 0.0));
            for (squares, x) in head.squares.iter_mut().zip(&inputs.x) {
                reach += accumulate(simd, squares, x, square);
            }
            for picked in &mut inputs.picked[k * blocks..][..blocks] {
                reach += accumulate(simd, &mut picked.squares, &picked.x, square);
            }
            let push = step * gradient * unit / (1.0 + curvature * step * reach.reduce_sum());
            for ((weights, squares), x) in head.weights.iter_mut().zip(&head.squares).zip(&inputs.x)
            {
                weights.set(weights.get(simd) + descent(simd, squares, x, push));
            }
            let (table, picked) = (&mut self.table.entries[..], &inputs.picked[k * blocks..]);
            let (whole, rest) = inputs.sparse.of(k).0.as_chunks::<8>();
            for (picked, places) in picked.iter().zip(whole) {
                picked.put_back(simd, (push, square), table, places);
            }
            if !rest.is_empty() {
                picked[whole.len()].put_back(simd, (push, square), table, rest);
            }
        }
    }

    /// Follows the columns' `changes` of standard, and updates the margins'.
    pub fn restandardise(&mut self, margins: &[f64], noise: f64, changes: &mut Vec<Change>) {
        let of_columns = changes.len();
        changes.iter_mut().for_each(|change| change.input += OWN);
        for (head, &margin) in self.heads.iter_mut().zip(margins) {
            changes.truncate(of_columns);
            head.margin.observe(&[margin], (MARGIN, noise), changes);
            let weights = flat_mut(&mut head.weights);
            for change in &*changes {
                weights[0] += weights[change.input] * change.shift;
                weights[change.input] *= change.stretch;
            }
        }
    }
}

impl Picked {
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, simd: S, table: &[[f32; 2]], places: &[u32; 8]) {
        let mut entries = [0u64; 8];
        for (entry, &place) in entries.iter_mut().zip(places) {
            *entry = bytemuck::cast(table[place as usize]);
        }
        let (low, high) = u64x8::load_array(simd, entries).split();
        let (weights, squares) = low.bitcast::<V<S>>().deinterleave(high.bitcast::<V<S>>());
        self.weights.set(weights);
        self.squares.set(squares);
    }

    /// Adds the step and the squared gradient to the table.
    #[inline(always)]
    fn put_back<S: Simd>(
        &self,
        simd: S,
        (push, square): (f32, f32),
        table: &mut [[f32; 2]],
        places: &[u32],
    ) {
        let growth = growth(simd, &self.x, square);
        let (low, high) = descent(simd, &self.squares, &self.x, push).interleave(growth);
        let changes: [[f32; 2]; 8] = bytemuck::cast([low.to_array(), high.to_array()]);
        for (&place, change) in places.iter().zip(changes) {
            let entry = &mut table[place as usize];
            *entry = [entry[0] + change[0], entry[1] + change[1]];
        }
    }
}

/// Adds the squared gradient, and gives how far a step of 1 would move the correction.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, squares: &mut Block, x: &Block, square: f32) -> V<S> {
    squares.set(squares.get(simd) + growth(simd, x, square));
    rough_rsqrt(simd, squares.get(simd)) * (x.get(simd) * x.get(simd))
}

#[inline(always)]
fn growth<S: Simd>(simd: S, x: &Block, square: f32) -> V<S> {
    x.get(simd) * x.get(simd) * square + FLOOR
}

#[inline(always)]
fn descent<S: Simd>(simd: S, squares: &Block, x: &Block, push: f32) -> V<S> {
    x.get(simd) * rough_rsqrt(simd, squares.get(simd)) * -push
}
