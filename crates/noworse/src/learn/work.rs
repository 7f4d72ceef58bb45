//! Scratch space for one round, reused so that a round allocates nothing.

use fearless_simd::Level;

use super::columns::{Columns, Gathered};
use super::head::{self, OWN};
use super::scaler::Change;
use super::simd::*;
use super::{Feedback, Setup, moves};
use crate::Row;
use crate::name::scramble;

/// Standardised columns are clipped at this many deviations.
const COLUMN_LIMIT: f32 = 6.0;

/// Under a log loss, no round counts for a larger regret than this.
const SURPRISE: f32 = 20.0;

/// What a proposal was made from, beyond its row. Each vector has one part an output.
#[derive(Debug, Clone, Default)]
pub(super) struct Issued {
    pub round: u64,
    /// How many rounds just before it had no label yet.
    pub unknown: u64,
    pub unit: f64,
    pub margins: Vec<f64>,
    /// The inputs that are not columns, before standardising.
    pub own: Vec<f64>,
    /// Each candidate's move, with their mix in the baseline's lane.
    pub candidates: Vec<Block>,
}

#[derive(Debug, Clone)]
pub(crate) struct Work {
    pub(crate) level: Level,
    /// What the buffers are sized for.
    shape: [usize; 3],
    pub(super) issued: Issued,
    pub(super) gathered: Gathered,
    /// The standardised dense inputs: an output's own, then the columns.
    pub(super) x: Vec<Block>,
    /// The ids of the sparse inputs, and their values unless all are 1.
    pub(super) ids: Vec<u32>,
    pub(super) values: Vec<f32>,
    /// How many of those are the row's own; the rest are bins.
    pub(super) tokens: usize,
    /// For each output in turn, those inputs' places in the table and their scaled values.
    pub(super) places: Vec<u32>,
    pub(super) scaled: Vec<f32>,
    /// How many of those each output has.
    width: usize,
    all_known: bool,
    /// The candidates' present corrections, and the gradient and curvature at each.
    pub(super) corrections: Vec<Block>,
    pub(super) slopes: Vec<[Block; 2]>,
    pub(super) regrets: Vec<Block>,
    pub(super) changes: Vec<Change>,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            level: Level::new(),
            shape: [0; 3],
            issued: Issued::default(),
            gathered: Gathered::default(),
            x: Vec::new(),
            ids: Vec::new(),
            values: Vec::new(),
            tokens: 0,
            places: Vec::new(),
            scaled: Vec::new(),
            width: 0,
            all_known: false,
            corrections: Vec::new(),
            slopes: Vec::new(),
            regrets: Vec::new(),
            changes: Vec::new(),
        }
    }
}

/// The id under which `output` keeps its weights for the feature `id`.
#[inline(always)]
pub(super) fn for_output(id: u32, output: usize) -> u32 {
    id ^ scramble(output as u64) as u32
}

impl Work {
    /// Sizes the buffers.
    #[inline(always)]
    pub(super) fn fit(&mut self, setup: &Setup) {
        let outputs = setup.loss.outputs();
        let shape = [outputs, setup.candidates(), setup.baseline_lane()];
        if std::mem::replace(&mut self.shape, shape) == shape {
            return;
        }
        self.issued.margins.resize(outputs, 0.0);
        self.issued.own.resize(outputs * setup.own_inputs(), f64::NAN);
        self.issued.candidates.resize(outputs * setup.blocks(), Block::default());
        self.corrections.resize(outputs * setup.live_blocks(), Block::default());
        self.slopes.resize(outputs * setup.live_blocks(), Default::default());
        self.regrets.resize(setup.blocks(), Block::default());
    }

    /// Starts a round with the baseline's margins and the challengers' corrections to them.
    #[inline(always)]
    pub(super) fn begin(
        &mut self,
        setup: &Setup,
        round: u64,
        unit: f64,
        baseline: &[f64],
        challengers: &[f64],
    ) {
        self.fit(setup);
        let issued = &mut self.issued;
        (issued.round, issued.unit) = (round, unit);
        for (margin, &b) in issued.margins.iter_mut().zip(baseline) {
            *margin = moves::margin(setup.loss, b);
        }
        issued.candidates.iter_mut().for_each(|block| *block = Block::default());
        for (c, challenger) in challengers.chunks_exact(baseline.len()).enumerate() {
            for (k, (&p, margin)) in challenger.iter().zip(&issued.margins).enumerate() {
                let p = if p.is_nan() { baseline[k] } else { p };
                let gap = moves::margin(setup.loss, p) - margin;
                if setup.own_inputs() > 0 {
                    issued.own[k * setup.own_inputs() + OWN + c] = gap;
                }
                let lane = 8 * k * setup.blocks() + setup.baseline_lane() + 1 + c;
                flat_mut(&mut issued.candidates)[lane] =
                    moves::of_challenger(setup.loss, (p, baseline[k]), gap, unit);
            }
        }
    }

    /// Standardises the row's columns, and lists its sparse inputs.
    #[inline(always)]
    pub(super) fn encode(&mut self, setup: &Setup, columns: &Columns, row: &Row<'_>) {
        columns.gather(row, &mut self.gathered);
        let own = setup.own_inputs().max(head::OWN) / 8;
        self.x.resize(own + columns.names.len().div_ceil(8), Block::default());
        if let Some(last) = self.x.last_mut() {
            *last = Block::default();
        }
        columns.scaler.apply(&self.gathered.raw, COLUMN_LIMIT, &mut self.x[own..]);
        self.ids.clear();
        self.ids.extend_from_slice(row.tokens);
        self.values.clear();
        self.values.extend_from_slice(row.values);
        for &i in &self.gathered.strays {
            self.ids.push(row.names[i]);
            if row.numbers[i] != 1.0 {
                self.values.resize(self.ids.len() - 1, 1.0);
                self.values.push(row.numbers[i] as f32);
            }
        }
        self.tokens = self.ids.len();
    }

    /// Looks up the sparse inputs for every output.
    #[inline(always)]
    pub(super) fn locate<E: bytemuck::Pod>(&mut self, table: &super::table::Table<E>) {
        self.places.clear();
        for output in 0..self.issued.margins.len() {
            self.places.extend(self.ids.iter().map(|&id| for_output(id, output)));
        }
        self.all_known = table.find(&mut self.places);
        self.scaled.clear();
        if !self.ids.is_empty() && (table.is_scaled() || !self.values.is_empty()) {
            self.values.resize(self.ids.len(), 1.0);
            for places in self.places.chunks_exact(self.ids.len()) {
                self.scaled.extend(
                    places
                        .iter()
                        .zip(&self.values)
                        .map(|(&place, &value)| table.scaled(place, value)),
                );
            }
        }
        self.width = self.ids.len();
        if !self.all_known {
            self.drop_unknown();
        }
    }

    /// Leaves out the inputs that have no entry yet, so that they change not even the order of sums.
    #[inline(never)]
    fn drop_unknown(&mut self) {
        let known: Vec<bool> =
            self.places[..self.ids.len()].iter().map(|&place| place != 0).collect();
        let mut is_known = known.iter().copied().cycle();
        self.places.retain(|_| is_known.next() == Some(true));
        self.scaled.retain(|_| is_known.next() == Some(true));
        self.width = known.iter().filter(|&&known| known).count();
    }

    /// Gives every sparse input an entry, and notes the values' sizes.
    #[inline(always)]
    pub(super) fn settle_in<E: bytemuck::Pod>(
        &mut self,
        table: &mut super::table::Table<E>,
        bits: u32,
    ) {
        if !self.all_known {
            for output in 0..self.issued.margins.len() {
                table.insert(self.ids.iter().map(|&id| for_output(id, output)), bits);
            }
            self.locate(table);
        }
        if !self.scaled.is_empty() {
            self.places
                .chunks_exact(self.ids.len())
                .for_each(|places| table.note(places, &self.values));
        }
    }

    /// One output's share of `places` and of `scaled`.
    #[inline(always)]
    pub(super) fn sparse(&self, output: usize) -> (&[u32], &[f32]) {
        let part = output * self.width..(output + 1) * self.width;
        (&self.places[part.clone()], self.scaled.get(part).unwrap_or_default())
    }

    /// Works out each candidate's regret: how much better than the mix it would have done.
    #[inline(always)]
    pub(super) fn judge<S: Simd>(
        &mut self,
        simd: S,
        setup: &Setup,
        feedback: Feedback<'_>,
        factor: f32,
    ) {
        let lane = setup.baseline_lane();
        self.regrets.iter_mut().for_each(|block| *block = Block::default());
        let mut baseline = 0.0f32;
        for (output, (issued, &b)) in
            self.issued.candidates.chunks_exact(setup.blocks()).zip(feedback.baseline).enumerate()
        {
            let mix = flat(issued)[lane];
            let gradient = factor
                * if setup.loss.is_classification() {
                    moves::log_loss_gradient(
                        setup.loss,
                        output,
                        moves::apply(setup.loss, b, mix, 1.0),
                        feedback.y,
                    )
                } else {
                    self.slopes[lane / 8][0].0[lane % 8]
                };
            for (regrets, candidates) in self.regrets.iter_mut().zip(issued) {
                regrets.set(
                    regrets.get(simd) + (V::splat(simd, mix) - candidates.get(simd)) * gradient,
                );
            }
            baseline += mix * gradient;
        }
        if setup.loss.is_classification() {
            // The gradient of a confident miss vastly overstates what a candidate would have
            // saved, and the mixer would distrust the one that was right for ever after.
            self.regrets
                .iter_mut()
                .for_each(|block| block.set(block.get(simd).min(SURPRISE * factor)));
            baseline = baseline.min(SURPRISE * factor);
        }
        let regrets = flat_mut(&mut self.regrets);
        regrets[lane] = baseline;
        regrets[setup.candidates()..].iter_mut().for_each(|unused| *unused = 0.0);
    }
}
