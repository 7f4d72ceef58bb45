//! The default learner: Newton steps from pairs of opposite probes.

mod direction;
mod level;
mod rates;
mod valleys;

use std::ops::Range;

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{Axis, Learner};
use direction::Direction;
use level::Level;
pub use rates::Rates;
use valleys::Valleys;

/// Which point of a block is out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    /// None: the next ask plans a block.
    Idle,
    Centre,
    /// The last good centre, after the new one had this alarming loss.
    Anchor(f64),
    /// A probe, after this many others.
    Probe(usize),
}

/// A local search for noisy losses. It is a heuristic, with no regret theorem.
///
/// A block probes `c + e` and `c − e` around the centre `c`, along a few directions. The second
/// difference of the losses teaches it those directions' curvatures, and the first drives a
/// Kalman filter's step towards the optimum. Probes are as long as the optimum is uncertain, and
/// that uncertainty grows again while steps keep pointing one way. Shifting the loss, or scaling
/// it by a positive number, changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Newton<R = ChaCha8Rng> {
    rates: Rates,
    random: R,
    /// A probe's squared length over its direction's variance.
    reach: f64,
    estimate: Vec<f64>,
    /// The estimate when the centre last had a plausible loss.
    anchor: Vec<f64>,
    directions: Vec<Direction>,
    /// The directions that this block probes.
    chosen: Vec<usize>,
    valleys: Valleys,
    level: Level,
    stage: Stage,
    /// Whether the block probes all four corners of two directions.
    square: bool,
    losses: [f64; 4],
    /// Whether a probe of this block was cut short by the edge of the space.
    clipped: bool,
    /// The centre is measured when this reaches 1.
    centre_turn: f64,
    blocks: u64,
    /// Blocks since the loss first varied.
    lessons: u64,
}

impl Newton {
    /// A learner at the origin.
    pub fn new(axes: &[Axis], seed: u64) -> Self {
        Self::with_rates(axes, Rates::FITTED, ChaCha8Rng::seed_from_u64(seed))
    }
}

impl<R: Rng> Newton<R> {
    /// A learner with other constants or other random numbers.
    pub fn with_rates(axes: &[Axis], rates: Rates, mut random: R) -> Self {
        let size = axes.len() as f64;
        let variance = rates.first_variance * libm::pow(size / 10.0, rates.first_power);
        Self {
            reach: rates.reach * libm::pow(size, rates.reach_power),
            estimate: vec![0.0; axes.len()],
            anchor: vec![0.0; axes.len()],
            directions: (0..axes.len())
                .map(|_| Direction::new(variance, rates.max_doubt, random.random()))
                .collect(),
            chosen: Vec::new(),
            valleys: Valleys::new(axes, &rates),
            level: Level::default(),
            stage: Stage::Idle,
            square: false,
            losses: [0.0; 4],
            clipped: false,
            centre_turn: 1.0,
            blocks: 0,
            lessons: 0,
            rates,
            random,
        }
    }

    /// Whether decoded state has `dimension` coordinates throughout.
    pub(super) fn fits(&self, dimension: usize) -> bool {
        [self.estimate.len(), self.anchor.len(), self.directions.len()] == [dimension; 3]
            && self.chosen.iter().all(|&i| i < dimension)
            && self.valleys.fits(dimension)
    }

    /// Sizes the probes, and chooses the directions and signs of the next block.
    fn plan(&mut self, axes: &[Axis]) {
        let mut demand = 0.0;
        for ((direction, axis), &x) in self.directions.iter_mut().zip(axes).zip(&self.estimate) {
            direction.size(axis.step(x), self.reach, self.lessons, &self.rates);
            demand += direction.share;
        }
        self.chosen.clear();
        if (self.blocks as f64) < self.rates.sweeps * axes.len() as f64 {
            self.chosen.push((self.blocks % axes.len() as u64) as usize);
        }
        let speed = self.rates.company / demand.min(1.0);
        while self.chosen.is_empty() {
            for (i, direction) in self.directions.iter_mut().enumerate() {
                direction.turn += (direction.share * speed).min(1.0);
                if direction.turn >= 1.0 {
                    self.chosen.push(i);
                    direction.turn -= 0.6 + 0.8 * self.random.random::<f64>();
                }
            }
        }
        let first = self.chosen[0];
        let partner = (self.blocks >= axes.len() as u64)
            .then(|| self.valleys.partner(first, &self.directions, self.level.noise, &self.rates))
            .flatten();
        self.square = partner.is_some();
        if let Some(partner) = partner {
            self.chosen.drain(1..).for_each(|i| self.directions[i].turn += 1.0);
            self.chosen.push(partner);
        }
        for &i in &self.chosen {
            if self.random.random::<f64>() >= 0.5 {
                self.directions[i].probe *= -1.0;
            }
        }
        self.blocks += 1;
        self.clipped = false;
        self.centre_turn += self.rates.centre_share;
        self.stage = Stage::Probe(0);
        if self.centre_turn >= 1.0 || self.level.is_young() {
            self.centre_turn = self.centre_turn.fract();
            self.stage = Stage::Centre;
        }
    }

    /// Takes the centre's loss, or that of the anchor after an alarm.
    fn watch(&mut self, loss: f64) -> Stage {
        let rise = self.level.alarming_rise(loss, &self.rates);
        match (self.stage, rise) {
            (Stage::Centre, Some(_)) => return Stage::Anchor(loss),
            (Stage::Anchor(alarming), _) => {
                self.estimate.copy_from_slice(&self.anchor);
                self.level.retreat(alarming);
                let share = self.rates.widening * rise.unwrap_or(0.0) / self.anchor.len() as f64;
                self.directions.iter_mut().for_each(|d| d.recover(share, &self.rates));
            }
            _ => self.anchor.copy_from_slice(&self.estimate),
        }
        self.level.measure(loss);
        Stage::Probe(0)
    }

    /// Learns from a block's probes.
    fn learn(&mut self, axes: &[Axis]) {
        let ([plus, minus, left, right], centre) = (self.losses, self.level.expected());
        let (slope, bend) = ((plus - minus) / 2.0, (plus + minus) / 2.0 - centre);
        if self.lessons == 0 {
            if slope == 0.0 && bend == 0.0 {
                for &i in &self.chosen {
                    let variance = &mut self.directions[i].variance;
                    *variance = self.rates.max_variance.min(2.0 * *variance);
                }
                return;
            }
            self.level.start(self.rates.first_noise * (slope * slope + bend * bend));
        }
        self.lessons += 1;
        if self.square {
            let (skew, other_bend) = ((left - right) / 2.0, (left + right) / 2.0 - centre);
            self.fit_curvatures(slope, (bend + other_bend) / 2.0);
            self.step(axes, 0..1, (slope + skew) / 2.0, 0.5);
            self.step(axes, 1..2, (slope - skew) / 2.0, 0.5);
            let pair = (self.chosen[0], self.chosen[1]);
            let cross = (!self.clipped).then_some((bend - other_bend) / 2.0);
            self.valleys.learn(pair, cross, &mut self.directions, self.level.noise, &self.rates);
        } else {
            self.fit_curvatures(slope, bend);
            self.step(axes, 0..self.chosen.len(), slope, 1.0);
        }
        for (i, (x, axis)) in self.estimate.iter_mut().zip(axes).enumerate() {
            if *x != axis.clip(*x) {
                *x = axis.clip(*x);
                self.directions[i].trend = 0.0;
                self.valleys.straighten(i, &mut self.directions);
            }
        }
    }

    /// Corrects the chosen curvatures. Gives the error in `bend` over its variance.
    fn fit_curvatures(&mut self, slope: f64, bend: f64) {
        let rates = &self.rates;
        let length: f64 = self.chosen.iter().map(|&i| self.directions[i].probe.powi(2)).sum();
        let first = (rates.first_slope * slope.abs() + bend.abs()) / length;
        let floor = rates.min_curvature * self.level.noise.sqrt();
        let mut error = bend;
        let mut spread = rates.curvature_noise * self.level.noise + self.level.doubt();
        for &i in &self.chosen {
            let direction = &mut self.directions[i];
            let known = if direction.curvature == 0.0 { first } else { direction.curvature };
            direction.curvature = known.max(floor);
            error -= direction.height();
            spread += direction.height().powi(2) * direction.doubt;
        }
        for &i in &self.chosen {
            self.directions[i].fit_curvature(error, spread, rates);
        }
    }

    fn step(&mut self, axes: &[Axis], part: Range<usize>, slope: f64, noise_share: f64) {
        let chosen = &self.chosen[part];
        let rates = &self.rates;
        let trends = self.directions.iter().map(|d| d.trend * d.trend);
        let shared_trend = trends.sum::<f64>() / axes.len() as f64;
        let (mut error, mut spread) = (slope, noise_share * rates.slope_noise * self.level.noise);
        for &i in chosen {
            let (direction, x) = (&self.directions[i], self.estimate[i]);
            error -= direction.lever() * (axes[i].snap(x) - x);
            spread += direction.lever().powi(2) * direction.variance;
        }
        let surprise = (error / spread.sqrt()).clamp(-5.0, 5.0);
        for &i in chosen {
            let (direction, axis) = (&mut self.directions[i], &axes[i]);
            let (before, probe) = (self.estimate[i], direction.probe);
            let step = direction.step(surprise, spread, shared_trend, rates);
            self.valleys.advance(&mut self.estimate, i, step);
            self.valleys.age(i, rates.coupling_growth * direction.gain);
            let moved = axis.snap(self.estimate[i]) - axis.snap(before);
            self.level.expect_fall(direction.curvature * moved * moved, rates);
            if moved.abs() > 1.5 * probe.abs() || (axis.whole && moved != 0.0) {
                self.centre_turn = 1.0;
            }
        }
    }
}

impl<R: Rng> Learner for Newton<R> {
    fn ask(&mut self, axes: &[Axis], point: &mut [f64]) {
        if self.stage == Stage::Idle {
            self.plan(axes);
        }
        let (base, sign) = match self.stage {
            Stage::Anchor(_) => (&self.anchor, 0.0),
            Stage::Probe(done) => (&self.estimate, if done % 2 == 0 { 1.0 } else { -1.0 }),
            Stage::Idle | Stage::Centre => (&self.estimate, 0.0),
        };
        point.iter_mut().zip(axes).zip(base).for_each(|((x, axis), &at)| *x = axis.snap(at));
        for (place, &i) in self.chosen.iter().enumerate() {
            let sign =
                if place == 1 && matches!(self.stage, Stage::Probe(2..)) { -sign } else { sign };
            self.valleys.advance(point, i, sign * self.directions[i].probe);
        }
        for (x, axis) in point.iter_mut().zip(axes) {
            self.clipped |= *x != axis.clip(*x);
            *x = axis.clip(*x);
        }
    }

    fn tell(&mut self, axes: &[Axis], loss: f64, _: f64) {
        self.stage = match self.stage {
            Stage::Idle => Stage::Idle,
            Stage::Centre | Stage::Anchor(_) => self.watch(loss),
            Stage::Probe(done) => {
                self.losses[done] = loss;
                if done < if self.square { 3 } else { 1 } {
                    Stage::Probe(done + 1)
                } else {
                    self.learn(axes);
                    Stage::Idle
                }
            }
        };
    }

    fn estimate(&self) -> &[f64] {
        &self.estimate
    }
}
