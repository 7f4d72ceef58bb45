//! Replays runs of rows that need no scheduling: each is predicted and settled at once.
//!
//! These are the rounds of [`super::replay`] with the same bits. Its checks for ids, times and
//! pending labels are made once for a run, which saves a fifth of a round.

use std::ops::Range;

use super::counter::Next;
use super::desk::Desk;
use super::replay::{Fate, Replayed};
use super::rules::Rules;
use super::series::{Mind, Scratch, Series};
use super::special::specialised;
use crate::learn::Simd;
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

impl Series {
    /// Settles `run` up to the first row that is not that simple, and gives that row's index.
    pub(super) fn replay_plain(
        &mut self,
        rules: &Rules,
        (rows, run): (&Plain<'_>, Range<usize>),
        scratch: &mut Scratch,
        out: &mut Replayed,
    ) -> usize {
        let Self { mind, replayed: Some(desk), .. } = self else { return run.start };
        let is_idle = desk.pending() == 0 && desk.held.is_empty() && !desk.by_clock;
        if !is_idle || desk.may_expire() || rules.delay != Span::Rows(0) || rules.journal {
            return run.start;
        }
        let rules = &rules;
        specialised!(scratch.work.level, |simd, rules| {
            mind.settle_run(simd, rules, (rows, run), (desk, scratch), out)
        }, else run.start)
    }
}

impl Mind {
    #[inline(always)]
    fn settle_run<S: Simd>(
        &mut self,
        simd: S,
        rules: Rules,
        (rows, run): (&Plain<'_>, Range<usize>),
        (desk, scratch): (&mut Desk, &mut Scratch),
        out: &mut Replayed,
    ) -> usize {
        let mut following = rows.features.ended(run.start);
        for index in run.clone() {
            let (mut request, y) =
                (Request::new(following).weight(rows.weights[index]), rows.labels[index]);
            if let Some(&baseline) = rows.baselines.get(index) {
                request = request.baseline(baseline);
            }
            let is_admitted = rules.admit(&request, &mut scratch.stake.baseline).is_ok();
            if !is_admitted || rules.terms.check_label(y).is_err() {
                return index;
            }
            let row = following;
            if index + 1 < rows.labels.len() {
                following = rows.features.ended_in_order(index + 1);
                self.learner.prefetch(following.tokens);
            }
            self.play(simd, rules, (&request, &row), (0, Next::Settle(y)), desk, scratch);
            let [baseline, _, prediction] = scratch.stake.points(rules.terms.loss);
            out.record(index, Fate::Settled, baseline, prediction);
        }
        run.end
    }
}
