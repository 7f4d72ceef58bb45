//! Closed convex sets, and exact projections on them.

mod ball;
mod metric;
mod polytope;
mod simplex;

use serde::{Deserialize, Serialize};

use super::check::{self, FAR};
use super::vector::{largest, norm, squared_distance};
use crate::{Error, Result};
pub(crate) use polytope::Polytope;

/// The most dimensions of a domain.
const MAX_DIMENSION: usize = 1 << 28;

/// How far outside a curved or slanted boundary rounding may leave a point, relative to its size.
const TOLERANCE: f64 = 1e-9;

/// The set in which a learner picks its points.
///
/// ```
/// use noworse::convex::Domain;
///
/// let mut point = [1.0, 0.5, -2.0];
/// Domain::simplex(3)?.project(&mut point)?;
/// assert_eq!(point, [0.75, 0.25, 0.0]);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Domain(pub(crate) Shape);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    Space { dimension: usize },
    Box { lower: Vec<f64>, upper: Vec<f64> },
    Ball { center: Vec<f64>, radius: f64 },
    Simplex { dimension: usize },
    Polytope(Polytope),
}

impl Domain {
    /// All of space.
    pub fn space(dimension: usize) -> Result<Self> {
        Ok(Self(Shape::Space { dimension: check::dimension(dimension, MAX_DIMENSION)? }))
    }

    /// The points between `lower` and `upper` in every coordinate.
    pub fn boxed(lower: Vec<f64>, upper: Vec<f64>) -> Result<Self> {
        check::length("upper", upper.len(), check::dimension(lower.len(), MAX_DIMENSION)?)?;
        check::settings("lower", &lower)?;
        check::settings("upper", &upper)?;
        if let Some((low, high)) = lower.iter().zip(&upper).find(|(low, high)| low > high) {
            return Err(Error::option("upper", format!("at least lower ({low})"), high));
        }
        Ok(Self(Shape::Box { lower, upper }))
    }

    /// The box with the same ends in every coordinate.
    pub fn cube(dimension: usize, lower: f64, upper: f64) -> Result<Self> {
        check::dimension(dimension, MAX_DIMENSION)?;
        Self::boxed(vec![lower; dimension], vec![upper; dimension])
    }

    /// The points within `radius` of `center`.
    pub fn ball(center: Vec<f64>, radius: f64) -> Result<Self> {
        check::dimension(center.len(), MAX_DIMENSION)?;
        check::settings("center", &center)?;
        Ok(Self(Shape::Ball { center, radius: check::positive("radius", radius)? }))
    }

    /// The points whose coordinates are non-negative and sum to 1.
    pub fn simplex(dimension: usize) -> Result<Self> {
        Ok(Self(Shape::Simplex { dimension: check::dimension(dimension, MAX_DIMENSION)? }))
    }

    /// The points x with `normals[j] · x ≤ limits[j]` for every face j. It may be unbounded, but
    /// not empty.
    pub fn polytope(normals: &[Vec<f64>], limits: &[f64]) -> Result<Self> {
        Ok(Self(Shape::Polytope(Polytope::new(normals, limits)?)))
    }

    /// The number of coordinates.
    #[inline]
    pub fn dimension(&self) -> usize {
        match &self.0 {
            Shape::Space { dimension } | Shape::Simplex { dimension } => *dimension,
            Shape::Box { lower: point, .. } | Shape::Ball { center: point, .. } => point.len(),
            Shape::Polytope(polytope) => polytope.inside().len(),
        }
    }

    /// Where learners start: the middle, or for space and a polytope the point nearest the origin.
    pub fn center(&self) -> Vec<f64> {
        match &self.0 {
            Shape::Space { dimension } => vec![0.0; *dimension],
            Shape::Box { lower, upper } => {
                lower.iter().zip(upper).map(|(low, high)| low.midpoint(*high)).collect()
            }
            Shape::Ball { center, .. } => center.clone(),
            Shape::Simplex { dimension } => vec![1.0 / *dimension as f64; *dimension],
            Shape::Polytope(polytope) => polytope.inside().to_vec(),
        }
    }

    /// The lowest and highest value of each coordinate, or `None` if the domain is unbounded.
    pub fn extent(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        match &self.0 {
            Shape::Space { .. } => None,
            Shape::Box { lower, upper } => Some((lower.clone(), upper.clone())),
            Shape::Ball { center, radius } => {
                Some(center.iter().map(|x| (x - radius, x + radius)).unzip())
            }
            Shape::Simplex { dimension } => Some((vec![0.0; *dimension], vec![1.0; *dimension])),
            Shape::Polytope(polytope) => polytope.extent(),
        }
    }

    /// The largest distance between two points (for a polytope, that of its bounding box), or
    /// `None` if the domain is unbounded.
    pub fn diameter(&self) -> Option<f64> {
        match &self.0 {
            Shape::Ball { radius, .. } => Some(2.0 * radius),
            Shape::Simplex { .. } => Some(std::f64::consts::SQRT_2),
            _ => self.extent().map(|(lower, upper)| squared_distance(&lower, &upper).sqrt()),
        }
    }

    /// Whether `point` has the right length and lies in the domain, up to rounding.
    #[inline]
    pub fn contains(&self, point: &[f64]) -> bool {
        point.len() == self.dimension()
            && match &self.0 {
                Shape::Space { .. } => point.iter().fold(true, |all, x| all & (x.abs() <= FAR)),
                Shape::Box { lower, upper } => (point.iter().zip(lower).zip(upper))
                    .fold(true, |all, ((x, low), high)| all & (low <= x) & (x <= high)),
                Shape::Ball { center, radius } => {
                    let rounding = TOLERANCE * radius + 4.0 * f64::EPSILON * norm(center);
                    squared_distance(point, center).sqrt() <= radius + rounding
                }
                Shape::Simplex { .. } => {
                    point.iter().all(|&x| x >= 0.0)
                        && (point.iter().sum::<f64>() - 1.0).abs() <= TOLERANCE
                }
                Shape::Polytope(polytope) => {
                    let size = largest(point);
                    size <= FAR && polytope.holds(point, TOLERANCE * size)
                }
            }
    }

    /// Moves `point` to the nearest point of the domain.
    pub fn project(&self, point: &mut [f64]) -> Result<()> {
        check::point("point", point, self.dimension())?;
        self.pull_in(point, None);
        Ok(())
    }

    /// Refuses a point that is not in the domain.
    pub(crate) fn check_member(&self, field: &str, point: &[f64]) -> Result<()> {
        check::point(field, point, self.dimension())?;
        if self.contains(point) {
            return Ok(());
        }
        let mut nearest = point.to_vec();
        self.pull_in(&mut nearest, None);
        let distance = squared_distance(point, &nearest).sqrt();
        Err(Error::value(field, "in the domain", format!("at distance {distance:.3e} from it")))
    }

    /// Whether each coordinate is constrained by itself.
    pub(crate) fn is_separable(&self) -> bool {
        matches!(self.0, Shape::Space { .. } | Shape::Box { .. })
    }

    /// The nearest value to `x` that coordinate `i` of a separable domain may take.
    #[inline]
    pub(crate) fn clamp(&self, i: usize, x: f64) -> f64 {
        match &self.0 {
            Shape::Box { lower, upper } => clamp(x, lower[i], upper[i]),
            _ => clamp(x, -FAR, FAR),
        }
    }

    /// Projects a finite `point`, which was in the domain until the coordinates `moved` changed.
    #[inline]
    pub(crate) fn pull_in(&self, point: &mut [f64], moved: Option<&[u32]>) {
        match (&self.0, moved) {
            (Shape::Space { .. }, _) => {}
            (Shape::Box { lower, upper }, None) => (point.iter_mut().zip(lower).zip(upper))
                .for_each(|((x, &low), &high)| *x = clamp(*x, low, high)),
            (Shape::Box { lower, upper }, Some(moved)) => (moved.iter().map(|&i| i as usize))
                .for_each(|i| point[i] = clamp(point[i], lower[i], upper[i])),
            (Shape::Ball { center, radius }, _) => ball::project(point, center, *radius),
            (Shape::Simplex { .. }, _) => simplex::project(point, |_| 1.0),
            (Shape::Polytope(polytope), _) => polytope.project(point),
        }
    }
}

/// `f64::clamp` without its check of the ends, which would keep loops from being vectorised.
#[inline(always)]
fn clamp(x: f64, low: f64, high: f64) -> f64 {
    let x = if x < low { low } else { x };
    if x > high { high } else { x }
}
