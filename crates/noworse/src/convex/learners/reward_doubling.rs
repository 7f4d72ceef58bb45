//! Reward doubling (Streeter and McMahan 2012): Algorithms 3 to 5 of the conservative paper.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::convex::{Domain, Gradient, Learner, check};

/// The rate stops doubling here, so that it stays finite.
const MAX_RATE: f64 = 1e100;

/// RD-1D: gradient descent on the line from 0, for slopes g within ±1 whose squares sum to at
/// most H̄. When its reward Q = −Σ g x reaches η H̄, it doubles its rate η and starts again.
///
/// It loses at most its first η times H̄ against 0, for H̄ ≥ 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RewardDoubling {
    rate: f64,
    squares_bound: f64,
    value: f64,
    reward: f64,
}

impl RewardDoubling {
    /// Starts with η = `rate` and H̄ = `squares_bound`.
    pub fn new(rate: f64, squares_bound: f64) -> Result<Self> {
        let rate = check::positive("rate", rate)?;
        Ok(Self::start(rate, check::positive("squares_bound", squares_bound)?))
    }

    fn start(rate: f64, squares_bound: f64) -> Self {
        Self { rate, squares_bound, value: 0.0, reward: 0.0 }
    }

    /// The number to play.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Ends a round, given the loss's slope at the number played, which is cut to ±1.
    pub fn update(&mut self, slope: f64) -> Result<()> {
        self.step(check::number("slope", slope)?.clamp(-1.0, 1.0));
        Ok(())
    }

    #[inline]
    fn step(&mut self, slope: f64) {
        self.reward -= slope * self.value;
        if self.reward >= self.rate * self.squares_bound && self.rate < MAX_RATE {
            *self = Self::start(2.0 * self.rate, self.squares_bound);
        }
        self.value -= self.rate * slope;
    }
}

/// RD-1D-Guess: [`RewardDoubling`] that guesses H̄. It starts with H̄ = 1 and η = ε/4, and
/// whenever the guess proves too low starts again with twice the guess and a quarter of the rate.
///
/// It loses at most ε/2 against 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RewardDoublingGuess {
    era: RewardDoubling,
    first_rate: f64,
    squares: f64,
}

impl RewardDoublingGuess {
    /// Starts with ε = `risk`.
    pub fn new(risk: f64) -> Result<Self> {
        Ok(Self::start(check::positive("risk", risk)? / 4.0, 1.0))
    }

    fn start(first_rate: f64, guess: f64) -> Self {
        Self { era: RewardDoubling::start(first_rate, guess), first_rate, squares: 0.0 }
    }

    /// The number to play.
    pub fn value(&self) -> f64 {
        self.era.value
    }

    /// Ends a round, given the loss's slope at the number played, which is cut to ±1.
    pub fn update(&mut self, slope: f64) -> Result<()> {
        self.step(check::number("slope", slope)?);
        Ok(())
    }

    #[inline]
    fn step(&mut self, slope: f64) {
        let slope = slope.clamp(-1.0, 1.0);
        self.squares += slope * slope;
        if self.squares > self.era.squares_bound {
            *self = Self::start(self.first_rate / 4.0, 2.0 * self.era.squares_bound);
        } else {
            self.era.step(slope);
        }
    }
}

/// RD-ND-Guess: one [`RewardDoublingGuess`] for each coordinate of space, with ε/d each.
///
/// If no coordinate of a gradient exceeds G, it loses at most G ε/2 against the origin.
///
/// ```
/// use noworse::convex::{Learner, RewardDoublingNd};
///
/// let mut learner = RewardDoublingNd::new(2, 1.0, 1.0)?;
/// learner.update(&[0.5, 0.0])?;
/// assert_eq!(learner.point(), [-0.0625, 0.0]);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RewardDoublingNd {
    domain: Domain,
    gradient_bound: f64,
    coordinates: Vec<RewardDoublingGuess>,
    point: Vec<f64>,
}

impl RewardDoublingNd {
    /// Starts at the origin, with G = `gradient_bound` and ε = `risk`.
    pub fn new(dimension: usize, gradient_bound: f64, risk: f64) -> Result<Self> {
        check::positive("gradient_bound", gradient_bound)?;
        let domain = Domain::space(dimension)?;
        let rate = check::non_negative("risk", risk)? / (4.0 * dimension as f64);
        let coordinates = vec![RewardDoublingGuess::start(rate, 1.0); dimension];
        Ok(Self { point: domain.center(), domain, gradient_bound, coordinates })
    }

    /// Gives one coordinate its slope for the round.
    #[inline]
    pub(crate) fn step(&mut self, i: usize, slope: f64) {
        let coordinate = &mut self.coordinates[i];
        coordinate.step(slope / self.gradient_bound);
        self.point[i] = coordinate.value();
    }
}

impl Learner for RewardDoublingNd {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        gradient.check_dimension(self.point.len())?;
        gradient.for_each(|i, slope| self.step(i, slope));
        Ok(())
    }

    fn moves_locally(&self) -> bool {
        true
    }
}
