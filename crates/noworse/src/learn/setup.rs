//! A learner's shape: how many candidates and inputs it has, and where each one lies.

use super::groups::Groups;
use super::{auto, head};
use crate::{LearnerKind, Link, Loss};

/// The fixed facts that a learner is built for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Setup {
    pub loss: Loss,
    pub kind: LearnerKind,
    pub challengers: usize,
    pub table_bits: u32,
    /// Use the features alone: no bins, no recent errors, nothing that forgets.
    pub linear: bool,
}

impl Setup {
    /// The baseline's place among the candidates. The learner's own come before it, and the
    /// [`Groups`] after it.
    #[inline(always)]
    pub(super) fn baseline_lane(self) -> usize {
        match self.kind {
            LearnerKind::Auto => auto::CANDIDATES,
            LearnerKind::Adagrad => 1,
            LearnerKind::None => 0,
        }
    }

    #[inline(always)]
    pub(super) fn candidates(self) -> usize {
        self.baseline_lane() + 1 + Groups::count(self)
    }

    /// The blocks that hold one output's candidates.
    #[inline(always)]
    pub(super) fn blocks(self) -> usize {
        self.candidates().div_ceil(8)
    }

    /// The blocks of candidates that learn, with the baseline's lane.
    #[inline(always)]
    pub(super) fn live_blocks(self) -> usize {
        self.baseline_lane() / 8 + 1
    }

    /// Whether the candidates start from a [repaired](super::outage) baseline.
    #[inline(always)]
    pub(super) fn repairs(self) -> bool {
        self.kind == LearnerKind::Auto
            && !self.linear
            && self.loss.link() == Link::Identity
            && self.loss.is_scalar()
    }

    /// How many inputs each output has beside the row's columns.
    #[inline(always)]
    pub(super) fn own_inputs(self) -> usize {
        if self.kind == LearnerKind::Auto {
            head::OWN + self.challengers.next_multiple_of(8)
        } else {
            0
        }
    }
}
