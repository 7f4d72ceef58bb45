//! The default strategy: a blend of the others.

use serde::{Deserialize, Serialize};

use super::Proposer;
use crate::Result;
use crate::convex::vector::{add_scaled, dot};
use crate::portfolio::{Settings, Strategy};

/// With more assets, `ons` would take most of the time and is left out.
const MAX_ASSETS_FOR_ONS: usize = 100;

/// AdaHedge (de Rooij, van Erven, Grünwald and Koolen 2014) over the strategies' log wealth after
/// fees. It has no rate to choose, and drops a strategy whose trading costs more than it earns.
///
/// `up` is left out: it is slow, and stays close to `crp`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::portfolio) struct Mix {
    fee: f64,
    members: Vec<Member>,
    /// The sum of AdaHedge's mixability gaps, which sets its rate.
    gap: f64,
    pub(super) weights: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Member {
    strategy: Proposer,
    /// Its weights after the last move of prices, from which it must trade.
    drifted: Vec<f64>,
    log_wealth: f64,
    share: f64,
}

impl Member {
    /// Plays a period, and gives its log growth after fees.
    fn play(&mut self, relatives: &[f64], fee: f64) -> f64 {
        let weights = self.strategy.weights();
        let growth = dot(weights, relatives);
        let mut traded = 0.0;
        for ((drifted, weight), relative) in self.drifted.iter_mut().zip(weights).zip(relatives) {
            traded += (weight - *drifted).abs();
            *drifted = weight * relative / growth;
        }
        self.strategy.learn(relatives);
        let gain = libm::log(growth * (1.0 - fee * traded));
        self.log_wealth += gain;
        gain
    }
}

impl Mix {
    pub(super) fn new(settings: &Settings, assets: usize) -> Result<Self> {
        use Strategy::{Crp, Eg, Ogd, Olmar, Ons, Pamr};
        let mut strategies = vec![Crp, Ogd, Eg, Olmar, Pamr];
        strategies.extend((assets <= MAX_ASSETS_FOR_ONS).then_some(Ons));
        let (weights, share) = (vec![1.0 / assets as f64; assets], 1.0 / strategies.len() as f64);
        let member = |strategy| {
            let strategy = Proposer::new(&Settings { strategy, ..settings.clone() }, assets)?;
            Ok(Member { strategy, drifted: weights.clone(), log_wealth: 0.0, share })
        };
        let members = strategies.into_iter().map(member).collect::<Result<_>>()?;
        Ok(Self { fee: settings.fee, members, gap: 0.0, weights })
    }

    pub(super) fn learn(&mut self, relatives: &[f64]) {
        let rate = self.rate();
        let before = self.share_out(rate);
        let expected: f64 =
            self.members.iter_mut().map(|m| m.share * m.play(relatives, self.fee)).sum();
        self.gap += (self.share_out(rate) - before - expected).max(0.0);
        self.share_out(self.rate());
        self.weights.fill(0.0);
        for member in &self.members {
            add_scaled(&mut self.weights, member.share, member.strategy.weights());
        }
    }

    fn rate(&self) -> f64 {
        libm::log(self.members.len() as f64) / self.gap.max(1e-12)
    }

    /// Sets the shares in proportion to wealth^`rate`, and gives (1/rate) log Σ wealth^rate.
    fn share_out(&mut self, rate: f64) -> f64 {
        let best = self.members.iter().fold(f64::MIN, |best, member| best.max(member.log_wealth));
        let mut total = 0.0;
        for member in &mut self.members {
            member.share = libm::exp((rate * (member.log_wealth - best)).max(-100.0));
            total += member.share;
        }
        self.members.iter_mut().for_each(|member| member.share /= total);
        best + libm::log(total) / rate
    }
}
