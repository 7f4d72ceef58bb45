//! The baseline of a model that is given none: the mean of past labels, or a frozen linear fit.

use serde::{Deserialize, Serialize};

use super::config::Config;
use crate::guard::{Point, Terms};
use crate::learn::{Feedback, Given, Learner, Setup, Workspace};
use crate::{Link, Loss, Row, vectorised};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct DefaultBaseline {
    /// The weighted mean of the labels, or each class's share.
    mean: Point,
    weight: f64,
    /// Corrects the mean, which then stops moving when the fit does.
    fit: Option<Box<Learner>>,
    pub fitted_rows: u64,
}

impl DefaultBaseline {
    /// The mean starts at 0, and shares start equal with one count for each class.
    pub fn new(config: &Config) -> Self {
        let loss = config.setup.loss;
        let (start, weight) = match loss.link() {
            Link::Identity | Link::Log => (0.0, 0.0),
            Link::Logit => (0.5, 2.0),
            Link::Softmax => (1.0 / loss.outputs() as f64, loss.outputs() as f64),
        };
        let fit = (config.baseline_rows > 0).then(|| Box::new(Learner::new(config.linear_setup())));
        Self { mean: Point::from_slice(&vec![start; loss.outputs()]), weight, fit, fitted_rows: 0 }
    }

    pub fn is_sound(&self, config: &Config) -> bool {
        self.mean.len() == config.setup.loss.outputs()
            && self.fit.as_ref().is_none_or(|fit| fit.is_sound(config.linear_setup()))
    }

    #[inline(always)]
    pub fn baseline(
        &self,
        config: Config,
        row: &Row<'_>,
        baseline: &mut Point,
        work: &mut Workspace,
    ) {
        baseline.set(self.mean.under(config.setup.loss));
        if let Some(fit) = &self.fit {
            self.correct(
                fit,
                (config.linear_setup(), Terms { loss: config.setup.loss, ..config.terms }),
                row,
                baseline,
                work,
            );
        }
    }

    #[inline(never)]
    fn correct(
        &self,
        fit: &Learner,
        (setup, terms): (Setup, Terms),
        row: &Row<'_>,
        baseline: &mut Point,
        work: &mut Workspace,
    ) {
        let given = Given { row, baseline: &self.mean, challengers: &[] };
        vectorised!(work.level, simd => fit.propose(simd, setup, given, baseline, work));
        terms.repair(baseline, &self.mean);
    }

    /// Takes a label of an ordinary round.
    #[inline(always)]
    pub fn observe(&mut self, loss: Loss, y: f64, weight: f64) {
        if self.fit.is_none() {
            self.average(loss, y, weight);
        }
    }

    /// Takes one of the rows that the linear baseline is fitted on.
    pub fn fit(
        &mut self,
        config: &Config,
        row: &Row<'_>,
        label: Option<f64>,
        weight: f64,
        work: &mut Workspace,
    ) {
        self.fitted_rows += 1;
        let Some(y) = label.filter(|_| weight > 0.0) else { return };
        self.baseline(*config, row, &mut Point::default(), work);
        // Before the first label the mean says nothing about the labels' scale.
        if let Some(fit) = self.fit.as_mut().filter(|_| self.weight > 0.0) {
            fit.issue();
            let (setup, feedback) =
                (config.linear_setup(), Feedback { y, weight, baseline: &self.mean, share: 1.0 });
            vectorised!(work.level, simd => fit.learn(simd, setup, (row, feedback), true, work));
        }
        // The fit learns a correction to the mean, so the mean holds still for most of it.
        if self.weight == 0.0 || self.fitted_rows <= config.baseline_rows.div_ceil(8) {
            self.average(config.setup.loss, y, weight);
        }
    }

    #[inline(always)]
    fn average(&mut self, loss: Loss, y: f64, weight: f64) {
        self.weight += weight;
        let (rate, domain) = (weight / self.weight, loss.domain());
        for (class, mean) in self.mean.under_mut(loss).iter_mut().enumerate() {
            let target = loss.link().target(class, y);
            *mean = (*mean + rate * (target - *mean)).clamp(domain.low, domain.high);
        }
    }
}
