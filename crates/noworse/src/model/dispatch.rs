//! Compiles a round several times from one source: once for any model, and once for each usual
//! kind, whose loss, learner and sizes the compiler then knows.

use super::config::Config;
use crate::guard::Terms;
use crate::learn::Setup;
use crate::{LearnerKind, Loss};

impl Config {
    /// A copy whose loss, learner and lack of challengers are the caller's constants. A round
    /// passes it and its parts by value: one borrow that is not inlined would lose the constants.
    #[inline(always)]
    pub(super) fn known_as(&self, loss: Loss, kind: LearnerKind) -> Self {
        let setup = Setup { loss, kind, challengers: 0, linear: false, ..self.setup };
        Self { setup, terms: Terms { loss, ..self.terms }, ..*self }
    }
}

/// Runs `$body` with vector instructions `$simd`, and with `$config` as well known as they can be.
macro_rules! specialised {
    ($level:expr, |$simd:ident, $config:ident| $body:expr) => {
        specialised!($level, |$simd, $config| $body, for
            (Squared, Auto) (Squared, Adagrad) (Logistic, Auto) (Logistic, Adagrad))
    };
    ($level:expr, |$simd:ident, $config:ident| $body:expr, for $(($loss:ident, $kind:ident))*) => {{
        use $crate::{LearnerKind, Loss};
        let (level, setup): (fearless_simd::Level, _) = ($level, &$config.setup);
        match ($crate::simd::usual_simd(level), $config.terms.loss, setup.kind, setup.challengers) {
            $((Some($simd), Loss::$loss, LearnerKind::$kind, 0) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || {
                    let $config = $config.known_as(Loss::$loss, LearnerKind::$kind);
                    $body
                },
            ),)*
            _ => $crate::vectorised!(level, $simd => {
                let $config = **$config;
                $body
            }),
        }
    }};
}
pub(super) use specialised;

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use crate::{
        Example, Features, LearnerKind, LossKind, Model, Options, Replayed, Request, Span,
    };

    fn predictions(options: &Options, level: Level) -> Vec<u64> {
        let (mut model, mut out) = (Model::new(options.clone()).unwrap(), Replayed::default());
        model.scratch.work.level = level;
        let xs: Vec<f64> = (0..2500).map(|round| libm::sin(f64::from(round))).collect();
        let mut features = Features::new();
        for (round, &x) in xs.iter().enumerate() {
            features.number("x", x).category("c", &(round % 7).to_string()).sparse("s", x as f32);
            features.end_row();
        }
        let example =
            |(row, &x)| Example::new(Request::new(features.ended(row)), f64::from(x > 0.2));
        model.replay(
            xs.iter().enumerate().map(example).collect::<Vec<_>>().as_slice(),
            false,
            &mut out,
        );
        assert!(out.errors.is_empty() && out.predictions != out.baselines);
        out.predictions.iter().map(|p| p.to_bits()).collect()
    }

    #[test]
    fn the_general_round_on_the_least_instruction_set_gives_the_same_bits() {
        for loss in [LossKind::Squared, LossKind::Poisson, LossKind::Logistic, LossKind::Softmax] {
            for (learner, delay) in [
                (LearnerKind::Auto, 0),
                (LearnerKind::Auto, 3),
                (LearnerKind::Adagrad, 0),
                (LearnerKind::Adagrad, 3),
            ] {
                let classes = if loss == LossKind::Softmax { 3 } else { 0 };
                let classes = (0..classes).map(|class| class.to_string()).collect();
                let options =
                    Options { learner, classes, delay: Span::Rows(delay), ..Options::new(loss) };
                let (least, best) = (Level::baseline(), Level::new());
                assert!(predictions(&options, least) == predictions(&options, best), "{options:?}");
            }
        }
    }
}
