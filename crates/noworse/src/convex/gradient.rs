//! What a learner is told after a round.

use super::check::{self, HUGE};
use super::vector;
use crate::{Error, Result};

/// A checked gradient, dense or sparse, of a loss that counts with some [`weight`](Self::weight).
#[derive(Debug, Clone, Copy)]
pub struct Gradient<'a> {
    dimension: usize,
    support: Option<&'a [u32]>,
    values: &'a [f64],
    norm: f64,
    weight: f64,
}

impl<'a> Gradient<'a> {
    /// A gradient with a value for every coordinate.
    #[inline]
    pub fn dense(values: &'a [f64]) -> Result<Self> {
        Self::on(values.len(), None, values)
    }

    /// A gradient that is zero outside `support`, which is in rising order.
    pub fn sparse(dimension: usize, support: &'a [u32], values: &'a [f64]) -> Result<Self> {
        check::support(support, dimension)?;
        check::length("gradient", values.len(), support.len())?;
        Self::on(dimension, Some(support), values)
    }

    /// For a support that is already checked.
    #[inline]
    pub(crate) fn on(
        dimension: usize,
        support: Option<&'a [u32]>,
        values: &'a [f64],
    ) -> Result<Self> {
        let norm = vector::norm(values);
        if norm <= HUGE {
            Ok(Self { dimension, support, values, norm, weight: 1.0 })
        } else {
            Err(Error::value("the gradient's norm", "at most 1e50", format_args!("{norm:e}")))
        }
    }

    /// The gradient of `weight` times the loss, for a weight from 0 to 1.
    #[inline]
    pub fn weighted(self, weight: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&weight) {
            return Err(Error::value("weight", "from 0 to 1", weight));
        }
        Ok(Self { weight: self.weight * weight, ..self })
    }

    /// The share of the loss that counts: 1, or 1 − β under Conservative Projection. Every other
    /// method has already applied it.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The Euclidean norm.
    pub fn norm(&self) -> f64 {
        self.weight * self.norm
    }

    /// The coordinates that may differ from zero, or `None` for all.
    pub fn support(&self) -> Option<&'a [u32]> {
        self.support
    }

    /// Refuses a gradient of another dimension.
    #[inline]
    pub fn check_dimension(&self, dimension: usize) -> Result<()> {
        check::length("gradient", self.dimension, dimension)
    }

    /// Calls `visit` with each coordinate of the support and its value.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        let values = self.values.iter().map(|value| self.weight * value);
        match self.support {
            None => values.enumerate().for_each(|(i, value)| visit(i, value)),
            Some(support) => values.zip(support).for_each(|(value, &i)| visit(i as usize, value)),
        }
    }

    /// Adds `factor` times the gradient to `point`, which has its dimension.
    #[inline]
    pub fn add_to(&self, point: &mut [f64], factor: f64) {
        match self.support {
            None => vector::add_scaled(point, factor * self.weight, self.values),
            Some(_) => {
                let factor = factor * self.weight;
                Self { weight: factor, ..*self }.for_each(|i, step| point[i] += step);
            }
        }
    }

    /// The value of every coordinate.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut dense = vec![0.0; self.dimension];
        self.add_to(&mut dense, 1.0);
        dense
    }
}
