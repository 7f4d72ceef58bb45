//! Scratch space for one round, reused so that a round allocates nothing.

use fearless_simd::Level;

use super::head::OWN;
use super::inputs::Encoded;
use super::scaler::Change;
use super::simd::*;
use super::{Feedback, Setup, moves};

/// Under a log loss, no round counts for a larger regret than this.
const SURPRISE: f32 = 20.0;

/// Holds up to `N` items in place. Where the compiler knows their number, it knows their address.
#[derive(Debug, Clone)]
struct Room<T, const N: usize> {
    few: [T; N],
    many: Vec<T>,
    blank: T,
}

impl<T: Copy, const N: usize> Room<T, N> {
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
pub(super) struct Stamp {
    pub round: u64,
    /// How many rounds just before it had no label yet.
    pub unknown: u64,
    pub unit: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Work {
    pub(crate) level: Level,
    stamp: Stamp,
    margins: Room<f64, 1>,
    own: Room<f64, OWN>,
    candidates: Room<Block, 2>,
    corrections: Room<Block, 2>,
    slopes: Room<[Block; 2], 2>,
    regrets: Room<Block, 2>,
    inputs: Encoded,
    changes: Vec<Change>,
}

/// What a proposal was made from, beyond its row. Each slice has one part an output.
#[derive(Debug)]
pub(super) struct ForwardPass<'a> {
    pub stamp: &'a mut Stamp,
    pub margins: &'a mut [f64],
    /// The inputs that are not columns, before standardising.
    pub own: &'a mut [f64],
    /// Each candidate's move, with their mix in the baseline's lane.
    pub candidates: &'a mut [Block],
}

/// A [`Work`], cut to the sizes of a [`Setup`].
#[derive(Debug)]
pub(super) struct Round<'a> {
    pub issued: ForwardPass<'a>,
    pub inputs: &'a mut Encoded,
    /// The candidates' present corrections, and the gradient and curvature at each. Under the
    /// logistic loss, `slopes` holds each one's chances of 1 and of 0 until the label comes.
    pub corrections: &'a mut [Block],
    pub slopes: &'a mut [[Block; 2]],
    pub regrets: &'a mut [Block],
    pub changes: &'a mut Vec<Change>,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            level: Level::new(),
            stamp: Stamp::default(),
            margins: Room::new(0.0),
            own: Room::new(f64::NAN),
            candidates: Room::new(Block::default()),
            corrections: Room::new(Block::default()),
            slopes: Room::new(Default::default()),
            regrets: Room::new(Block::default()),
            inputs: Encoded::default(),
            changes: Vec::new(),
        }
    }
}

impl Work {
    #[inline(always)]
    pub(super) fn round(&mut self, setup: Setup) -> Round<'_> {
        let outputs = setup.loss.outputs();
        Round {
            issued: ForwardPass {
                stamp: &mut self.stamp,
                margins: self.margins.sized(outputs),
                own: self.own.sized(outputs * setup.own_inputs()),
                candidates: self.candidates.sized(outputs * setup.blocks()),
            },
            inputs: &mut self.inputs,
            corrections: self.corrections.sized(outputs * setup.live_blocks()),
            slopes: self.slopes.sized(outputs * setup.live_blocks()),
            regrets: self.regrets.sized(setup.blocks()),
            changes: &mut self.changes,
        }
    }
}

impl ForwardPass<'_> {
    /// Starts a round with the baseline's margins and the challengers' corrections to them.
    #[inline(always)]
    pub fn begin(&mut self, setup: Setup, stamp: Stamp, baseline: &[f64], challengers: &[f64]) {
        *self.stamp = stamp;
        for (margin, &b) in self.margins.iter_mut().zip(baseline) {
            *margin = moves::margin(setup.loss, b);
        }
        self.candidates.fill(Block::default());
        for c in 0..setup.challengers {
            for (k, (&b, margin)) in baseline.iter().zip(&*self.margins).enumerate() {
                let p = Some(challengers[c * baseline.len() + k]).filter(|p| !p.is_nan());
                let p = p.unwrap_or(b);
                let gap = moves::margin(setup.loss, p) - margin;
                if setup.own_inputs() > 0 {
                    self.own[k * setup.own_inputs() + OWN + c] = gap;
                }
                let lane = 8 * k * setup.blocks() + setup.baseline_lane() + 1 + c;
                flat_mut(self.candidates)[lane] =
                    moves::of_challenger(setup.loss, (p, b), gap, stamp.unit);
            }
        }
    }

    /// The mix of the candidates' moves for one output.
    #[inline(always)]
    pub fn mix(&self, setup: Setup, output: usize) -> f32 {
        flat(self.candidates)[8 * output * setup.blocks() + setup.baseline_lane()]
    }
}

impl Round<'_> {
    /// Works out each candidate's regret: how much better than the mix it would have done.
    #[inline(always)]
    pub fn judge<S: Simd>(&mut self, simd: S, setup: Setup, feedback: Feedback<'_>, factor: f32) {
        let (lane, blocks) = (setup.baseline_lane(), setup.blocks());
        self.regrets.fill(Block::default());
        for (output, &b) in feedback.baseline.iter().enumerate() {
            let mix = self.issued.mix(setup, output);
            let gradient = if setup.loss.is_classification() {
                let p = moves::apply(setup.loss, b, mix, 1.0);
                moves::log_loss_gradient(setup.loss, output, p, feedback.y)
            } else {
                self.slopes[lane / 8][0].0[lane % 8]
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
