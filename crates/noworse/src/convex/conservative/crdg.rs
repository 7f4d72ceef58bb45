//! Constrained reward doubling with guessing: Algorithm 6 of the conservative paper.

use serde::{Deserialize, Serialize};

use super::bounds::Inspection;
use crate::convex::player::{Buffer, View};
use crate::convex::{
    Bound, Breach, Domain, Gradient, Learner, Loss, Player, RewardDoublingNd, Round, check,
};
use crate::guard::{Budget, Promise};
use crate::{Error, Result};

/// CRDG: [`RewardDoublingNd`] learns an offset x from the default θ̃, and the round plays the
/// projection θ of z = θ̃ + x. The offset's gradient is g + ‖g‖ (z − θ)/‖z − θ‖, with g the loss's
/// gradient at θ (Cutkosky and Orabona 2018).
///
/// For convex losses it never loses more than αμ + allowance in all against the default. That
/// keeps the promise if the default's total loss after any t rounds is at least μ t. It never
/// spends what it has saved, so it is far slower than [`Conservative`](super::Conservative).
///
/// ```
/// use noworse::convex::{Crdg, Domain, FnLoss, Player};
/// use noworse::guard::Promise;
///
/// let promise = Promise::new(0.1, 0.0, None)?;
/// let mut crdg = Crdg::new(Domain::cube(1, 0.0, 1.0)?, vec![1.0], promise, 1.0, 1.0)?;
/// for _ in 0..10_000 {
///     crdg.play(&FnLoss::new(|x| x[0], |_, slope| slope[0] = 1.0))?;
/// }
/// assert!(crdg.budget().loss() < 5000.0 && crdg.budget().violations() == 0);
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Crdg {
    domain: Domain,
    gradient_bound: f64,
    mu: f64,
    default: Vec<f64>,
    offset: RewardDoublingNd,
    point: Vec<f64>,
    /// The coordinates in which the projection moved the point, in rising order, and how far.
    overshoot: Vec<(u32, f64)>,
    budget: Budget,
    breaches: Vec<Breach>,
}

impl Crdg {
    /// Starts at `default`, for gradients up to `gradient_bound` and a default whose mean loss is
    /// always at least `mu`.
    pub fn new(
        domain: Domain,
        default: Vec<f64>,
        promise: Promise,
        gradient_bound: f64,
        mu: f64,
    ) -> Result<Self> {
        if let Some(cap) = promise.max_budget() {
            return Err(Error::option("max_budget", "unset for CRDG, which cannot keep it", cap));
        }
        domain.check_member("default", &default)?;
        check::positive("gradient_bound", gradient_bound)?;
        let budget = Budget::new(promise);
        let stake = promise.spendable_alpha() * check::non_negative("mu", mu)? + budget.free();
        let risk = (stake / gradient_bound).min(check::HUGE);
        let offset = RewardDoublingNd::new(default.len(), 2.0 * gradient_bound, risk)?;
        let (point, overshoot, breaches) = (default.clone(), Vec::new(), Vec::new());
        Ok(Self { domain, gradient_bound, mu, default, offset, point, overshoot, budget, breaches })
    }

    /// Changes the default for the coming rounds. The offset then applies to the new one.
    pub fn set_default(&mut self, default: &[f64]) -> Result<()> {
        self.domain.check_member("default", default)?;
        self.default.copy_from_slice(default);
        self.place(None);
        Ok(())
    }

    /// The default.
    pub fn default_point(&self) -> &[f64] {
        &self.default
    }

    /// The account of the promise.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The stated bounds that observations have contradicted.
    pub fn breaches(&self) -> &[Breach] {
        &self.breaches
    }

    fn learn(&mut self, gradient: Gradient<'_>) {
        let distance = self.overshoot.iter().map(|(_, by)| by * by).sum::<f64>().sqrt();
        let push = if distance > 0.0 { gradient.norm() / distance } else { 0.0 };
        let mut outside = self.overshoot.iter().map(|&(i, by)| (i as usize, push * by)).peekable();
        gradient.for_each(|i, slope| {
            while let Some((j, push)) = outside.next_if(|&(j, _)| j < i) {
                self.offset.step(j, push);
            }
            let push = outside.next_if(|&(j, _)| j == i).map_or(0.0, |(_, push)| push);
            self.offset.step(i, slope + push);
        });
        outside.for_each(|(j, push)| self.offset.step(j, push));
        self.place(gradient.support());
    }

    /// Finds the point to play, after the offset changed in `moved` and where it overshot.
    fn place(&mut self, moved: Option<&[u32]>) {
        let wanted = |i: u32| self.default[i as usize] + self.offset.point()[i as usize];
        let moved = match moved.filter(|_| self.domain.is_separable()) {
            Some(moved) => {
                let mut moved = moved.to_vec();
                moved.extend(self.overshoot.iter().map(|&(i, _)| i));
                moved.sort();
                moved.dedup();
                moved
            }
            None => (0..self.point.len() as u32).collect(),
        };
        moved.iter().for_each(|&i| self.point[i as usize] = wanted(i));
        if self.domain.is_separable() || self.point != self.default {
            self.domain.pull_in(&mut self.point, Some(&moved));
        }
        let overshoot = moved.iter().map(|&i| (i, wanted(i) - self.point[i as usize]));
        self.overshoot.clear();
        self.overshoot.extend(overshoot.filter(|&(_, by)| by != 0.0));
    }
}

impl Player for Crdg {
    fn next_point(&self) -> Vec<f64> {
        self.point.clone()
    }

    fn play(&mut self, loss: &dyn Loss) -> Result<Round> {
        let view = View::of(loss, self.point.len())?;
        let (mut gathered, mut slopes) = (Buffer::new(), view.zeros());
        let default_loss = view.value(view.gather(&self.default, &mut gathered))?;
        let (loss, gradient) =
            view.gradient(view.gather(&self.point, &mut gathered), &mut slopes)?;
        self.learn(gradient);

        self.budget.book(loss, default_loss);
        let rounds = self.budget.rounds();
        let mut inspection = Inspection::new(&mut self.breaches, rounds);
        inspection.at_most(Bound::Gradient, Some(self.gradient_bound), gradient.norm());
        let mu = (self.budget.promise().alpha() > 0.0).then_some(self.mu);
        inspection.at_least(
            Bound::MeanDefaultLoss,
            mu,
            self.budget.baseline_loss() / rounds as f64,
        );
        Ok(Round { loss, breach: inspection.found })
    }
}
