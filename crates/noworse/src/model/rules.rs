//! A model's options in the form that each round uses, and the checks on a request.

use serde::{Deserialize, Serialize};

use crate::guard::{Point, Terms};
use crate::learn::Setup;
use crate::options::MAX_CHALLENGERS;
use crate::{Error, LearnerKind, Options, Request, Result, Span};

/// Without `expire_after`, a prediction expires after this many later ones, or this long
/// after its label is due.
const DEFAULT_EXPIRY: (u64, i64) = (1_000_000, 30 * Span::DAY);

/// What the first request fixes for all later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub has_baseline: bool,
    pub challengers: usize,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Rules {
    pub terms: Terms,
    pub setup: Setup,
    pub shape: Option<Shape>,
    pub baseline_logit: bool,
    pub baseline_rows: u64,
    pub delay: Span,
    pub expire_rows: u64,
    pub expire_time: Option<i64>,
    /// Whether the user chose the expiry. The default one spares labels that `delay` schedules.
    pub expiry_is_stated: bool,
    pub expire_label: Option<f64>,
    pub keys: usize,
    pub shadow: bool,
    pub journal: bool,
    /// While a job runs, its number; else 0.
    pub job: u64,
}

impl Rules {
    pub fn new(options: &Options) -> Result<Self> {
        let terms = options.terms()?;
        let (expire_rows, expire_time) = match options.expire_after {
            None => {
                let delay = if let Span::Time(delay) = options.delay { delay } else { 0 };
                (DEFAULT_EXPIRY.0, Some(DEFAULT_EXPIRY.1.saturating_add(delay)))
            }
            Some(Span::Rows(rows)) => (rows, None),
            Some(Span::Time(time)) => (u64::MAX, Some(time)),
        };
        let setup = Setup {
            loss: terms.loss,
            kind: options.learner,
            challengers: options.challengers.len(),
            table_bits: options.table_bits,
            linear: false,
        };
        Ok(Self {
            terms,
            setup,
            shape: None,
            baseline_logit: options.baseline_logit,
            baseline_rows: options.baseline_rows.unwrap_or(0),
            delay: options.delay,
            expire_rows,
            expire_time,
            expiry_is_stated: options.expire_after.is_some(),
            expire_label: options.expire_label,
            keys: 0,
            shadow: false,
            journal: false,
            job: 0,
        })
    }

    /// The setup of the learner behind `baseline_rows`.
    #[inline(always)]
    pub fn linear_setup(&self) -> Setup {
        Setup { kind: LearnerKind::Auto, challengers: 0, linear: true, ..self.setup }
    }

    /// How many of a key's latest ids are remembered, beside those still pending.
    pub fn id_horizon(&self, live: bool) -> usize {
        let (shared, least) = if live { (4_000_000, 100) } else { (1_000_000, 1) };
        (shared / self.keys.max(1)).clamp(least, 1_000_000)
    }

    pub fn fix(&mut self, shape: Shape) -> Result<()> {
        if shape.challengers > MAX_CHALLENGERS {
            return Err(Error::Limit { what: "challengers", limit: MAX_CHALLENGERS });
        }
        (self.shape, self.setup.challengers) = (Some(shape), shape.challengers);
        Ok(())
    }

    /// These rules as they would be if `request` were the first.
    pub fn shaped_by(&self, request: &Request<'_>) -> Result<Self> {
        let named = Some(self.setup.challengers).filter(|&named| named > 0);
        let mut rules = *self;
        rules.fix(Shape {
            has_baseline: self.baseline_rows == 0
                && (self.baseline_logit || !request.baseline.is_empty()),
            challengers: named.unwrap_or(request.challengers.len() / self.terms.loss.outputs()),
        })?;
        Ok(rules)
    }

    /// Checks a request, and puts any baseline of its own in `baseline`, on the scale of a prediction.
    #[inline(always)]
    pub fn admit(self, request: &Request<'_>, baseline: &mut Point) -> Result<()> {
        let loss = self.terms.loss;
        Terms::check_weight(request.weight)?;
        let row = &request.row;
        if row.names.len() != row.numbers.len() || row.values.len() > row.tokens.len() {
            return Err(Error::value("features", "as many values as names", "another number"));
        }
        if request.challengers.len() != self.setup.challengers * loss.outputs() {
            let allowed =
                format_args!("{} number(s) in this model", self.setup.challengers * loss.outputs());
            return Err(Error::value("challengers", allowed, request.challengers.len()));
        }
        match (self.shape.is_some_and(|shape| shape.has_baseline), request.baseline.is_empty()) {
            (true, false) => {
                baseline.set(&request.baseline);
                self.admit_prediction("baseline", baseline)?
            }
            (true, true) => {
                return Err(Error::value(
                    "baseline",
                    "given in every row of this model",
                    "missing",
                ));
            }
            (false, false) => {
                return Err(Error::value(
                    "baseline",
                    "left out, as this model makes its own",
                    "given",
                ));
            }
            (false, true) => {}
        }
        Ok(())
    }

    #[inline(always)]
    pub fn admit_prediction(self, field: &str, prediction: &mut [f64]) -> Result<()> {
        if self.baseline_logit {
            self.terms.loss.from_margins(prediction);
        }
        self.terms.loss.admit(field, prediction)
    }
}
