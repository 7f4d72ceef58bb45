//! The default learner's fifteen candidates.

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::head::{Head, MARGIN, SEASON};
use super::inputs::Encoded;
use super::kalman::Filter;
use super::lanes::{self, Entry, Inputs};
use super::mixer::Mixer;
use super::scale::ErrorScale;
use super::scaler::Change;
use super::schedule::Schedule;
use super::seasons::Seasons;
use super::table::Table;
use super::workspace::{ForwardPass, RoundBuffers};
use super::{Feedback, Setup};
use crate::loss::CLIP;
use crate::simd::*;
use crate::{Link, Row};

/// Eight lanes, three filters and four trackers.
pub(super) const CANDIDATES: usize = 15;

/// Bins, seasons and the drifting filters start after this many labels. They gain nothing sooner,
/// and a model with many short keys is several times smaller without them.
const WARM_UP: u64 = 128;

/// Filters are left out where the outputs times the squared inputs exceed this.
const FILTER_CELLS: usize = 1 << 18;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Auto {
    pub heads: Vec<Head>,
    pub table: Table<Entry>,
    seasons: Option<Seasons>,
    labels: u64,
    /// The sum of all squared inputs.
    energy: f64,
    /// The round after the latest one with a label.
    known: u64,
    schedule: Schedule,
}

impl Auto {
    pub fn new(setup: Setup, columns: usize) -> Self {
        let mut head = Head::new(setup.own_inputs());
        head.filters[0] = Some(Filter::default());
        let mut auto = Self {
            heads: vec![head; setup.loss.outputs()],
            table: Table::new(),
            seasons: None,
            labels: 0,
            energy: 0.0,
            known: 0,
            schedule: Schedule::default(),
        };
        auto.grow(setup, columns);
        auto
    }

    pub fn is_sound(&self, setup: Setup, columns: usize) -> bool {
        self.heads.len() == setup.loss.outputs()
            && self
                .heads
                .iter()
                .all(|head| head.is_sound(setup.own_inputs(), setup.own_inputs() + columns))
            && self.table.is_sound()
            && self.seasons.as_ref().is_none_or(Seasons::is_sound)
    }

    pub fn grow(&mut self, setup: Setup, columns: usize) {
        let inputs = setup.own_inputs() + columns;
        let too_large =
            self.heads.len() * inputs.min(8 * super::kalman::MAX_BLOCKS).pow(2) > FILTER_CELLS;
        for head in &mut self.heads {
            if too_large {
                head.filters = Default::default();
            }
            head.grow(inputs);
        }
    }

    /// Fills in the inputs that come from earlier labels.
    #[inline(always)]
    pub fn recall<S: Simd>(&self, simd: S, setup: Setup, issued: &mut ForwardPass<'_>) {
        issued.stamp.unknown = issued.stamp.round.saturating_sub(self.known);
        if setup.linear {
            return issued.own.fill(f64::NAN);
        }
        for (k, &margin) in issued.margins.iter().enumerate() {
            self.heads[k].recall(setup.loss, margin, &mut issued.own[k * setup.own_inputs()..]);
        }
        if let Some(seasons) = self.seasons.as_ref().filter(|_| self.schedule.seasons.is_working())
        {
            issued.own[SEASON] = seasons.predict(simd, issued.stamp.round).into();
        }
    }

    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        setup: Setup,
        (columns, row): (&Columns, &Row<'_>),
        round: &mut RoundBuffers<'_>,
    ) {
        let (outputs, width) = (setup.loss.outputs(), setup.own_inputs());
        if self.labels >= WARM_UP && !setup.linear {
            round.inputs.add_bins(
                simd,
                columns,
                row,
                (outputs == 1).then_some(round.issued.own[MARGIN]),
            );
        }
        round.inputs.locate(row, &self.table, outputs);
        for (k, head) in self.heads[..outputs].iter().enumerate() {
            head.standardise(simd, &round.issued.own[k * width..][..width], &mut round.inputs.x);
            let x = inputs(round.inputs, k);
            round.corrections[2 * k].set(lanes::predict(simd, &head.dense, &self.table.entries, x));
            round.corrections[2 * k + 1].set(head.predict(simd, &round.inputs.x));
        }
    }

    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        (row, feedback): (&Row<'_>, Feedback<'_>),
        (scale, mixer): (&ErrorScale, &Mixer),
        round: &mut RoundBuffers<'_>,
    ) {
        let (unit, precision) = (scale.step(setup.loss), scale.precision());
        round.inputs.settle_in(row, &mut self.table, setup);
        self.labels = self.labels.wrapping_add(1);
        self.energy += round.inputs.energy(simd);
        let step = ((self.labels as i64 as f64 / self.energy) as f32).sqrt();
        let thinned = self.schedule.thins(self.labels);
        let filtering = !thinned && self.schedule.any_filter_works();
        let (outputs, width) = (setup.loss.outputs(), setup.own_inputs());
        for (k, head) in self.heads[..outputs].iter_mut().enumerate() {
            let [gradients, curvatures] = &round.derivatives[2 * k];
            if outputs > 1 {
                // A class that no candidate thought likely, and that was not the label, has little to learn.
                if (gradients.get(simd).abs().max(round.derivatives[2 * k + 1][0].get(simd).abs()))
                    .reduce_max()
                    < 1e-4
                {
                    continue;
                }
                head.standardise(
                    simd,
                    &round.issued.own[k * width..][..width],
                    &mut round.inputs.x,
                );
            }
            let derivatives = (gradients.get(simd), curvatures.get(simd));
            let x = inputs(round.inputs, k);
            let x = if thinned { x.first(1, round.inputs.tokens(row)) } else { x };
            lanes::learn(
                simd,
                (&mut head.dense, &mut self.table.entries),
                x,
                derivatives,
                (step, unit),
            );
            head.learn(
                simd,
                &round.inputs.x,
                &round.derivatives[2 * k + 1],
                (unit, precision),
                (self.labels, filtering),
            );
        }
        if !setup.linear {
            self.remember(simd, setup, feedback, unit, &round.issued);
            self.follow_schedule(mixer);
        }
    }

    /// Keeps the baseline's error for the inputs of later rounds.
    #[inline(always)]
    fn remember<S: Simd>(
        &mut self,
        simd: S,
        setup: Setup,
        feedback: Feedback<'_>,
        unit: f32,
        issued: &ForwardPass<'_>,
    ) {
        let latest = issued.stamp.round >= self.known;
        self.known = self.known.max(issued.stamp.round.saturating_add(1));
        let mut error = 0.0;
        for (k, (&b, &margin)) in feedback.baseline.iter().zip(&*issued.margins).enumerate() {
            let y = setup.loss.link().target(k, feedback.y);
            error = match setup.loss.link() {
                Link::Identity => y - margin,
                Link::Log => libm::log((y + 0.5) / (b + 0.5)),
                Link::Logit | Link::Softmax => y - b,
            };
            if latest {
                self.heads[k].remember(margin, y, error);
            }
        }
        if let Some(seasons) = self
            .seasons
            .as_mut()
            .filter(|_| issued.stamp.unit > 0.0 && self.schedule.seasons.is_working())
        {
            let limit = CLIP * unit;
            let error = ((error / issued.stamp.unit) as f32).max(-limit).min(limit);
            let expected = Some(issued.own[SEASON] as f32).filter(|expected| expected.is_finite());
            self.schedule.seasons.profit += seasons.learn(
                simd,
                (issued.stamp.round, issued.stamp.unknown),
                expected.unwrap_or(0.0),
                error,
            );
        }
    }

    #[inline(always)]
    fn follow_schedule(&mut self, mixer: &Mixer) {
        let is_reviewed =
            self.schedule.note(self.labels, &mixer.weights, self.heads[0].dense.len());
        if self.labels == WARM_UP {
            self.seasons = (self.heads.len() == 1).then(|| Seasons::new(self.known));
        }
        if is_reviewed || self.labels == WARM_UP {
            (1..3).for_each(|filter| {
                self.set_working(filter, self.schedule.filters[filter].is_working())
            });
        }
    }

    /// A filter that starts work begins as a copy of the static one.
    #[inline(never)]
    fn set_working(&mut self, filter: usize, working: bool) {
        for head in &mut self.heads {
            if head.filters[filter].is_some() != working {
                head.filters[filter] = head.filters[0].clone().filter(|_| working);
            }
        }
    }

    /// Follows the columns' `changes` of standard, and updates that of each output's `own` inputs.
    pub fn restandardise(&mut self, own: &[f64], noise: f64, changes: &mut Vec<Change>) {
        let (width, of_columns) = (own.len() / self.heads.len(), changes.len());
        changes.iter_mut().for_each(|change| change.input += width);
        for (head, own) in self.heads.iter_mut().zip(own.chunks_exact(width)) {
            changes.truncate(of_columns);
            head.scaler.observe(own, (0, noise), changes);
            changes.iter().for_each(|&change| head.restandardise(change));
        }
    }
}

#[inline(always)]
fn inputs(encoded: &Encoded, output: usize) -> Inputs<'_> {
    let (places, values) = encoded.sparse.of(output);
    Inputs { dense: flat(&encoded.x), places, values }
}
