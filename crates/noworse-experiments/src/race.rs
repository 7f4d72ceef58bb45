//! Runs every algorithm on a course, and sums up the runs of all seeds.

use noworse::Result;
use noworse::convex::Bound;
use noworse_report::experiment::{Curve, Standing};
use rayon::prelude::*;

use crate::algorithm::{Algorithm, Course};
use crate::statistics::{Bootstrap, mean};

/// The rounds after which a run is recorded, in rising order.
pub(crate) struct Checkpoints {
    rounds: Vec<usize>,
    /// The last of the early rounds, whose budget is shown.
    early: usize,
}

impl Checkpoints {
    /// Spreads them evenly over all rounds and over the `early` ones, and on a log scale.
    pub(crate) fn new(rounds: usize, early: usize) -> Self {
        let early = early.min(rounds);
        let spread = |step: usize| {
            let log = libm::pow(rounds as f64, step as f64 / 100.0).round() as usize;
            [rounds * step / 100, early * step / 100, log].map(|round| round.clamp(1, rounds))
        };
        let mut rounds: Vec<usize> = (0..=100).flat_map(spread).collect();
        rounds.sort_unstable();
        rounds.dedup();
        Self { rounds, early }
    }

    /// At each checkpoint, the total so far of the `losses` of the rows in `order`.
    pub(crate) fn totals(&self, order: &[u32], losses: &[f64]) -> Vec<f64> {
        let (mut from, mut total) = (0, 0.0);
        let total_at = |&to: &usize| {
            order[from..to].iter().for_each(|&row| total += losses[row as usize]);
            from = to;
            total
        };
        self.rounds.iter().map(total_at).collect()
    }
}

/// The totals after a checkpoint's round.
#[derive(Debug, Clone, Copy, Default)]
struct Mark {
    loss: f64,
    default_loss: f64,
    budget: f64,
    radius: Option<f64>,
}

/// One algorithm on one course.
#[derive(Debug, Default)]
pub(crate) struct Run {
    marks: Vec<Mark>,
    last_broken: Option<usize>,
    breaches: Vec<Bound>,
}

/// Runs each of [`Algorithm::ALL`]. The budget is recomputed here with plain sums, so that no
/// algorithm is its own judge.
pub(crate) fn run_all(course: &Course<'_>, checkpoints: &Checkpoints) -> Result<Vec<Run>> {
    let default_losses = course.data.losses(course.baselines);
    let run = |algorithm: Algorithm| {
        let (mut run, mut mark, mut round) = (Run::default(), Mark::default(), 0);
        run.breaches = algorithm.run(course, |loss, radius| {
            mark.loss += loss;
            mark.default_loss += default_losses[course.order[round] as usize];
            mark.budget = (1.0 + course.terms.alpha) * mark.default_loss - mark.loss;
            round += 1;
            if mark.budget < 0.0 {
                run.last_broken = Some(round);
            }
            if checkpoints.rounds[run.marks.len()] == round {
                run.marks.push(Mark { radius, ..mark });
            }
        })?;
        Ok(run)
    };
    Algorithm::ALL.into_par_iter().map(run).collect()
}

/// Which curves a figure shows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shown {
    pub(crate) regret_and_budget: bool,
    pub(crate) radius: bool,
}

/// Sums up each algorithm, given for each seed its runs and the best fixed point's totals.
pub(crate) fn standings(
    seeds: &[(&[Run], &[f64])],
    checkpoints: &Checkpoints,
    shown: Shown,
) -> Vec<Standing> {
    let bootstrap = Bootstrap::new(seeds.len() as u32);
    let (all, last) = (usize::MAX, checkpoints.rounds.len() - 1);
    let standing = |(index, algorithm): (usize, Algorithm)| {
        let runs = || seeds.iter().map(|(runs, _)| &runs[index]);
        let values = |at: usize, value: fn(&Mark, f64) -> f64| {
            seeds.iter().map(move |(runs, best)| value(&runs[index].marks[at], best[at]))
        };
        let estimate = |at, value| bootstrap.estimate(values(at, value));
        let curve = |shown: bool, until: usize, value| -> Curve {
            let rounds = checkpoints.rounds.iter().take_while(|&&round| shown && round <= until);
            rounds.enumerate().map(|(at, &round)| (round as f64, estimate(at, value))).collect()
        };
        let count = |test: fn(&Run) -> bool| runs().filter(|run| test(run)).count() as u32;
        let regret: fn(&Mark, f64) -> f64 = |mark, best| mark.loss - best;

        let mut breaches: Vec<Bound> = runs().flat_map(|run| run.breaches.clone()).collect();
        breaches.sort();
        breaches.dedup();
        let last_broken = mean(runs().filter_map(|run| Some(run.last_broken? as f64)));
        let unexplained = count(|run| run.last_broken.is_some() && run.breaches.is_empty());
        let has_radius = runs().all(|run| run.marks[last].radius.is_some());
        Standing {
            algorithm: algorithm.names().0,
            label: algorithm.names().1,
            distance: None,
            regret: estimate(last, regret),
            regrets: values(last, regret).collect(),
            loss: mean(runs().map(|run| run.marks[last].loss)),
            default_loss: mean(runs().map(|run| run.marks[last].default_loss)),
            conservative: algorithm.is_conservative(),
            runs_broken: count(|run| run.last_broken.is_some()),
            last_broken_round: Some(last_broken).filter(|round| round.is_finite()),
            runs_breached: count(|run| !run.breaches.is_empty()),
            breaches,
            runs_failed: if algorithm.is_conservative() { unexplained } else { 0 },
            regret_curve: curve(shown.regret_and_budget, all, regret),
            budget_curve: curve(shown.regret_and_budget, checkpoints.early, |mark, _| mark.budget),
            radius_curve: curve(shown.radius && has_radius, all, |m, _| m.radius.unwrap_or(0.0)),
        }
    };
    Algorithm::ALL.into_iter().enumerate().map(standing).collect()
}
