//! Directions that follow valleys.
//!
//! When two directions are probed together, the second difference also shows how they interact.
//! The softer one is then sheared along the stiffer until they no longer do, so the directions
//! become conjugate and each can be searched by itself.

use serde::{Deserialize, Serialize};

use super::Rates;
use super::direction::Direction;
use crate::tuner::Axis;

/// With more coordinates there are too many pairs to learn, and directions stay on the axes.
const MAX_SIZE: usize = 16;

/// The strongest correlation that one block can establish.
const MAX_CORRELATION: f64 = 0.9;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Valleys {
    /// The number of directions, or 0 if they stay on the axes.
    size: usize,
    /// Direction `i` in the space's coordinates, in row `i`.
    basis: Vec<f64>,
    /// The variance of each pair's correlation; 0 for a pair with a whole-number parameter.
    doubts: Vec<f64>,
    prior: f64,
}

impl Valleys {
    pub fn new(axes: &[Axis], rates: &Rates) -> Self {
        let size = axes.len();
        if size > MAX_SIZE || rates.coupling == 0.0 {
            return Self::default();
        }
        let prior = rates.coupling * libm::pow(size as f64 / 2.0, -rates.coupling_power);
        let pairs = || (0..size).flat_map(|i| (0..size).map(move |j| (i, j)));
        let free = |(i, j): (usize, usize)| i != j && !axes[i].whole && !axes[j].whole;
        Self {
            size,
            basis: pairs().map(|(i, j)| f64::from(i == j)).collect(),
            doubts: pairs().map(|pair| if free(pair) { prior } else { 0.0 }).collect(),
            prior,
        }
    }

    pub fn fits(&self, dimension: usize) -> bool {
        [0, dimension].contains(&self.size)
            && [self.basis.len(), self.doubts.len()] == [self.size * self.size; 2]
    }

    /// Moves `point` by `length` along direction `i`.
    #[inline]
    pub fn advance(&self, point: &mut [f64], i: usize, length: f64) {
        if self.size == 0 {
            point[i] += length;
        } else if length != 0.0 {
            let row = &self.basis[i * self.size..][..self.size];
            point.iter_mut().zip(row).for_each(|(x, along)| *x += length * along);
        }
    }

    /// The direction whose interaction with `i` is most worth measuring, if any is.
    pub fn partner(
        &self,
        i: usize,
        directions: &[Direction],
        noise: f64,
        rates: &Rates,
    ) -> Option<usize> {
        // How far a measurement would lower the variance of the correlation.
        let worth = |j: usize| {
            let doubt = self.doubts[i * self.size + j];
            let signal = doubt * directions[i].height() * directions[j].height();
            doubt * signal / (signal + rates.cross_noise * noise)
        };
        let best = (0..self.size).map(|j| (j, worth(j))).max_by(|a, b| a.1.total_cmp(&b.1));
        best.filter(|&(_, worth)| worth > rates.min_worth).map(|(j, _)| j)
    }

    /// Takes the part `cross` of the loss that the probes of `i` and `j` make only together.
    pub fn learn(
        &mut self,
        (i, j): (usize, usize),
        cross: Option<f64>,
        directions: &mut [Direction],
        noise: f64,
        rates: &Rates,
    ) {
        let doubt = self.doubts[i * self.size + j];
        let Some(cross) = cross else {
            return self.set_doubt(i, j, doubt / 2.0);
        };
        let (first, second) = (&directions[i], &directions[j]);
        let (stiff, soft) = if first.curvature > second.curvature { (i, j) } else { (j, i) };
        let scale = (first.curvature * second.curvature).sqrt();
        let effect = 2.0 * scale * first.probe * second.probe;
        let cross_noise = 4.0 * rates.cross_noise * noise;
        let spread = doubt * effect * effect + cross_noise;
        self.set_doubt(i, j, doubt * cross_noise / spread);
        if cross * cross < rates.significance * noise {
            return;
        }
        let correlation =
            (doubt * effect * cross / spread).clamp(-MAX_CORRELATION, MAX_CORRELATION);
        let (coupling, left) = (correlation * scale, 1.0 - correlation * correlation);
        let gap = directions[stiff].curvature - directions[soft].curvature;
        let tangent = 2.0 * coupling / (gap + libm::hypot(gap, 2.0 * coupling));
        if !tangent.is_finite() {
            return;
        }
        let cos = 1.0 / libm::hypot(1.0, tangent);
        self.rotate(stiff, soft, cos, tangent * cos);
        self.set_doubt(
            i,
            j,
            (self.doubts[i * self.size + j] + rates.cross_doubt * (1.0 - left)) / left,
        );
        for (k, change) in [(stiff, tangent * coupling), (soft, -tangent * coupling)] {
            let direction = &mut directions[k];
            let ratio = direction.curvature / (direction.curvature + change);
            direction.curvature += change;
            direction.variance = (direction.variance * ratio).min(rates.max_variance);
            direction.doubt = (direction.doubt * ratio.max(1.0)).min(rates.max_doubt);
        }
    }

    /// Turns directions `i` and `j` in their plane.
    fn rotate(&mut self, i: usize, j: usize, cos: f64, sin: f64) {
        for k in 0..self.size {
            let (at_i, at_j) = (i * self.size + k, j * self.size + k);
            let (a, b) = (self.basis[at_i], self.basis[at_j]);
            (self.basis[at_i], self.basis[at_j]) = (cos * a + sin * b, cos * b - sin * a);
            if k != i && k != j {
                let (a, b) = (self.doubts[at_i], self.doubts[at_j]);
                self.set_doubt(i, k, a.max(sin * sin * b));
                self.set_doubt(j, k, b.max(sin * sin * a));
            }
        }
    }

    /// Lets what is known about direction `i`'s pairs age by `amount`.
    pub fn age(&mut self, i: usize, amount: f64) {
        for j in 0..self.size {
            let doubt = self.doubts[i * self.size + j];
            if doubt > 0.0 {
                self.set_doubt(i, j, doubt + amount * self.prior);
            }
        }
    }

    fn set_doubt(&mut self, i: usize, j: usize, doubt: f64) {
        if self.doubts[i * self.size + j] > 0.0 {
            let doubt = doubt.clamp(1e-9, 0.8);
            (self.doubts[i * self.size + j], self.doubts[j * self.size + i]) = (doubt, doubt);
        }
    }

    /// Turns direction `i` back onto its axis, so that the others can slide along an edge of the
    /// space.
    pub fn straighten(&mut self, i: usize, directions: &mut [Direction]) {
        for j in (0..self.size).filter(|&j| j != i) {
            let (own, other) = (self.basis[i * self.size + i], self.basis[j * self.size + i]);
            if other != 0.0 {
                let length = libm::hypot(own, other);
                self.rotate(i, j, own / length, other / length);
                self.basis[j * self.size + i] = 0.0;
                let share = (other / length).powi(2);
                let shift = share * (directions[j].curvature - directions[i].curvature);
                directions[i].curvature += shift;
                directions[j].curvature -= shift;
            }
        }
    }
}
