//! The learner of a scale: Interface 6 of the bandit paper.

use serde::{Deserialize, Serialize};

use crate::convex::check;
use crate::{Error, Result};

/// 2/(2 − ln 3), the Online Newton Step's rate for the logarithm of wealth.
const RATE: f64 = 2.218_801_049_600_289;

const MAX_WEALTH: f64 = 1e100;

/// Learns one number by betting a share b of its wealth w, with no step size to tune (Cutkosky
/// and Orabona 2018). With g the slope divided by its bound L:
///
/// ```text
/// play b w;   h = g/(1 − g b);   w ← w − g b w;   A ← A + h²;   b ← clip(b − 2.22 h/A, ±½)
/// ```
///
/// Wealth starts at ε/L and stays positive, so the regret against the origin (the lower end, on
/// an interval) never exceeds ε. See [`regret_against`](Self::regret_against) for other points.
///
/// ```
/// use noworse::convex::CoinBetting;
///
/// let mut scale = CoinBetting::new(1.0, 1.0)?.within(0.0, Some(1.0))?;
/// scale.update(-1.0)?;
/// assert_eq!(scale.value(), 0.5);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CoinBetting {
    slope_bound: f64,
    risk: f64,
    /// The lower end and the length of the interval.
    interval: Option<(f64, f64)>,
    wealth: f64,
    share: f64,
    squares: f64,
    clipped: u64,
}

impl CoinBetting {
    /// Plays on the whole line, for slopes within ±`slope_bound`, and risks ε = `risk`.
    pub fn new(slope_bound: f64, risk: f64) -> Result<Self> {
        let wealth = check::positive("risk", risk)? / check::positive("slope_bound", slope_bound)?;
        Ok(Self { slope_bound, risk, interval: None, wealth, share: 0.0, squares: 1.0, clipped: 0 })
    }

    /// Plays from `lower` to `upper` instead, or from `lower` up. This adds no regret.
    pub fn within(self, lower: f64, upper: Option<f64>) -> Result<Self> {
        check::non_negative("lower", lower)?;
        let length = match upper {
            Some(upper) if upper > lower => (upper - lower).min(MAX_WEALTH),
            Some(upper) => return Err(Error::option("upper", format!("above {lower}"), upper)),
            None => MAX_WEALTH,
        };
        Ok(Self { interval: Some((lower, length)), ..self })
    }

    /// The number to play.
    #[inline]
    pub fn value(&self) -> f64 {
        let bet = self.share * self.wealth;
        self.interval.map_or(bet, |(lower, length)| lower + bet.clamp(0.0, length))
    }

    /// Ends a round, given the loss's slope at the number played.
    #[inline]
    pub fn update(&mut self, slope: f64) -> Result<()> {
        let coin = check::number("slope", slope)? / self.slope_bound;
        self.clipped += u64::from(check::exceeds(coin.abs(), 1.0));
        let (coin, bet) = (coin.clamp(-1.0, 1.0), self.share * self.wealth);
        // A bet outside the interval is not pushed further out.
        let outward = |(_, length)| (bet < 0.0 && coin > 0.0) || (bet > length && coin < 0.0);
        if !self.interval.is_some_and(outward) {
            let pull = coin / (1.0 - coin * self.share);
            self.wealth = (self.wealth - coin * bet).min(MAX_WEALTH);
            self.squares += pull * pull;
            self.share = (self.share - RATE * pull / self.squares).clamp(-0.5, 0.5);
        }
        Ok(())
    }

    /// How many slopes contradicted the bound, and were cut to it.
    pub fn clipped(&self) -> u64 {
        self.clipped
    }

    /// The bound on slopes.
    pub fn slope_bound(&self) -> f64 {
        self.slope_bound
    }

    /// A bound on the regret after T = `rounds` against a point at `distance` u from the origin:
    /// ε + 2 u L √(T ln(1 + u L T K/ε)), where K = 1.06 (1 + 4T)^1.11 is the factor by which the
    /// wealth can fall short of the best constant share's.
    pub fn regret_against(&self, distance: f64, rounds: u64) -> f64 {
        let (stake, rounds) = (distance.abs() * self.slope_bound, rounds as f64);
        let shortfall = 1.06 * libm::pow(1.0 + 4.0 * rounds, 1.11);
        let log = libm::log1p(stake * rounds * shortfall / self.risk);
        self.risk + 2.0 * stake * (rounds * log).sqrt()
    }
}
