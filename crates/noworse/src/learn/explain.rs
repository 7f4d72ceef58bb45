//! What a learner has learned, for people to read.

use serde::Serialize;

use super::groups::Groups;
use super::head::{GAINS, NOISES, OWN, OWN_NAMES};
use super::inputs::salt;
use super::lanes::{DECAYS, STEPS};
use super::{Learner, OwnCandidates, Setup};
use crate::LearnerKind;
use crate::simd::{Block, flat};

/// How far one feature moves the proposal's margin: when it is present, or for a number, when it
/// is one standard deviation above its mean.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Effect {
    /// The feature's name.
    pub feature: String,
    /// The change of the value, log-odds or log-rate.
    pub effect: f64,
    /// Under softmax, the class whose margin changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
}

impl Setup {
    /// The candidates' names, in the order of [`Learner::weights`].
    pub fn candidate_names(&self, challengers: &[String]) -> Vec<String> {
        let mut names = Vec::new();
        match self.kind {
            LearnerKind::Auto => {
                let kind = |decay: f32| if decay < 1.0 { "forgetful sparse" } else { "sparse" };
                names.extend(
                    STEPS
                        .0
                        .iter()
                        .zip(DECAYS.0)
                        .map(|(step, decay)| format!("{}, step {step}", kind(decay))),
                );
                names.extend(NOISES.iter().map(|noise| format!("filter, drift {noise:e}")));
                names.extend(GAINS.0[3..7].iter().map(|gain| format!("level, gain {gain}")));
            }
            LearnerKind::Adagrad => names.push("adagrad".to_owned()),
            LearnerKind::None => {}
        }
        names.push("baseline".to_owned());
        names.extend(Groups::names(*self, challengers));
        names
    }
}

impl Learner {
    /// Each candidate's weight in the mix.
    pub fn weights(&self, setup: Setup) -> Vec<f64> {
        let mut weights: Vec<f64> =
            flat(&self.mixer.weights).iter().map(|&weight| weight.into()).collect();
        if weights.iter().all(|&weight| weight == 0.0) {
            weights[setup.baseline_lane()] = 1.0;
        }
        weights
    }

    /// Calls `each` with the name, output and effect of the own inputs and the `named` features.
    pub fn effects<'a>(
        &self,
        setup: Setup,
        named: impl Iterator<Item = (u32, &'a str)>,
        mut each: impl FnMut(&'a str, usize, f64),
    ) {
        let outputs = 0..setup.loss.outputs();
        let first_column = setup.own_inputs().max(OWN);
        for (input, name) in OWN_NAMES.into_iter().enumerate() {
            outputs.clone().for_each(|output| each(name, output, self.dense_effect(output, input)));
        }
        for (id, name) in named {
            let slot = self.columns.slot(id);
            for output in outputs.clone() {
                let dense = slot.map(|slot| self.dense_effect(output, first_column + slot));
                each(name, output, dense.unwrap_or_else(|| self.sparse_effect(id ^ salt(output))));
            }
        }
    }

    fn dense_effect(&self, output: usize, input: usize) -> f64 {
        let mix = flat(&self.mixer.weights);
        let effect = match &self.own {
            OwnCandidates::Auto(auto) => {
                let head = &auto.heads[output];
                let filters =
                    head.filters.iter().map(|filter| filter.as_ref().or(head.filters[0].as_ref()));
                let filters = filters
                    .map(|filter| filter.and_then(|f| flat(&f.weights).get(input)).unwrap_or(&0.0));
                let levels = head.levels[3..7].iter().filter(|_| input == 0);
                let weights = head.dense[input].weights.0.iter().chain(filters).chain(levels);
                weights.zip(mix).map(|(weight, share)| weight * share).sum()
            }
            OwnCandidates::Adagrad(adagrad) => flat(&adagrad.heads[output].weights)[input] * mix[0],
            OwnCandidates::None => 0.0,
        };
        f64::from(effect) * self.scale.unit
    }

    fn sparse_effect(&self, id: u32) -> f64 {
        let mut place = Vec::new();
        let Block(mix) = self.mixer.weights[0];
        let effect = match &self.own {
            OwnCandidates::Auto(auto) => {
                auto.table.find(&[id], 0, &mut place);
                auto.table.entries[place[0] as usize]
                    .weights
                    .0
                    .iter()
                    .zip(mix)
                    .map(|(weight, share)| weight * share)
                    .sum()
            }
            OwnCandidates::Adagrad(adagrad) => {
                adagrad.table.find(&[id], 0, &mut place);
                adagrad.table.entries[place[0] as usize][0] * mix[0]
            }
            OwnCandidates::None => 0.0,
        };
        f64::from(effect) * self.scale.unit
    }
}
