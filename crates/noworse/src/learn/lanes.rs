//! Eight adaptive-gradient learners side by side, so that one table entry serves them all.
//!
//! With g the gradient by the margin, h its curvature and r the step size:
//!
//! ```text
//! G_i ← decay·G_i + (g x_i)²      q = Σ r x_i²/√G_i      w_i ← w_i − r g x_i / (√G_i (1 + h q))
//! ```
//!
//! The divisor `1 + h q` makes the step implicit, so that a large r cannot overshoot the label.

use bytemuck::{Pod, Zeroable};

use crate::simd::*;

/// Each lane's step size, before the scaling by the errors' size and the rows' length.
pub(super) const STEPS: Block = Block([0.03, 0.1, 0.3, 1.0, 3.0, 0.1, 1.0, 3.0]);

/// Each lane's decay. The last three forget, and so follow drift.
pub(super) const DECAYS: Block = Block([1.0, 1.0, 1.0, 1.0, 1.0, 0.99, 0.99, 0.99]);

/// Keeps G away from 0, where a step would be all noise.
pub(super) const FLOOR: f32 = 1e-9;

/// One feature's state: a cache line.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Entry {
    pub weights: Block,
    squares: Block,
}

/// A row as the lanes see it: dense inputs, and places in a table with their values.
#[derive(Debug, Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub dense: &'a [f32],
    pub places: &'a [u32],
    /// Empty if all are 1.
    pub values: &'a [f32],
}

impl Inputs<'_> {
    /// The first few dense inputs and the first few sparse ones.
    #[inline(always)]
    pub fn first(self, dense: usize, sparse: usize) -> Self {
        Self {
            dense: &self.dense[..dense],
            places: &self.places[..sparse],
            values: self.values.get(..sparse).unwrap_or_default(),
        }
    }
}

#[inline(always)]
pub(super) fn predict<S: Simd>(simd: S, dense: &[Entry], table: &[Entry], x: Inputs<'_>) -> V<S> {
    // Two sums by turns halve the chain of dependent additions.
    let (mut sum, mut other) = (V::splat(simd, 0.0), V::splat(simd, 0.0));
    for (entry, &x) in dense.iter().zip(x.dense) {
        (sum, other) = (other, sum + entry.weights.get(simd) * x);
    }
    if x.values.is_empty() {
        by_twos(
            x.places,
            #[inline(always)]
            |place| {
                (sum, other) = (other, sum + table[place].weights.get(simd));
            },
        );
    } else {
        for (&place, &x) in x.places.iter().zip(x.values) {
            (sum, other) = (other, sum + table[place as usize].weights.get(simd) * x);
        }
    }
    sum + other
}

/// One step. `unit` is the size of a typical error, in which `gradient` and `step` are measured.
#[inline(always)]
pub(super) fn learn<S: Simd>(
    simd: S,
    (dense, table): (&mut [Entry], &mut [Entry]),
    x: Inputs<'_>,
    (gradient, curvature): (V<S>, V<S>),
    (step, unit): (f32, f32),
) {
    let (decay, square) = (DECAYS.get(simd), gradient * gradient + FLOOR);
    let (mut reach, mut other) = (V::splat(simd, 0.0), V::splat(simd, 0.0));
    for (entry, &x) in dense.iter_mut().zip(x.dense) {
        (reach, other) =
            (other, reach + accumulate(simd, entry, decay, square * (x * x) + FLOOR) * (x * x));
    }
    if x.values.is_empty() {
        by_twos(
            x.places,
            #[inline(always)]
            |place| {
                (reach, other) =
                    (other, reach + accumulate(simd, &mut table[place], decay, square));
            },
        );
    } else {
        for (&place, &x) in x.places.iter().zip(x.values) {
            let rate =
                accumulate(simd, &mut table[place as usize], decay, square * (x * x) + FLOOR);
            (reach, other) = (other, reach + rate * (x * x));
        }
    }
    let step = STEPS.get(simd) * step;
    let push = step * gradient * unit / (curvature * step * (reach + other) + 1.0);
    for (entry, &x) in dense.iter_mut().zip(x.dense) {
        descend(simd, entry, push * x);
    }
    if x.values.is_empty() {
        by_twos(
            x.places,
            #[inline(always)]
            |place| descend(simd, &mut table[place], push),
        );
    } else {
        for (&place, &x) in x.places.iter().zip(x.values) {
            descend(simd, &mut table[place as usize], push * x);
        }
    }
}

/// Calls `each` with every place. The compiler does not unroll a loop that checks bounds.
#[inline(always)]
fn by_twos(places: &[u32], mut each: impl FnMut(usize)) {
    let (pairs, odd) = places.as_chunks();
    for &[first, second] in pairs {
        each(first as usize);
        each(second as usize);
    }
    if let &[last] = odd {
        each(last as usize);
    }
}

#[inline(always)]
fn accumulate<S: Simd>(simd: S, entry: &mut Entry, decay: V<S>, square: V<S>) -> V<S> {
    let squares = entry.squares.get(simd) * decay + square;
    entry.squares.set(squares);
    rough_rsqrt(simd, squares)
}

#[inline(always)]
fn descend<S: Simd>(simd: S, entry: &mut Entry, push: V<S>) {
    entry.weights.set(entry.weights.get(simd) - push * rough_rsqrt(simd, entry.squares.get(simd)));
}
