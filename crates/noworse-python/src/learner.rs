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

/// A constructor by name, with its numbers, as `noworse.convex` chooses it.
pub fn learner(name: &str, domain: convex::Domain, numbers: &[f64]) -> noworse::Result<AnyLearner> {
    use AnyLearner as L;
    let dimension = domain.dimension();
    let step =
        |name, size| if name == "constant" { Step::Constant(size) } else { Step::Decaying(size) };
    Ok(match (name.split_once(' ').unwrap_or((name, "")), numbers) {
        (("ogd", "tuned"), &[bound]) => L::Ogd(Ogd::tuned(domain, bound)?),
        (("ogd", "strong"), &[curvature]) => L::Ogd(Ogd::strongly_convex(domain, curvature)?),
        (("ogd", kind), &[size]) => L::Ogd(Ogd::new(domain, step(kind, size))?),
        (("adagrad", _), &[size]) => L::AdaGrad(AdaGrad::new(domain, size)?),
        (("eg", "tuned"), &[bound]) => {
            L::ExponentiatedGradient(ExponentiatedGradient::tuned(dimension, bound)?)
        }
        (("eg", kind), &[size]) => {
            L::ExponentiatedGradient(ExponentiatedGradient::new(dimension, step(kind, size))?)
        }
        (("newton", "tuned"), &[concavity, bound]) => {
            L::OnlineNewton(OnlineNewton::tuned(domain, concavity, bound)?)
        }
        (("newton", _), &[gamma, epsilon]) => {
            L::OnlineNewton(OnlineNewton::new(domain, gamma, epsilon)?)
        }
        (("scale", _), &[bound, risk]) => {
            L::ScaleDirection(ScaleDirection::new(domain, bound, risk)?)
        }
        (("doubling", _), &[bound, risk]) => {
            L::RewardDoublingNd(RewardDoublingNd::new(dimension, bound, risk)?)
        }
        _ => return Err(noworse::Error::option("learner", "a known one", name)),
    })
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
