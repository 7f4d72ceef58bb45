//! One output's dense candidates: the lanes' dense weights, three filters and four level trackers.

use serde::{Deserialize, Serialize};

use super::kalman::{Filter, MAX_BLOCKS, Update};
use super::lanes::Entry;
use super::scaler::{Change, Scaler};
use crate::Loss;
use crate::simd::*;

/// The inputs that an output has beside the columns and challengers, named in [`OWN_NAMES`].
pub(super) const OWN: usize = 8;
pub(super) const MARGIN: usize = 1;
pub(super) const SEASON: usize = 6;

pub(super) const OWN_NAMES: [&str; OWN] = [
    "(constant)",
    "(baseline)",
    "(latest error)",
    "(error before the latest)",
    "(change of the baseline since the latest label)",
    "(earlier labels)",
    "(seasonal error)",
    "(mean of recent errors)",
];

/// An output's own inputs are clipped later than columns: a large recent error is real news.
const OWN_LIMIT: f32 = 12.0;

/// The filters' process noise. The first is nearly static, and keeps P positive.
pub(super) const NOISES: [f32; 3] = [1e-9, 1e-5, 3e-3];

/// The trackers' gains, in the lanes after the filters'.
pub(super) const GAINS: Block = Block([0.0, 0.0, 0.0, 0.003, 0.03, 0.3, 0.9, 0.0]);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Head {
    #[serde(with = "crate::packed")]
    pub dense: Vec<Entry>,
    /// A filter that is `None` rests, and the first stands in for it.
    pub filters: [Option<Filter>; 3],
    pub levels: [f32; 8],
    /// The running mean of the curvature, which turns a gradient into a change of level.
    curvature: f32,
    pub scaler: Scaler,
    /// The baseline's error and margin in the two latest labelled rounds, the latest label, and a
    /// running mean of errors.
    errors: [f64; 2],
    margins: [f64; 2],
    label: f64,
    mean_error: f64,
}

impl Head {
    pub fn new(own_inputs: usize) -> Self {
        let mut scaler = Scaler::default();
        scaler.grow(own_inputs);
        Self {
            dense: Vec::new(),
            filters: Default::default(),
            levels: [0.0; 8],
            curvature: 0.25,
            scaler,
            errors: [f64::NAN; 2],
            margins: [f64::NAN; 2],
            label: f64::NAN,
            mean_error: 0.0,
        }
    }

    pub fn is_sound(&self, own_inputs: usize, inputs: usize) -> bool {
        let fits = |filter: &Filter| {
            filter.is_sound() && filter.weights.len() == inputs.div_ceil(8).min(MAX_BLOCKS)
        };
        self.dense.len() == inputs
            && self.scaler.is_sound()
            && self.scaler.len() == own_inputs
            && self.filters.iter().flatten().all(fits)
    }

    pub fn grow(&mut self, inputs: usize) {
        self.dense.reserve_exact(inputs.saturating_sub(self.dense.len()));
        self.dense.resize(inputs, Entry::default());
        self.filters.iter_mut().flatten().for_each(|filter| filter.grow(inputs.div_ceil(8)));
    }

    /// Writes what recent labels say about a round with this `margin`.
    #[inline(always)]
    pub fn recall(&self, loss: Loss, margin: f64, own: &mut [f64]) {
        let fifth = if loss.is_classification() { self.label } else { self.margins[1] - margin };
        let [latest, before] = self.errors;
        own[..OWN].copy_from_slice(&[
            f64::NAN,
            margin,
            latest,
            before,
            self.margins[0] - margin,
            fifth,
            f64::NAN,
            self.mean_error,
        ]);
    }

    /// Notes the latest labelled round.
    #[inline(always)]
    pub fn remember(&mut self, margin: f64, label: f64, error: f64) {
        self.errors = [error, self.errors[0]];
        self.margins = [margin, self.margins[0]];
        self.label = label;
        self.mean_error += (error - self.mean_error) * 0.01;
    }

    /// Standardises this output's own inputs into the first blocks of `x`.
    #[inline(always)]
    pub fn standardise<S: Simd>(&self, simd: S, own: &[f64], x: &mut [Block]) {
        self.scaler.apply(simd, own, OWN_LIMIT, x);
        x[0].set(is_lane(simd, 0, 0).select(V::splat(simd, 1.0), x[0].get(simd)));
    }

    /// The corrections of the filters and the trackers.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, simd: S, x: &[Block]) -> V<S> {
        let (mut corrections, mut first) = (V::load_array(simd, self.levels), self.levels[0]);
        for (i, filter) in self.filters.iter().enumerate() {
            let correction = match filter {
                Some(filter) => dot(simd, &filter.weights, x),
                None => first,
            };
            first = if i == 0 { correction } else { first };
            corrections = is_lane(simd, 0, i).select(V::splat(simd, correction), corrections);
        }
        corrections
    }

    /// Steps the filters and the trackers. `unit` is the size of a typical error.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        x: &[Block],
        [gradients, curvatures]: &[Block; 2],
        (unit, precision): (f32, f32),
        (round, filtering): (u64, bool),
    ) {
        for (i, filter) in self.filters.iter_mut().enumerate() {
            if let Some(filter) = filter.as_mut().filter(|_| filtering) {
                let (gradient, curvature) =
                    (gradients.0[i] * unit * precision, curvatures.0[i] * precision);
                filter.learn(
                    simd,
                    x,
                    Update { gradient, curvature, noise: NOISES[i] / precision, round },
                );
            }
        }
        self.curvature += (curvatures.0[3] + 1e-6 - self.curvature) * 0.01;
        let gains = GAINS.get(simd);
        let curvature = (curvatures.get(simd) - self.curvature) * gains + self.curvature;
        let change = (gains * gradients.get(simd) / curvature).max_precise(-8.0).min(8.0) * unit;
        (V::load_array(simd, self.levels) - change).store_array(&mut self.levels);
    }

    /// Adjusts the weights to an input's new standard, so that corrections stay as they were.
    pub fn restandardise(&mut self, Change { input, stretch, shift }: Change) {
        for lane in 0..8 {
            let weight = self.dense[input].weights.0[lane];
            self.dense[0].weights.0[lane] += weight * shift;
            self.dense[input].weights.0[lane] = weight * stretch;
        }
        self.filters
            .iter_mut()
            .flatten()
            .for_each(|filter| filter.restandardise(input, stretch, shift));
    }
}
