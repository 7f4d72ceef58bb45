//! The promise, against an adversary who sees each point before choosing its loss.

use noworse::Result;
use noworse::convex::vector::{add_scaled, dot, norm, squared_distance};
use noworse::convex::{Bounds, Conservative, Crdg, Domain, Learner, Loss, Player};
use noworse::guard::Promise;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::problem::*;

/// `base + max(−depth, slope · (x − default))`, cut at `top` if that is set.
struct Ramp {
    default: Vec<f64>,
    slope: Vec<f64>,
    base: f64,
    depth: f64,
    top: f64,
}

impl Ramp {
    fn rise(&self, point: &[f64]) -> f64 {
        let mut offset = point.to_vec();
        add_scaled(&mut offset, -1.0, &self.default);
        dot(&self.slope, &offset)
    }
}

impl Loss for Ramp {
    fn value(&self, point: &[f64]) -> Result<f64> {
        Ok((self.base + self.rise(point).max(-self.depth)).min(self.top))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        add_scaled(gradient, f64::from(self.rise(point) >= -self.depth), &self.slope);
        self.value(point)
    }
}

type SetDefault<P> = fn(&mut P, &[f64]) -> Result<()>;

/// Lures the player away from the default, then charges the most that the bounds allow, at the
/// least loss for the default. Rechecks the promise with plain sums, and returns how near it came
/// to breaking after the first round, as a share of the room given so far.
fn attack<P: Player>(
    mut player: P,
    domain: &Domain,
    promise: Promise,
    top: f64,
    set_default: Option<SetDefault<P>>,
) -> f64 {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let mut default = poor_default(domain);
    let (mut total, mut default_total, mut nearest) = (0.0, 0.0, f64::MAX);
    for round in 0..600 {
        if let Some(set_default) = set_default {
            default.iter_mut().for_each(|x| *x += rng.random_range(-0.1..0.1));
            domain.project(&mut default).unwrap();
            set_default(&mut player, &default).unwrap();
        }
        let (point, lure) = (player.next_point(), round % 200 < 40);
        let mut away = point.clone();
        add_scaled(&mut away, -1.0, &default);
        if lure || squared_distance(&point, &default) < 1e-200 {
            away = vec![-1.0, 1.0, -1.0];
        }
        let slope = away.iter().map(|x| G * x / norm(&away)).collect();
        let depth = if lure { 0.01 } else { 0.0 };
        let ramp = Ramp { default: default.clone(), slope, base: MIN_LOSS + depth, depth, top };
        assert_eq!(player.play(&ramp).unwrap().breach, None, "in round {round}");

        total += ramp.value(&point).unwrap();
        default_total += ramp.base;
        let room = (1.0 + promise.alpha()) * default_total + promise.allowance() - total;
        assert!(room >= 0.0, "the promise broke by {room} in round {round} under {promise:?}");
        nearest = nearest.min(room / (promise.alpha() * default_total + promise.allowance()));
    }
    nearest
}

fn promises() -> [Promise; 4] {
    [(0.01, 0.0), (0.3, 0.0), (0.0, 2.5), (0.0, 0.0)]
        .map(|(a, b)| Promise::new(a, b, None).unwrap())
}

/// Attacks both wrappers around `learner`, with a fixed default and a moving one.
pub fn keeps_the_promise<L: Learner + Clone>(learner: &L) {
    let (domain, top) = (learner.domain(), BOUNDS.max_loss.unwrap());
    for promise in promises() {
        for moving in [None, Some(Conservative::set_default as SetDefault<_>)] {
            let (default, bounds) = (poor_default(domain), Bounds { max_loss: None, ..BOUNDS });
            let cp = Conservative::projection(learner.clone(), default.clone(), promise, bounds);
            attack(cp.unwrap(), domain, promise, f64::INFINITY, moving);
            let cs = Conservative::switching(learner.clone(), default, promise, BOUNDS);
            attack(cs.unwrap(), domain, promise, top, moving);
        }
    }
}

#[test]
fn crdg_keeps_the_promise() {
    for domain in [cube(), ball(), simplex(), polytope(), space()] {
        for promise in promises() {
            for moving in [None, Some(Crdg::set_default as SetDefault<_>)] {
                let crdg = Crdg::new(domain.clone(), poor_default(&domain), promise, G, MIN_LOSS);
                attack(crdg.unwrap(), &domain, promise, f64::INFINITY, moving);
            }
        }
    }
}

#[test]
fn the_adversary_takes_all_of_the_budget_and_beats_a_bare_learner() {
    let learner = noworse::convex::Ogd::tuned(cube(), G).unwrap();
    let (default, promise) = (poor_default(&cube()), promises()[0]);
    let bounds = Bounds { max_loss: None, ..BOUNDS };
    let cp = Conservative::projection(learner.clone(), default, promise, bounds).unwrap();
    assert!(attack(cp, &cube(), promise, f64::INFINITY, None) < 1e-5);
    let bare = std::panic::catch_unwind(|| attack(learner, &cube(), promise, f64::INFINITY, None));
    assert!(bare.is_err());
}
