//! Projections in a learner's own norm.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::{Domain, Polytope, Shape, ball, simplex};
use crate::convex::check;
use crate::convex::vector::{add_scaled, largest, multiply};
use crate::{Error, Result};

/// Added to a diagonal, relatively, so that rounding cannot make a definite matrix indefinite.
const RIDGE: f64 = 1e-13;

impl Domain {
    /// Moves `point`, which is in the domain, to the x in the domain that minimises
    /// ½ xᵀ A x − `linear` · x. With `linear` = A y, that is the projection of y in the norm of A.
    ///
    /// `matrix` holds the symmetric, positive definite A, row by row. On a box or simplex the
    /// search starts from the faces that `point` rests on, so the last answer makes it quick.
    pub fn minimize_quadratic(
        &self,
        matrix: &[f64],
        linear: &[f64],
        point: &mut [f64],
    ) -> Result<()> {
        self.check_member("point", point)?;
        check::point("linear", linear, point.len())?;
        check::point("matrix", matrix, point.len() * point.len())?;
        let mut slope = multiply(matrix, point);
        add_scaled(&mut slope, -1.0, linear);
        point.copy_from_slice(&self.newton_step(matrix, &slope, point)?);
        Ok(())
    }

    /// The x in the domain that minimises `slope` · (x − `from`) + ½ (x − `from`)ᵀ A (x − `from`).
    pub(crate) fn newton_step(
        &self,
        matrix: &[f64],
        slope: &[f64],
        from: &[f64],
    ) -> Result<Vec<f64>> {
        let dimension = from.len();
        let all: Vec<usize> = (0..dimension).collect();
        let unconstrained = |factors: &Cholesky<f64, Dyn>| {
            DVector::from_column_slice(from) - factors.solve(&DVector::from_column_slice(slope))
        };
        let mut point = match &self.0 {
            Shape::Space { .. } => unconstrained(&factor(matrix, dimension, &all)?).data.into(),
            Shape::Box { lower, upper } => {
                descend(matrix, slope, from, |i| (lower[i], upper[i]), false)?
            }
            Shape::Simplex { .. } => {
                let mut point = descend(matrix, slope, from, |_| (0.0, f64::INFINITY), true)?;
                simplex::normalise(&mut point);
                return check::point("the step", &point, dimension).map(|()| point);
            }
            Shape::Ball { center, radius } => {
                let target = unconstrained(&factor(matrix, dimension, &all)?);
                let center = DVector::from_column_slice(center);
                let axes = DMatrix::from_row_slice(dimension, dimension, matrix).symmetric_eigen();
                let least = RIDGE * axes.eigenvalues.max();
                let weights = axes.eigenvalues.map(|value| value.max(least));
                let mut offset = axes.eigenvectors.tr_mul(&(target - &center));
                ball::project_weighted(offset.as_mut_slice(), *radius, weights.as_slice());
                (center + axes.eigenvectors * offset).data.into()
            }
            Shape::Polytope(polytope) => {
                // With A = L Lᵀ, the norm of A is the Euclidean norm of Lᵀ x.
                let factors = factor(matrix, dimension, &all)?;
                let (target, lower) = (unconstrained(&factors), factors.unpack());
                let solve = |normal: &[f64]| -> Vec<f64> {
                    let normal = DVector::from_column_slice(normal);
                    lower.solve_lower_triangular_unchecked(&normal).data.into()
                };
                let inside = lower.tr_mul(&DVector::from_column_slice(from)).data.into();
                let mut image = lower.tr_mul(&target);
                transformed(polytope, solve, inside).project(image.as_mut_slice());
                lower.tr_solve_lower_triangular_unchecked(&image).data.into()
            }
        };
        check::point("the step", &point, dimension)?;
        self.pull_in(&mut point, None);
        Ok(point)
    }

    /// Projects a finite `point` in the norm √(Σ wᵢ xᵢ²), for positive `weights`.
    pub(crate) fn pull_in_weighted(&self, point: &mut [f64], weights: &[f64]) {
        match &self.0 {
            Shape::Space { .. } | Shape::Box { .. } => {}
            Shape::Simplex { .. } => return simplex::project(point, |i| weights[i]),
            Shape::Ball { center, radius } => {
                add_scaled(point, -1.0, center);
                ball::project_weighted(point, *radius, weights);
                add_scaled(point, 1.0, center);
            }
            Shape::Polytope(polytope) => {
                let roots: Vec<f64> = weights.iter().map(|w| w.sqrt()).collect();
                let times = |x: &[f64]| x.iter().zip(&roots).map(|(x, r)| x * r).collect();
                let over = |x: &[f64]| x.iter().zip(&roots).map(|(x, r)| x / r).collect();
                let mut image: Vec<f64> = times(point);
                transformed(polytope, over, times(polytope.inside())).project(&mut image);
                point.copy_from_slice(&over(&image));
            }
        }
        self.pull_in(point, None);
    }
}

/// `polytope` in other coordinates, in which `inside` is a point of it.
fn transformed(
    polytope: &Polytope,
    map_normal: impl Fn(&[f64]) -> Vec<f64>,
    inside: Vec<f64>,
) -> Polytope {
    let normals = polytope.faces().flat_map(|(normal, _)| map_normal(normal)).collect();
    Polytope::scaled(normals, polytope.faces().map(|(_, limit)| limit).collect(), inside)
}

/// The Cholesky factors of the rows and columns `kept`.
fn factor(matrix: &[f64], dimension: usize, kept: &[usize]) -> Result<Cholesky<f64, Dyn>> {
    let entry = |i: usize, j: usize| {
        matrix[kept[j] * dimension + kept[i]] * if i == j { 1.0 + RIDGE } else { 1.0 }
    };
    (DMatrix::from_fn(kept.len(), kept.len(), entry).cholesky())
        .ok_or_else(|| Error::value("matrix", "positive definite", "not"))
}

/// The primal active-set method, for coordinates between `ends` and, with `keep_sum`, a fixed sum.
fn descend(
    matrix: &[f64],
    slope: &[f64],
    from: &[f64],
    ends: impl Fn(usize) -> (f64, f64),
    keep_sum: bool,
) -> Result<Vec<f64>> {
    let dimension = from.len();
    let (mut point, mut slope) = (from.to_vec(), slope.to_vec());
    let mut free: Vec<usize> =
        (0..dimension).filter(|&i| ends(i).0 < point[i] && point[i] < ends(i).1).collect();
    let noise = 1e-12 * largest(&slope);
    for _ in 0..50 + 10 * dimension {
        // The best step of the free coordinates; `price` is the multiplier of the sum.
        let factors = factor(matrix, dimension, &free)?;
        let mut step = factors.solve(&DVector::from_fn(free.len(), |k, _| -slope[free[k]]));
        let mut price = 0.0;
        if keep_sum {
            let even = factors.solve(&DVector::repeat(free.len(), 1.0));
            price = step.sum() / even.sum();
            step.axpy(-price, &even, 1.0);
            step.add_scalar_mut(-step.mean());
        }

        let end = |k: usize| if step[k] < 0.0 { ends(free[k]).0 } else { ends(free[k]).1 };
        let blocked = (0..free.len())
            .filter(|&k| step[k] != 0.0)
            .map(|k| ((end(k) - point[free[k]]) / step[k], k))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|&(share, _)| share < 1.0);
        let share = blocked.map_or(1.0, |(share, _)| share);
        for (&i, step) in free.iter().zip(&step) {
            point[i] = super::clamp(point[i] + share * step, ends(i).0, ends(i).1);
            add_scaled(&mut slope, share * step, &matrix[i * dimension..][..dimension]);
        }
        if let Some((_, k)) = blocked {
            point[free[k]] = end(k);
            free.remove(k);
            continue;
        }

        let inward = |i: usize| if point[i] > ends(i).0 { 1.0 } else { -1.0 } * (slope[i] + price);
        let pulled = (0..dimension)
            .filter(|&i| ends(i).0 < ends(i).1 && free.binary_search(&i).is_err())
            .max_by(|&i, &j| inward(i).total_cmp(&inward(j)))
            .filter(|&i| inward(i) > noise);
        let Some(i) = pulled else { break };
        free.insert(free.partition_point(|&j| j < i), i);
    }
    Ok(point)
}
