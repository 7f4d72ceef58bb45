//! A round with several quantiles: the ordinary learner corrects their middle, and the quantile
//! learner does the rest.

use super::config::Config;
use super::key::KeyLearner;
use crate::LearnerKind;
use crate::guard::{IssuedPrediction, Point};
use crate::quantiles::{Centre, Place, Settled};

impl KeyLearner {
    /// Fills in the quantiles of `issued`. Its baseline may still be a point forecast.
    #[inline(never)]
    pub fn propose_quantiles(
        &self,
        config: &Config,
        (place, centre): (Place, Centre),
        issued: &mut IssuedPrediction,
    ) {
        let Some(learner) = &self.quantiles else { return };
        let IssuedPrediction { baseline, proposal, quantile_pass, .. } = issued;
        if config.is_from_point() {
            *baseline = Point::zeros(config.terms.loss.outputs());
            learner.widen(place, centre.baseline, baseline);
            self.signs.keep_sign(centre.baseline, baseline);
        }
        proposal.set(baseline);
        learner.propose(place, (centre, baseline), proposal, quantile_pass);
        if config.learner == LearnerKind::None {
            proposal.set(baseline);
        }
    }

    /// Learns the quantiles of a row that is no forecast of a series, and gives its centre's baseline.
    #[inline(never)]
    pub fn learn_quantiles(&mut self, issued: &IssuedPrediction, y: f64) -> Option<f64> {
        let learner = self.quantiles.as_mut()?;
        let (centre, pass, _) = learner.split(&issued.quantile_pass)?;
        learner.learn(std::iter::once(Settled { series: 0, y, pass }));
        Some(centre)
    }
}
