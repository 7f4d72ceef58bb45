//! Several quantiles against an adversary that tries every kink of the loss, and delivers late.

use noworse::{
    Features, ForecastTimes, Guard, Label, LabelRange, LossKind, Model, Options, Request, Span,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROUNDS: i64 = 250;

#[derive(Clone, Copy, PartialEq)]
enum Player {
    Guard,
    Model,
    /// A model with series that is given point forecasts.
    Panel,
    /// Serves the proposals as they are.
    Unguarded,
}

fn pinball(levels: &[f64], quantiles: &[f64], y: f64) -> f64 {
    let each =
        |(&level, &q): (&f64, &f64)| if y > q { level * (y - q) } else { (1.0 - level) * (q - y) };
    levels.iter().zip(quantiles).map(each).sum()
}

/// The number of violations, and of rounds in which the prediction left the baseline.
fn play(seed: u64, player: Player) -> [usize; 2] {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let (count, scale) = (2 + seed as usize % 22, [1e-60, 1.0, 1e60][seed as usize % 3]);
    let levels: Vec<f64> =
        (0..count).map(|at| (at as f64 + random.random_range(0.01..0.99)) / count as f64).collect();
    let alpha = [0.0, 0.001, 0.01, 0.3][random.random_range(0..4)];
    let (low, high) =
        [(-1e110, 1e110), (0.0, 1e110), (-scale, 2.0 * scale)][random.random_range(0..3)];
    let options = Options {
        quantiles: levels.clone(),
        alpha,
        allowance: if alpha == 0.0 { scale } else { 0.0 },
        label_range: Some(LabelRange { low, high }),
        ..Options::new(LossKind::Quantile)
    };
    let (mut guard, mut model) =
        (Guard::new(options.clone()).unwrap(), Model::new(options.clone()).unwrap());
    let (features, crowd) = (Features::new(), [0, 3, 20][random.random_range(0..3)]);
    let (mut pending, mut budget, mut outcome) = (Vec::new(), options.allowance, [0, 0]);
    for round in 0..ROUNDS {
        // Whole multiples of the scale give ties, and the draws cross.
        let mut draw = || {
            let value = scale * random.random_range(-4.0..4.0f64);
            if round % 2 == 0 { value } else { scale * (value / scale).round() }
        };
        let [given, proposal] = [(); 2].map(|()| (0..count).map(|_| draw()).collect::<Vec<_>>());
        let (id, request) = (round.to_string(), Request::new(&features).baselines(&given));
        let times = ForecastTimes { time: (round + 1) * Span::DAY, issued: round * Span::DAY };
        let answer = match player {
            Player::Guard | Player::Unguarded => guard.predict_with(&id, request, &proposal),
            Player::Model => model.predict(&id, &request),
            Player::Panel => model.predict("", &request.baseline(given[0]).forecast("a", times)),
        };
        let answer = answer.unwrap();
        assert!(answer.values().is_sorted() && answer.baseline().is_sorted());
        let served = if player == Player::Unguarded { &proposal } else { answer.values() };
        outcome[1] += usize::from(served != answer.baseline());
        pending.push((id, times.time, served.to_vec(), answer.baseline().to_vec()));
        while pending.len() > random.random_range(0..=crowd) {
            // An old prediction would expire, and its label could then overdraw the budget.
            let is_old = pending[0].1 < (round - 25) * Span::DAY;
            let (id, time, served, baseline) =
                pending.remove(if is_old { 0 } else { random.random_range(0..pending.len()) });
            let excess =
                |y| pinball(&levels, &served, y) - (1.0 + alpha) * pinball(&levels, &baseline, y);
            let labels = [&served[..], &baseline, &[-9.0 * scale, 9.0 * scale]].concat();
            let sign = if round % 50 < 15 { -1.0 } else { 1.0 };
            let labels = labels.iter().map(|y| y.clamp(low, high));
            let y =
                labels.max_by(|&a, &b| (sign * excess(a)).total_cmp(&(sign * excess(b)))).unwrap();
            let actual_of = (player == Player::Panel).then_some(("a", time));
            let label = Label { id: &id, actual_of, y, ..Label::default() };
            let learned = if matches!(player, Player::Model | Player::Panel) {
                model.settle(&label)
            } else {
                guard.settle(&label)
            };
            learned.unwrap();
            budget -= excess(y);
            outcome[0] += usize::from(budget < 0.0);
        }
    }
    assert_eq!(model.summary().violations + guard.summary().violations, 0, "seed {seed}");
    outcome
}

#[test]
fn the_promise_holds_and_quantiles_never_cross() {
    for player in [Player::Guard, Player::Model, Player::Panel] {
        let outcomes: Vec<_> = (0..66).map(|seed| play(seed, player)).collect();
        assert!(outcomes.iter().all(|[violations, _]| *violations == 0));
        assert!(outcomes.iter().filter(|[_, moves]| *moves > 100).count() > 50);
    }
}

#[test]
fn the_adversary_breaks_unguarded_quantiles() {
    assert!((0..22).all(|seed| play(seed, Player::Unguarded)[0] > 0));
}

#[test]
fn a_move_reserves_what_its_worst_label_costs() {
    let (levels, baseline, proposal) = ([0.1, 0.5, 0.9], [0.0, 4.0, 10.0], [-2.0, 5.0, 13.0]);
    for (low, high) in [(-100.0, 100.0), (5.0, 7.0), (11.0, 20.0)] {
        let mut guard = Guard::new(Options {
            quantiles: levels.into(),
            allowance: 100.0,
            label_range: Some(LabelRange { low, high }),
            ..Options::new(LossKind::Quantile)
        })
        .unwrap();
        guard
            .predict_with("1", Request::new(&Features::new()).baselines(&baseline), &proposal)
            .unwrap();
        let labels = (0..=2000).map(|step| low + (high - low) * f64::from(step) / 2000.0);
        let costs =
            labels.map(|y| pinball(&levels, &proposal, y) - 1.01 * pinball(&levels, &baseline, y));
        assert!((guard.summary().reserved - costs.fold(0.0, f64::max)).abs() < 1e-6);
    }
}
