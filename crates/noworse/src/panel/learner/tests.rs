//! Tests of the learner on simulated daily panels.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::{Features, Span};

const DAY: Time = Span::DAY;
const HORIZONS: i64 = 3;

#[derive(Clone)]
struct Pending {
    issued: Time,
    baseline: f64,
    pass: Vec<i16>,
}

/// A learner, and its pending forecasts by series and day.
#[derive(Clone)]
struct Panel {
    learner: PanelLearner,
    pending: BTreeMap<(u32, i64), Vec<Pending>>,
}

fn forecast<'a>(series: u32, issued: Time, time: Time, baseline: f64) -> Forecast<'a> {
    Forecast {
        series,
        issued,
        time,
        baseline,
        challengers: &[],
        row: Row::default(),
        keeps_sign: true,
    }
}

impl Panel {
    fn new(loss: Loss) -> Self {
        Self { learner: PanelLearner::new(loss, 0), pending: BTreeMap::new() }
    }

    /// Issues a series' forecasts from `day` on, and returns the proposal for that day.
    fn issue(&mut self, series: u32, day: i64, baseline: f64) -> f64 {
        self.learner.step();
        let proposals = (day..day + HORIZONS).map(|target| {
            let forecast = forecast(series, day * DAY, target * DAY, baseline);
            let mut pass = Vec::new();
            let proposal = self.learner.propose(&forecast, &mut pass);
            self.learner.issue(&forecast);
            let pending = Pending { issued: forecast.issued, baseline, pass };
            self.pending.entry((series, target)).or_default().push(pending);
            proposal
        });
        proposals.collect::<Vec<_>>()[0]
    }

    fn settle(&mut self, series: u32, day: i64, y: f64) {
        let pending = self.pending.remove(&(series, day)).unwrap_or_default();
        let settled = pending.iter().map(|Pending { issued, baseline, pass }| SettledForecast {
            issued: *issued,
            baseline: *baseline,
            weight: 1.0,
            pass,
        });
        self.learner.learn(series, day * DAY, y, &settled.collect::<Vec<_>>());
    }

    /// Runs series whose baselines are their levels, and whose actuals are 1.1 to 1.3 times those.
    /// Returns the last day's proposals, each divided by its level.
    fn run(&mut self, levels: &[f64], days: std::ops::Range<i64>) -> Vec<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(days.start as u64);
        let mut ratios = Vec::new();
        for day in days {
            ratios =
                (0..).zip(levels).map(|(i, &level)| self.issue(i, day, level) / level).collect();
            for (series, level) in (0..).zip(levels) {
                self.settle(series, day, level * rng.random_range(1.1..1.3));
            }
        }
        ratios
    }
}

fn levels() -> Vec<f64> {
    (0..21).map(|i| libm::pow(10.0, f64::from(10 * i - 100))).collect()
}

fn assert_near(ratios: &[f64], expected: f64, tolerance: f64) {
    assert!(ratios.iter().all(|ratio| (ratio - expected).abs() < tolerance), "{ratios:?}");
}

fn saved(learner: &PanelLearner) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(learner, &mut bytes).unwrap();
    bytes
}

#[test]
fn a_shared_bias_is_learned_on_every_scale() {
    assert_near(&Panel::new(Loss::Squared).run(&levels(), 0..60), 1.2, 0.04);
}

#[test]
fn each_loss_aims_at_its_own_functional() {
    for (loss, expected) in
        [(Loss::Absolute, 1.2), (Loss::Poisson, 1.2), (Loss::Quantile(0.9), 1.28)]
    {
        let ratios = Panel::new(loss).run(&[50.0; 20], 0..200);
        assert_near(&[ratios.iter().sum::<f64>() / 20.0], expected, 0.02);
    }
}

#[test]
fn rare_sales_are_not_forecast_too_low() {
    let (mut panel, mut rng) = (Panel::new(Loss::Squared), ChaCha8Rng::seed_from_u64(1));
    let mut mean = 0.0;
    for day in 0..150 {
        mean = (0..100).map(|series| panel.issue(series, day, 0.05)).sum::<f64>() / 100.0;
        (0..100).for_each(|series| panel.settle(series, day, rng.random_bool(0.1).into()));
    }
    assert_near(&[mean], 0.1, 0.02);
}

#[test]
fn a_new_series_gains_at_once() {
    let mut panel = Panel::new(Loss::Squared);
    panel.run(&levels(), 0..30);
    assert_near(&[panel.issue(21, 30, 7.0) / 7.0], 1.2, 0.12);
}

#[test]
fn steps_between_actuals_hardly_matter() {
    let mut whole = Panel::new(Loss::Squared);
    let mut split = whole.clone();
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for day in 0..60 {
        for series in 0..30 {
            let proposals = [&mut whole, &mut split].map(|panel| panel.issue(series, day, 1.0));
            assert!(day < 30 || (proposals[0] - proposals[1]).abs() < 0.02, "{proposals:?}");
        }
        let actuals: Vec<f64> = (0..30).map(|_| rng.random_range(1.1..1.3)).collect();
        (0..30).for_each(|series| whole.settle(series, day, actuals[series as usize]));
        for series in (0..30).rev() {
            split.settle(series, day, actuals[series as usize]);
            split.learner.step();
        }
    }
}

#[test]
fn months_of_unequal_length_share_a_horizon() {
    let mut calendar = Calendar::new();
    calendar.observe(0, 31 * DAY);
    calendar.step();
    // The first days of the months from January 1970.
    let firsts = [0, 31, 59, 90, 120, 151, 181].map(|day| day * DAY);
    for months in firsts.windows(3) {
        assert_eq!(calendar.horizon(months[0] + 14 * DAY, calendar.period(months[2] - DAY)), 1);
    }
}

#[test]
fn a_loaded_learner_gives_the_same_bits() {
    let mut panel = Panel::new(Loss::Squared);
    panel.run(&levels(), 0..20);
    let mut loaded = panel.clone();
    loaded.learner = ciborium::from_reader(&saved(&panel.learner)[..]).unwrap();
    assert!(loaded.learner.is_sound(Loss::Squared, 0));
    assert!(!loaded.learner.is_sound(Loss::Squared, 1));
    assert_eq!(panel.run(&levels(), 20..40), loaded.run(&levels(), 20..40));
    assert!(saved(&panel.learner) == saved(&loaded.learner));
}

/// Issues one forecast of extreme values, and learns from it and from a damaged copy of its pass.
fn hostile_round(learner: &mut PanelLearner, series: u32, rng: &mut ChaCha8Rng) -> f64 {
    const VALUES: [f64; 8] = [0.0, 0.0, 1e-300, 1e-100, 0.5, 1.0, 1e100, -1e100];
    let domain = learner.loss.domain();
    let [baseline, y, other, weight] = [(); 4].map(|()| VALUES[rng.random_range(0..8)]);
    let [baseline, y] = [baseline, y].map(|value| value.clamp(domain.low, domain.high));
    let [issued, time] = [(); 2].map(|()| [Time::MIN, -1, 0, Time::MAX][rng.random_range(0..4)]);
    let mut features = Features::new();
    features.number("a", f64::NAN).number("b", f64::MAX).text("c", "a b c d e f g h i j");
    features.number(&rng.random_range(0..40).to_string(), other);
    let (challengers, row) = (&[f64::NAN, other], features.row());
    let forecast = Forecast { challengers, row, ..forecast(series, issued, time, baseline) };
    let mut pass = Vec::new();
    learner.step();
    let proposal = learner.propose(&forecast, &mut pass);
    learner.issue(&forecast);
    let damaged: Vec<i16> =
        pass.iter().map(|&word| if rng.random_bool(0.1) { rng.random() } else { word }).collect();
    let settled = [&pass, &damaged[..rng.random_range(0..=pass.len())]]
        .map(|pass| SettledForecast { issued, baseline, weight: weight.abs(), pass });
    learner.learn(series, time, y, &settled);
    proposal
}

#[test]
fn hostile_input_gives_proposals_in_the_domain() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for loss in
        [Loss::Squared, Loss::Quantile(0.1), Loss::Huber(1.0), Loss::Poisson, Loss::Logistic]
    {
        let mut learner = PanelLearner::new(loss, 2);
        for round in 0..1000 {
            assert!(loss.domain().contains(hostile_round(&mut learner, round % 5, &mut rng)));
        }
        assert!(learner.is_sound(loss, 2));
        let weights = learner.mixer_weights(&["a".into(), "b".into()]);
        assert_near(&[weights.iter().map(|(_, weight)| weight).sum()], 1.0, 1e-4);
    }
}

#[test]
fn a_hostile_series_does_not_spoil_the_others() {
    let loss = |is_hostile: bool| {
        let (mut panel, mut rng) = (Panel::new(Loss::Squared), ChaCha8Rng::seed_from_u64(4));
        // The variance of the actuals is part of any forecast's loss.
        let mut loss = 0.04 / 12.0;
        for day in 0..80 {
            if is_hostile {
                hostile_round(&mut panel.learner, 30, &mut rng);
            }
            let ratios = panel.run(&[50.0; 30], day..day + 1);
            if day >= 40 {
                loss += ratios.iter().map(|r| (r - 1.2) * (r - 1.2)).sum::<f64>() / (40.0 * 30.0);
            }
        }
        loss
    };
    let (beside, alone) = (loss(true), loss(false));
    // Its clipped errors still add some noise to the pooled means. The baseline's loss is 12 times
    // as large.
    assert!(beside < 1.1 * alone, "{beside} against {alone}");
}

#[test]
fn damaged_state_that_passes_for_sound_does_not_panic() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut panel = Panel::new(Loss::Squared);
    panel.run(&[1.0, 50.0], 0..10);
    let bytes = saved(&panel.learner);
    for _ in 0..200 {
        let mut bytes = bytes.clone();
        for _ in 0..20 {
            let at = rng.random_range(0..bytes.len());
            bytes[at] = rng.random();
        }
        if let Ok(mut learner) = ciborium::from_reader::<PanelLearner, _>(&bytes[..])
            && learner.is_sound(Loss::Squared, 0)
        {
            for round in 0..10 {
                hostile_round(&mut learner, round % 3, &mut rng);
            }
        }
    }
}
