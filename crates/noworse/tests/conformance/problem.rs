//! Domains, and seeded losses on them whose constants are known.

use noworse::Result;
use noworse::convex::vector::{add_scaled, squared_distance};
use noworse::convex::{Bounds, Domain, Loss};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const DIMENSION: usize = 3;

/// Every bounded domain and every target lies within 1 of the origin, so they are 2 apart at most.
pub const G: f64 = 2.0;
pub const MIN_LOSS: f64 = 1.0;
pub const BOUNDS: Bounds =
    Bounds { gradient: Some(G), diameter: None, min_loss: Some(MIN_LOSS), max_loss: Some(3.0) };

pub fn cube() -> Domain {
    Domain::boxed(vec![-0.5, -0.25, -0.5], vec![0.5, 0.5, 0.25]).unwrap()
}

pub fn ball() -> Domain {
    Domain::ball(vec![0.1, 0.0, 0.0], 0.6).unwrap()
}

pub fn simplex() -> Domain {
    Domain::simplex(DIMENSION).unwrap()
}

pub fn polytope() -> Domain {
    let normals = [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0], [1.0, 1.0, 1.0]];
    Domain::polytope(&normals.map(Vec::from), &[0.2, 0.2, 0.2, 0.3]).unwrap()
}

pub fn space() -> Domain {
    Domain::space(DIMENSION).unwrap()
}

/// 1 + ½‖x − target‖² within G of the target, and growing at slope G beyond. On the bounded
/// domains it is 1-strongly convex and ¼-exp-concave.
pub struct Bowl(pub Vec<f64>);

impl Loss for Bowl {
    fn value(&self, point: &[f64]) -> Result<f64> {
        let distance = squared_distance(point, &self.0).sqrt();
        let near = distance.min(G);
        Ok(MIN_LOSS + near * (distance - near / 2.0))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let share = (G / squared_distance(point, &self.0).sqrt()).min(1.0);
        add_scaled(gradient, share, point);
        add_scaled(gradient, -share, &self.0);
        self.value(point)
    }
}

/// Bowls around a point that lies outside every bounded domain.
pub fn bowls(seed: u64, rounds: usize) -> Vec<Bowl> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut target = || [0.45, -0.45, 0.3].map(|x| x + rng.random_range(-0.15..0.15));
    (0..rounds).map(|_| Bowl(target().into())).collect()
}

/// The point of `domain` with the least total loss.
pub fn best(domain: &Domain, bowls: &[Bowl]) -> Vec<f64> {
    let mut mean = vec![0.0; DIMENSION];
    bowls.iter().for_each(|bowl| add_scaled(&mut mean, 1.0 / bowls.len() as f64, &bowl.0));
    domain.project(&mut mean).unwrap();
    mean
}

/// A point of `domain` that is far from the best.
pub fn poor_default(domain: &Domain) -> Vec<f64> {
    let mut point = vec![-0.5, 0.5, -0.5];
    domain.project(&mut point).unwrap();
    point
}

/// A loss that gives fixed answers, which may be faulty.
pub struct Scripted {
    pub value: Result<f64>,
    pub slope: f64,
    pub support: Option<Vec<u32>>,
}

impl Loss for Scripted {
    fn value(&self, _: &[f64]) -> Result<f64> {
        self.value.clone()
    }

    fn gradient(&self, _: &[f64], gradient: &mut [f64]) -> Result<f64> {
        gradient.fill(self.slope);
        self.value.clone()
    }

    fn support(&self) -> Option<&[u32]> {
        self.support.as_deref()
    }
}

/// A bowl in the coordinates of `support`, shown either as a sparse loss or as a dense one.
pub struct Partial {
    pub bowl: Bowl,
    pub support: Vec<u32>,
    pub sparse: bool,
}

impl Partial {
    fn seen(&self, point: &[f64]) -> Vec<f64> {
        if self.sparse {
            point.to_vec()
        } else {
            self.support.iter().map(|&i| point[i as usize]).collect()
        }
    }
}

impl Loss for Partial {
    fn value(&self, point: &[f64]) -> Result<f64> {
        self.bowl.value(&self.seen(point))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let mut slopes = vec![0.0; self.support.len()];
        let value = self.bowl.gradient(&self.seen(point), &mut slopes)?;
        for (k, (&i, slope)) in self.support.iter().zip(slopes).enumerate() {
            gradient[if self.sparse { k } else { i as usize }] = slope;
        }
        Ok(value)
    }

    fn support(&self) -> Option<&[u32]> {
        self.sparse.then_some(&self.support)
    }
}
