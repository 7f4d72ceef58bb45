//! Scratch space for one round, reused so that a round allocates nothing.

use fearless_simd::Level;

use super::groups::{Given, Groups};
use super::head::OWN;
use super::inputs::Encoded;
use super::scaler::Change;
use super::{Feedback, Setup, link};
use crate::simd::*;

/// Under a log loss, no round counts for a larger regret than this.
const SURPRISE: f32 = 20.0;

/// Holds up to `N` items in place. Where the compiler knows their number, it knows their address.
#[derive(Debug, Clone)]
struct InlineVec<T, const N: usize> {
    few: [T; N],
    many: Vec<T>,
    blank: T,
}

impl<T: Copy, const N: usize> InlineVec<T, N> {
    fn new(blank: T) -> Self {
        Self { few: [blank; N], many: Vec::new(), blank }
    }

    #[inline(always)]
    fn sized(&mut self, length: usize) -> &mut [T] {
        if length <= N {
            return &mut self.few[..length];
        }
        self.many.resize(length, self.blank);
        &mut self.many
    }
}

/// When a proposal was made.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct IssueStamp {
    pub round: u64,
    /// How many rounds just before it had no label yet.
    pub unknown: u64,
    pub unit: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    pub(crate) level: Level,
    stamp: IssueStamp,
    margins: InlineVec<f64, 1>,
    own: InlineVec<f64, OWN>,
    candidates: InlineVec<Block, 2>,
    corrections: InlineVec<Block, 2>,
    derivatives: InlineVec<[Block; 2], 2>,
    regrets: InlineVec<Block, 2>,
    inputs: Encoded,
    changes: Vec<Change>,
}

/// What a proposal was made from, beyond its row. Each slice has one part an output.
#[derive(Debug)]
pub(super) struct ForwardPass<'a> {
    pub stamp: &'a mut IssueStamp,
    pub margins: &'a mut [f64],
    /// The inputs that are not columns, before standardising.
    pub own: &'a mut [f64],
    /// Each candidate's move, with their mix in the baseline's lane.
    pub candidates: &'a mut [Block],
}

/// A [`Workspace`], cut to the sizes of a [`Setup`].
#[derive(Debug)]
pub(super) struct RoundBuffers<'a> {
    pub issued: ForwardPass<'a>,
    pub inputs: &'a mut Encoded,
    /// The candidates' present corrections, and the gradient and curvature at each. Under the
    /// logit link, `derivatives` holds each one's probabilities of 1 and of 0 until the label comes.
    pub corrections: &'a mut [Block],
    pub derivatives: &'a mut [[Block; 2]],
    pub regrets: &'a mut [Block],
    pub changes: &'a mut Vec<Change>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            level: Level::new(),
            stamp: IssueStamp::default(),
            margins: InlineVec::new(0.0),
            own: InlineVec::new(f64::NAN),
            candidates: InlineVec::new(Block::default()),
            corrections: InlineVec::new(Block::default()),
            derivatives: InlineVec::new(Default::default()),
            regrets: InlineVec::new(Block::default()),
            inputs: Encoded::default(),
            changes: Vec::new(),
        }
    }
}

impl Workspace {
    #[inline(always)]
    pub(super) fn round(&mut self, setup: Setup) -> RoundBuffers<'_> {
        let outputs = setup.loss.outputs();
        RoundBuffers {
            issued: ForwardPass {
                stamp: &mut self.stamp,
                margins: self.margins.sized(outputs),
                own: self.own.sized(outputs * setup.own_inputs()),
                candidates: self.candidates.sized(outputs * setup.blocks()),
            },
            inputs: &mut self.inputs,
            corrections: self.corrections.sized(outputs * setup.live_blocks()),
            derivatives: self.derivatives.sized(outputs * setup.live_blocks()),
            regrets: self.regrets.sized(setup.blocks()),
            changes: &mut self.changes,
        }
    }
}

impl ForwardPass<'_> {
    /// Starts a round with the baseline's margins and the moves of the `groups`. The challengers'
    /// corrections are also inputs of the learner's own candidates.
    #[inline(always)]
    pub fn begin(&mut self, setup: Setup, stamp: IssueStamp, given: Given<'_>, groups: &Groups) {
        *self.stamp = stamp;
        self.candidates.fill(Block::default());
        let link = setup.loss.link();
        for (k, (margin, &b)) in self.margins.iter_mut().zip(given.baseline).enumerate() {
            *margin = link.margin(b);
            for c in (0..setup.challengers).filter(|_| setup.own_inputs() > 0) {
                self.own[k * setup.own_inputs() + OWN + c] =
                    link.margin(given.challenger(c, k)) - *margin;
            }
            let mut lane = 8 * k * setup.blocks() + setup.baseline_lane();
            groups.predict(setup, given, k, |p| {
                lane += 1;
                flat_mut(self.candidates)[lane] = link::move_to(link, b, p, stamp.unit);
            });
        }
    }

    /// The mix of the candidates' moves for one output.
    #[inline(always)]
    pub fn mix(&self, setup: Setup, output: usize) -> f32 {
        flat(self.candidates)[8 * output * setup.blocks() + setup.baseline_lane()]
    }
}

impl RoundBuffers<'_> {
    /// Works out each candidate's regret: how much better than the mix it would have done.
    #[inline(always)]
    pub fn find_regrets<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        feedback: Feedback<'_>,
        factor: f32,
    ) {
        let (lane, blocks) = (setup.baseline_lane(), setup.blocks());
        self.regrets.fill(Block::default());
        for (output, &b) in feedback.baseline.iter().enumerate() {
            let mix = self.issued.mix(setup, output);
            let gradient = if setup.loss.is_classification() {
                let p = link::apply(setup.loss.link(), b, mix, 1.0);
                link::log_loss_gradient(setup.loss.link(), output, p, feedback.y)
            } else {
                self.derivatives[output * setup.live_blocks() + lane / 8][0].0[lane % 8]
            };
            for (block, regrets) in self.regrets.iter_mut().enumerate() {
                // The baseline's own move is 0.
                let moves = self.issued.candidates[output * blocks + block].get(simd);
                let moves = is_lane(simd, block, lane).select(V::splat(simd, 0.0), moves);
                regrets
                    .set(regrets.get(simd) + (V::splat(simd, mix) - moves) * (factor * gradient));
            }
        }
        for (block, regrets) in self.regrets.iter_mut().enumerate() {
            let mut regret = regrets.get(simd);
            if setup.loss.is_classification() {
                // The gradient of a confident miss vastly overstates what a candidate would have
                // saved, and the mixer would distrust the one that was right for ever after.
                regret = regret.min(SURPRISE * factor);
            }
            let is_used = is_below(simd, block, setup.candidates());
            regrets.set(is_used.select(regret, V::splat(simd, 0.0)));
        }
    }
}
