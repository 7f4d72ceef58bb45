//! What the learner learns, and what must not disturb it.

use noworse::{
    Example, Features, LearnerKind, LossKind, Model, Options, Replayed, Request, Span, Standing,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::textbook::{self, ALL};

#[derive(Clone)]
struct Line {
    features: Features,
    baseline: Vec<f64>,
    y: f64,
    weight: f64,
    key: &'static str,
    segment: &'static str,
}

/// A stream whose baseline misses a slope and a category's effect.
fn stream(loss: LossKind, scale: f64, rows: usize) -> Vec<Line> {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let line = |_| {
        let (x, shop) = (random.random_range(-1.0..1.0), random.random_range(0..4));
        let (signal, noise) =
            (2.0 * x + 1.5 * f64::from(shop) - 2.0, random.random_range(-1.0..1.0));
        let (baseline, y) = match loss {
            LossKind::Logistic => (vec![0.5], f64::from(signal + noise > 0.0)),
            LossKind::Softmax => {
                (vec![0.3, 0.4, 0.3], ((signal + noise) / 2.0 + 1.0).round().clamp(0.0, 2.0))
            }
            _ => (vec![6.0 * scale], (10.0 + signal + 0.3 * noise) * scale),
        };
        let mut features = Features::new();
        features.number("x", x * scale).category("shop", &shop.to_string());
        Line { features, baseline, y, weight: 1.0, key: "", segment: "" }
    };
    (0..rows).map(line).collect()
}

fn example(line: &Line) -> Example<'_> {
    Example::new(
        Request::new(&line.features)
            .baselines(&line.baseline)
            .weight(line.weight)
            .key(line.key)
            .segment(line.segment),
        line.y,
    )
}

fn run(options: &Options, lines: &[Line]) -> (Model, Vec<f64>) {
    let examples: Vec<Example<'_>> = lines.iter().map(example).collect();
    let (mut model, mut out) = (Model::new(options.clone()).unwrap(), Replayed::default());
    model.replay(examples.as_slice(), false, &mut out);
    assert_eq!(out.errors, []);
    (model, out.predictions)
}

/// The loss over the baseline's in the last quarter.
fn late_ratio(options: &Options, lines: &[Line]) -> f64 {
    let (_, predictions) = run(options, lines);
    let late =
        lines.iter().zip(predictions.chunks(lines[0].baseline.len())).skip(lines.len() * 3 / 4);
    let losses = late.map(|(line, p)| {
        (textbook::loss(options, p, line.y), textbook::loss(options, &line.baseline, line.y))
    });
    let (ours, theirs) =
        losses.fold((0.0, 0.0), |sums, losses| (sums.0 + losses.0, sums.1 + losses.1));
    ours / theirs
}

#[test]
fn each_learner_corrects_each_loss_at_any_scale() {
    for loss in ALL {
        for learner in [LearnerKind::Auto, LearnerKind::Adagrad] {
            // Rates below 1e-15 all count as that.
            let is_rate = matches!(loss, LossKind::Poisson | LossKind::Tweedie);
            for scale in [if is_rate { 1e-6 } else { 1e-100 }, 1.0, 1e100] {
                let options = Options { learner, ..textbook::options(loss, scale) };
                let ratio = late_ratio(&options, &stream(loss, scale, 3000));
                assert!(ratio < 0.5, "{loss}, {learner}, {scale:e}: {ratio}");
            }
        }
    }
}

#[test]
fn one_huge_cell_spoils_nothing() {
    let options = Options::default();
    let clean = late_ratio(&options, &stream(LossKind::Squared, 1.0, 3000));
    for row in [0, 1, 5, 700] {
        for (x, y) in [(1e100, 10.0), (3e-170, 10.0), (0.0, 1e60)] {
            let mut lines = stream(LossKind::Squared, 1.0, 3000);
            lines[row].features.clear();
            lines[row].features.number("x", x);
            lines[row].y = y;
            let ratio = late_ratio(&options, &lines);
            assert!(ratio < 2.0 * clean, "row {row}, x {x:e}, y {y:e}: {ratio} against {clean}");
        }
    }
}

#[test]
fn missing_values_and_rows_of_weight_zero_change_nothing() {
    for delay in [0, 7] {
        let options = Options { delay: Span::Rows(delay), ..Options::default() };
        let clean = stream(LossKind::Squared, 1.0, 600);
        let mut gappy = clean.clone();
        gappy.iter_mut().for_each(|line| _ = line.features.number("v", f64::NAN));
        assert_eq!(run(&options, &gappy).1, run(&options, &clean).1);
    }
    let clean = stream(LossKind::Squared, 1.0, 600);
    let mut padded = clean.clone();
    padded.insert(300, Line { y: 1e9, weight: 0.0, ..stream(LossKind::Squared, 1e6, 1).remove(0) });
    let (model, mut predictions) = run(&Options::default(), &padded);
    predictions.remove(300);
    let (clean_model, clean_predictions) = run(&Options::default(), &clean);
    assert_eq!(
        (predictions, model.summary().loss),
        (clean_predictions, clean_model.summary().loss)
    );
}

#[test]
fn a_feature_adds_nothing_until_it_has_been_learned() {
    let clean = stream(LossKind::Squared, 1.0, 600);
    let mut later = clean.clone();
    later[599].features.number("k", 55.0).category("kind", "new");
    assert_eq!(run(&Options::default(), &later).1, run(&Options::default(), &clean).1);
}

#[test]
fn no_label_is_used_before_it_arrives() {
    let options = Options { delay: Span::Rows(24), allowance: 1e6, ..Options::default() };
    let clean = stream(LossKind::Squared, 1.0, 600);
    let mut changed = clean.clone();
    changed[400].y += 3.0;
    let (before, after) = (run(&options, &clean).1, run(&options, &changed).1);
    assert_eq!(before.iter().zip(&after).position(|(a, b)| a != b), Some(425));
}

#[test]
fn each_key_gets_the_same_bits_as_when_run_alone() {
    let options = Options { delay: Span::Rows(3), ..Options::default() };
    let mut lines = stream(LossKind::Squared, 1.0, 12_000);
    lines
        .iter_mut()
        .enumerate()
        .for_each(|(row, line)| line.key = ["a", "b", "c", "a", "a"][row * row % 5]);
    let (_, together) = run(&options, &lines);
    for key in ["a", "b"] {
        let own: Vec<Line> = lines
            .iter()
            .filter(|line| line.key == key)
            .map(|line| Line { key: "", ..line.clone() })
            .collect();
        let expected: Vec<f64> = lines
            .iter()
            .zip(&together)
            .filter(|(line, _)| line.key == key)
            .map(|(_, p)| *p)
            .collect();
        assert_eq!(run(&options, &own).1, expected);
    }
}

#[test]
fn a_small_segment_is_safe_beside_one_a_thousand_times_its_scale_and_volume() {
    let mut lines = stream(LossKind::Squared, 1000.0, 30_000);
    for (row, line) in lines.iter_mut().enumerate() {
        line.segment = "large";
        if row % 1000 == 500 {
            (line.segment, line.baseline, line.y) = ("small", vec![6.0], 5.0);
        }
    }
    let (model, predictions) = run(&Options::default(), &lines);
    let mut excess = 0.0;
    for p in
        lines.iter().zip(predictions).filter(|(line, _)| line.segment == "small").map(|(_, p)| p)
    {
        excess += (p - 5.0f64).powi(2) - 1.01;
        assert!(excess <= 0.0);
    }
    assert!(model.summary().ratio < Some(0.1));
}

#[test]
fn a_challenger_wins_only_if_it_is_better() {
    let verdict = |spread: f64, seed: u64| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut model =
            Model::new(Options { learner: LearnerKind::None, ..Options::default() }).unwrap();
        let features = Features::new();
        (0..2000).map(move |round: u32| {
            let (baseline, challenger) =
                (random.random_range(-1.0..1.0), [spread * random.random_range(-1.0..1.0)]);
            model
                .predict(
                    &round.to_string(),
                    &Request::new(&features).baseline(baseline).challengers(&challenger),
                )
                .unwrap();
            model.learn(&round.to_string(), 0.0).unwrap();
            (round % 20 == 19).then(|| model.summary().challengers[0].standing)
        })
    };
    assert_eq!(verdict(0.5, 0).nth(1999), Some(Some(Standing::Better)));
    assert_eq!(verdict(2.0, 0).nth(1999), Some(Some(Standing::Worse)));
    let false_alarms = (0..60).filter(|&seed| {
        verdict(1.0, seed).flatten().any(|standing| standing != Standing::Undecided)
    });
    assert!(false_alarms.count() <= 3);
}

#[test]
fn endless_categories_fill_a_table_of_fixed_size() {
    let size = |rows: usize| {
        let mut lines = stream(LossKind::Squared, 1.0, rows);
        lines
            .iter_mut()
            .enumerate()
            .for_each(|(row, line)| _ = line.features.category("visitor", &row.to_string()));
        crate::ids::bytes(&run(&Options { table_bits: 10, ..Options::default() }, &lines).0).len()
    };
    assert!(size(20_000) < size(2000) + 30_000);
}

fn last_predictions(options: Options, lines: &[Line]) -> Vec<f64> {
    let (mut model, mut out) = (Model::new(options).unwrap(), Replayed::default());
    model.replay(lines.iter().map(example).collect::<Vec<_>>().as_slice(), false, &mut out);
    out.predictions.split_off(lines.len() - 200)
}

#[test]
fn a_feature_that_a_row_repeats_is_learned_as_its_sum() {
    let mut lines = stream(LossKind::Squared, 1.0, 4000);
    for (row, line) in lines.iter_mut().enumerate() {
        let (name, effect) = [("up", 2.0), ("down", -2.0)][row * row / 7 % 2];
        line.features.clear();
        line.features.sparse(name, 3.0).sparse(name, -1.0);
        line.y = line.baseline[0] + effect;
    }
    let options = Options { learner: LearnerKind::Adagrad, ..Options::new(LossKind::Squared) };
    for (prediction, line) in last_predictions(options, &lines).iter().zip(&lines[3800..]) {
        assert!((prediction - line.y).abs() < 0.2, "{prediction} for {}", line.y);
    }
}

#[test]
fn a_constant_baseline_that_is_rounded_otherwise_disturbs_nothing() {
    for learner in [LearnerKind::Auto, LearnerKind::Adagrad] {
        let [same, rounded] = [0.4, 0.400_004].map(|later| {
            let mut lines = stream(LossKind::Logistic, 1.0, 1200);
            for (row, line) in lines.iter_mut().enumerate() {
                line.baseline = vec![if row < 1000 { 0.4 } else { later }];
            }
            last_predictions(Options { learner, ..Options::new(LossKind::Logistic) }, &lines)
        });
        assert!(same.iter().zip(rounded).all(|(a, b)| (a - b).abs() < 1e-3), "{learner}");
    }
}
