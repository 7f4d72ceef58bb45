//! Losses, and the one verb of every algorithm that sees them: play a round.

use smallvec::{SmallVec, smallvec};

use super::{Bound, Gradient, Learner, check};
use crate::Result;

/// One round's convex loss. [`FnLoss`] makes one from closures.
pub trait Loss {
    /// The loss at `point`.
    fn value(&self, point: &[f64]) -> Result<f64>;

    /// Writes a subgradient at `point` over the zeros in `gradient`, and returns the loss there.
    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64>;

    /// The coordinates that a sparse loss depends on, in rising order. Its points and gradients
    /// then hold just those, and a round on a box or in all of space costs just those.
    fn support(&self) -> Option<&[u32]> {
        None
    }
}

/// A [`Loss`] from a closure for its value and one that writes its gradient.
#[derive(Debug, Clone, Copy)]
pub struct FnLoss<V, G>(V, G);

impl<V: Fn(&[f64]) -> f64, G: Fn(&[f64], &mut [f64])> FnLoss<V, G> {
    /// Joins the two.
    pub fn new(value: V, gradient: G) -> Self {
        Self(value, gradient)
    }
}

impl<V: Fn(&[f64]) -> f64, G: Fn(&[f64], &mut [f64])> Loss for FnLoss<V, G> {
    fn value(&self, point: &[f64]) -> Result<f64> {
        Ok(self.0(point))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.1(point, gradient);
        self.value(point)
    }
}

/// How a round went.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Round {
    /// The loss at the point played.
    pub loss: f64,
    /// A stated bound that the round contradicted. The promise is then no longer assured.
    pub breach: Option<Bound>,
}

/// Anything that plays against losses: every [`Learner`], and the conservative algorithms.
pub trait Player {
    /// The point that the coming round will play.
    fn next_point(&self) -> Vec<f64>;

    /// Plays that point against `loss`, and learns from it. An error leaves the player as it was.
    fn play(&mut self, loss: &dyn Loss) -> Result<Round>;
}

impl<L: Learner> Player for L {
    fn next_point(&self) -> Vec<f64> {
        self.point().to_vec()
    }

    fn play(&mut self, loss: &dyn Loss) -> Result<Round> {
        let dimension = self.domain().dimension();
        check::length("the learner's point", self.point().len(), dimension)?;
        let view = View::of(loss, dimension)?;
        let (mut gathered, mut slopes) = (Buffer::new(), view.zeros());
        let point = view.gather(self.point(), &mut gathered);
        let (value, gradient) = view.gradient(point, &mut slopes)?;
        self.learn(gradient)?;
        Ok(Round { loss: value, breach: None })
    }
}

/// Room for one round's numbers.
pub(super) type Buffer = SmallVec<[f64; 64]>;

/// A loss whose support has been checked, and whose answers will be.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    loss: &'a dyn Loss,
    dimension: usize,
    pub(super) support: Option<&'a [u32]>,
}

impl<'a> View<'a> {
    #[inline]
    pub(super) fn of(loss: &'a dyn Loss, dimension: usize) -> Result<Self> {
        let support = loss.support();
        support.map_or(Ok(()), |support| check::support(support, dimension))?;
        Ok(Self { loss, dimension, support })
    }

    /// A zero for each coordinate that the loss sees.
    #[inline]
    pub(super) fn zeros(&self) -> Buffer {
        smallvec![0.0; self.support.map_or(self.dimension, <[u32]>::len)]
    }

    /// The coordinates of `point` that the loss sees.
    #[inline]
    pub(super) fn gather<'b>(&self, point: &'b [f64], buffer: &'b mut Buffer) -> &'b [f64] {
        let Some(support) = self.support else { return point };
        *buffer = self.zeros();
        buffer.iter_mut().zip(support).for_each(|(x, &i)| *x = point[i as usize]);
        buffer
    }

    #[inline]
    pub(super) fn value(&self, point: &[f64]) -> Result<f64> {
        check::number("loss", self.loss.value(point)?)
    }

    #[inline]
    pub(super) fn gradient<'b>(
        &self,
        point: &[f64],
        zeros: &'b mut [f64],
    ) -> Result<(f64, Gradient<'b>)>
    where
        'a: 'b,
    {
        let value = check::number("loss", self.loss.gradient(point, zeros)?)?;
        Ok((value, Gradient::on(self.dimension, self.support, zeros)?))
    }
}
