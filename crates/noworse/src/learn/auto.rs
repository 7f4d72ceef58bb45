//! The default learner's fifteen candidates.

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::head::{Head, MARGIN, SEASON};
use super::kalman::Filter;
use super::lanes::{self, Entry, Inputs};
use super::mixer::Mixer;
use super::scaler::Change;
use super::schedule::Schedule;
use super::seasons::Seasons;
use super::simd::*;
use super::slopes::{CLIP, ErrorScale};
use super::table::Table;
use super::work::{Issued, Work};
use super::{Feedback, Setup};
use crate::Loss;
use crate::name::bin_id;

/// Eight lanes, three filters and four trackers.
pub(super) const CANDIDATES: usize = 15;

/// Bins, seasons and the drifting filters start after this many labels. They gain nothing sooner,
/// and a model with many short keys is several times smaller without them.
const WARM_UP: u64 = 128;

/// Filters are left out where the outputs times the squared inputs exceed this.
const FILTER_CELLS: usize = 1 << 18;

/// The column under which the baseline's margin is binned.
const MARGIN_COLUMN: u32 = 0x6e6f_776f;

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
    pub fn new(setup: &Setup, columns: usize) -> Self {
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

    pub fn is_sound(&self, setup: &Setup, columns: usize) -> bool {
        self.heads.len() == setup.loss.outputs()
            && self
                .heads
                .iter()
                .all(|head| head.is_sound(setup.own_inputs(), setup.own_inputs() + columns))
            && self.table.is_sound()
            && self.seasons.as_ref().is_none_or(Seasons::is_sound)
    }

    pub fn grow(&mut self, setup: &Setup, columns: usize) {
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
    pub fn recall<S: Simd>(&self, simd: S, setup: &Setup, issued: &mut Issued) {
        issued.unknown = issued.round.saturating_sub(self.known);
        if setup.linear {
            return issued.own.fill(f64::NAN);
        }
        for ((head, &margin), own) in self
            .heads
            .iter()
            .zip(&issued.margins)
            .zip(issued.own.chunks_exact_mut(setup.own_inputs()))
        {
            head.recall(setup.loss, margin, own);
        }
        if let Some(seasons) = self.seasons.as_ref().filter(|_| self.schedule.seasons.is_working())
        {
            issued.own[SEASON] = seasons.predict(simd, issued.round).into();
        }
    }

    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, setup: &Setup, columns: &Columns, work: &mut Work) {
        if self.labels >= WARM_UP && !setup.linear {
            add_bins(columns, work);
        }
        work.locate(&self.table);
        let width = setup.own_inputs();
        for (k, head) in self.heads.iter().enumerate() {
            head.standardise(&work.issued.own[k * width..][..width], &mut work.x);
            let lanes = lanes::predict(simd, &head.dense, &self.table.entries, inputs(work, k));
            work.corrections[2 * k].set(lanes);
            work.corrections[2 * k + 1] = head.predict(simd, &work.x);
        }
    }

    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        setup: &Setup,
        feedback: Feedback<'_>,
        (scale, mixer): (&ErrorScale, &Mixer),
        work: &mut Work,
    ) {
        let (unit, precision) = (scale.step(setup.loss), scale.precision());
        work.settle_in(&mut self.table, setup.table_bits);
        self.labels = self.labels.wrapping_add(1);
        let (places, values) = work.sparse(0);
        let sparse =
            if values.is_empty() { places.len() as f32 } else { sum_of_squares(simd, values) };
        self.energy += f64::from(dot(simd, &work.x, &work.x) + sparse);
        let step = ((self.labels as f64 / self.energy) as f32).sqrt();
        let thinned = self.schedule.thins(self.labels);
        let filtering = !thinned && self.schedule.any_filter_works();
        let (width, several) = (setup.own_inputs(), self.heads.len() > 1);
        for (k, head) in self.heads.iter_mut().enumerate() {
            let [gradients, curvatures] = &work.slopes[2 * k];
            if several {
                // A class that no candidate thought likely, and that was not the label, has little to learn.
                if (gradients.get(simd).abs().max(work.slopes[2 * k + 1][0].get(simd).abs()))
                    .reduce_max()
                    < 1e-4
                {
                    continue;
                }
                head.standardise(&work.issued.own[k * width..][..width], &mut work.x);
            }
            let slopes = (gradients.get(simd), curvatures.get(simd));
            let x = if thinned { inputs(work, k).first(1, work.tokens) } else { inputs(work, k) };
            lanes::learn(simd, (&mut head.dense, &mut self.table.entries), x, slopes, (step, unit));
            head.learn(
                simd,
                &work.x,
                &work.slopes[2 * k + 1],
                (unit, precision),
                (self.labels, filtering),
            );
        }
        if !setup.linear {
            self.remember(simd, setup, feedback, unit, &work.issued);
            self.follow_schedule(mixer);
        }
    }

    /// Keeps the baseline's error for the inputs of later rounds.
    #[inline(always)]
    fn remember<S: Simd>(
        &mut self,
        simd: S,
        setup: &Setup,
        feedback: Feedback<'_>,
        unit: f32,
        issued: &Issued,
    ) {
        let latest = issued.round >= self.known;
        self.known = self.known.max(issued.round.saturating_add(1));
        let mut error = 0.0;
        for (k, ((head, &b), &margin)) in
            self.heads.iter_mut().zip(feedback.baseline).zip(&issued.margins).enumerate()
        {
            let y = if let Loss::Softmax(_) = setup.loss {
                f64::from(k == feedback.y as usize)
            } else {
                feedback.y
            };
            error = match setup.loss {
                Loss::Poisson => libm::log((y + 0.5) / (b + 0.5)),
                Loss::Logistic | Loss::Softmax(_) => y - b,
                _ => y - margin,
            };
            if latest {
                head.remember(margin, y, error);
            }
        }
        if let Some(seasons) = self
            .seasons
            .as_mut()
            .filter(|_| issued.unit > 0.0 && self.schedule.seasons.is_working())
        {
            let limit = CLIP * unit;
            let error = ((error / issued.unit) as f32).max(-limit).min(limit);
            let expected = Some(issued.own[SEASON] as f32).filter(|expected| expected.is_finite());
            self.schedule.seasons.profit +=
                seasons.learn(simd, (issued.round, issued.unknown), expected.unwrap_or(0.0), error);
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

    /// Follows the columns' changes of standard in `work`, and updates each output's own.
    pub fn restandardise(&mut self, setup: &Setup, work: &mut Work) {
        let (width, of_columns) = (setup.own_inputs(), work.changes.len());
        work.changes.iter_mut().for_each(|change: &mut Change| change.input += width);
        for (head, own) in self.heads.iter_mut().zip(work.issued.own.chunks_exact(width)) {
            work.changes.truncate(of_columns);
            head.scaler.observe(own, 0, &mut work.changes);
            work.changes.iter().for_each(|&change| head.restandardise(change));
        }
    }
}

/// Adds the bin of each number that is present, and of the margin, to the sparse inputs.
#[inline(always)]
fn add_bins(columns: &Columns, work: &mut Work) {
    let start = work.ids.len();
    let raw = &work.gathered.raw;
    // A wide row gets coarser bins, so that they fill as fast and stay in the cache.
    let bits = match raw.len() {
        ..=16 => 3,
        17..=32 => 2,
        _ => 1,
    };
    work.ids.extend(columns.names.iter().zip(raw).map(|(&name, &x)| bin_id(name, x, bits)));
    if raw.iter().fold(false, |missing, x| missing | !x.is_finite()) {
        let mut kept = start;
        for (i, x) in raw.iter().enumerate() {
            work.ids[kept] = work.ids[start + i];
            kept += usize::from(x.is_finite());
        }
        work.ids.truncate(kept);
    }
    if work.issued.margins.len() == 1 {
        work.ids.push(bin_id(MARGIN_COLUMN, work.issued.own[MARGIN], 3));
    }
}

#[inline(always)]
fn inputs(work: &Work, output: usize) -> Inputs<'_> {
    let (places, values) = work.sparse(output);
    Inputs { dense: flat(&work.x), places, values }
}
