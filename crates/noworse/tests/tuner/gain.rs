//! Noise is not presented as a gain, and a true gain is.

use noworse::tuner::{GuardKind, Options, Summary, Tuner, Verdict};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{certain, line};

/// Noise with mean about 1, from random numbers, the round, and a memory.
type Noise = fn(&mut ChaCha8Rng, f64, &mut f64) -> f64;

const NOISES: [(&str, Noise); 5] = [
    ("uniform", |random, _, _| random.random_range(0.5..1.5)),
    ("0 or 2", |random, _, _| 2.0 * f64::from(random.random_bool(0.5))),
    ("rare spikes", |random, _, _| {
        random.random_range(0.8..1.0) + 3.0 * f64::from(random.random_bool(0.03))
    }),
    ("falling level", |random, round, _| random.random_range(0.5..0.6) + 100.0 / (100.0 + round)),
    ("slow swings", |random, _, level| {
        *level = 0.95 * *level + random.random_range(-0.05..0.05);
        1.0 + *level
    }),
];

fn run(options: Options, noise: Noise, rounds: u64, effect: fn(f64) -> f64) -> Summary {
    let mut tuner = Tuner::new(line(), options).unwrap();
    let (mut random, mut memory) = (ChaCha8Rng::seed_from_u64(!options.seed), 0.0);
    for round in 0..rounds {
        let trial = tuner.ask();
        let mut draw = |x| effect(x) + noise(&mut random, round as f64, &mut memory);
        let loss = draw(trial.params["x"].as_f64());
        let baseline_loss = (options.guard == GuardKind::Certain).then(|| draw(0.0));
        tuner.tell_with_baseline(trial.id, loss, baseline_loss).unwrap();
    }
    tuner.summary()
}

#[test]
fn settings_that_do_nothing_are_not_called_better() {
    for (name, noise) in NOISES {
        for options in [Options::new(4.0), certain(4.0)] {
            let summaries: Vec<_> = (0..400)
                .map(|seed| run(Options { seed, ..options }, noise, 200 + 2 * seed, |_| 0.0))
                .collect();
            let claims = summaries.iter().filter(|s| s.verdict == Verdict::Better).count();
            let judged = summaries.iter().filter(|s| s.gain.is_some()).count();
            println!(
                "{name}, {:?}: {claims} false gains in 400 runs, {judged} judged",
                options.guard
            );
            assert!(claims <= 8 && judged > 200, "{name}: {claims} of {judged}");
        }
    }
}

#[test]
fn a_true_gain_is_shown_and_lies_in_its_interval() {
    let effect = |x: f64| 2.0 * (x - 0.6).powi(2);
    for options in [Options::new(7.0), certain(7.0)] {
        let (mut shown, mut covered) = (0, 0);
        for seed in 0..100 {
            let summary = run(Options { seed, ..options }, NOISES[0].1, 1_500, effect);
            let truth = effect(0.0) - effect(summary.recommended["x"].as_f64());
            shown += u32::from(summary.verdict == Verdict::Better);
            covered += summary.gain.map_or(0, |g| u32::from((g.low..=g.high).contains(&truth)));
        }
        println!("{:?}: of 100 gains, {shown} shown and {covered} in the interval", options.guard);
        assert!(shown >= 95 && covered >= 90);
    }
}
