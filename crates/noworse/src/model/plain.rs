//! Replays runs of rows that need no scheduling: each is predicted and settled at once.
//!
//! These are the rounds of [`super::replay`] with the same bits. Its checks for ids, times and
//! pending labels are made once for a run, which saves a tenth of the time.

use std::ops::Range;

use super::config::Config;
use super::dispatch::specialised;
use super::examples::{Replayed, RowStatus};
use super::key::{KeyLearner, KeyState, Scratch};
use super::round::AfterPredicting;
use crate::ledger::Ledger;
use crate::simd::Simd;
use crate::{Features, Request, Span};

/// Rows that have features, a label, a weight and perhaps a baseline, and nothing else.
#[derive(Debug, Clone, Copy)]
pub struct Plain<'a> {
    /// One ended row for each.
    pub features: &'a Features,
    /// NaN for a row that has none.
    pub labels: &'a [f64],
    /// The weights.
    pub weights: &'a [f64],
    /// One number for each row, or none at all.
    pub baselines: &'a [f64],
}

impl KeyState {
    /// Settles `run` up to the first row that is not that simple, and gives that row's index.
    pub(super) fn replay_plain(
        &mut self,
        config: &Config,
        (rows, run): (&Plain<'_>, Range<usize>),
        scratch: &mut Scratch,
        out: &mut Replayed,
    ) -> usize {
        let Self { learner, replayed: Some(ledger), .. } = self else { return run.start };
        let is_idle = ledger.pending.len() == 0 && ledger.held.is_empty() && !ledger.held.by_clock;
        if !is_idle || !ledger.expiry.is_idle() || config.delay != Span::Rows(0) || config.journal {
            return run.start;
        }
        let config = &config;
        specialised!(scratch.work.level, |simd, config| {
            learner.settle_run(simd, config, (rows, run), (ledger, scratch), out)
        }, else run.start)
    }
}

impl KeyLearner {
    #[inline(always)]
    fn settle_run<S: Simd>(
        &mut self,
        simd: S,
        config: Config,
        (rows, run): (&Plain<'_>, Range<usize>),
        (ledger, scratch): (&mut Ledger, &mut Scratch),
        out: &mut Replayed,
    ) -> usize {
        let mut following = rows.features.ended(run.start);
        for index in run.clone() {
            let (mut request, y) =
                (Request::new(following).weight(rows.weights[index]), rows.labels[index]);
            if let Some(&baseline) = rows.baselines.get(index) {
                request = request.baseline(baseline);
            }
            let is_admitted = config.admit(&request, &mut scratch.issued.baseline).is_ok();
            if !is_admitted || config.terms.check_label(y).is_err() {
                return index;
            }
            let row = following;
            if index + 1 < rows.labels.len() {
                following = rows.features.ended_in_order(index + 1);
                self.corrections.prefetch(following.tokens);
            }
            self.play(
                simd,
                config,
                (&request, &row),
                (0, AfterPredicting::Settle(y)),
                ledger,
                scratch,
            );
            let [baseline, _, prediction] = scratch.issued.points(config.terms.loss);
            out.record(index, RowStatus::Settled, baseline, prediction);
        }
        run.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Example, Examples, LearnerKind, LossKind, Model, Options};

    /// The same rows, offered as a run or not.
    struct Rows<'a>(Plain<'a>, bool);

    impl Examples for Rows<'_> {
        fn count(&self) -> usize {
            self.0.labels.len()
        }

        fn get(&self, index: usize) -> Example<'_> {
            let Plain { features, labels, weights, baselines } = self.0;
            let request = Request::new(features.ended(index))
                .weight(weights[index])
                .baselines(baselines.get(index..=index).unwrap_or_default());
            Example { y: Some(labels[index]).filter(|y| !y.is_nan()), ..Example::new(request, 0.0) }
        }

        fn plain(&self) -> Option<Plain<'_>> {
            self.1.then_some(self.0)
        }
    }

    #[test]
    fn a_run_leaves_the_same_model_as_its_rows_one_by_one() {
        let xs: Vec<f64> = (0..3000).map(|round| libm::sin(f64::from(round))).collect();
        let mut features = Features::new();
        for (round, &x) in xs.iter().enumerate() {
            features.number("x", x).category("c", &(round % 7).to_string()).end_row();
        }
        let mut labels: Vec<f64> = xs.iter().map(|&x| f64::from(x > 0.2)).collect();
        let (mut weights, mut given) = (vec![1.0; xs.len()], vec![0.4; xs.len()]);
        (labels[100], labels[2000], given[200]) = (f64::INFINITY, f64::NAN, f64::NAN);
        (weights[300], weights[301], weights[302]) = (0.0, -1.0, 2.5);
        for loss in [LossKind::Squared, LossKind::Logistic] {
            for (learner, baselines) in
                [(LearnerKind::Auto, &given[..]), (LearnerKind::Adagrad, &[])]
            {
                let plain =
                    Plain { features: &features, labels: &labels, weights: &weights, baselines };
                let [run, one_by_one] = [true, false].map(|as_run| {
                    let expire_after = Some(Span::Rows(50));
                    let options = Options { learner, expire_after, ..Options::new(loss) };
                    let (mut model, mut out) = (Model::new(options).unwrap(), Replayed::default());
                    model.replay(&Rows(plain, as_run), true, &mut out);
                    assert_eq!(out.errors.len(), 2 + usize::from(!baselines.is_empty()));
                    let mut saved = Vec::new();
                    ciborium::into_writer(&model, &mut saved).unwrap();
                    (saved, format!("{out:?}"))
                });
                assert!(run == one_by_one, "{loss}, {learner}");
            }
        }
    }
}
