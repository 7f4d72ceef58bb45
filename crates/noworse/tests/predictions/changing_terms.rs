//! The promise on final labels, against an adversary that revises them inside their windows while
//! the terms change at random.

use std::collections::BTreeMap;

use noworse::{
    Error, Features, ForecastTimes, Label, LabelRange, LossKind, Model, Options, Request, Span,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::textbook::{self, worst_label};

const ROUNDS: i64 = 400;

struct Round {
    /// As they were when it was issued, with the tolerance in place of α.
    terms: Options,
    baseline: f64,
    prediction: f64,
    y: Option<f64>,
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn random_terms(random: &mut ChaCha8Rng, options: &Options) -> Options {
    let alpha = pick(random, &[0.0, 0.01, 0.01, 0.3]);
    let range = pick(random, &[None, Some((0.0, 5.0)), Some((1.0, 3.0))]);
    Options {
        alpha,
        allowance: pick(random, &[0.0, 0.0, 2.0]),
        max_budget: pick(random, &[None, None, Some(0.5), Some(20.0)]),
        warm_up: pick(random, &[None, Some(Span::Rows(30))]).filter(|_| alpha > 0.0),
        label_range: range.map(|(low, high)| LabelRange { low, high }),
        label_window: pick(random, &[None, Some(2), Some(9)])
            .map(|days| Span::Time(days * Span::DAY)),
        ..options.clone()
    }
}

/// Gives the number of rounds in which the prediction left the baseline.
fn play(loss: LossKind, seed: u64, is_panel: bool) -> usize {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut terms = random_terms(random, &textbook::options(loss, 1.0));
    let (mut model, features) = (Model::new(terms.clone()).unwrap(), Features::new());
    let (mut open, mut warmed) = (BTreeMap::<i64, Round>::new(), 0.0);
    let (mut loss_sum, mut allowed, mut allowance, mut moves) = (0.0, 0.0, terms.allowance, 0);
    // The worst labels at an α of 0 are so vast that later losses would vanish in the two totals.
    let mut excess = 0.0;
    for day in 0..ROUNDS {
        if day > 0 && random.random_bool(0.05) {
            let new = random_terms(random, &terms);
            model.set(&new).unwrap();
            warmed *= f64::from(new.warm_up == terms.warm_up);
            (allowance, terms) = (allowance.max(new.allowance), new);
        }
        let (time, baseline) = (day * Span::DAY, random.random_range(1.0..3.0));
        let challenger = [random.random_range(0.5..4.0)];
        let request =
            Request::new(&features).baseline(baseline).challengers(&challenger).time(Some(time));
        let request = if is_panel {
            request.forecast("a", ForecastTimes { time, issued: time })
        } else {
            request
        };
        let prediction = model.predict(&day.to_string(), &request).unwrap().value();
        let alpha = match terms.warm_up {
            Some(_) => 1.0 / (2.0 + (1.0 / terms.alpha - 2.0) * f64::min(warmed / 30.0, 1.0)),
            None => terms.alpha,
        };
        (warmed, moves) = (warmed + 1.0, moves + usize::from(prediction != baseline));
        open.insert(
            day,
            Round { terms: Options { alpha, ..terms.clone() }, baseline, prediction, y: None },
        );
        let mut is_final = |issued: &i64, round: &mut Round| {
            let (id, of) = (issued.to_string(), Some(("a", issued * Span::DAY)));
            let mut send = |y| {
                model.settle(&Label {
                    id: &id,
                    actual_of: of.filter(|_| is_panel),
                    y,
                    ..Label::default()
                })
            };
            let window =
                round.terms.label_window.and_then(|window| window.after(issued * Span::DAY));
            if window.is_some_and(|end| end < time) {
                assert!(matches!(send(2.0 + 1e-9), Err(Error::Expired(_) | Error::Closed(_))));
                return true;
            }
            if random.random_bool(0.3) || day - issued > 20 {
                // Kind labels build up savings, and may then be taken back.
                let [served, baseline] = [[round.prediction], [round.baseline]];
                round.y = Some(match random.random_bool(if day % 80 < 30 { 0.9 } else { 0.1 }) {
                    true => worst_label(&round.terms, &baseline, &[3.5]),
                    false => worst_label(&round.terms, &served, &baseline),
                });
                send(round.y.unwrap()).unwrap();
            }
            window.is_none() && round.y.is_some()
        };
        for (_, Round { terms, baseline, prediction, y }) in open.extract_if(.., &mut is_final) {
            let Some(y) = y else { continue };
            let cost = textbook::loss(&terms, &[prediction], y);
            let limit = (1.0 + terms.alpha) * textbook::loss(&terms, &[baseline], y);
            (loss_sum, allowed, excess) =
                (loss_sum + cost, allowed + limit, excess + (cost - limit));
            assert!(excess <= allowance, "{loss}, seed {seed}, day {day}");
        }
        let summary = model.summary();
        assert!((summary.loss - loss_sum).abs() <= 1e-9 * loss_sum, "{loss}, seed {seed}");
        assert!(
            ((1.0 + summary.tolerance) * summary.baseline_loss - allowed).abs() <= 1e-9 * allowed
        );
        assert_eq!(summary.violations, 0, "{loss}, seed {seed}, day {day}");
    }
    moves
}

#[test]
fn the_promise_holds_on_final_labels_under_the_terms_of_each_prediction() {
    for loss in [LossKind::Squared, LossKind::Absolute, LossKind::Huber, LossKind::Poisson] {
        for is_panel in [false, true] {
            let moves: usize = (0..12).map(|seed| play(loss, seed, is_panel)).sum();
            assert!(moves > ROUNDS as usize, "{loss}: {moves}");
        }
    }
}

#[test]
fn a_label_is_judged_by_the_range_that_its_prediction_was_issued_under() {
    let ranged = |high| Options {
        label_range: Some(LabelRange { low: 0.0, high }),
        ..Options::new(LossKind::Squared)
    };
    let (mut model, features) = (Model::new(ranged(10.0)).unwrap(), Features::new());
    let request = Request::new(&features).baseline(5.0);
    for (id, next) in [("ten", 100.0), ("hundred", 6.0), ("six", 6.0)] {
        model.predict(id, &request).unwrap();
        model.set(&ranged(next)).unwrap();
    }
    let taken = [("ten", 50.0), ("six", 8.0), ("ten", 8.0), ("hundred", 50.0)]
        .map(|(id, y)| model.learn(id, y).is_ok());
    assert_eq!(taken, [false, false, true, true]);
    assert!(model.set(&Options { loss: LossKind::Absolute, ..ranged(6.0) }).is_err());
}
