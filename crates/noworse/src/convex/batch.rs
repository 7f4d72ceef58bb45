//! From online to batch: the average of the points played, and how good it is.

use serde::{Deserialize, Serialize};

use super::{Domain, check};
use crate::guard::Promise;
use crate::{Error, Result};

/// The average of the points played (Cesa-Bianchi, Conconi and Gentile 2004).
///
/// If the losses are drawn independently from one distribution and lie in an interval of length
/// `loss_range`, the average's expected loss obeys the two bounds below, each with probability
/// at least 1 − `delta`.
///
/// ```
/// use noworse::convex::Average;
///
/// let mut average = Average::new(1)?;
/// average.add(&[1.0])?;
/// average.add(&[4.0])?;
/// assert_eq!(average.point(), [2.5]);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Average {
    point: Vec<f64>,
    rounds: u64,
}

impl Average {
    /// An average of no points yet, which is the origin.
    pub fn new(dimension: usize) -> Result<Self> {
        Ok(Self { point: Domain::space(dimension)?.center(), rounds: 0 })
    }

    /// Counts one more point.
    pub fn add(&mut self, point: &[f64]) -> Result<()> {
        check::point("point", point, self.point.len())?;
        self.rounds += 1;
        let rounds = self.rounds as f64;
        self.point.iter_mut().zip(point).for_each(|(mean, x)| *mean += (x - *mean) / rounds);
        Ok(())
    }

    /// The average.
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// The number of points, T.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// How far the expected loss can be above the best point's, for a player with this `regret`:
    /// regret/T + 2 × range × √(2 ln(2/δ)/T).
    pub fn excess_over_best(&self, regret: f64, loss_range: f64, delta: f64) -> Result<f64> {
        let deviation = self.deviation(loss_range, 2.0, delta)?;
        Ok(check::number("regret", regret)? / self.rounds as f64 + 2.0 * deviation)
    }

    /// How far the expected loss can be above 1 + α times the default's, for a player that kept
    /// `promise`: allowance/T + 2 (1 + α) × range × √(2 ln(1/δ)/T).
    pub fn excess_over_default(
        &self,
        promise: &Promise,
        loss_range: f64,
        delta: f64,
    ) -> Result<f64> {
        let deviation = self.deviation(loss_range, 1.0, delta)?;
        Ok(promise.allowance() / self.rounds as f64 + 2.0 * (1.0 + promise.alpha()) * deviation)
    }

    fn deviation(&self, loss_range: f64, events: f64, delta: f64) -> Result<f64> {
        check::non_negative("loss_range", loss_range)?;
        if !(delta > 0.0 && delta <= 0.5) {
            return Err(Error::option("delta", "above 0 and at most 0.5", delta));
        }
        if self.rounds == 0 {
            return Err(Error::State("no point has been added to the average".into()));
        }
        Ok(loss_range * (2.0 * libm::log(events / delta) / self.rounds as f64).sqrt())
    }
}
