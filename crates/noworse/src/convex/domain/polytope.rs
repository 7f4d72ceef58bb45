//! An intersection of half-spaces, and the projection on it.

use serde::{Deserialize, Serialize};

use crate::convex::check;
use crate::convex::vector::{add_scaled, dot, largest, norm, scale};
use crate::{Error, Result};

/// A face counts as violated beyond this share of the size of the numbers involved.
const ROUNDING: f64 = 1e-13;

/// A unit normal with less than this outside the span of others depends on them.
const DEPENDENT: f64 = 1e-11;

/// A polytope that reaches this many times further than its furthest face counts as unbounded.
const UNBOUNDED: f64 = 1e9;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Polytope {
    /// One unit normal after another.
    normals: Vec<f64>,
    limits: Vec<f64>,
    /// The point nearest the origin.
    inside: Vec<f64>,
}

impl Polytope {
    pub(super) fn new(normals: &[Vec<f64>], limits: &[f64]) -> Result<Self> {
        let Some(first) = normals.first() else {
            return Err(Error::option("normals", "at least one face", "empty"));
        };
        let dimension = check::dimension(first.len(), super::MAX_DIMENSION)?;
        check::length("limits", limits.len(), normals.len())?;
        check::settings("limits", limits)?;
        for normal in normals {
            check::length("each normal", normal.len(), dimension)?;
            check::settings("normals", normal)?;
            check::positive("the length of each normal", norm(normal))?;
        }
        let mut polytope = Self::scaled(normals.concat(), limits.to_vec(), vec![0.0; dimension]);
        let mut inside = vec![0.0; dimension];
        if !polytope.search(&mut inside) {
            return Err(Error::option("the polytope", "a set with a point in it", "empty"));
        }
        polytope.inside = inside;
        Ok(polytope)
    }

    /// Scales the faces to unit normals.
    pub(super) fn scaled(mut normals: Vec<f64>, mut limits: Vec<f64>, inside: Vec<f64>) -> Self {
        for (normal, limit) in normals.chunks_exact_mut(inside.len()).zip(&mut limits) {
            let length = norm(normal);
            normal.iter_mut().for_each(|x| *x /= length);
            *limit /= length;
        }
        Self { normals, limits, inside }
    }

    pub(super) fn inside(&self) -> &[f64] {
        &self.inside
    }

    /// Each face's unit normal and limit.
    pub(crate) fn faces(&self) -> impl ExactSizeIterator<Item = (&[f64], f64)> {
        self.normals.chunks_exact(self.inside.len()).zip(self.limits.iter().copied())
    }

    pub(super) fn holds(&self, point: &[f64], tolerance: f64) -> bool {
        self.faces().all(|(normal, limit)| dot(normal, point) - limit <= tolerance)
    }

    pub(super) fn project(&self, point: &mut [f64]) {
        if !self.search(point) {
            self.retreat(point);
        }
    }

    /// Moves `point` straight towards the inside until it is in. Only faces that rounding cannot
    /// tell apart make this necessary.
    fn retreat(&self, point: &mut [f64]) {
        let share = self.faces().fold(1.0, |share: f64, (normal, limit)| {
            let (from, to) = (dot(normal, &self.inside), dot(normal, point));
            if to > limit { share.min(((limit - from) / (to - from)).max(0.0)) } else { share }
        });
        point.iter_mut().zip(&self.inside).for_each(|(x, c)| *x = c + share * (*x - c));
    }

    /// Solves 2d linear programs by proximal steps, which end at a vertex after finitely many.
    pub(super) fn extent(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        let size = Some(largest(&self.limits)).filter(|&size| size > 0.0).unwrap_or(1.0);
        let furthest = |i: usize, sign: f64| {
            let (mut point, mut stride) = (self.inside.clone(), size);
            while stride < UNBOUNDED * size {
                let before = point.clone();
                point[i] += sign * stride;
                self.project(&mut point);
                if point.iter().zip(before).all(|(x, was)| (x - was).abs() <= 1e-11 * stride) {
                    return Some(point[i]);
                }
                stride *= 4.0;
            }
            None
        };
        (0..self.inside.len()).map(|i| furthest(i, -1.0).zip(furthest(i, 1.0))).collect()
    }

    /// Projects by the dual active-set method of Goldfarb and Idnani: take in the most violated
    /// face, and let go of any whose multiplier falls to zero on the way. False if no point is left.
    fn search(&self, point: &mut [f64]) -> bool {
        let mut active = ActiveFaces::default();
        for _ in 0..100 + 20 * self.limits.len() {
            let size = largest(point);
            let excess = |(normal, limit): (&[f64], f64)| dot(normal, point) - limit;
            let worst = self.faces().map(|face| (excess(face), face));
            let (mut excess, (normal, _)) =
                worst.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a polytope has a face");
            if excess <= ROUNDING * size {
                return true;
            }
            let mut multiplier = 0.0;
            loop {
                let (along, across) = active.split(normal);
                let shares = active.shares(&along);
                let room = norm(&across);
                let full = (room > DEPENDENT).then(|| excess / (room * room));
                let release = (active.multipliers.iter().zip(&shares).enumerate())
                    .filter(|(_, (_, share))| **share > DEPENDENT)
                    .map(|(k, (multiplier, share))| (multiplier / share, k))
                    .min_by(|a, b| a.0.total_cmp(&b.0))
                    .filter(|&(step, _)| full.is_none_or(|full| step < full));
                let Some(step) = release.map(|(step, _)| step).or(full) else {
                    return self.holds(point, super::TOLERANCE * size);
                };
                if full.is_some() {
                    add_scaled(point, -step, &across);
                    excess -= step * room * room;
                }
                add_scaled(&mut active.multipliers, -step, &shares);
                multiplier += step;
                match release {
                    Some((_, k)) => active.remove(k),
                    None => break,
                }
            }
            active.push(normal, multiplier);
        }
        false
    }
}

/// The faces that the point rests on, with the QR factors of their normals.
#[derive(Default)]
struct ActiveFaces<'a> {
    normals: Vec<&'a [f64]>,
    multipliers: Vec<f64>,
    basis: Vec<Vec<f64>>,
    /// Each normal in terms of the basis.
    columns: Vec<Vec<f64>>,
}

impl<'a> ActiveFaces<'a> {
    /// `normal` in terms of the basis, and what is left of it. Two passes keep them orthogonal.
    fn split(&self, normal: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut along, mut across) = (vec![0.0; self.basis.len()], normal.to_vec());
        for _ in 0..2 {
            for (along, unit) in along.iter_mut().zip(&self.basis) {
                let part = dot(unit, &across);
                add_scaled(&mut across, -part, unit);
                *along += part;
            }
        }
        (along, across)
    }

    /// A vector given in terms of the basis, in terms of the normals.
    fn shares(&self, along: &[f64]) -> Vec<f64> {
        let mut shares = along.to_vec();
        for (k, column) in self.columns.iter().enumerate().rev() {
            shares[k] /= column[k];
            let share = shares[k];
            add_scaled(&mut shares[..k], -share, column);
        }
        shares
    }

    fn push(&mut self, normal: &'a [f64], multiplier: f64) {
        let (mut column, mut unit) = self.split(normal);
        let length = norm(&unit);
        scale(&mut unit, 1.0 / length);
        column.push(length);
        self.normals.push(normal);
        self.multipliers.push(multiplier);
        self.basis.push(unit);
        self.columns.push(column);
    }

    fn remove(&mut self, k: usize) {
        let later = self.normals.split_off(k).into_iter().zip(self.multipliers.split_off(k));
        self.basis.truncate(k);
        self.columns.truncate(k);
        later.skip(1).for_each(|(normal, multiplier)| self.push(normal, multiplier));
    }
}
