//! Linear quantile regression by stochastic Newton steps, in the form of a Kalman filter.
//!
//! With τ the level and f the labels' density at the quantile q, `(τ − 1[y < q]) / f` estimates how
//! far q is off, with the variance `τ(1 − τ) / f²`. The filter takes that as its observation, so it
//! needs no step size. f is that of the logistic distribution whose mean absolute error is one unit.

use bytemuck::{Pod, Zeroable};

const INPUTS: usize = 8;

/// The first two are the ordinary learner's shift and the series' offset.
pub(super) type Inputs = [f64; INPUTS];

const FIRST_WEIGHTS: Inputs = [0.7, 0.2, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
/// The variance of each weight before any label.
const FIRST_VARIANCE: f64 = 0.1;
/// In each round of labels the variance returns this far towards its first value, so that the
/// weights can follow a change. A round is taken to have at least so many rows.
const DRIFT: f64 = 3e-4;
const FEWEST_ROWS: f64 = 20.0;
/// The scale of that logistic distribution.
const LOGISTIC_SCALE: f64 = 0.72;

/// How much each label of a round counts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    /// The factor on an observation's variance.
    dependence: f64,
    drift: f64,
}

impl Step {
    pub fn new(rows: f64) -> Self {
        Self { dependence: rows.sqrt(), drift: DRIFT / rows.max(FEWEST_ROWS) }
    }
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Regression {
    weights: Inputs,
    covariance: [Inputs; INPUTS],
}

/// The pinball loss's negative gradient by the quantile `q`.
#[inline(always)]
pub(super) fn pull(level: f64, y: f64, q: f64) -> f64 {
    level * f64::from(y > q) - (1.0 - level) * f64::from(y < q)
}

#[inline(always)]
fn dot(a: &Inputs, b: &Inputs) -> f64 {
    let sums: [f64; 4] = std::array::from_fn(|i| a[i] * b[i] + a[i + 4] * b[i + 4]);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

impl Regression {
    pub fn new() -> Self {
        let row = |i| std::array::from_fn(|j| if i == j { FIRST_VARIANCE } else { 0.0 });
        Self { weights: FIRST_WEIGHTS, covariance: std::array::from_fn(row) }
    }

    #[inline(always)]
    pub fn predict(&self, x: &Inputs) -> f64 {
        dot(&self.weights, x)
    }

    #[inline(always)]
    pub fn learn(&mut self, x: &Inputs, y: f64, level: f64, Step { dependence, drift }: Step) {
        let mut direction = [0.0; INPUTS];
        for (row, x) in self.covariance.iter().zip(x) {
            direction = std::array::from_fn(|i| direction[i] + row[i] * x);
        }
        let sparsity = LOGISTIC_SCALE / (level * (1.0 - level));
        let precision = 1.0 / (LOGISTIC_SCALE * sparsity * dependence + dot(&direction, x));
        let step = precision * sparsity * pull(level, y, self.predict(x));
        self.weights = std::array::from_fn(|i| self.weights[i] + step * direction[i]);
        for (i, row) in self.covariance.iter_mut().enumerate() {
            let reduced = |j: usize| row[j] - direction[i] * direction[j] * precision;
            let first = |j: usize| if i == j { drift * FIRST_VARIANCE } else { 0.0 };
            *row = std::array::from_fn(|j| (1.0 - drift) * reduced(j) + first(j));
        }
    }
}
