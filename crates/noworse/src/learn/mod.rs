//! The learner: it proposes a correction to the baseline's margin, and learns when the label comes.
//!
//! A row is encoded once, each candidate gives a correction, and the mixer blends them with the
//! baseline and any challengers. The promise does not depend on anything in this module.

mod adagrad;
mod auto;
mod columns;
mod explain;
mod head;
mod kalman;
mod lanes;
mod lesson;
mod mixer;
mod moves;
mod outage;
mod scaler;
mod schedule;
mod seasons;
mod setup;
mod simd;
mod slopes;
mod table;
mod update;
mod work;

use serde::{Deserialize, Serialize};

use crate::{LearnerKind, Row};
use adagrad::Adagrad;
use auto::Auto;
use columns::Columns;
pub use explain::Effect;
pub(crate) use lesson::Lesson;
use mixer::Mixer;
use outage::Outages;
pub(crate) use setup::Setup;
pub(crate) use simd::prefetch;
use simd::*;
use slopes::ErrorScale;
use update::EAGER_ROWS;
pub(crate) use work::Work;

/// A label, with what the guard made of the proposal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Feedback<'a> {
    pub y: f64,
    pub weight: f64,
    pub baseline: &'a [f64],
    /// The share of the proposal that was played.
    pub share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Body {
    Auto(Auto),
    Adagrad(Adagrad),
    None,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Learner {
    body: Body,
    mixer: Mixer,
    columns: Columns,
    scale: ErrorScale,
    outages: Outages,
    /// Predictions issued, and labels learned from.
    rounds: u64,
    labels: u64,
    eager_until: u64,
    mean_weight: f64,
}

impl Body {
    fn new(setup: &Setup, columns: usize) -> Self {
        match setup.kind {
            LearnerKind::Auto => Self::Auto(Auto::new(setup, columns)),
            LearnerKind::Adagrad => Self::Adagrad(Adagrad::new(setup, columns)),
            LearnerKind::None => Self::None,
        }
    }
}

impl Learner {
    pub fn new(setup: &Setup) -> Self {
        Self {
            body: Body::new(setup, 0),
            mixer: Mixer::new(setup.blocks()),
            columns: Columns::default(),
            scale: ErrorScale::new(setup.loss),
            outages: Outages::default(),
            rounds: 0,
            labels: 0,
            eager_until: EAGER_ROWS,
            mean_weight: 0.0,
        }
    }

    /// Whether loaded state has the shape that `setup` implies.
    pub fn is_sound(&self, setup: &Setup) -> bool {
        let columns = self.columns.names.len();
        let body = match (&self.body, setup.kind) {
            (Body::Auto(auto), LearnerKind::Auto) => auto.is_sound(setup, columns),
            (Body::Adagrad(adagrad), LearnerKind::Adagrad) => adagrad.is_sound(setup, columns),
            (Body::None, LearnerKind::None) => true,
            _ => false,
        };
        body && self.mixer.is_sound(setup.blocks()) && self.columns.is_sound()
    }

    /// Corrects `baseline` into `proposal`. It changes nothing, and leaves in `work` what
    /// [`learn`](Self::learn) needs. A challenger's entries are NaN where it has no prediction.
    #[inline]
    pub fn propose(
        &self,
        setup: &Setup,
        row: &Row<'_>,
        (baseline, challengers): (&[f64], &[f64]),
        proposal: &mut [f64],
        work: &mut Work,
    ) {
        work.begin(setup, self.rounds, self.scale.unit, baseline, challengers);
        crate::vectorised!(work.level, simd => self.blend(simd, setup, row, baseline, work));
        let (lane, stride) = (setup.baseline_lane(), 8 * setup.blocks());
        let mixes = flat(&work.issued.candidates)[lane..].iter().step_by(stride);
        if mixes.clone().all(|&mix| mix == 0.0) {
            return proposal.copy_from_slice(baseline);
        }
        for ((z, &b), &mix) in proposal.iter_mut().zip(baseline).zip(mixes) {
            *z = moves::apply(setup.loss, b, mix, self.scale.unit);
        }
        if proposal.len() > 1 {
            let sum: f64 = proposal.iter().sum();
            proposal.iter_mut().for_each(|p| *p /= sum);
        }
    }

    /// Counts the last proposal as issued.
    #[inline]
    pub fn issue(&mut self) {
        self.rounds = self.rounds.wrapping_add(1);
    }

    /// Learns from the round whose proposal `work` holds. Unless `fresh`, other labels may have
    /// come since, and the candidates are asked again: they learn from their present error, while
    /// the mixer judges them by what they issued.
    #[inline]
    pub fn learn(
        &mut self,
        setup: &Setup,
        row: &Row<'_>,
        feedback: Feedback<'_>,
        mut fresh: bool,
        work: &mut Work,
    ) {
        let mut origin = feedback.baseline[0];
        if setup.repairs() {
            self.outages.learn(origin, feedback.y);
            origin = work.issued.margins[0];
        }
        if self.scale.observe(setup.loss, origin, feedback.y) {
            self.body = Body::new(setup, self.columns.names.len());
            self.mixer = Mixer::new(setup.blocks());
            fresh = false;
        }
        self.labels = self.labels.wrapping_add(1);
        self.mean_weight +=
            (feedback.weight - self.mean_weight) / self.labels.clamp(1, 4096) as f64;
        crate::vectorised!(work.level, simd => self.update(simd, setup, row, feedback, fresh, work));
    }

    /// Starts to fetch what a coming row will need.
    #[inline]
    pub fn prefetch(&self, row: &Row<'_>) {
        match &self.body {
            Body::Auto(auto) => auto.table.prefetch(row.tokens),
            Body::Adagrad(adagrad) => adagrad.table.prefetch(row.tokens),
            Body::None => {}
        }
    }

    /// Leaves each candidate's move in `work.issued`, with their mix in the baseline's lane.
    #[inline(always)]
    fn blend<S: Simd>(
        &self,
        simd: S,
        setup: &Setup,
        row: &Row<'_>,
        baseline: &[f64],
        work: &mut Work,
    ) {
        if setup.repairs() {
            let repaired = self.outages.repair(baseline[0]);
            if repaired != baseline[0] && self.scale.unit > 0.0 {
                work.issued.margins[0] = repaired;
                let shift = ((repaired - baseline[0]) / self.scale.unit).clamp(-1e9, 1e9) as f32;
                flat_mut(&mut work.issued.candidates)[..setup.baseline_lane()].fill(shift);
            }
        }
        if let Body::Auto(auto) = &self.body {
            auto.recall(simd, setup, &mut work.issued);
        }
        self.forward(simd, setup, row, work);
        moves::add(simd, setup.loss, baseline, &work.corrections, &mut work.issued.candidates);
        for issued in work.issued.candidates.chunks_exact_mut(setup.blocks()) {
            let mix = dot(simd, issued, &self.mixer.weights);
            flat_mut(issued)[setup.baseline_lane()] = mix;
        }
    }

    #[inline(always)]
    fn forward<S: Simd>(&self, simd: S, setup: &Setup, row: &Row<'_>, work: &mut Work) {
        match &self.body {
            Body::Auto(auto) => simd.vectorize(
                #[inline(always)]
                || {
                    work.encode(setup, &self.columns, row);
                    auto.forward(simd, setup, &self.columns, work);
                },
            ),
            Body::Adagrad(adagrad) => simd.vectorize(
                #[inline(always)]
                || {
                    work.encode(setup, &self.columns, row);
                    adagrad.forward(simd, work);
                },
            ),
            Body::None => work.corrections.fill(Block::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use crate::{Features, Loss};

    fn proposals(setup: Setup, level: Level) -> Vec<u64> {
        let (mut learner, mut work) = (Learner::new(&setup), Work::default());
        work.level = level;
        let (baseline, mut bits) = (vec![1.0 / 3.0; setup.loss.outputs()], Vec::new());
        for round in 0..2500 {
            let (x, mut features) = (libm::sin(f64::from(round)), Features::new());
            features.number("x", x).category("c", &(round % 7).to_string()).sparse("s", x as f32);
            let mut proposal = baseline.clone();
            learner.propose(&setup, &features.row(), (&baseline, &[]), &mut proposal, &mut work);
            learner.issue();
            let feedback =
                Feedback { y: f64::from(x > 0.2), weight: 1.0, baseline: &baseline, share: 1.0 };
            learner.learn(&setup, &features.row(), feedback, true, &mut work);
            bits.extend(proposal.iter().map(|z| z.to_bits()));
        }
        bits
    }

    #[test]
    fn the_least_and_the_best_instruction_sets_give_the_same_bits() {
        for loss in [Loss::Squared, Loss::Poisson, Loss::Logistic, Loss::Softmax(3)] {
            for kind in [LearnerKind::Auto, LearnerKind::Adagrad] {
                let setup = Setup { loss, kind, challengers: 0, table_bits: 18, linear: false };
                assert!(
                    proposals(setup, Level::baseline()) == proposals(setup, Level::new()),
                    "{loss:?}, {kind}"
                );
            }
        }
    }
}
