//! The tuner's regret on the standard problems, beside the best unguarded peer's.
//!
//! `cargo run --release --example tuner_regret [SEEDS] [plain]`

#[path = "../tests/tuner/known.rs"]
mod known;
#[path = "../tests/tuner/problems.rs"]
mod problems;

use known::{HORIZONS, NOISES, ROWS};
use noworse::tuner::{GuardKind, Newton, Rates, Tuner};
use problems::{Family, Problem};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const GUARDS: [Option<GuardKind>; 3] = [None, Some(GuardKind::Certain), Some(GuardKind::Probable)];

/// The mean regret at each horizon. Adds the runs that broke their promise to `broken`.
fn mean_regrets(
    problem: &Problem,
    guard: Option<GuardKind>,
    rates: Rates,
    seeds: u64,
    broken: &mut u64,
) -> [f64; 2] {
    let mut means = [0.0; 2];
    for seed in 0..seeds {
        let space = problem.space();
        let learner = Newton::with_rates(space.axes(), rates, ChaCha8Rng::seed_from_u64(seed));
        let regrets = match guard {
            None => problem.unguarded(learner, seed, &HORIZONS),
            Some(guard) => {
                let mut tuner =
                    Tuner::with_learner(space, problem.options(guard), learner).unwrap();
                let regrets = problem.guarded(&mut tuner, seed, &HORIZONS);
                *broken += u64::from(!tuner.summary().held());
                regrets
            }
        };
        means.iter_mut().zip(regrets).for_each(|(mean, regret)| *mean += regret / seeds as f64);
    }
    means
}

fn main() {
    let seeds = std::env::args().nth(1).map_or(20, |seeds| seeds.parse().expect("a count"));
    let rates =
        if std::env::args().any(|arg| arg == "plain") { Rates::PLAIN } else { Rates::FITTED };
    let (mut log_ratios, mut broken) = ([0.0; 3], 0);
    println!("Regret at noise {NOISES:?} by rounds {HORIZONS:?}");
    println!("{:12} | {:23} | {:23} | {:23} | best peer", "", "no guard", "certain", "probable");
    let jump = (Family::Jump, 10, [0; 4], [0.0; 4], [0; 4]);
    for (index, (family, size, _, _, peers)) in ROWS.into_iter().chain([jump]).enumerate() {
        print!("{:9} {size:2}", format!("{family:?}"));
        for (guard, log_ratio) in GUARDS.into_iter().zip(&mut log_ratios) {
            print!(" |");
            let cells = NOISES.into_iter().flat_map(|noise| {
                mean_regrets(
                    &Problem::standard(family, size, noise),
                    guard,
                    rates,
                    seeds,
                    &mut broken,
                )
            });
            for (regret, peer) in cells.zip(peers) {
                print!(" {regret:5.0}");
                *log_ratio += if index < 15 { (regret / f64::from(peer)).ln() / 60.0 } else { 0.0 };
            }
        }
        println!(" | {peers:?}");
    }
    let [free, certain, probable] = log_ratios.map(f64::exp);
    println!("Geometric mean of regret over the best peer's, in the first 60 cells:");
    println!("no guard {free:.3}, certain {certain:.3}, probable {probable:.3}");
    println!("Guarded runs that broke their promise: {broken}");
}
