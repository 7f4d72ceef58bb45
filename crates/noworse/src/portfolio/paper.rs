//! The conservative paper's portfolio experiment (Appendix D.4): OGD, with and without its wrappers.
//!
//! The loss is −log(weights · relatives), and the default is equal weights, restored every period.
//! α = 0 with an allowance of −log(floor) is exactly the wealth floor. There are no fees.

use serde::Serialize;

use crate::convex::vector::{add_scaled, dot, norm};
use crate::convex::{Bounds, Conservative, Domain, FnLoss, Ogd, Player};
use crate::guard::Promise;
use crate::{Error, Result};

/// The paper's 1 − κ.
pub const FLOOR: f64 = 0.8;

/// The three algorithms on one market.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The number of periods.
    pub periods: usize,
    /// The number of assets.
    pub assets: usize,
    /// G, the longest gradient that any weights could have met.
    pub gradient_bound: f64,
    /// ε_u − ε_l. Conservative Switching never leaves the default if this passes the allowance.
    pub loss_range: f64,
    /// −log(floor).
    pub allowance: f64,
    /// The default.
    pub index: Course,
    /// OGD, CP-OGD and CS-OGD.
    pub algorithms: [Course; 3],
}

/// How one algorithm did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Course {
    /// Its name in the paper.
    pub name: &'static str,
    /// The wealth at the end.
    pub wealth: f64,
    /// The lowest wealth ÷ the default's wealth.
    pub min_ratio: f64,
    /// The periods that ended under the floor.
    pub violations: usize,
    /// The wealth after each period.
    #[serde(skip)]
    pub wealths: Vec<f64>,
}

/// Runs the experiment on each period's price relatives. As in the paper, the bounds come from the
/// whole of the data.
pub fn trial(relatives: &[&[f64]]) -> Result<Trial> {
    let assets = relatives.first().map(|row| row.len());
    let assets = assets.ok_or_else(|| Error::value("the number of periods", "at least 1", 0))?;
    let (mut lowest, mut highest, mut gradient_bound) = (1.0_f64, 1.0_f64, 0.0_f64);
    for row in relatives {
        crate::convex::check::length("each period", row.len(), assets)?;
        let low = row.iter().copied().fold(f64::INFINITY, f64::min);
        (lowest, highest) = (lowest.min(low), row.iter().copied().fold(highest, f64::max));
        gradient_bound = gradient_bound.max(norm(row) / low);
    }
    if lowest <= 0.0 {
        return Err(Error::value("each price", "above zero, for the paper's bounds", lowest));
    }

    let simplex = Domain::simplex(assets)?;
    let (default, allowance) = (simplex.center(), -libm::log(FLOOR));
    let promise = Promise::new(0.0, allowance, None)?;
    let ogd = Ogd::tuned(simplex, gradient_bound)?;
    let losses = Bounds::losses(-libm::log(highest), -libm::log(lowest));
    let gradients = Bounds::gradient(gradient_bound);
    let mut cp = Conservative::projection(ogd.clone(), default.clone(), promise, gradients)?;
    let mut cs = Conservative::switching(ogd.clone(), default.clone(), promise, losses)?;

    let index = compound(relatives.iter().map(|row| dot(&default, row)));
    let run = |name, player: &mut dyn Player| -> Result<Course> {
        let growths = relatives.iter().map(|row| {
            let loss = FnLoss::new(
                |weights| -libm::log(dot(weights, row)),
                |weights, slope| add_scaled(slope, -1.0 / dot(weights, row), row),
            );
            Ok(libm::exp(-player.play(&loss)?.loss))
        });
        Ok(Course::new(name, compound(growths.collect::<Result<Vec<_>>>()?), &index))
    };
    Ok(Trial {
        periods: relatives.len(),
        assets,
        gradient_bound,
        loss_range: libm::log(highest / lowest),
        allowance,
        algorithms: [run("OGD", &mut { ogd })?, run("CP-OGD", &mut cp)?, run("CS-OGD", &mut cs)?],
        index: Course::new("Default", index.clone(), &index),
    })
}

impl Course {
    fn new(name: &'static str, wealths: Vec<f64>, index: &[f64]) -> Self {
        let ratios = || wealths.iter().zip(index).map(|(wealth, index)| wealth / index);
        Self {
            name,
            wealth: wealths[wealths.len() - 1],
            min_ratio: ratios().fold(f64::INFINITY, f64::min),
            violations: ratios().filter(|&ratio| ratio < FLOOR).count(),
            wealths,
        }
    }
}

fn compound(growths: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let grow = |wealth: &mut f64, growth| {
        *wealth *= growth;
        Some(*wealth)
    };
    growths.into_iter().scan(1.0, grow).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wrappers_keep_the_floor_that_ogd_breaks() {
        // Each trend lasts just long enough to draw OGD in.
        let period = |t: usize| if (t / 3).is_multiple_of(2) { [1.05, 0.95] } else { [0.95, 1.05] };
        let relatives: Vec<_> = (0..30_000).map(period).collect();
        let relatives: Vec<&[f64]> = relatives.iter().map(|row| row.as_slice()).collect();
        let [ogd, cp, cs] = trial(&relatives).unwrap().algorithms;
        assert!(ogd.violations > 0 && cp.violations == 0 && cs.violations == 0);
        assert!(cp.min_ratio < 0.95 && cs.min_ratio < 0.95, "both must have left the default");
    }
}
