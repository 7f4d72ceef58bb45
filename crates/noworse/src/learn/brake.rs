//! Falls back to the baseline when a correction has plainly stopped working, as after a retraining
//! that nobody announced. The guard alone would let savings pay for it.
//!
//! Labels are summed in blocks. The brake engages when the proposals' recent loss is above the
//! baseline's, by much more than it usually strays and by a fair part of what they usually gain. It
//! lets go once the proposals, which go on learning, have shown a gain again.

use serde::{Deserialize, Serialize};

/// A block has at least this many labels, and a wait has this many blocks.
const FEWEST_LABELS: f64 = 12.0;
const BLOCKS_A_WAIT: f64 = 3.0;
/// What the short and the long view keep of their past with each block.
const KEEP: [f64; 2] = [0.3, 0.85];
/// What is usual is judged from at least and about at most this many blocks.
const FEWEST_BLOCKS: f64 = 10.0;
const MOST_BLOCKS: f64 = 200.0;
/// The contrast, (loss − baseline's) / (loss + baseline's), must be above this and this many
/// standard deviations above its mean.
const LEAST_CONTRAST: f64 = 0.01;
const DEVIATIONS: f64 = 3.0;
/// Corrections that never worked have no savings to spend, and are left to the guard. Those that did
/// have a mean contrast below this.
const WORKING_CONTRAST: f64 = -0.03;
/// The loss of each label beyond the baseline's must be this share of the usual gain, unless the
/// contrast is out by twice those deviations.
const SHARE_OF_GAIN: f64 = 0.3;

/// Sums over some labels.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Sums {
    labels: f64,
    proposal: f64,
    baseline: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct View {
    sums: Sums,
    /// Those of its contrast.
    mean: f64,
    variance: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Brake {
    block: Sums,
    /// The sum of the squares of the block's gains.
    block_squares: f64,
    blocks: f64,
    views: [View; 2],
    /// For each label.
    usual_gain: f64,
    /// While it is engaged, the fading gain since then and its variance.
    evidence: Option<[f64; 2]>,
}

impl Brake {
    /// One that waits for the first gain.
    pub fn engaged() -> Self {
        Self { evidence: Some([0.0; 2]), ..Self::default() }
    }

    #[inline(always)]
    pub fn is_engaged(&self) -> bool {
        self.evidence.is_some()
    }

    /// Takes the losses of a proposal and its baseline.
    #[inline(always)]
    pub fn add(&mut self, proposal: f64, baseline: f64) {
        self.block.labels += 1.0;
        self.block.proposal += proposal;
        self.block.baseline += baseline;
        self.block_squares += (baseline - proposal) * (baseline - proposal);
    }

    /// Judges the labels so far, if they make a block. `wait` is how many predictions a label takes.
    #[inline(always)]
    pub fn review(&mut self, wait: f64) {
        if self.block.labels >= FEWEST_LABELS.max(wait / BLOCKS_A_WAIT) {
            self.end_block();
        }
    }

    #[inline(never)]
    fn end_block(&mut self) {
        let (block, squares) =
            (std::mem::take(&mut self.block), std::mem::take(&mut self.block_squares));
        self.blocks += 1.0;
        let (rate, mut is_failing) = (1.0 / self.blocks.min(MOST_BLOCKS), false);
        let has_worked = self.blocks > FEWEST_BLOCKS && self.views[1].mean < WORKING_CONTRAST;
        // The spread of a few blocks is often too small.
        let deviations = DEVIATIONS * (1.0 + FEWEST_BLOCKS / self.blocks);
        for (View { sums, mean, variance }, keep) in self.views.iter_mut().zip(KEEP) {
            sums.labels = keep * sums.labels + block.labels;
            sums.proposal = keep * sums.proposal + block.proposal;
            sums.baseline = keep * sums.baseline + block.baseline;
            let excess = sums.proposal - sums.baseline;
            let contrast = excess / (sums.proposal + sums.baseline + f64::MIN_POSITIVE);
            let (distance, unusual) = (contrast - *mean, deviations * variance.sqrt());
            let is_costly = excess > SHARE_OF_GAIN * self.usual_gain * sums.labels;
            is_failing |= has_worked
                && contrast > LEAST_CONTRAST
                && distance > if is_costly { unusual } else { 2.0 * unusual };
            *mean += rate * distance;
            *variance = (1.0 - rate) * (*variance + rate * distance * distance);
        }
        let (gain, keep) = (block.baseline - block.proposal, KEEP[1]);
        self.usual_gain += rate * (gain / block.labels - self.usual_gain);
        // Squares of vast losses overflow, and must not keep it engaged for ever.
        let faded = |[sum, variance]: [f64; 2]| {
            [keep * sum + gain, (keep * keep * variance + squares).min(f64::MAX)]
        };
        // Corrections without a record, such as a new version's, must show more than luck gives.
        let doubt = if has_worked { 1.0 } else { DEVIATIONS };
        self.evidence = match self.evidence.map(faded) {
            None if is_failing => Some([0.0; 2]),
            Some([sum, variance]) if !is_failing && sum > doubt * variance.sqrt() => None,
            evidence => evidence,
        };
    }
}
