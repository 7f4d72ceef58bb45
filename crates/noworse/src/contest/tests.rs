use ciborium::{Value, cbor};

use super::simulation::{Backtest, DAY, Errors, Order, Round};
use super::{Standing, Tally, Verdict};

/// A single series with independent errors.
fn independent(issue_times: usize, gain: f64) -> Backtest {
    let (errors, order) = (Errors::IssueTime, Order::ByIssue);
    Backtest { errors, order, autocorrelation: 0.0, horizons: 1, issue_times, gain }
}

fn tally(rounds: impl IntoIterator<Item = Round>) -> Tally {
    let mut tally = Tally::default();
    rounds.into_iter().for_each(|round| tally.add(round.time, round.loss, round.baseline_loss));
    tally
}

fn verdict(tally: &Tally) -> Verdict {
    tally.verdict(String::new())
}

/// The first standing other than undecided, looking once an issue time.
fn first_decision(backtest: Backtest, with_times: bool, seed: u64) -> Option<Standing> {
    let mut tally = Tally::default();
    backtest.rounds(seed).zip(1..).find_map(|(round, labels)| {
        let position = if with_times { round.time } else { round.number };
        tally.add(position, round.loss, round.baseline_loss);
        (labels % backtest.rounds_per_issue() == 0)
            .then(|| verdict(&tally).standing)
            .filter(|&standing| standing != Standing::Undecided)
    })
}

#[track_caller]
fn assert_same_verdict(a: &Tally, b: &Tally) {
    let (a, b) = (verdict(a), verdict(b));
    assert_eq!((a.rounds, a.standing), (b.rounds, b.standing));
    let numbers = |v: &Verdict| [v.ratio.unwrap(), v.interval.unwrap().0, v.interval.unwrap().1];
    for (a, b) in numbers(&a).into_iter().zip(numbers(&b)) {
        assert!((a - b).abs() < 1e-9, "{a} is not {b}");
    }
}

fn load(saved: &Value) -> Tally {
    let mut bytes = Vec::new();
    ciborium::into_writer(saved, &mut bytes).unwrap();
    ciborium::from_reader(&bytes[..]).unwrap()
}

/// Checks 100 runs with times, in both orders of labels, and without times.
fn assert_rarely_wrong(errors: Errors, autocorrelation: f64, horizons: usize) {
    for (order, with_times) in
        [(Order::ByTarget, true), (Order::ByIssue, true), (Order::ByIssue, false)]
    {
        let equal = Backtest { errors, order, autocorrelation, horizons, ..independent(200, 0.0) };
        let wrong = (0..100).filter_map(|seed| first_decision(equal, with_times, seed)).count();
        assert!(wrong <= 5, "{wrong} wrong for {equal:?}, with times: {with_times}");
    }
}

#[test]
fn equal_models_rarely_get_a_verdict() {
    for autocorrelation in [0.0, 0.9, 0.97] {
        for horizons in [1, 7, 28] {
            assert_rarely_wrong(Errors::IssueTime, autocorrelation, horizons);
        }
    }
}

#[test]
fn other_kinds_of_dependence_are_allowed_for() {
    Errors::ALL.into_iter().for_each(|errors| assert_rarely_wrong(errors, 0.97, 28));
}

#[test]
fn a_real_difference_is_found() {
    let waves = Backtest { autocorrelation: 0.9, horizons: 7, ..independent(10_000, 0.2) };
    for (backtest, with_times, standing) in [
        (independent(2000, 0.2), true, Standing::Better),
        (independent(2000, -0.25), true, Standing::Worse),
        (independent(8000, 0.2), false, Standing::Better),
        (waves, true, Standing::Better),
        (waves, false, Standing::Better),
    ] {
        let found = |&seed: &u64| first_decision(backtest, with_times, seed) == Some(standing);
        assert!((0..20).filter(found).count() >= 18, "{backtest:?}, with times: {with_times}");
    }
}

#[test]
fn a_large_gain_is_found_under_growth_and_drift() {
    let mut tally = Tally::default();
    for day in 0..1000 {
        let (scale, ratio) = (1.0 + day as f64, 0.5 + 0.0001 * day as f64);
        tally.add(day * DAY, ratio * scale, scale);
    }
    assert_eq!(verdict(&tally).standing, Standing::Better);
}

#[test]
fn a_perfect_challenger_wins_and_an_identical_one_does_not() {
    let rounds = || independent(200, 0.0).rounds(0);
    let perfect = tally(rounds().map(|round| Round { loss: 0.0, ..round }));
    let identical = tally(rounds().map(|round| Round { loss: round.baseline_loss, ..round }));
    assert_eq!(verdict(&perfect).standing, Standing::Better);
    assert_eq!(verdict(&identical).standing, Standing::Undecided);
}

#[test]
fn copies_of_a_series_add_no_evidence() {
    let one = tally(independent(500, 0.1).rounds(0));
    let mut many = Tally::default();
    (0..1000).for_each(|_| many.merge(&one));
    assert!(verdict(&many).interval.unwrap().1 >= verdict(&one).interval.unwrap().1);
}

#[test]
fn one_blunder_decides_nothing() {
    let mut tally = tally(independent(1000, 0.0).rounds(0));
    tally.add(0, 1.0, 1e9);
    assert_eq!(verdict(&tally).interval, None);
}

#[test]
fn the_order_of_labels_and_of_merging_does_not_matter() {
    let rounds: Vec<Round> = independent(3000, 0.2).rounds(0).collect();
    let whole = tally(rounds.iter().copied());
    assert_same_verdict(&whole, &tally((0..3000).map(|nth| rounds[nth * 1237 % 3000])));
    let parts = [0..10, 10..400, 400..3000].map(|part| tally(rounds[part].iter().copied()));
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let mut merged = Tally::default();
        order.into_iter().for_each(|part| merged.merge(&parts[part]));
        assert!(merged.is_sound());
        assert_same_verdict(&whole, &merged);
    }
}

#[test]
fn removing_a_mistyped_label_restores_the_verdict() {
    let rounds: Vec<Round> = independent(1000, 0.2).rounds(0).collect();
    let mut revised = tally(rounds[..500].iter().copied());
    revised.add(rounds[499].time, 1e200, 3e200);
    revised.merge(&tally(rounds[500..].iter().copied()));
    revised.remove(rounds[499].time, 1e200, 3e200);
    assert_same_verdict(&revised, &tally(rounds));
}

#[test]
fn absurd_times_do_no_harm() {
    let mut tally = tally(independent(3000, 0.2).rounds(0));
    let (low, high) = verdict(&tally).interval.unwrap();
    [i64::MIN, 0, i64::MAX].into_iter().for_each(|time| tally.add(time, 1.0, 1.0));
    let after = verdict(&tally).interval.unwrap();
    assert!(tally.is_sound() && after.1 - after.0 < 1.5 * (high - low));
}

#[test]
fn the_scale_of_the_losses_does_not_matter() {
    let scaled = |scale: f64| {
        tally(independent(1000, 0.2).rounds(0).map(|round| Round {
            loss: scale * round.loss,
            baseline_loss: scale * round.baseline_loss,
            ..round
        }))
    };
    assert_same_verdict(&scaled(1.0), &scaled(1e280));
    assert_same_verdict(&scaled(1.0), &scaled(1e-280));
}

#[test]
fn a_saved_tally_gives_the_same_verdict() {
    let tally = tally(independent(1000, 0.2).rounds(0));
    assert_eq!(verdict(&load(&Value::serialized(&tally).unwrap())), verdict(&tally));
}

#[test]
fn format_version_1_keeps_its_totals_but_is_no_evidence() {
    let saved = cbor!({"rounds" => 1e6, "loss" => 5e5, "baseline_loss" => 1e6, "spread" => 9.0});
    let mut old = load(&saved.unwrap());
    let Verdict { rounds, loss, ratio, interval, .. } = verdict(&old);
    assert!(old.is_sound());
    assert_eq!((rounds, loss, ratio, interval), (1_000_000, 5e5, Some(0.5), None));

    old.remove(0, 2.0, 1.0);
    assert_eq!((verdict(&old).rounds, verdict(&old).loss), (999_999, 499_998.0));

    for (gain, standing) in
        [(0.2, Standing::Better), (0.0, Standing::Undecided), (-0.5, Standing::Undecided)]
    {
        let mut continued = old.clone();
        continued.merge(&tally(independent(5000, gain).rounds(0)));
        assert_eq!(verdict(&continued).standing, standing);
    }
}

#[test]
fn damaged_state_is_noticed_and_does_not_panic() {
    let bins = |indices: &[i64], rounds: f64| {
        let words = indices.iter().flat_map(|&index| [index as u64, rounds.to_bits(), 1, 0, 1, 0]);
        Value::Bytes(words.flat_map(u64::to_le_bytes).collect())
    };
    let ascending: Vec<i64> = (0..200).collect();
    for (shift, occupied, bitmap_bytes) in [
        (u32::MAX, bins(&ascending[..50], 1.0), 512),
        (0, bins(&ascending, 1.0), 512),
        (0, bins(&[i64::MAX, i64::MIN].repeat(20), 1.0), 512),
        (9, bins(&[i64::MAX], 1.0), 512),
        (0, bins(&ascending[..50], f64::NAN), 512),
        (0, bins(&ascending[..50], 1.0), 8),
    ] {
        let saved = cbor!({
            "rounds" => 0.0, "loss" => 0.0, "baseline_loss" => 0.0,
            "bins" => {"shift" => shift, "occupied" => occupied},
            "positions" => {"words" => Value::Bytes(vec![1; bitmap_bytes])},
        });
        let mut damaged = load(&saved.unwrap());
        assert!(!damaged.is_sound());
        verdict(&damaged);
        Tally::default().merge(&damaged);
        damaged.merge(&tally(independent(300, 0.0).rounds(0)));
        damaged.add(7, 1.0, 1.0);
        damaged.remove(7, 1.0, 1.0);
        verdict(&damaged);
    }
}
