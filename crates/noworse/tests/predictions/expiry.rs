//! The default expiry goes by the labels, and no one wrong time disturbs any expiry.

use noworse::{Example, Learned, Model, Options, Replayed, Request, Row, Span};

const DAY: i64 = Span::DAY;
const FAR: i64 = 65_000;

fn at(day: i64) -> Request<'static> {
    Request::new(Row::default()).baseline(10.0).time(Some(day * DAY))
}

/// Predicts each day, and labels it at once unless it is `missing`.
fn run(model: &mut Model, days: impl IntoIterator<Item = i64>, missing: &[i64]) {
    for day in days {
        model.predict(&day.to_string(), &at(day)).unwrap();
        if !missing.contains(&day) {
            model.learn(&day.to_string(), 12.0).unwrap();
        }
    }
}

fn model() -> Model {
    Model::new(Options::default()).unwrap()
}

#[test]
fn labels_that_come_in_order_never_expire_however_slow() {
    for (step, lag) in [(1, 200), (31, 2), (365, 5)] {
        let mut model = model();
        for round in 0..300 {
            model.predict(&round.to_string(), &at(round * step)).unwrap();
            if round >= lag {
                assert_eq!(model.learn(&(round - lag).to_string(), 12.0), Ok(Learned::Settled));
            }
        }
        model.advance(1_000_000 * DAY);
        assert_eq!((model.summary().expired, model.summary().pending), (0, lag as u64));
    }
}

#[test]
fn a_missing_label_expires_once_much_later_ones_have_come() {
    let mut model = model();
    run(&mut model, 0..30, &[0]);
    assert_eq!(model.summary().expired, 0);
    run(&mut model, 30..40, &[]);
    assert_eq!((model.summary().expired, model.summary().pending), (1, 0));
    // This one was overtaken by over 35 days, so the next may take three times as long.
    assert_eq!(model.learn("0", 12.0), Ok(Learned::Late));
    run(&mut model, 40..140, &[40]);
    assert_eq!(model.summary().expired, 1);
    run(&mut model, 140..170, &[]);
    assert_eq!(model.summary().expired, 2);
}

#[test]
fn one_wrong_time_neither_expires_anything_nor_stops_later_expiry() {
    for expire_after in [None, Some(Span::Time(30 * DAY))] {
        for (wrong, is_labelled) in [(FAR, true), (FAR, false), (-FAR, true), (-FAR, false)] {
            let mut model = Model::new(Options { expire_after, ..Options::default() }).unwrap();
            run(&mut model, 0..10, &[5]);
            run(&mut model, [wrong], if is_labelled { &[] } else { std::slice::from_ref(&wrong) });
            run(&mut model, 10..20, &[15]);
            assert_eq!(model.summary().expired, 0, "{expire_after:?}, {wrong}");
            run(&mut model, 20..60, &[]);
            assert!(!model.is_pending("", "5") && !model.is_pending("", "15"));
        }
    }
}

#[test]
fn labels_that_come_before_their_time_expire_nothing() {
    let mut model = model();
    for day in 0..80 {
        model.predict(&format!("stay {day}"), &at(day).due_at(Some((day + 60) * DAY))).unwrap();
        model.predict(&format!("far {day}"), &at(day).due_at(Some((day + 300) * DAY))).unwrap();
        model.learn(&format!("far {day}"), 12.0).unwrap();
    }
    assert_eq!(model.summary().expired, 0);
}

#[test]
fn a_replay_never_expires_a_label_that_it_holds() {
    let wait = |day: i64| if day % 10 == 0 { 400 } else { 1 };
    let example =
        |day| Example { label_time: Some((day + wait(day)) * DAY), ..Example::new(at(day), 12.0) };
    let mut model = model();
    model.replay(
        (0..1000).map(example).collect::<Vec<_>>().as_slice(),
        false,
        &mut Replayed::default(),
    );
    assert_eq!((model.summary().labelled, model.summary().expired), (1000, 0));
}

#[test]
fn months_go_by_the_calendar_and_a_bare_m_is_refused() {
    let after =
        |span: &str, day: i64| span.parse::<Span>().unwrap().after(day * DAY).unwrap() / DAY;
    // 31 January 1970 is day 30, and 28 February day 58.
    assert_eq!(
        [after("1mo", 30), after("1q", 0), after("1y", 730), after("1mo2d", 0)],
        [58, 90, 1096, 33]
    );
    assert_eq!("1y6mo".parse::<Span>().unwrap().to_string(), "18mo");
    for text in ["3m", "3M", "1h30m"] {
        assert!(text.parse::<Span>().unwrap_err().to_string().contains("mo for months"));
    }
}
