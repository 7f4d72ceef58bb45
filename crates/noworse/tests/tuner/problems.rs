//! Test problems on the box [−0.4, 0.6]ᵈ, shared by the tests and the benchmarks.
//!
//! The mean loss is `1 + g(x)/g(0)`, so the default costs 2 and the optimum 1. Regret is the sum
//! of the mean loss less 1.

#![allow(dead_code, reason = "each user needs a part")]

use std::f64::consts::{PI, TAU};

use noworse::tuner::{GuardKind, Learner, Options, Space, Spec, Tuner};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const LO: f64 = -0.4;
pub const HI: f64 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Ellipsoid,
    Rotated,
    Abs,
    Lse,
    /// A bowl whose centre circles the default.
    Drift,
    /// The default is best, and costs 1.
    Optimal,
    /// Few parameters matter, and some are best at their bound.
    Edge,
    Integer,
    /// An ellipsoid whose optimum flips sign half way.
    Jump,
}

#[derive(Debug, Clone)]
pub struct Problem {
    pub family: Family,
    pub optimum: Vec<f64>,
    pub weights: Vec<f64>,
    /// An orthogonal matrix, by rows.
    pub rotation: Vec<Vec<f64>>,
    /// The rounds in which the drift comes full circle; the jump is at half of this.
    pub period: f64,
    /// The deviation of the uniform noise.
    pub noise: f64,
    /// `g(0)`.
    pub scale: f64,
}

impl Problem {
    /// The instance whose results are reported.
    pub fn standard(family: Family, size: usize, noise: f64) -> Self {
        let d = size as f64;
        let each = |f: &dyn Fn(f64) -> f64| (0..size).map(|i| f(i as f64)).collect::<Vec<_>>();
        let row = |j| each(&|i| (2.0 / d).sqrt() * (PI * (j as f64 + 0.5) * (i + 0.5) / d).cos());
        let optimum = each(&|i| 0.25 * (1.7 * i + 0.5).sin());
        let weights = each(&|i| 100f64.powf(i / (d - 1.0)));
        let rotation = (0..size).map(row).collect();
        Self { family, optimum, weights, rotation, period: 20_000.0, noise, scale: 1.0 }.scaled()
    }

    pub fn scaled(mut self) -> Self {
        let origin = vec![0.0; self.optimum.len()];
        self.scale =
            self.g(if self.family == Family::Optimal { &self.optimum } else { &origin }, 0);
        self
    }

    fn is_whole(&self, i: usize) -> bool {
        self.family == Family::Integer && i.is_multiple_of(2)
    }

    pub fn space(&self) -> Space {
        let spec = |i| match self.is_whole(i) {
            true => Spec::integer(0, -4, 6),
            false => Spec::real(0.0, LO, HI),
        };
        Space::new((0..self.optimum.len()).map(|i| (format!("x{i}"), spec(i)))).unwrap()
    }

    fn target(&self, i: usize) -> f64 {
        match self.family {
            Family::Optimal => 0.0,
            _ if self.is_whole(i) => (self.optimum[i] * 10.0).round() / 10.0,
            _ => self.optimum[i],
        }
    }

    fn g(&self, x: &[f64], round: u64) -> f64 {
        let (o, w, all) = (&self.optimum, &self.weights, 0..x.len());
        match self.family {
            Family::Jump if round as f64 >= self.period / 2.0 => {
                all.map(|i| w[i] * (x[i] + o[i]).powi(2)).sum()
            }
            Family::Ellipsoid | Family::Optimal | Family::Integer | Family::Jump => {
                all.map(|i| w[i] * (x[i] - self.target(i)).powi(2)).sum()
            }
            Family::Rotated => {
                let along = |row: &[f64]| -> f64 {
                    row.iter().zip(x).zip(o).map(|((r, x), o)| r * (x - o)).sum()
                };
                self.rotation.iter().zip(w).map(|(row, w)| w * along(row).powi(2)).sum()
            }
            Family::Abs => all.map(|i| (x[i] - o[i]).abs()).sum(),
            Family::Lse => {
                (all.map(|i| (10.0 * (x[i] - o[i])).cosh()).sum::<f64>() / x.len() as f64).ln()
            }
            Family::Drift => {
                let (sin, cos) = (TAU * round as f64 / self.period).sin_cos();
                let pair = |(x, o): (&[f64], &[f64])| match (x, o) {
                    ([x, y], [a, b]) => {
                        (x - cos * a + sin * b).powi(2) + (y - sin * a - cos * b).powi(2)
                    }
                    _ => (x[0] - cos * o[0]).powi(2),
                };
                x.chunks(2).zip(o.chunks(2)).map(pair).sum()
            }
            Family::Edge => {
                all.clone().step_by(10).map(|i| HI - x[i]).sum::<f64>()
                    + all.skip(5).step_by(10).map(|i| 4.0 * (x[i] - o[i]).powi(2)).sum::<f64>()
            }
        }
    }

    pub fn mean_loss(&self, x: &[f64], round: u64) -> f64 {
        1.0 + self.g(x, round) / self.scale
    }

    /// Worst-case bounds on the mean loss's slope and on the mean loss.
    pub fn bounds(&self) -> (f64, f64) {
        let size = self.optimum.len();
        let far: Vec<_> =
            (0..size).map(|i| (HI - self.target(i)).max(self.target(i) - LO)).collect();
        let norm = |v: &mut dyn Iterator<Item = f64>| v.map(|x| x * x).sum::<f64>().sqrt();
        let corner: Vec<_> = (0..size).map(|i| self.target(i) + far[i]).collect();
        let stiffest = self.weights.iter().copied().fold(0.0, f64::max);
        let reach = norm(&mut far.iter().copied());
        let (slope, top) = match self.family {
            Family::Ellipsoid | Family::Optimal | Family::Integer => {
                let slopes = &mut self.weights.iter().zip(&far).map(|(w, f)| 2.0 * w * f);
                (norm(slopes), self.g(&corner, 0))
            }
            Family::Rotated => (2.0 * stiffest * reach, stiffest * reach * reach),
            Family::Abs => ((size as f64).sqrt(), self.g(&corner, 0)),
            Family::Lse => (10.0, self.g(&corner, 0)),
            Family::Drift | Family::Jump => {
                let reach = HI * (size as f64).sqrt() + norm(&mut self.optimum.iter().copied());
                let weight = if self.family == Family::Jump { stiffest } else { 1.0 };
                (2.0 * weight * reach, weight * reach * reach)
            }
            Family::Edge => {
                let bowls = || far.iter().skip(5).step_by(10);
                let ramps = size.div_ceil(10) as f64;
                let slope = norm(&mut bowls().map(|f| 8.0 * f)).hypot(ramps.sqrt());
                (slope, ramps + bowls().map(|f| 4.0 * f * f).sum::<f64>())
            }
        };
        (slope / self.scale, 1.0 + top / self.scale)
    }

    /// The options that state those bounds.
    pub fn options(&self, guard: GuardKind) -> Options {
        let ((slope, top), noise) = (self.bounds(), self.noise * 3f64.sqrt());
        let options = Options { guard, ..Options::new(top + noise) };
        match guard {
            GuardKind::Certain => Options { lipschitz: Some(slope), noise, ..options },
            GuardKind::Probable => options,
        }
    }

    fn noises(&self, seed: u64) -> impl FnMut() -> f64 + use<> {
        let (mut random, width) = (ChaCha8Rng::seed_from_u64(!seed), self.noise * 12f64.sqrt());
        move || width * (random.random::<f64>() - 0.5)
    }

    /// The regret of a learner with no guard, after each of the rising `horizons`.
    pub fn unguarded(&self, mut learner: impl Learner, seed: u64, horizons: &[u64]) -> Vec<f64> {
        let (space, mut noise) = (self.space(), self.noises(seed));
        let mut x = vec![0.0; self.optimum.len()];
        regrets(horizons, |round| {
            learner.ask(space.axes(), &mut x);
            x.iter_mut().zip(space.axes()).for_each(|(x, axis)| *x = axis.snap(*x));
            let mean = self.mean_loss(&x, round);
            learner.tell(space.axes(), mean + noise(), 2.0);
            mean
        })
    }

    /// The same for a tuner. The certain guard is told the default's mean loss.
    pub fn guarded<L: Learner>(
        &self,
        tuner: &mut Tuner<L>,
        seed: u64,
        horizons: &[u64],
    ) -> Vec<f64> {
        let (mut noise, certain) = (self.noises(seed), tuner.options().guard == GuardKind::Certain);
        let origin = vec![0.0; self.optimum.len()];
        let (mut x, default) = (origin.clone(), self.mean_loss(&origin, 0));
        regrets(horizons, |round| {
            let trial = tuner.ask();
            for (i, value) in trial.params.values().iter().enumerate() {
                x[i] = value.as_f64() / if self.is_whole(i) { 10.0 } else { 1.0 };
            }
            let mean = self.mean_loss(&x, round);
            let loss = if certain && trial.is_default { mean } else { mean + noise() };
            tuner.tell_with_baseline(trial.id, loss, certain.then_some(default)).unwrap();
            mean
        })
    }
}

fn regrets(horizons: &[u64], mut play: impl FnMut(u64) -> f64) -> Vec<f64> {
    let (mut done, mut regret) = (0, 0.0);
    let until = |&horizon: &u64| {
        regret += (done..horizon).map(|round| play(round) - 1.0).sum::<f64>();
        done = horizon;
        regret
    };
    horizons.iter().map(until).collect()
}
