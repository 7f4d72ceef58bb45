//! Seeded backtests of two models with dependent errors, for the tests and for the example
//! `verdict_table`.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{StandardNormal, StudentT};

/// A day in microseconds.
pub const DAY: i64 = 86_400_000_000;

/// The first issue time: 2022-01-01.
const START: i64 = 18_993 * DAY;

/// How a model's error is made up. Its own part is AR(1), and independent of the other model's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Errors {
    /// Shared outcome noise, plus an own part that persists over issue time.
    IssueTime,
    /// Shared outcome noise, plus an own part that persists over target time.
    TargetTime,
    /// Shared outcome noise, plus a separate own part for each horizon.
    PerHorizon,
    /// As `IssueTime`, without the outcome noise.
    NoNoise,
    /// An own part of half the size, under white noise in each row.
    WaveAndNoise,
    /// As `IssueTime`, with shocks from Student's t with three degrees of freedom.
    HeavyTails,
    /// As `IssueTime`, in ten keys that share the own part and each have their outcome noise.
    ManySeries,
}

impl Errors {
    pub const ALL: [Self; 7] = [
        Self::IssueTime,
        Self::TargetTime,
        Self::PerHorizon,
        Self::NoNoise,
        Self::WaveAndNoise,
        Self::HeavyTails,
        Self::ManySeries,
    ];
}

/// The order in which labels come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Order {
    /// All horizons of one issue time together, as in a backtest's file.
    ByIssue,
    /// All predictions for one time together, as when outcomes become known.
    ByTarget,
}

#[derive(Debug, Clone, Copy)]
pub struct Backtest {
    pub errors: Errors,
    pub order: Order,
    pub autocorrelation: f64,
    pub horizons: usize,
    pub issue_times: usize,
    /// The share of the baseline's expected loss that the challenger saves.
    pub gain: f64,
}

/// One label's squared errors.
#[derive(Debug, Clone, Copy)]
pub struct Round {
    /// The time that the prediction is for.
    pub time: i64,
    /// The row's number within its key, in order of issue time and then horizon.
    pub number: i64,
    pub loss: f64,
    pub baseline_loss: f64,
}

impl Backtest {
    fn series(&self) -> usize {
        if self.errors == Errors::ManySeries { 10 } else { 1 }
    }

    pub fn rounds_per_issue(&self) -> usize {
        self.horizons * self.series()
    }

    /// The rounds, in the order of their labels.
    pub fn rounds(self, seed: u64) -> impl Iterator<Item = Round> {
        let Self { errors, order, autocorrelation, horizons, issue_times, gain } = self;
        let (series, days) = (self.series(), issue_times + horizons);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let paths = if errors == Errors::PerHorizon { horizons } else { 1 };
        let own = [(); 2].map(|()| self.ar1(&mut random, autocorrelation, days * paths));
        let noise = self.ar1(&mut random, 0.0, days * series);
        // The challenger shrinks all that is not shared. Shared noise is half of the loss.
        let shares_noise = !matches!(errors, Errors::NoNoise | Errors::WaveAndNoise);
        let scales = [(1.0 - if shares_noise { 2.0 * gain } else { gain }).sqrt(), 1.0];
        let rows = (0..issue_times)
            .flat_map(move |day| (0..horizons).map(move |horizon| (day, horizon)))
            .filter_map(move |(day, horizon)| match order {
                Order::ByIssue => Some((day, horizon)),
                Order::ByTarget => Some((day.checked_sub(horizon)?, horizon)),
            })
            .flat_map(move |(issue, horizon)| (0..series).map(move |key| (issue, horizon, key)));
        rows.map(move |(issue, horizon, key)| {
            let target = issue + horizon;
            let shared = if shares_noise { noise[target * series + key] } else { 0.0 };
            let mut squared_error = |model: usize| {
                let own = match errors {
                    Errors::TargetTime => own[model][target],
                    Errors::PerHorizon => own[model][horizon * days + issue],
                    Errors::WaveAndNoise => {
                        0.5 * own[model][issue] + random.sample::<f64, _>(StandardNormal)
                    }
                    _ => own[model][issue],
                };
                let error = shared + scales[model] * own;
                error * error
            };
            Round {
                time: START + target as i64 * DAY,
                number: (issue * horizons + horizon) as i64,
                loss: squared_error(0),
                baseline_loss: squared_error(1),
            }
        })
    }

    /// An AR(1) path whose variance is that of one shock throughout.
    fn ar1(&self, random: &mut ChaCha8Rng, autocorrelation: f64, length: usize) -> Vec<f64> {
        let heavy = StudentT::new(3.0).expect("the degrees of freedom are positive");
        let mut shock = || match self.errors {
            Errors::HeavyTails => random.sample(heavy),
            _ => random.sample::<f64, _>(StandardNormal),
        };
        let scale = (1.0 - autocorrelation * autocorrelation).sqrt();
        let first = Some(shock());
        let next = |last: &f64| Some(autocorrelation * last + scale * shock());
        std::iter::successors(first, next).take(length).collect()
    }
}
