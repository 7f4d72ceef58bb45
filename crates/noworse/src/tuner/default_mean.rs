//! A lower bound on the default's mean loss that holds at all times at once.

use serde::{Deserialize, Serialize};

/// The number of bets that share δ.
const BETS: i32 = 10;

/// With probability 1 − δ, `bound` never exceeds the mean μ of non-negative losses.
///
/// For a bet λ, `K(m) = Π (1 + λ (y/m − 1))` falls as m grows, and `K(μ)` is a non-negative
/// martingale, so by Ville's inequality none of the ten ever reaches 10/δ. Because
/// `ln(1 + λw) ≥ λw − ψw²` for `w ≥ −1`, with `ψ = −ln(1 − λ) − λ`, an m at which one has reached
/// it is the root of a quadratic in three running sums.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct DefaultMean {
    count: f64,
    sum: f64,
    squares: f64,
    bound: f64,
}

impl DefaultMean {
    /// The state after `count` losses that all equal `loss`.
    pub fn constant(count: f64, loss: f64, delta: f64) -> Self {
        let mut mean = Self { count, sum: count * loss, squares: count * loss * loss, bound: 0.0 };
        mean.tighten(delta);
        mean
    }

    pub fn add(&mut self, loss: f64, delta: f64) {
        self.count += 1.0;
        self.sum += loss;
        self.squares += loss * loss;
        self.tighten(delta);
    }

    fn tighten(&mut self, delta: f64) {
        let evidence = libm::log(f64::from(BETS) / delta);
        for halvings in 0..BETS {
            let bet = 0.9 / f64::from(1 << halvings);
            let psi = -libm::log1p(-bet) - bet;
            let p = (bet + 2.0 * psi) * self.sum;
            let q = (bet + psi) * self.count + evidence;
            let discriminant = p * p - 4.0 * psi * self.squares * q;
            if discriminant >= 0.0 {
                self.bound = self.bound.max((p + discriminant.sqrt()) / (2.0 * q));
            }
        }
    }

    pub fn count(&self) -> f64 {
        self.count
    }

    pub fn bound(&self) -> f64 {
        self.bound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_reference_values() {
        for (count, sum, squares, expected) in
            [(100.0, 200.0, 401.0, 1.866971742803), (1000.0, 300.0, 300.0, 0.251635680659)]
        {
            let mut mean = DefaultMean { count, sum, squares, bound: 0.0 };
            mean.tighten(0.05);
            assert!((mean.bound - expected).abs() < 1e-11, "{}", mean.bound);
        }
    }
}
