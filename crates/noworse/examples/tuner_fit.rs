//! Refits the tuner's constants on random problems, never on the standard ones.
//!
//! `cargo run --release --example tuner_fit PAIRS [START.json] > rates.json`
//!
//! It is stochastic gradient descent on the mean log regret: each step runs one new problem with
//! the constants' logarithms pushed one way and then the other. The result is the mean of the
//! second half of the steps.

#[path = "../tests/tuner/problems.rs"]
mod problems;

use noworse::tuner::{GuardKind, Newton, Rates, Tuner};
use problems::{Family::*, Problem};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value};

const STEP: f64 = 0.025;

/// How far a constant's logarithm is pushed. Results are touchy about a few.
fn push_size(name: &str) -> f64 {
    let touchy = ["calm", "overshoot", "reach_power", "curvature_fall", "max_gain"];
    if touchy.contains(&name) { 0.1 } else { 0.3 }
}

fn log_uniform(random: &mut ChaCha8Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(random.random())
}

fn random_problem(random: &mut ChaCha8Rng) -> Problem {
    let common = [Ellipsoid, Rotated, Abs, Lse, Drift];
    let families =
        if random.random_bool(0.75) { &common[..] } else { &[Optimal, Edge, Integer, Jump] };
    let family = *families.choose(random).unwrap();
    let size = log_uniform(random, 1.7, 45.0).round() as usize;
    let condition = log_uniform(random, 10.0, 400.0);
    let mut weights: Vec<_> =
        (0..size).map(|i| condition.powf(i as f64 / (size - 1) as f64)).collect();
    weights.shuffle(random);
    let mut rotation: Vec<Vec<f64>> =
        (0..size).map(|i| (0..size).map(|j| f64::from(i == j)).collect()).collect();
    for turn in 0..2 * size {
        let (i, j) = (turn % size, (turn + random.random_range(1..size)) % size);
        let (sin, cos) = random.random_range(0.0..6.3f64).sin_cos();
        for row in &mut rotation {
            (row[i], row[j]) = (cos * row[i] - sin * row[j], sin * row[i] + cos * row[j]);
        }
    }
    let mut offset = || random.random_range(0.06..0.3) * if random.random() { 1.0 } else { -1.0 };
    let optimum = (0..size).map(|_| offset()).collect();
    let (period, noise) = (log_uniform(random, 8e3, 4e4), log_uniform(random, 0.005, 0.25));
    Problem { family, optimum, weights, rotation, period, noise, scale: 1.0 }.scaled()
}

fn log_regret(problem: &Problem, rates: Rates, seed: u64) -> f64 {
    let space = problem.space();
    let learner = Newton::with_rates(space.axes(), rates, ChaCha8Rng::seed_from_u64(seed));
    let horizons = &[1_500, 15_000][..if seed % 5 < 2 { 2 } else { 1 }];
    let regrets = if seed.is_multiple_of(3) {
        let options = problem.options(GuardKind::Certain);
        problem.guarded(&mut Tuner::with_learner(space, options, learner).unwrap(), seed, horizons)
    } else {
        problem.unguarded(learner, seed, horizons)
    };
    // Long runs are fewer, so they count for more.
    regrets.iter().zip([0.5, 1.25]).map(|(regret, weight)| weight * regret.ln()).sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pairs: u64 = std::env::args().nth(1).ok_or("give the number of pairs")?.parse()?;
    let start: Map<String, Value> = serde_json::from_str(&match std::env::args().nth(2) {
        Some(path) => std::fs::read_to_string(path)?,
        None => serde_json::to_string(&Rates::FITTED)?,
    })?;
    let rates = |logs: &[f64]| {
        let scaled = start.iter().zip(logs).map(|((name, value), log)| {
            (name.clone(), Value::from(value.as_f64().unwrap_or(0.0) * log.exp()))
        });
        serde_json::from_value::<Rates>(scaled.collect())
    };
    let mut random = ChaCha8Rng::seed_from_u64(pairs);
    let (mut logs, mut means) = (vec![0.0; start.len()], vec![0.0; start.len()]);
    for pair in 0..pairs {
        let problem = random_problem(&mut random);
        let signed = |name: &String| push_size(name) * if random.random() { 1.0 } else { -1.0 };
        let push: Vec<_> = start.keys().map(signed).collect();
        let score = |sign: f64| {
            let pushed: Vec<_> = logs.iter().zip(&push).map(|(log, by)| log + sign * by).collect();
            rates(&pushed).map(|rates| log_regret(&problem, rates, pair))
        };
        let slope = (score(1.0)? - score(-1.0)?) / 2.0;
        for ((log, mean), by) in logs.iter_mut().zip(&mut means).zip(push) {
            *log -= STEP * slope * by;
            *mean += if pair >= pairs / 2 { *log / pairs.div_ceil(2) as f64 } else { 0.0 };
        }
    }
    println!("{}", serde_json::to_string_pretty(&rates(&means)?)?);
    Ok(())
}
