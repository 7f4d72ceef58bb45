//! Labels that are revised, refused, ambiguous or one-sided, and savings after a restore.

use noworse::{
    Example, Guard, Host, Label, Learned, LossKind, Model, Options, Replayed, Request, Row, Span,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn request() -> Request<'static> {
    Request::new(Row::default()).baseline(10.0)
}

/// A model that has learned to add 2 on its own savings, and what it served.
fn taught(rounds: usize) -> (Model, Vec<f64>) {
    let mut model = Model::new(Options { alpha: 0.1, ..Options::new(LossKind::Absolute) }).unwrap();
    let serve = |round: usize| {
        let served = model.predict(&round.to_string(), &request()).unwrap().value();
        model.learn(&round.to_string(), 12.0).unwrap();
        served
    };
    let served = (0..rounds).map(serve).collect();
    (model, served)
}

#[test]
fn the_totals_are_about_the_last_label_of_each_id() {
    let (mut model, served) = taught(50);
    let label = |y, time| Label { id: "49", y, time, ..Label::default() };
    let sent = [
        (1e100, None),
        (13.0, None),
        (12.0, None),
        (12.0, Some(5)),
        (14.0, Some(4)),
        (13.0, Some(5)),
    ];
    let outcomes = sent.map(|(y, time)| model.settle(&label(y, time)).unwrap().name());
    assert_eq!(outcomes, ["revised", "revised", "repeat", "revised", "repeat", "repeat"]);
    let (summary, loss) = (model.summary(), served.iter().map(|p| (p - 12.0).abs()).sum::<f64>());
    assert_eq!((summary.labelled, summary.revised_labels, summary.baseline_loss), (50, 3, 100.0));
    assert!((summary.loss - loss).abs() < 1e-12 && (summary.budget - (110.0 - loss)).abs() < 1e-9);
}

#[test]
fn an_overdraft_is_counted_with_its_cause_and_repaid_at_the_baseline() {
    let (mut model, _) = taught(100);
    (0..100).for_each(|round| _ = model.learn(&round.to_string(), 9.0).unwrap());
    let mut round = 100;
    while model.summary().budget < 0.0 {
        assert_eq!(model.predict(&round.to_string(), &request()).unwrap().value(), 10.0);
        model.learn(&round.to_string(), 12.0).unwrap();
        round += 1;
    }
    let summary = model.summary();
    assert!(round > 200 && summary.violations == summary.violation_causes.revised_labels);
    assert!(model.preview(&request()).unwrap().value() > 10.0 || summary.budget < 1e-3);
}

#[test]
fn a_refused_label_counts_once_and_no_longer_when_it_is_mended() {
    let (mut model, _) = taught(3);
    model.predict("a", &request()).unwrap();
    for _ in 0..2 {
        assert!(model.learn("a", f64::INFINITY).is_err() && model.learn("unknown", 1.0).is_err());
    }
    assert_eq!(model.summary().refused_labels, 2);
    assert_eq!(model.learn("a", 12.0), Ok(Learned::Settled));
    assert_eq!(model.summary().refused_labels, 1);
}

#[test]
fn a_replay_books_revisions_when_they_come_as_live_jobs_do() {
    let time = |round: i64| Some(round * Span::DAY);
    let (ids, revisions): (Vec<_>, Vec<_>) =
        (0..60).map(|round| (round.to_string(), [(9.0, time(round + 20))])).unzip();
    let example = |round: usize| Example {
        id: Some(&ids[round]),
        label_time: time(round as i64 + 1),
        revisions: &revisions[round],
        ..Example::new(request().time(time(round as i64)), 12.0)
    };
    let (mut replayed, mut live, mut out) = (taught(0).0, taught(0).0, Replayed::default());
    replayed.replay((0..60).map(example).collect::<Vec<_>>().as_slice(), false, &mut out);
    for round in 0..80usize {
        for (lag, y) in [(1, 12.0), (20, 9.0)] {
            round
                .checked_sub(lag)
                .and_then(|due| ids.get(due))
                .map(|id| live.learn(id, y).unwrap());
        }
        if let Some(id) = ids.get(round) {
            let served = live.predict(id, &request().time(time(round as i64))).unwrap();
            assert_eq!(served.value(), out.predictions[round]);
        }
    }
    let [replayed, live] = [replayed, live].map(|model| model.summary());
    assert_eq!((replayed.revised_labels, replayed.baseline_loss), (60, 60.0));
    assert!((replayed.loss - live.loss).abs() < 1e-9 && replayed.violations > 0);
}

#[test]
fn a_restored_model_spends_neither_its_savings_nor_those_of_its_pending_rounds() {
    let (mut model, _) = taught(100);
    assert!(model.predict("pending", &request()).unwrap().value() > 11.9);
    model.forfeit_savings();
    model.learn("pending", 12.0).unwrap();
    assert_eq!(model.predict("a", &request()).unwrap().value(), 10.0);
    model.learn("a", 12.0).unwrap();
    assert!((model.predict("b", &request()).unwrap().value() - 10.2).abs() < 1e-3);
}

/// The ledger books each label on the oldest twin, while it was meant for the one that it hurts most.
fn worst_excess_on_twins(seed: u64, are_paired: bool) -> f64 {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let options = Options { alpha: 0.1, ..Options::new(LossKind::Absolute) };
    let mut model = Guard::new(options).unwrap().model().clone();
    let (mut unlabelled, mut oldest, mut excess, mut worst) = (Vec::new(), 0, 0.0, 0f64);
    for round in 0..600 {
        let proposal = [if round % 2 == 0 { 12.0 } else { 8.0 }];
        let id = round.to_string();
        unlabelled.push(model.predict(&id, &request().proposal(Some(&proposal))).unwrap().value());
        if are_paired && round > oldest {
            assert!(model.pair_twins("", &(round - 1).to_string(), &id));
        }
        while unlabelled.len() > random.random_range(3..6) {
            let y = if oldest % 2 == 0 { 12.0 } else { 8.0 };
            model.learn(&oldest.to_string(), y).unwrap();
            unlabelled.sort_by(|a: &f64, b| (a - y).abs().total_cmp(&(b - y).abs()));
            excess += (unlabelled.pop().unwrap() - y).abs() - 1.1 * 2.0;
            (oldest, worst) = (oldest + 1, worst.max(excess));
        }
    }
    worst
}

#[test]
fn the_promise_holds_whichever_twin_a_label_was_meant_for() {
    for seed in 0..10 {
        assert!(
            worst_excess_on_twins(seed, true) <= 0.0 && worst_excess_on_twins(seed, false) > 1.0
        );
    }
}

#[test]
fn positives_alone_earn_no_move() {
    let mut model = Model::new(Options::new(LossKind::Logistic)).unwrap();
    let request = Request::new(Row::default()).baseline(0.03);
    for round in 0..1000 {
        assert_eq!(model.predict(&round.to_string(), &request).unwrap().value(), 0.03);
        if round % 30 == 29 {
            model.learn(&round.to_string(), 1.0).unwrap();
        }
    }
    assert!(model.summary().positives_only);
    model.learn("0", 0.0).unwrap();
    assert!(!model.summary().positives_only);
}

#[test]
fn a_key_remembers_two_weeks_of_jobs_however_many_keys_share_the_ids() {
    let mut model = Model::new(Options::default()).unwrap();
    for job in 0..14 {
        model.begin_job();
        for id in (0..300).map(|row| format!("{job} {row}")) {
            model.predict(&id, &request()).unwrap();
            model.learn(&id, 12.0).unwrap();
        }
        model.end_job();
    }
    // As if other keys had made a billion predictions.
    let mut saved = serde_json::to_value(&model).unwrap();
    saved["series"]["busy"] = saved["series"][""].clone();
    saved["series"]["busy"]["live"]["counts"]["rows"] = 1_000_000_000.into();
    saved["live_history"]["now"]["time"] = 0.into();
    let mut model: Model = serde_json::from_value(saved).unwrap();
    model.predict("new", &request()).unwrap();
    assert!(model.predict("0 0", &request()).unwrap().is_repeat());
}
