//! Every gradient learner as one type, which can be copied and saved.

use noworse::convex::{
    self, AdaGrad, ExponentiatedGradient, Gradient, Ogd, OnlineNewton, RewardDoublingNd,
    ScaleDirection, Step,
};
use serde::{Deserialize, Serialize};

use crate::foreign::ForeignLearner;

macro_rules! learners {
    ($($kind:ident),*) => {
        #[derive(Clone, Serialize, Deserialize)]
        pub enum AnyLearner { $($kind($kind),)* }

        impl AnyLearner {
            pub fn get(&self) -> &dyn convex::Learner {
                match self { $(Self::$kind(learner) => learner,)* }
            }

            fn get_mut(&mut self) -> &mut dyn convex::Learner {
                match self { $(Self::$kind(learner) => learner,)* }
            }
        }
    };
}

learners!(
    Ogd,
    AdaGrad,
    ExponentiatedGradient,
    OnlineNewton,
    ScaleDirection,
    RewardDoublingNd,
    ForeignLearner
);

impl convex::Learner for AnyLearner {
    fn domain(&self) -> &convex::Domain {
        self.get().domain()
    }

    fn point(&self) -> &[f64] {
        self.get().point()
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> noworse::Result<()> {
        self.get_mut().learn(gradient)
    }

    fn moves_locally(&self) -> bool {
        self.get().moves_locally()
    }
}

/// A constructor with its arguments, as `noworse.convex` chooses it.
#[derive(Deserialize)]
pub enum Recipe {
    Ogd { step: f64, decay: bool },
    TunedOgd { gradient_bound: f64 },
    StronglyConvexOgd { curvature: f64 },
    AdaGrad { step: f64 },
    Exponentiated { step: f64, decay: bool },
    TunedExponentiated { gradient_bound: f64 },
    Newton { gamma: f64, epsilon: f64 },
    TunedNewton { exp_concavity: f64, gradient_bound: f64 },
    ScaleDirection { gradient_bound: f64, risk: f64 },
    RewardDoubling { gradient_bound: f64, risk: f64 },
}

impl Recipe {
    pub fn learner(self, domain: convex::Domain) -> noworse::Result<AnyLearner> {
        use AnyLearner as L;
        let dimension = domain.dimension();
        let rule = |size, decay| if decay { Step::Decaying(size) } else { Step::Constant(size) };
        Ok(match self {
            Self::Ogd { step, decay } => L::Ogd(Ogd::new(domain, rule(step, decay))?),
            Self::TunedOgd { gradient_bound } => L::Ogd(Ogd::tuned(domain, gradient_bound)?),
            Self::StronglyConvexOgd { curvature } => {
                L::Ogd(Ogd::strongly_convex(domain, curvature)?)
            }
            Self::AdaGrad { step } => L::AdaGrad(AdaGrad::new(domain, step)?),
            Self::Exponentiated { step, decay } => {
                L::ExponentiatedGradient(ExponentiatedGradient::new(dimension, rule(step, decay))?)
            }
            Self::TunedExponentiated { gradient_bound } => {
                L::ExponentiatedGradient(ExponentiatedGradient::tuned(dimension, gradient_bound)?)
            }
            Self::Newton { gamma, epsilon } => {
                L::OnlineNewton(OnlineNewton::new(domain, gamma, epsilon)?)
            }
            Self::TunedNewton { exp_concavity, gradient_bound } => {
                L::OnlineNewton(OnlineNewton::tuned(domain, exp_concavity, gradient_bound)?)
            }
            Self::ScaleDirection { gradient_bound, risk } => {
                L::ScaleDirection(ScaleDirection::new(domain, gradient_bound, risk)?)
            }
            Self::RewardDoubling { gradient_bound, risk } => {
                L::RewardDoublingNd(RewardDoublingNd::new(dimension, gradient_bound, risk)?)
            }
        })
    }
}

pub fn starting_at(learner: AnyLearner, point: Option<Vec<f64>>) -> noworse::Result<AnyLearner> {
    use AnyLearner as L;
    Ok(match (learner, point) {
        (L::Ogd(learner), Some(point)) => L::Ogd(learner.starting_at(point)?),
        (L::AdaGrad(learner), Some(point)) => L::AdaGrad(learner.starting_at(point)?),
        (L::ExponentiatedGradient(learner), Some(point)) => {
            L::ExponentiatedGradient(learner.starting_at(point)?)
        }
        (L::OnlineNewton(learner), Some(point)) => L::OnlineNewton(learner.starting_at(point)?),
        (L::ScaleDirection(learner), Some(point)) => L::ScaleDirection(learner.starting_at(point)?),
        (learner, _) => learner,
    })
}
