//! The papers' formulas, their errata, and the two open questions.

use std::f64::consts::{E, SQRT_2};

use noworse::convex::vector::{norm, squared_distance};
use noworse::convex::{
    Assumptions, Average, Bounds, CoinBetting, Conservative, Domain, FnLoss, Gradient, Guarantee,
    Learner, Loss, Ogd, Player, Regret, RewardDoubling, RewardDoublingGuess, ScaleDirection, Step,
};
use noworse::guard::Promise;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn assert_close(a: f64, b: f64) {
    assert!((a - b).abs() <= 1e-11 * b.abs(), "{a} is not {b}");
}

fn promise(alpha: f64) -> Promise {
    Promise::new(alpha, 0.0, None).unwrap()
}

/// 1 + ‖x − target‖, whose gradients are at most 1 long.
fn cone(target: &[f64]) -> impl Loss {
    let distance = |x: &[f64]| squared_distance(x, target).sqrt();
    FnLoss::new(
        move |x| 1.0 + distance(x),
        move |x, slope| {
            (0..x.len()).for_each(|i| slope[i] = (x[i] - target[i]) / distance(x).max(1e-300));
        },
    )
}

#[test]
fn tau_matches_the_printed_formulas_but_for_theorem_6() {
    let (alpha, mu, d, g, xi, rho, range) = (0.01, 0.7, 3.0, 5.0, 21.0, 8.0, 9.0);
    let problem = Assumptions { alpha, mu, diameter: d, gradient_bound: g };
    let (am, e2) = (alpha * mu, E * E);
    let cp = |regret| Guarantee::projection(regret, problem).unwrap();
    let cs = |regret| Guarantee::switching(regret, problem, 1.0, 1.0 + range).unwrap().tau;

    let c = am * (d * g + am);
    let theorem_3 = (2.0 * c + xi * ((xi * xi + 4.0 * c).sqrt() + xi)) / (2.0 * am * am);
    assert_close(cp(Regret::root(xi)).tau, theorem_3);
    assert_close(cp(Regret::root(xi)).regret.after(400), xi * 20.0 + theorem_3 * d * g);
    let theorem_4 = (e2 * c + 2.0 * rho * ((e2 * c + rho * rho).sqrt() + rho)) / (e2 * am * am);
    assert_close(cp(Regret::log(rho)).tau, theorem_4);
    assert_close(cp(Regret::log(rho)).regret.after(400), rho * 400f64.ln() + theorem_4 * d * g);

    let c = am * range;
    let root = xi * (xi * xi + 4.0 * c).sqrt();
    let [printed, fixed] = [-1.0, 1.0].map(|s| (xi * xi + s * 2.0 * c + root) / (2.0 * am * am));
    assert_close(cs(Regret::root(xi)), fixed);
    assert_close(am * fixed, xi * fixed.sqrt() + range);
    assert!(am * printed < xi * printed.sqrt() + range - 1.0);
    let theorem_7 = (2.0 * rho * rho + e2 * c + 2.0 * rho * (rho * rho + e2 * c).sqrt()) / e2;
    assert_close(cs(Regret::log(rho)), theorem_7 / (am * am));

    Guarantee::projection(Regret::root(xi), Assumptions { alpha: 0.0, ..problem }).unwrap_err();
    Guarantee::projection(Regret::root(f64::NAN), problem).unwrap_err();
}

#[test]
fn switching_can_play_the_default_until_tau_rounded_up() {
    let learner = Ogd::new(Domain::cube(1, 0.0, 1.0).unwrap(), Step::Constant(1.0)).unwrap();
    let bounds = Bounds::losses(0.0, 2.5);
    let mut cs = Conservative::switching(learner, vec![0.0], promise(1.0), bounds).unwrap();
    let problem = Assumptions { alpha: 1.0, mu: 1.0, diameter: 1.0, gradient_bound: 1.0 };
    assert_close(Guarantee::switching(Regret::default(), problem, 0.0, 2.5).unwrap().tau, 2.5);
    for beta in [1.0, 1.0, 1.0, 0.0, 0.0] {
        assert_eq!(cs.beta(), beta);
        cs.play(&FnLoss::new(|_| 1.0, |_, _| ())).unwrap();
    }
}

/// Theorem 4 needs logarithmic regret on the losses (1 − β) f, which are less strongly convex.
#[test]
fn a_strongly_convex_step_must_count_weights() {
    let regret = |told_the_weight: bool| {
        let mut ogd = Ogd::strongly_convex(Domain::cube(1, -1.0, 1.0).unwrap(), 1.0).unwrap();
        let mut regret = 0.0;
        for weight in std::iter::repeat_n(0.0, 10_000).chain(std::iter::repeat_n(1.0, 10_000)) {
            let slope = ogd.point()[0] - 1.0;
            regret += weight * slope * slope / 2.0;
            match told_the_weight {
                true => ogd.learn(Gradient::dense(&[slope]).unwrap().weighted(weight).unwrap()),
                false => ogd.update(&[weight * slope]),
            }
            .unwrap();
        }
        regret / ogd.regret(2.0).unwrap().after(20_000)
    };
    assert!(regret(true) < 1.0 && regret(false) > 100.0);
}

/// A default that moves by P in all adds √2 G P to OGD's ξ.
#[test]
fn projection_stops_under_a_moving_default() {
    let domain = Domain::cube(2, -0.5, 0.5).unwrap();
    let (diameter, path, rounds) = (SQRT_2, 1.0, 4000);
    let regret = Regret::root(SQRT_2 * (diameter + path));
    let problem = Assumptions { alpha: 0.1, mu: 1.0, diameter, gradient_bound: 1.0 };
    let tau = Guarantee::projection(regret, problem).unwrap().tau;
    assert!(tau < f64::from(rounds) / 2.0);

    let (learner, bounds) = (Ogd::tuned(domain, 1.0).unwrap(), Bounds::gradient(1.0));
    let mut cp = Conservative::projection(learner, vec![-0.5, 0.5], promise(0.1), bounds).unwrap();
    assert_eq!(cp.beta(), 1.0);
    for round in 1..=rounds {
        // The default is the best point of every round.
        let default = [path * f64::from(round) / f64::from(rounds) - 0.5, 0.5];
        cp.set_default(&default).unwrap();
        assert!(cp.beta() == 0.0 || f64::from(round) <= tau);
        cp.play(&cone(&default)).unwrap();
    }
    assert_eq!((cp.budget().violations(), cp.budget().baseline_loss()), (0, f64::from(rounds)));
}

/// Around coin betting from the default, projection stops once αμt ≥ ε, with no diameter.
#[test]
fn projection_stops_in_all_of_space() {
    let (default, risk, alpha, rounds) = (vec![3.0, -4.0], 1.0, 0.01, 20_000);
    for distance in [0.0, 1.0, 1e6] {
        let learner = ScaleDirection::new(Domain::space(2).unwrap(), 1.0, risk).unwrap();
        let (learner, bounds) =
            (learner.starting_at(default.clone()).unwrap(), Bounds::gradient(1.0));
        let tau = risk / alpha + 2.0;
        let bound = learner.regret_against(distance, rounds) + tau * distance;
        let mut cp =
            Conservative::projection(learner, default.clone(), promise(alpha), bounds).unwrap();
        let target = [3.0 + 0.6 * distance, -4.0 + 0.8 * distance];
        for round in 1..=rounds {
            assert!(cp.beta() == 0.0 || round as f64 <= tau);
            cp.play(&cone(&target)).unwrap();
        }
        assert!(cp.budget().loss() - rounds as f64 <= bound);
        assert!(cp.budget().violations() == 0 && cp.breaches().is_empty());
        assert!(squared_distance(&cp.next_point(), &target).sqrt() <= 0.05 * distance);
    }
}

#[test]
fn coin_betting_gives_its_test_vector() {
    let mut scale = CoinBetting::new(1.0, 1.0).unwrap().within(0.0, Some(1.0)).unwrap();
    let plays = [-1.0, -1.0, -0.5, 1.0, -1.0].map(|slope| {
        scale.update(slope).unwrap();
        scale.value()
    });
    assert_eq!(plays[..4], [0.5, 0.75, 0.9375, 0.0]);
    assert_eq!(format!("{:.12}", plays[4]), "0.124531784191");
}

#[test]
fn one_dimensional_learners_risk_no_more_than_stated() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let (drift, spite) = (rng.random_range(-1.0..1.0), rng.random_range(0.0..1.0));
        let mut slope = |x: f64| match rng.random_bool(spite) {
            true => x.signum(),
            false => f64::clamp(drift + rng.random_range(-1.0..1.0), -1.0, 1.0),
        };
        let mut line = CoinBetting::new(1.0, 0.5).unwrap();
        let mut interval = line.clone().within(0.25, Some(2.0)).unwrap();
        let mut known = RewardDoubling::new(0.001, 500.0).unwrap();
        let mut guess = RewardDoublingGuess::new(1.0).unwrap();
        let (mut lost, mut sum) = ([0.0; 4], 0.0);
        for round in 1..=500 {
            let plays = [line.value(), interval.value() - 0.25, known.value(), guess.value()];
            let slopes = plays.map(&mut slope);
            (0..4).for_each(|k| lost[k] += slopes[k] * plays[k]);
            assert!(lost.iter().all(|&lost| lost <= 0.5 + 1e-12), "{lost:?}");
            sum += slopes[0];
            for u in [-100.0, -0.1, 0.1, 100.0] {
                assert!(lost[0] - u * sum <= line.regret_against(u, round));
            }
            line.update(slopes[0]).and(interval.update(slopes[1])).unwrap();
            known.update(slopes[2]).and(guess.update(slopes[3])).unwrap();
        }
    }
}

#[test]
fn reward_doubling_doubles_its_rate_and_quarters_it_for_a_new_guess() {
    let mut known = RewardDoubling::new(1.0, 3.0).unwrap();
    let plays = [-1.0; 5].map(|slope| known.update(slope).map(|()| known.value()).unwrap());
    assert_eq!(plays, [1.0, 2.0, 2.0, 4.0, 4.0]);
    let mut guess = RewardDoublingGuess::new(4.0).unwrap();
    let plays = [-1.0; 4].map(|slope| guess.update(slope).map(|()| guess.value()).unwrap());
    assert_eq!(plays, [1.0, 0.0, 0.25, 0.5]);
    guess.update(f64::NAN).unwrap_err();
}

#[test]
fn the_average_point_obeys_both_batch_bounds() {
    // The loss (x − y)² with y uniform on [0, 1] has the mean (x − ½)² + 1/12.
    let risk = |x: f64| (x - 0.5) * (x - 0.5) + 1.0 / 12.0;
    let (learner, rounds) = (Ogd::tuned(Domain::cube(1, 0.0, 1.0).unwrap(), 2.0).unwrap(), 20_000);
    let bounds = Bounds::gradient(2.0);
    let mut cp = Conservative::projection(learner, vec![0.0], promise(0.01), bounds).unwrap();
    let (mut average, mut rng) = (Average::new(1).unwrap(), ChaCha8Rng::seed_from_u64(2));
    average.excess_over_best(0.0, 1.0, 0.05).unwrap_err();
    let mut regret = 0.0;
    for _ in 0..rounds {
        let y: f64 = rng.random();
        average.add(&cp.next_point()).unwrap();
        let loss = FnLoss::new(|x| (x[0] - y).powi(2), |x, slope| slope[0] = 2.0 * (x[0] - y));
        regret += cp.play(&loss).unwrap().loss - (0.5 - y).powi(2);
    }
    let over_best = average.excess_over_best(regret, 1.0, 0.05).unwrap();
    let over_default = average.excess_over_default(&promise(0.01), 1.0, 0.05).unwrap();
    assert!(risk(norm(average.point())) <= risk(0.5) + over_best && over_best < 0.05);
    assert!(risk(norm(average.point())) <= 1.01 * risk(0.0) + over_default);

    let deviation = |events: f64| (2.0 * (events / 0.05).ln() / f64::from(rounds)).sqrt();
    assert_close(average.excess_over_best(200.0, 3.0, 0.05).unwrap(), 0.01 + 6.0 * deviation(2.0));
    assert_close(over_default, 2.02 * deviation(1.0));
}
