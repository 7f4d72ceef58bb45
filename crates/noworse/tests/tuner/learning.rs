//! The learner finds good settings.

use std::convert::Infallible;

use noworse::tuner::{Learner, Newton, Options, Params, Rates, Space, Spec, Tuner, Value};
use rand::{RngExt, SeedableRng, TryRng};
use rand_chacha::ChaCha8Rng;

use crate::known::{NOISES, ROWS};
use crate::problems::{Family, Problem};
use crate::{mixed, unhurried};

/// Makes every uniform number 0.25, and so every sign +.
struct Quarter;

impl TryRng for Quarter {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(1 << 30)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(1 << 62)
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Infallible> {
        unreachable!("the learner draws only numbers")
    }
}

#[test]
fn the_plain_learner_matches_the_reference_steps() {
    let problem = Problem::standard(Family::Ellipsoid, 2, 0.0);
    let space = problem.space();
    let (mut learner, mut x) = (Newton::with_rates(space.axes(), Rates::PLAIN, Quarter), [0.0; 2]);
    let mut done = 0;
    for (rounds, expected) in [
        (3, [0.103351693355, 0.0]),
        (6, [0.103351693355, 0.196329206321]),
        (12, [0.118280844947, 0.202703410742]),
        (30, [0.118346734767, 0.202213419457]),
    ] {
        for round in std::mem::replace(&mut done, rounds)..rounds {
            learner.ask(space.axes(), &mut x);
            learner.tell(space.axes(), problem.mean_loss(&x, round), 2.0);
        }
        for (got, expected) in learner.estimate().iter().zip(expected) {
            assert!((got - expected).abs() < 1e-11, "after {rounds} rounds: {got}");
        }
    }
}

fn mean_regret(problem: &Problem, rates: Rates, rounds: u64) -> f64 {
    let run = |seed| {
        let random = ChaCha8Rng::seed_from_u64(seed);
        let learner = Newton::with_rates(problem.space().axes(), rates, random);
        problem.unguarded(learner, seed, &[rounds])[0]
    };
    (0..20).map(run).sum::<f64>() / 20.0
}

#[test]
fn the_plain_learner_matches_the_reference_regrets() {
    check_regrets(0);
}

#[test]
#[ignore = "it takes ten times as long"]
fn the_plain_learner_matches_the_reference_regrets_of_long_runs() {
    check_regrets(1);
}

fn check_regrets(horizon: usize) {
    for (family, size, regrets, errors, _) in ROWS {
        for (noise, cell) in NOISES.into_iter().zip([horizon, 2 + horizon]) {
            let regret = mean_regret(
                &Problem::standard(family, size, noise),
                Rates::PLAIN,
                crate::known::HORIZONS[horizon],
            );
            let known = f64::from(regrets[cell]);
            // The known means are rounded to whole numbers.
            let slack = 4.0 * errors[cell] + 0.05 * known + 0.5;
            assert!((regret - known).abs() <= slack, "{family:?} {size} {noise}: {regret}");
        }
    }
}

#[test]
fn the_default_learner_beats_the_plain_one_where_that_is_weak() {
    let valley = Problem::standard(Family::Rotated, 2, 0.01);
    let jump = Problem { period: 4_000.0, ..Problem::standard(Family::Jump, 10, 0.01) };
    for problem in [valley, jump] {
        let [plain, fitted] =
            [Rates::PLAIN, Rates::FITTED].map(|r| mean_regret(&problem, r, 5_000));
        assert!(fitted < plain / 2.0, "{:?}: {fitted} against {plain}", problem.family);
    }
}

fn tuned(
    space: Space,
    options: Options,
    rounds: u64,
    mut loss: impl FnMut(&Params) -> f64,
) -> Tuner {
    let mut tuner = Tuner::new(space, options).unwrap();
    for _ in 0..rounds {
        let trial = tuner.ask();
        tuner.tell(trial.id, loss(&trial.params)).unwrap();
    }
    tuner
}

#[test]
fn every_kind_of_parameter_is_tuned() {
    let mean = |p: &Params| {
        1.0 + 0.1 * (p["rate"].as_f64() / 0.003).ln().powi(2)
            + 2.0 * (p["share"].as_f64() - 0.3).powi(2)
            + 0.02 * (p["level"].as_f64() - 9.0).powi(2)
            + 0.1 * (p["batch"].as_f64() / 256.0).ln().powi(2)
            + 0.2 * (1.0 - p["cache"].as_f64())
    };
    for seed in 0..20 {
        let mut random = ChaCha8Rng::seed_from_u64(!seed);
        let noisy = |p: &Params| mean(p) + random.random_range(-0.05..0.05);
        let best =
            tuned(mixed(), Options { seed, ..Options::new(15.0) }, 1_500, noisy).recommended();
        assert!(mean(&best) < 1.05 && best["cache"] == Value::Switch(true), "seed {seed}: {best}");
    }
}

#[test]
fn it_backs_away_from_settings_that_crash() {
    // The loss falls all the way to a cliff.
    let loss = |p: &Params| match (p["x"].as_f64(), p["y"].as_f64()) {
        (x, _) if x > 0.5 => f64::NAN,
        (x, y) => 2.0 - x + (y - 0.3).powi(2),
    };
    for seed in 0..20 {
        let space = Space::new(["x", "y"].map(|name| (name, Spec::real(0.0, -1.0, 1.0)))).unwrap();
        let mut random = ChaCha8Rng::seed_from_u64(!seed);
        let noisy = |p: &Params| loss(p) + random.random_range(-0.02..0.02);
        let summary = tuned(space, Options { seed, ..unhurried(5.0) }, 2_000, noisy).summary();
        assert!(loss(&summary.recommended) < 1.8 && summary.ratio < Some(0.9), "{seed}: {summary}");
    }
}

#[test]
fn the_units_of_the_loss_do_not_matter() {
    let best = |unit: f64| {
        let loss = |p: &Params| unit * (1.0 + (p["share"].as_f64() - 0.3).powi(2));
        tuned(mixed(), Options::new(2.0 * unit), 300, loss).recommended()
    };
    assert_eq!(best(1.0), best(2f64.powi(-60)));
    assert_eq!(best(1.0), best(2f64.powi(60)));
}
