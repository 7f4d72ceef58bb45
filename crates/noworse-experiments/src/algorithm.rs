//! The algorithms of the conservative paper's experiments, each driven over one stream.

use std::f64::consts::SQRT_2;

use noworse::convex::{
    AdaGrad, Bound, Bounds, Breach, Conservative, Crdg, Domain, Ogd, Player, Step,
};
use noworse::guard::Promise;
use noworse::{Example, LabelRange, LossKind, Model, Options, Replayed, Request, Result};
use noworse_report::experiment::Terms;

use crate::dataset::{Dataset, Scoring};

/// The rows that the default model replays at a time.
const BATCH: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Noworse,
    Cp,
    Cs,
    Crdg,
    Ogd,
    AdaGrad,
}

/// What one run of every algorithm shares.
pub(crate) struct Course<'a> {
    pub(crate) data: &'a Dataset,
    /// The row of each round.
    pub(crate) order: &'a [u32],
    pub(crate) domain: &'a Domain,
    pub(crate) terms: Terms,
    /// CRDG's μ.
    pub(crate) mu: f64,
    /// Where the learners start.
    pub(crate) start: &'a [f64],
    pub(crate) default: &'a [f64],
    /// The default's prediction for each row.
    pub(crate) baselines: &'a [f64],
}

impl Algorithm {
    pub(crate) const ALL: [Self; 6] =
        [Self::Noworse, Self::Cp, Self::Cs, Self::Crdg, Self::Ogd, Self::AdaGrad];

    /// Its name in JSON, and in tables.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Noworse => ("noworse", "noworse"),
            Self::Cp => ("cp", "CP-OGD"),
            Self::Cs => ("cs", "CS-OGD"),
            Self::Crdg => ("crdg", "CRDG"),
            Self::Ogd => ("ogd", "OGD"),
            Self::AdaGrad => ("adagrad", "AdaGrad"),
        }
    }

    pub(crate) fn is_conservative(self) -> bool {
        !matches!(self, Self::Ogd | Self::AdaGrad)
    }

    /// Plays the course, and gives `record` each round's loss and the radius that it was played
    /// within. Returns the bounds that proved untrue.
    pub(crate) fn run(
        self,
        course: &Course<'_>,
        mut record: impl FnMut(f64, Option<f64>),
    ) -> Result<Vec<Bound>> {
        let Course { domain, terms, start, default, .. } = *course;
        let promise = Promise::new(terms.alpha, 0.0, None)?;
        let ogd = || {
            let step = Step::Decaying(terms.diameter / (terms.gradient_bound * SQRT_2));
            Ogd::new(domain.clone(), step)?.starting_at(start.to_vec())
        };
        let bounds = Bounds {
            gradient: Some(terms.gradient_bound),
            diameter: Some(terms.diameter),
            ..Bounds::losses(terms.min_loss, terms.max_loss)
        };
        let untrue = |breaches: &[Breach]| breaches.iter().map(|breach| breach.bound).collect();
        match self {
            Self::Noworse => replay(course, |loss| record(loss, None))?,
            Self::Ogd => play(&mut ogd()?, course, |_| None, record)?,
            Self::AdaGrad => {
                let mut adagrad = AdaGrad::new(domain.clone(), 1.0)?.starting_at(start.to_vec())?;
                play(&mut adagrad, course, |_| None, record)?;
            }
            Self::Cp | Self::Cs => {
                let wrap = if self == Self::Cp {
                    Conservative::projection
                } else {
                    Conservative::switching
                };
                let mut wrapper = wrap(ogd()?, default.to_vec(), promise, bounds)?;
                play(&mut wrapper, course, |wrapper| Some(wrapper.radius()), record)?;
                return Ok(untrue(wrapper.breaches()));
            }
            Self::Crdg => {
                let (domain, default) = (domain.clone(), default.to_vec());
                let mut crdg =
                    Crdg::new(domain, default, promise, terms.gradient_bound, course.mu)?;
                play(&mut crdg, course, |_| None, record)?;
                return Ok(untrue(crdg.breaches()));
            }
        }
        Ok(Vec::new())
    }
}

fn play<P: Player>(
    player: &mut P,
    course: &Course<'_>,
    radius: impl Fn(&P) -> Option<f64>,
    mut record: impl FnMut(f64, Option<f64>),
) -> Result<()> {
    for &row in course.order {
        let radius = radius(player);
        record(player.play(&course.data.sample(row as usize))?.loss, radius);
    }
    Ok(())
}

/// Runs the default model. It is charged the plain loss of its predictions, with no clip.
fn replay(course: &Course<'_>, mut record: impl FnMut(f64)) -> Result<()> {
    let data = course.data;
    let options = match data.scoring {
        Scoring::Squared => {
            let label_range = Some(LabelRange { low: -1.0, high: 1.0 });
            Options { label_range, ..Options::new(LossKind::Squared) }
        }
        Scoring::Logistic { .. } => Options::new(LossKind::Logistic),
    };
    let mut model = Model::new(Options { alpha: course.terms.alpha, ..options })?;
    let mut replayed = Replayed::default();
    for batch in course.order.chunks(BATCH) {
        let rows = || batch.iter().map(|&row| row as usize);
        let request = |row| Request::new(data.row(row)).baseline(course.baselines[row]);
        let examples: Vec<_> =
            rows().map(|row| Example::new(request(row), data.labels[row])).collect();
        model.replay(examples.as_slice(), false, &mut replayed);
        if let Some((_, error)) = replayed.errors.first() {
            return Err(error.clone());
        }
        rows().zip(&replayed.predictions).for_each(|(row, &p)| record(data.sample(row).score(p)));
    }
    Ok(())
}
