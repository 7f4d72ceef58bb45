//! Conservative Projection and Conservative Switching: Algorithms 1 and 2 of the paper.

use serde::{Deserialize, Serialize};

use super::bounds::Inspection;
use super::distance::Distance;
use crate::convex::player::{Buffer, View};
use crate::convex::vector::{norm, squared_distance};
use crate::convex::{Bound, Bounds, Breach, Learner, Loss, Player, Round};
use crate::guard::{Budget, Promise};
use crate::{Error, Result};

/// The share of the radius that is left unused, for the rounding of distances.
const RADIUS_MARGIN: f64 = 1e-9;

/// The relative error that a computed loss may have without counting as a breach.
const LOSS_ROUNDING: f64 = 1e-12;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Rule {
    Projection { gradient_bound: f64 },
    Switching { worst_cost: f64 },
}

/// Makes any [`Learner`] keep the promise against a default point θ̃ (Bernasconi, Vittori, Trovò
/// and Restelli 2021). With z the learner's point it plays β θ̃ + (1 − β) z, choosing β from the
/// budget Z:
///
/// - [`projection`](Self::projection) takes the least β that comes within r = (Z + α ε_l)/G of θ̃.
///   The learner gets the loss's gradient at z, with weight 1 − β.
/// - [`switching`](Self::switching) takes β = 0 if Z ≥ ε_u − (1 + α) ε_l, and otherwise β = 1.
///   The learner sees only the rounds in which it plays.
///
/// ```
/// use noworse::convex::{Bounds, Conservative, Domain, FnLoss, Ogd, Player};
/// use noworse::guard::Promise;
///
/// let learner = Ogd::tuned(Domain::cube(1, -1.0, 1.0)?, 4.0)?;
/// let promise = Promise::new(0.01, 0.0, None)?;
/// let mut player = Conservative::projection(learner, vec![-0.5], promise, Bounds::gradient(4.0))?;
/// assert_eq!(player.next_point(), [-0.5]);
///
/// let loss = FnLoss::new(|x| (x[0] - 0.5).powi(2), |x, slope| slope[0] = 2.0 * (x[0] - 0.5));
/// for _ in 0..100 {
///     player.play(&loss)?;
/// }
/// assert!((player.next_point()[0] - 0.5).abs() < 0.01);
/// assert!(player.budget().violations() == 0 && player.breaches().is_empty());
/// # Ok::<(), noworse::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conservative<L> {
    learner: L,
    rule: Rule,
    bounds: Bounds,
    default: Vec<f64>,
    /// How far rounding can move a point near the default.
    grain: f64,
    distance: Option<Distance>,
    budget: Budget,
    breaches: Vec<Breach>,
}

impl<L: Learner> Conservative<L> {
    /// Conservative Projection. It needs [`Bounds::gradient`], and the domain may be unbounded.
    pub fn projection(
        learner: L,
        default: Vec<f64>,
        promise: Promise,
        bounds: Bounds,
    ) -> Result<Self> {
        let bounds = bounds.checked(&promise)?;
        let gradient_bound = bounds.gradient.ok_or_else(|| missing("gradient_bound"))?;
        Self::new(learner, &default, promise, bounds, Rule::Projection { gradient_bound })
    }

    /// Conservative Switching. It needs [`Bounds::max_loss`], and its promise no convexity.
    pub fn switching(
        learner: L,
        default: Vec<f64>,
        promise: Promise,
        bounds: Bounds,
    ) -> Result<Self> {
        let min_loss = bounds.min_loss.unwrap_or(0.0);
        let bounds = Bounds { min_loss: Some(min_loss), ..bounds }.checked(&promise)?;
        let worst_cost =
            promise.cost(bounds.max_loss.ok_or_else(|| missing("max_loss"))?, min_loss);
        Self::new(learner, &default, promise, bounds, Rule::Switching { worst_cost })
    }

    fn new(
        learner: L,
        default: &[f64],
        promise: Promise,
        bounds: Bounds,
        rule: Rule,
    ) -> Result<Self> {
        let (budget, breaches) = (Budget::new(promise), Vec::new());
        let (grain, distance) = (0.0, None);
        let mut wrapper =
            Self { learner, rule, bounds, default: Vec::new(), grain, distance, budget, breaches };
        wrapper.set_default(default)?;
        Ok(wrapper)
    }

    /// Changes the default for the coming rounds. The promise is then about the losses of each
    /// round's own default.
    pub fn set_default(&mut self, default: &[f64]) -> Result<()> {
        self.learner.domain().check_member("default", default)?;
        default.clone_into(&mut self.default);
        self.grain = f64::EPSILON * norm(default);
        self.distance = Distance::measure(&self.learner, default);
        Ok(())
    }

    /// The default.
    pub fn default_point(&self) -> &[f64] {
        &self.default
    }

    /// The learner inside.
    pub fn learner(&self) -> &L {
        &self.learner
    }

    /// The account of the promise.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The stated bounds that observations have contradicted. Until it has one, the promise holds.
    pub fn breaches(&self) -> &[Breach] {
        &self.breaches
    }

    /// How far from the default the coming round may play. For Conservative Switching that is 0
    /// or D. Without a stated D it may be infinite.
    #[inline]
    pub fn radius(&self) -> f64 {
        let (free, diameter) = (self.budget.free(), self.bounds.diameter.unwrap_or(f64::INFINITY));
        match self.rule {
            Rule::Projection { gradient_bound } => {
                let min_loss = self.bounds.min_loss.unwrap_or(0.0);
                let reach = (free + self.budget.promise().spendable_alpha() * min_loss)
                    * ((1.0 - RADIUS_MARGIN) / gradient_bound);
                (reach - self.grain).max(0.0).min(diameter)
            }
            Rule::Switching { worst_cost } if free >= worst_cost => diameter,
            Rule::Switching { .. } => 0.0,
        }
    }

    /// β, the default's share in the coming round.
    pub fn beta(&self) -> f64 {
        1.0 - self.share()
    }

    /// 1 − β, which keeps its precision when it is tiny.
    #[inline]
    fn share(&self) -> f64 {
        let Some(distance) = self.distance.map(Distance::get) else { return 0.0 };
        match self.rule {
            Rule::Switching { worst_cost } => f64::from(self.budget.free() >= worst_cost),
            Rule::Projection { .. } => match self.radius() {
                radius if distance > radius => radius / distance,
                // The square of a tiny distance underflows.
                0.0 => f64::from(self.learner.point() == self.default),
                _ => 1.0,
            },
        }
    }

    /// Books a round in which the default was played and the learner sat out.
    fn play_default(&mut self, loss: f64) -> Round {
        self.budget.book(loss, loss);
        let mut inspection = Inspection::new(&mut self.breaches, self.budget.rounds());
        if self.distance.is_none() {
            inspection.record(Bound::Domain, 0.0, 0.0);
        }
        inspection.at_least(Bound::MinLoss, self.bounds.min_loss, loss);
        inspection.at_most(Bound::MaxLoss, self.bounds.max_loss, loss);
        Round { loss, breach: inspection.found }
    }
}

fn missing(name: &str) -> Error {
    Error::option(name, "stated for this wrapper", "missing")
}

/// Writes the point that is `share` of the way from `default` to `proposal`, for a share below 1.
#[inline]
fn blend(point: &mut [f64], default: &[f64], proposal: &[f64], share: f64) {
    for ((x, &from), &to) in point.iter_mut().zip(default).zip(proposal) {
        *x = from + share * (to - from);
    }
}

impl<L: Learner> Player for Conservative<L> {
    fn next_point(&self) -> Vec<f64> {
        let mut point = self.default.clone();
        match self.share() {
            0.0 => {}
            1.0 => point.copy_from_slice(self.learner.point()),
            share => blend(&mut point, &self.default, self.learner.point(), share),
        }
        point
    }

    fn play(&mut self, loss: &dyn Loss) -> Result<Round> {
        let view = View::of(loss, self.default.len())?;
        let share = self.share();
        let (mut of_default, mut of_proposal) = (Buffer::new(), Buffer::new());
        let default = view.gather(&self.default, &mut of_default);
        let default_loss = view.value(default)?;
        let sits_out = share == 0.0 && matches!(self.rule, Rule::Switching { .. });
        let Some(distance) = self.distance.filter(|_| !sits_out) else {
            return Ok(self.play_default(default_loss));
        };

        let proposal = view.gather(self.learner.point(), &mut of_proposal);
        let mut slopes = view.zeros();
        let (proposal_loss, gradient) = view.gradient(proposal, &mut slopes)?;
        let loss = match share {
            0.0 => default_loss,
            1.0 => proposal_loss,
            _ => {
                let mut point = view.zeros();
                blend(&mut point, default, proposal, share);
                view.value(&point)?
            }
        };
        let moved = view.support.map(|support| (support, squared_distance(proposal, default)));
        self.learner.learn(gradient.weighted(share)?)?;
        self.distance = match moved {
            Some((moved, before)) => {
                distance.after_step(&self.learner, &self.default, moved, before)
            }
            None => Distance::measure(&self.learner, &self.default),
        };

        self.budget.book(loss, default_loss);
        let mut inspection = Inspection::new(&mut self.breaches, self.budget.rounds());
        let rise = loss - default_loss - LOSS_ROUNDING * (loss.abs() + default_loss.abs());
        let slope = rise / (share * distance.get() + self.grain).max(1e-150);
        inspection.at_most(Bound::Gradient, self.bounds.gradient, gradient.norm().max(slope));
        inspection.at_most(Bound::Diameter, self.bounds.diameter, distance.get());
        let (low, high) = (default_loss.min(proposal_loss), default_loss.max(proposal_loss));
        inspection.at_least(Bound::MinLoss, self.bounds.min_loss, low.min(loss));
        inspection.at_most(Bound::MaxLoss, self.bounds.max_loss, high.max(loss));
        Ok(Round { loss, breach: inspection.found })
    }
}
