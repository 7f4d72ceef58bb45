//! The regret bounds of the conservative paper: Theorems 3, 4, 6 and 7.

use std::f64::consts::E;

use serde::{Deserialize, Serialize};

use super::check;
use crate::Result;

/// A bound on the regret after T rounds: `constant` + `root` √T + `log` ln T.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Regret {
    /// The part that does not grow.
    pub constant: f64,
    /// The paper's ξ.
    pub root: f64,
    /// The paper's ρ.
    pub log: f64,
}

impl Regret {
    /// ξ √T.
    pub fn root(xi: f64) -> Self {
        Self { root: xi, ..Self::default() }
    }

    /// ρ ln T.
    pub fn log(rho: f64) -> Self {
        Self { log: rho, ..Self::default() }
    }

    /// The bound after `rounds`.
    pub fn after(&self, rounds: u64) -> f64 {
        let rounds = rounds.max(1) as f64;
        self.constant + self.root * rounds.sqrt() + self.log * libm::log(rounds)
    }
}

/// What the theorems assume of a problem.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Assumptions {
    /// The promise's α.
    pub alpha: f64,
    /// μ: after any t rounds, the default's total loss is at least μ t.
    pub mu: f64,
    /// D, the domain's diameter.
    pub diameter: f64,
    /// G, the bound on the gradient's norm.
    pub gradient_bound: f64,
}

/// What the theorems conclude about a wrapped learner.
///
/// ```
/// use noworse::convex::{Assumptions, Guarantee, Regret};
///
/// let problem = Assumptions { alpha: 0.5, mu: 2.0, diameter: 1.0, gradient_bound: 1.0 };
/// let guarantee = Guarantee::projection(Regret::root(1.0), problem)?;
/// assert_eq!(guarantee.tau, 4.0);
/// assert_eq!(guarantee.regret.after(100), 14.0);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Guarantee {
    /// After round τ the wrapper plays its learner's point in every round. For Conservative
    /// Switching, round τ up to a whole number, here and in the regret.
    pub tau: f64,
    /// The wrapper's regret: its learner's, plus τ D G.
    pub regret: Regret,
}

impl Guarantee {
    /// Theorems 3 and 4, for Conservative Projection around a learner with this `regret`.
    pub fn projection(regret: Regret, problem: Assumptions) -> Result<Self> {
        let needed = problem.diameter * problem.gradient_bound + problem.alpha * problem.mu;
        Self::solve(regret, problem, needed, |tau| tau)
    }

    /// Theorems 6 and 7, for Conservative Switching, with losses from `min_loss` to `max_loss`.
    pub fn switching(
        regret: Regret,
        problem: Assumptions,
        min_loss: f64,
        max_loss: f64,
    ) -> Result<Self> {
        check::non_negative("min_loss", min_loss)?;
        check::non_negative("max_loss - min_loss", max_loss - min_loss)?;
        Self::solve(regret, problem, max_loss - min_loss, f64::ceil)
    }

    /// Solves αμτ = ξ√τ + C, where ln τ ≤ 2√τ/e turns ρ into a part of ξ. `held_back` counts
    /// the rounds in which the wrapper may overrule its learner.
    fn solve(
        regret: Regret,
        problem: Assumptions,
        needed: f64,
        held_back: fn(f64) -> f64,
    ) -> Result<Self> {
        let income = check::positive("alpha", problem.alpha)? * check::positive("mu", problem.mu)?;
        let round_cost = check::non_negative("diameter", problem.diameter)?
            * check::non_negative("gradient_bound", problem.gradient_bound)?;
        let xi = check::non_negative("the regret's root", regret.root)?
            + 2.0 * check::non_negative("the regret's log", regret.log)? / E;
        let needed = needed + check::non_negative("the regret's constant", regret.constant)?;
        let root = (xi + (xi * xi + 4.0 * income * needed).sqrt()) / (2.0 * income);
        let tau = root * root;
        let constant = regret.constant + held_back(tau) * round_cost;
        Ok(Self { tau, regret: Regret { constant, ..regret } })
    }
}
