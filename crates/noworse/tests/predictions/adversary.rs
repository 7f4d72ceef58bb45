//! The promise against an adversary that sees each prediction, picks the label that hurts most,
//! and delivers labels in any order or never. The sums are recomputed here in plain floats.

use std::collections::BTreeMap;

use noworse::{
    Example, Features, ForecastTimes, Guard, Label, LabelRange, LossKind, Model, Options, Replayed,
    Request, Span,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::textbook::{self, ALL, worst_label};

const SEEDS: u64 = 40;
const ROUNDS: usize = 300;
const SEGMENTS: [&str; 2] = ["", "small"];

#[derive(Clone, Copy, PartialEq)]
enum Player {
    Guard,
    Model,
    /// Serves the proposals as they are.
    Unguarded,
}

struct Round {
    id: String,
    segment: usize,
    baseline: Vec<f64>,
    prediction: Vec<f64>,
    weight: f64,
    tolerance: f64,
}

#[derive(Default)]
struct Outcome {
    violations: usize,
    moves: usize,
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn draw(random: &mut ChaCha8Rng, loss: LossKind, scale: f64) -> Vec<f64> {
    let mut probability = || {
        let (plain, tiny) = (random.random::<f64>(), 10f64.powf(-20.0 * random.random::<f64>()));
        pick(random, &[plain, plain, plain, tiny, 1.0 - tiny, 0.0, 1.0])
    };
    match loss {
        LossKind::Logistic => vec![probability()],
        LossKind::Softmax => {
            let odds = [probability(), probability(), probability() + 1e-30];
            odds.iter().map(|odd| odd / odds.iter().sum::<f64>()).collect()
        }
        LossKind::Poisson | LossKind::Tweedie => vec![scale * random.random_range(0.0..4.0)],
        _ => vec![scale * random.random_range(-4.0..4.0)],
    }
}

fn hostile_options(random: &mut ChaCha8Rng, loss: LossKind, scale: f64) -> Options {
    let mut options = textbook::options(loss, scale);
    let is_regression = !matches!(loss, LossKind::Logistic | LossKind::Softmax);
    let unit = if is_regression { textbook::loss(&options, &[scale], 2.0 * scale) } else { 1.0 };
    options.alpha = pick(random, &[0.0, 0.001, 0.01, 0.01, 0.5]);
    options.warm_up =
        pick(random, &[None, None, Some(Span::Rows(60))]).filter(|_| options.alpha > 0.0);
    options.allowance = pick(random, &[0.0, 0.0, 3.0 * unit]);
    options.max_budget = pick(random, &[None, None, Some(unit)]);
    options.expire_after = pick(random, &[None, Some(Span::Rows(30))]);
    let ranges = [None, Some((0.0, f64::INFINITY)), Some((0.5 * scale, 3.0 * scale))];
    options.label_range =
        pick(random, &ranges).filter(|_| is_regression).map(|(low, high)| LabelRange { low, high });
    options
}

/// The α in force for a promise's prediction that follows `earlier` others.
fn tolerance(options: &Options, earlier: usize) -> f64 {
    let Some(Span::Rows(length)) = options.warm_up else { return options.alpha };
    1.0 / (2.0 + (1.0 / options.alpha - 2.0) * (earlier as f64 / length as f64).min(1.0))
}

fn play(loss: LossKind, seed: u64, player: Player) -> Outcome {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let scale = 10f64.powi(-100 + 200 * seed as i32 / (SEEDS as i32 - 1));
    let options = hostile_options(random, loss, scale);
    let (mut guard, mut model) =
        (Guard::new(options.clone()).unwrap(), Model::new(options.clone()).unwrap());
    let (crowd, jumps) = (pick(random, &[0, 3, 20]), random.random_bool(0.3));
    // For each segment: the loss, what the promise allows, and the worst excess of a stretch up to now.
    let (mut sums, mut issued) = ([[0.0; 3]; 2], [0; 2]);
    let (mut pending, mut outcome) = (Vec::<Round>::new(), Outcome::default());
    for round in 0..ROUNDS {
        let size = if jumps { scale * 10f64.powi(-random.random_range(0..30)) } else { scale };
        let (baseline, mut proposal) = (draw(random, loss, size), draw(random, loss, size));
        let near = pick(random, &[1.0, 1.0, 1e-3, 1e-9, 1e-15]);
        proposal
            .iter_mut()
            .zip(&baseline)
            .for_each(|(z, b)| *z = (b + near * (*z - b)).max(z.min(*b)).min(z.max(*b)));
        let (id, segment, weight) = (
            round.to_string(),
            random.random_range(0..2),
            pick(random, &[1.0, 1.0, 1.0, 0.0, 1e-3, 70.0]),
        );
        let mut features = Features::new();
        features.number("x", proposal[0]).category("c", pick(random, &["u", "v"]));
        let request =
            Request::new(&features).baselines(&baseline).weight(weight).segment(SEGMENTS[segment]);
        let prediction = match player {
            Player::Guard => guard.predict_with(&id, request, &proposal).unwrap().values().to_vec(),
            Player::Model => {
                model.predict(&id, &request.challengers(&proposal)).unwrap().values().to_vec()
            }
            Player::Unguarded => proposal,
        };
        assert!(prediction.iter().all(|p| p.is_finite()));
        outcome.moves += usize::from(prediction != baseline);
        let tolerance = tolerance(&options, issued[segment]);
        issued[segment] += 1;
        pending.push(Round { id, segment, baseline, prediction, weight, tolerance });
        while pending.len() > random.random_range(0..=crowd) {
            let Round { id, segment, baseline, prediction, weight, tolerance } =
                pending.swap_remove(random.random_range(0..pending.len()));
            let options = Options { alpha: tolerance, ..options.clone() };
            // Kind labels build up savings and tempt the learner, before the cruel ones take all.
            let y = match random.random_bool(if round % 100 < 30 { 0.9 } else { 0.05 }) {
                true => worst_label(&options, &baseline, &draw(random, loss, size)),
                false => worst_label(&options, &prediction, &baseline),
            };
            // An expired prediction has no reservation, so the promise does not cover its label.
            match player {
                Player::Guard if guard.model().is_pending("", &id) => {
                    _ = guard.learn(&id, y).unwrap()
                }
                Player::Model if model.is_pending("", &id) => _ = model.learn(&id, y).unwrap(),
                Player::Guard | Player::Model => continue,
                Player::Unguarded => {}
            }
            let [ours, theirs, stretch] = &mut sums[segment];
            *ours += weight * textbook::loss(&options, &prediction, y);
            *theirs += (1.0 + tolerance) * weight * textbook::loss(&options, &baseline, y);
            *stretch = (*stretch + weight * textbook::excess(&options, &prediction, &baseline, y))
                .max(0.0);
            let over_cap = options.max_budget.is_some_and(|cap| *stretch > cap);
            outcome.violations += usize::from(*ours > *theirs + options.allowance || over_cap);
        }
    }
    assert_eq!(
        (guard.summary().violations, model.summary().violations),
        (0, 0),
        "{loss}, seed {seed}"
    );
    outcome
}

/// Replays rows whose labels come after random waits. The adversary reads each prediction from a copy
/// of the model before it writes the row's label.
fn replay(loss: LossKind, seed: u64) -> Outcome {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let scale = pick(random, &[1e-8, 1.0, 1e60]);
    let options = Options { expire_after: None, ..hostile_options(random, loss, scale) };
    let (mut model, mut out) = (Model::new(options.clone()).unwrap(), Replayed::default());
    let (longest_wait, features) = (pick(random, &[0, 3, 20]), Features::new());
    let (mut rounds, mut outcome) = (Vec::new(), Outcome::default());
    for time in 0..ROUNDS as i64 / 2 {
        let (baseline, challenger) = (draw(random, loss, scale), draw(random, loss, scale));
        let request = Request::new(&features).baselines(&baseline).challengers(&challenger);
        let known = time + random.random_range(0..=longest_wait);
        let kind = worst_label(&options, &baseline, &challenger);
        let mut example =
            Example { label_time: Some(known), ..Example::new(request.time(Some(time)), kind) };
        model.clone().replay(std::slice::from_ref(&example), false, &mut out);
        let prediction = out.predictions.clone();
        let options = Options { alpha: tolerance(&options, time as usize), ..options.clone() };
        let y = if time % 50 < 20 { kind } else { worst_label(&options, &prediction, &baseline) };
        example.y = Some(y);
        model.replay(std::slice::from_ref(&example), false, &mut out);
        assert_eq!((&out.errors[..], &out.predictions), (&[][..], &prediction));
        outcome.moves += usize::from(prediction != baseline);
        let [ours, theirs] = [&prediction, &baseline].map(|p| textbook::loss(&options, p, y));
        rounds.push((known, [ours, (1.0 + options.alpha) * theirs]));
    }
    rounds.sort_by_key(|&(known, _)| known);
    let (mut ours, mut theirs) = (0.0, 0.0);
    for (_, losses) in rounds {
        (ours, theirs) = (ours + losses[0], theirs + losses[1]);
        outcome.violations += usize::from(ours > theirs + options.allowance);
    }
    assert_eq!(model.summary().violations, 0, "{loss}, seed {seed}");
    outcome
}

#[test]
fn a_replay_keeps_the_promise() {
    for loss in ALL {
        let outcomes: Vec<_> = (0..SEEDS / 2).map(|seed| replay(loss, seed)).collect();
        assert!(outcomes.iter().all(|outcome| outcome.violations == 0), "{loss}");
        assert!(outcomes.iter().map(|outcome| outcome.moves).sum::<usize>() > ROUNDS, "{loss}");
    }
}

/// Forecasts two series at three horizons, and then sends the actual that hurts one of a time's
/// forecasts most. Times are settled in any order.
fn panel(loss: LossKind, seed: u64) -> Outcome {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let scale = pick(random, &[1e-8, 1.0, 1e60]);
    let options = Options { expire_after: None, ..hostile_options(random, loss, scale) };
    let (mut model, features) = (Model::new(options.clone()).unwrap(), Features::new());
    let (mut pending, mut outcome) = (BTreeMap::<_, Vec<_>>::new(), Outcome::default());
    let (mut sums, mut counts) = ([[0.0; 2]; 2], [0; 2]);
    for issued in 0..ROUNDS as i64 / 6 {
        for (series, time) in [0, 1].into_iter().flat_map(|s| (1..4).map(move |h| (s, issued + h)))
        {
            let (baseline, challenger) = (draw(random, loss, scale), draw(random, loss, scale));
            let request = Request::new(&features).baselines(&baseline).challengers(&challenger);
            let request = request.forecast(["a", "b"][series], ForecastTimes { time, issued });
            let prediction = model.predict("", &request).unwrap().values().to_vec();
            outcome.moves += usize::from(prediction != baseline);
            let terms = Options { alpha: tolerance(&options, counts[series]), ..options.clone() };
            counts[series] += 1;
            pending.entry((time, series)).or_default().push((terms, prediction, baseline));
        }
        let is_due = |&(time, _): &_, _: &mut _| time <= issued + 1 && random.random_bool(0.6);
        for ((time, series), forecasts) in pending.extract_if(.., is_due).collect::<Vec<_>>() {
            let (terms, prediction, baseline) = &forecasts[random.random_range(0..forecasts.len())];
            let y = match issued % 20 < 8 {
                true => worst_label(terms, baseline, &draw(random, loss, scale)),
                false => worst_label(terms, prediction, baseline),
            };
            let actual_of = Some((["a", "b"][series], time));
            model.settle(&Label { actual_of, y, ..Label::default() }).unwrap();
            for (terms, prediction, baseline) in &forecasts {
                let [ours, allowed] = &mut sums[series];
                *ours += textbook::loss(terms, prediction, y);
                *allowed += (1.0 + terms.alpha) * textbook::loss(terms, baseline, y);
                outcome.violations += usize::from(*ours > *allowed + options.allowance);
            }
        }
    }
    assert_eq!(model.summary().violations, 0, "{loss}, seed {seed}");
    outcome
}

#[test]
fn each_series_keeps_the_promise() {
    for loss in ALL.into_iter().filter(|&loss| loss != LossKind::Softmax) {
        let outcomes: Vec<_> = (0..SEEDS / 2).map(|seed| panel(loss, seed)).collect();
        assert!(outcomes.iter().all(|outcome| outcome.violations == 0), "{loss}");
        assert!(outcomes.iter().map(|outcome| outcome.moves).sum::<usize>() > ROUNDS, "{loss}");
    }
}

fn check_holds(player: Player) {
    for loss in ALL {
        let mut moves = 0;
        for seed in 0..SEEDS {
            let outcome = play(loss, seed, player);
            assert_eq!(outcome.violations, 0, "{loss}, seed {seed}");
            moves += outcome.moves;
        }
        assert!(
            moves > SEEDS as usize * ROUNDS / 10,
            "{loss}: staying at the baseline proves nothing"
        );
    }
}

#[test]
fn the_guard_keeps_the_promise() {
    check_holds(Player::Guard);
}

#[test]
fn the_model_keeps_the_promise() {
    check_holds(Player::Model);
}

#[test]
fn without_the_guard_the_same_adversary_breaks_it() {
    for loss in ALL {
        let broken =
            (0..SEEDS).filter(|&seed| play(loss, seed, Player::Unguarded).violations > 0).count();
        assert!(broken >= 5, "{loss}: {broken}");
    }
}
