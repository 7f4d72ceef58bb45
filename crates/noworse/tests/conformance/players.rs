//! Each learner on each of its domains: alone, and inside both wrappers.

use noworse::Error;
use noworse::convex::vector::{norm, squared_distance};
use noworse::convex::{
    AdaGrad, Assumptions, Conservative, Crdg, Domain, ExponentiatedGradient, Guarantee, Learner,
    Loss, Ogd, OnlineNewton, Player, RewardDoublingNd, ScaleDirection,
};
use noworse::guard::Promise;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::problem::*;
use crate::promise::keeps_the_promise;
use crate::{bytes, reloaded};

const ROUNDS: usize = 1500;

/// Large, so that τ falls within the rounds played.
const ALPHA: f64 = 1.0;

trait State: Clone + Serialize + DeserializeOwned {}
impl<T: Clone + Serialize + DeserializeOwned> State for T {}

/// What every player must do. `bound` gives the stated regret after some rounds against a point.
fn conforms(player: &(impl Player + State), domain: &Domain, bound: impl Fn(u64, &[f64]) -> f64) {
    stays_feasible_and_within_its_bound(player.clone(), domain, bound);
    repeats_and_resumes(player);
    refuses_faulty_losses(player.clone());
    treats_sparse_losses_as_dense_ones(player);
}

fn stays_feasible_and_within_its_bound(
    mut player: impl Player,
    domain: &Domain,
    bound: impl Fn(u64, &[f64]) -> f64,
) {
    let bowls = bowls(1, ROUNDS);
    let (best, mut regret) = (best(domain, &bowls), 0.0);
    for (round, bowl) in (1..).zip(&bowls) {
        let point = player.next_point();
        assert!(domain.contains(&point), "{point:?} is outside in round {round}");
        let played = player.play(bowl).unwrap();
        assert_eq!((played.loss, played.breach), (bowl.value(&point).unwrap(), None));
        regret += played.loss - bowl.value(&best).unwrap();
        if round % 50 == 1 {
            assert!(regret <= bound(round, &best), "regret {regret} in round {round}");
        }
    }
}

fn repeats_and_resumes(player: &(impl Player + State)) {
    let run = |seed, reload: bool| {
        let mut player = player.clone();
        for (round, bowl) in bowls(seed, 100).iter().enumerate() {
            if reload && round % 7 == 0 {
                player = reloaded(&player);
            }
            player.play(bowl).unwrap();
        }
        bytes(&player)
    };
    assert_eq!(run(2, false), run(2, true));
    assert_ne!(run(2, false), run(3, false));
}

fn refuses_faulty_losses(mut player: impl Player + State) {
    bowls(4, 50).iter().for_each(|bowl| _ = player.play(bowl).unwrap());
    let before = bytes(&player);
    let faults = [
        (Ok(f64::NAN), 0.0, None),
        (Ok(f64::INFINITY), 0.0, None),
        (Ok(1.0), f64::NAN, None),
        (Ok(1.0), -1e200, None),
        (Err(Error::State("the loss failed".into())), 0.0, None),
        (Ok(1.0), 0.0, Some(vec![0, 3])),
        (Ok(1.0), 0.0, Some(vec![1, 1])),
        (Ok(1.0), 0.0, Some(vec![2, 0])),
    ];
    for (value, slope, support) in faults {
        player.play(&Scripted { value, slope, support }).unwrap_err();
        assert_eq!(bytes(&player), before);
    }
}

fn treats_sparse_losses_as_dense_ones(player: &(impl Player + State)) {
    let (mut sparse, mut dense) = (player.clone(), player.clone());
    let supports = [&[0, 2][..], &[1], &[], &[0, 1, 2], &[2]];
    for (bowl, support) in bowls(5, 300).iter().zip(supports.iter().cycle()) {
        let loss = |sparse| Partial {
            bowl: Bowl(support.iter().map(|&i| bowl.0[i as usize]).collect()),
            support: support.to_vec(),
            sparse,
        };
        let (a, b) = (sparse.play(&loss(true)).unwrap(), dense.play(&loss(false)).unwrap());
        assert!((a.loss - b.loss).abs() < 1e-9, "{a:?} against {b:?}");
    }
    assert!(squared_distance(&sparse.next_point(), &dense.next_point()) < 1e-18);
}

fn refuses_faulty_gradients(mut learner: impl Learner + State) {
    learner.update(&[0.1, -0.2, 0.3]).unwrap();
    let before = bytes(&learner);
    for gradient in [&[0.1, f64::NAN, 0.0][..], &[f64::INFINITY; 3], &[0.1; 2], &[0.1; 4], &[]] {
        learner.update(gradient).unwrap_err();
        assert_eq!(bytes(&learner), before);
    }
}

fn survives_extreme_gradients(mut learner: impl Learner) {
    for size in [0.0, 1e-170, 1.0, -1e40, 1e-9, 1e40, 0.0, -3.0] {
        learner.update(&[size, -size / 3.0, 0.0]).unwrap();
        assert!(learner.domain().contains(learner.point()), "{:?} after {size}", learner.point());
    }
}

/// Checks a learner whose regret is `bound`, then both wrappers around it.
fn learner_conforms<L: Learner + State>(learner: L, bound: impl Fn(u64, &[f64]) -> f64) {
    let (domain, default) = (learner.domain(), poor_default(learner.domain()));
    conforms(&learner, domain, &bound);
    refuses_faulty_gradients(learner.clone());
    survives_extreme_gradients(learner.clone());
    keeps_the_promise(&learner);

    let promise = Promise::new(ALPHA, 0.0, None).unwrap();
    let cp = Conservative::projection(learner.clone(), default.clone(), promise, BOUNDS).unwrap();
    let (Some(regret), Some(diameter)) = (learner.regret(G), domain.diameter()) else {
        // With no theorem for this learner, each round in which it is held back may cost the most.
        let (mut probe, mut held_back) = (cp.clone(), 0.0);
        for bowl in bowls(1, ROUNDS) {
            held_back += probe.beta();
            probe.play(&bowl).unwrap();
        }
        let cost = |best: &[f64]| held_back * G * squared_distance(best, &default).sqrt();
        return conforms(&cp, domain, |rounds, best| bound(rounds, best) + cost(best));
    };
    let cs = Conservative::switching(learner.clone(), default, promise, BOUNDS).unwrap();
    let problem = Assumptions { alpha: ALPHA, mu: MIN_LOSS, diameter, gradient_bound: G };
    let guarantees = [
        (cp, Guarantee::projection(regret, problem).unwrap()),
        (cs, Guarantee::switching(regret, problem, MIN_LOSS, BOUNDS.max_loss.unwrap()).unwrap()),
    ];
    for (mut wrapper, guarantee) in guarantees {
        conforms(&wrapper, domain, |rounds, _| guarantee.regret.after(rounds));
        assert!(guarantee.tau < ROUNDS as f64 / 2.0, "τ = {} is never reached", guarantee.tau);
        for (round, bowl) in (1..).zip(bowls(6, ROUNDS)) {
            assert!(wrapper.beta() == 0.0 || f64::from(round) <= guarantee.tau.ceil());
            wrapper.play(&bowl).unwrap();
        }
    }
}

fn with_its_stated_regret(learner: impl Learner + State) {
    let regret = learner.regret(G).unwrap();
    learner_conforms(learner, |rounds, _| regret.after(rounds));
}

fn bounded() -> [Domain; 4] {
    [cube(), ball(), simplex(), polytope()]
}

#[test]
fn ogd() {
    bounded().into_iter().for_each(|d| with_its_stated_regret(Ogd::tuned(d, G).unwrap()));
}

#[test]
fn ogd_for_strongly_convex_losses() {
    for domain in bounded() {
        with_its_stated_regret(Ogd::strongly_convex(domain, 1.0).unwrap());
    }
}

#[test]
fn adagrad() {
    bounded().into_iter().for_each(|d| with_its_stated_regret(AdaGrad::new(d, 0.7).unwrap()));
}

#[test]
fn online_newton_step() {
    for domain in bounded() {
        with_its_stated_regret(OnlineNewton::tuned(domain, 0.25, G).unwrap());
    }
}

#[test]
fn exponentiated_gradient() {
    with_its_stated_regret(ExponentiatedGradient::tuned(DIMENSION, G).unwrap());
}

#[test]
fn scale_and_direction() {
    for domain in [space(), ball()] {
        let learner = ScaleDirection::new(domain, G, 1.0).unwrap();
        let distance = |best: &[f64]| squared_distance(best, learner.point()).sqrt();
        learner_conforms(learner.clone(), |t, best| learner.regret_against(distance(best), t));
    }
}

/// Its stated bound is against the origin, which is at most G‖u‖ a round worse than u.
#[test]
fn reward_doubling() {
    let learner = RewardDoublingNd::new(DIMENSION, G, 1.0).unwrap();
    learner_conforms(learner, |rounds, best| G / 2.0 + rounds as f64 * G * norm(best));
}

#[test]
fn crdg() {
    for domain in [cube(), ball(), simplex(), polytope(), space()] {
        let (default, promise) = (poor_default(&domain), Promise::new(ALPHA, 0.0, None).unwrap());
        let crdg = Crdg::new(domain.clone(), default.clone(), promise, G, MIN_LOSS).unwrap();
        let bowls = bowls(1, ROUNDS);
        conforms(&crdg, &domain, |rounds, best| {
            let gap = |bowl: &Bowl| bowl.value(&default).unwrap() - bowl.value(best).unwrap();
            ALPHA * MIN_LOSS + bowls[..rounds as usize].iter().map(gap).sum::<f64>()
        });
    }
}
