//! Pending predictions that a label cannot tell apart, as when equal rows carry no id.
//!
//! A label is booked on the oldest, but may have been meant for any that was served since the group
//! was last empty. So the budget is charged as for the worst of those, and the smallest of their
//! reservations ends. The promise then holds under every pairing of labels with predictions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use super::{Pending, PendingPrediction};
use crate::guard::{IssuedPrediction, Point, Terms};

/// The least and the greatest value of each output.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Bounds {
    low: Point,
    high: Point,
}

impl Bounds {
    fn of(point: &Point) -> Self {
        Self { low: point.clone(), high: point.clone() }
    }

    fn include(&mut self, point: &[f64]) {
        self.low.iter_mut().zip(point).for_each(|(low, value)| *low = low.min(*value));
        self.high.iter_mut().zip(point).for_each(|(high, value)| *high = high.max(*value));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Twins {
    predictions: Bounds,
    baselines: Bounds,
    /// The open reservations, by their bits, which sort as numbers from 0 up do.
    risks: BinaryHeap<Reverse<u64>>,
    largest_risk: f64,
}

impl Twins {
    fn new(first: &IssuedPrediction) -> Self {
        Self {
            predictions: Bounds::of(&first.prediction),
            baselines: Bounds::of(&first.baseline),
            risks: [Reverse(first.risk.to_bits())].into(),
            largest_risk: first.risk,
        }
    }

    fn include(&mut self, issued: &IssuedPrediction) {
        self.predictions.include(&issued.prediction);
        self.baselines.include(&issued.baseline);
        self.risks.push(Reverse(issued.risk.to_bits()));
        self.largest_risk = self.largest_risk.max(issued.risk);
    }

    /// The most that the label `y` costs on any of them. A convex loss is greatest at a bound.
    fn worst_cost(&self, terms: Terms, y: f64, weight: f64) -> f64 {
        let Bounds { low, high } = &self.baselines;
        let baseline = terms.loss.best_between(low, high, y);
        let cost = |prediction: &Point| {
            let losses = (terms.loss.value(prediction, y), terms.loss.value(&baseline, y));
            terms.cost(prediction, &baseline, y, losses, weight)
        };
        cost(&self.predictions.low).max(cost(&self.predictions.high)).min(self.largest_risk)
    }
}

/// Each group by the round of its first prediction.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct TwinGroups(BTreeMap<u64, Twins>);

impl TwinGroups {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_sound(&self, outputs: usize) -> bool {
        let bounds = self.0.values().flat_map(|twins| [&twins.predictions, &twins.baselines]);
        bounds.flat_map(|bounds| [&bounds.low, &bounds.high]).all(|point| point.len() == outputs)
    }

    /// Puts the prediction in the slot `later` into the group of that in `earlier`.
    pub fn join(&mut self, pending: &mut Pending, earlier: u32, later: u32) {
        if earlier == later || pending[later].twins.is_some() {
            return;
        }
        let round = pending[earlier].round;
        let group = *pending[earlier].twins.get_or_insert(round);
        let twins = self.0.entry(group).or_insert_with(|| Twins::new(&pending[earlier].issued));
        twins.include(&pending[later].issued);
        pending[later].twins = Some(group);
    }

    /// Whether a prediction has twins that were served other values.
    #[inline(always)]
    pub fn differ(&self, prediction: &PendingPrediction) -> bool {
        let twins = prediction.twins.and_then(|group| self.0.get(&group));
        twins.is_some_and(|twins| {
            [&twins.predictions, &twins.baselines].iter().any(|all| all.low != all.high)
        })
    }

    /// Takes a prediction out of its group, if it has one. It gets the group's smallest reservation
    /// to end, and the result is what its label must be charged.
    #[inline(always)]
    pub fn close(
        &mut self,
        terms: Terms,
        prediction: &mut PendingPrediction,
        y: Option<f64>,
    ) -> Option<f64> {
        let group = prediction.twins.take()?;
        self.leave(terms, group, &mut prediction.issued, y)
    }

    #[inline(never)]
    fn leave(
        &mut self,
        terms: Terms,
        group: u64,
        issued: &mut IssuedPrediction,
        y: Option<f64>,
    ) -> Option<f64> {
        let twins = self.0.get_mut(&group)?;
        issued.risk = f64::from_bits(twins.risks.pop()?.0);
        let cost = y.map(|y| {
            twins.worst_cost(
                terms.at(issued.tolerance.min(terms.promise.alpha())),
                y,
                issued.weight,
            )
        });
        if twins.risks.is_empty() {
            self.0.remove(&group);
        }
        cost
    }
}
