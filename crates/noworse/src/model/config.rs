//! A model's options in the form that each round uses, and the checks on a request.

use serde::{Deserialize, Serialize};

use crate::guard::{Account, IssuedPrediction, Point, Terms};
use crate::learn::Setup;
use crate::ledger::ExpiryRule;
use crate::options::MAX_CHALLENGERS;
use crate::{Error, LabelRange, LearnerKind, Loss, Options, Request, Result, Span};

/// The ids that all keys remember together, live and in a replay.
const SHARED_IDS: [f64; 2] = [4e6, 1e6];

/// A live key remembers at least this many ids, which is over a week of hourly ones.
const FEWEST_IDS: usize = 200;

/// What the first request fixes for all later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub has_baseline: bool,
    pub challengers: usize,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Config {
    pub terms: Terms,
    pub setup: Setup,
    pub shape: Option<Shape>,
    pub baseline_logit: bool,
    pub baseline_rows: u64,
    pub delay: Span,
    pub expiry: ExpiryRule,
    pub expire_label: Option<f64>,
    pub prediction_range: Option<LabelRange>,
    pub keys: usize,
    /// The live predictions of all keys.
    pub live_rows: u64,
    pub shadow: bool,
    pub journal: bool,
    /// While a job runs, its number; else 0.
    pub job: u64,
}

impl Config {
    pub fn new(options: &Options) -> Result<Self> {
        let terms = options.terms()?;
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
            expiry: ExpiryRule::new(options.expire_after),
            expire_label: options.expire_label,
            prediction_range: options.prediction_range,
            keys: 0,
            live_rows: 0,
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

    #[inline(always)]
    pub fn is_binary(self) -> bool {
        self.terms.loss == Loss::Logistic
    }

    /// How many of its latest ids a ledger of `rounds` remembers, beside those still pending. Live
    /// keys share in proportion to their rows, so that all remember the same stretch of time.
    pub fn id_horizon(&self, live: bool, rounds: u64) -> usize {
        if live {
            ((SHARED_IDS[0] * rounds as f64 / self.live_rows as f64) as usize).max(FEWEST_IDS)
        } else {
            ((SHARED_IDS[1] / self.keys as f64) as usize).max(1)
        }
    }

    /// Turns a proposal into the prediction to serve, and gives the whole proposal's risk. A ledger
    /// that `is_suspended` serves the baseline.
    #[inline(always)]
    pub fn serve(
        self,
        account: &Account,
        is_suspended: bool,
        request: &Request<'_>,
        issued: &mut IssuedPrediction,
    ) -> f64 {
        let ask = account.guard(self.terms, issued);
        if is_suspended {
            issued.stay_at_baseline();
        }
        let served = request.served.or(self.shadow.then_some(&*issued.baseline));
        if let Some(served) = served.filter(|served| **served != *issued.prediction) {
            issued.risk = self.terms.risk(served, &issued.baseline, issued.weight);
            issued.prediction.set(served);
        }
        ask
    }

    pub fn fix(&mut self, shape: Shape) -> Result<()> {
        if shape.challengers > MAX_CHALLENGERS {
            return Err(Error::Limit { what: "challengers", limit: MAX_CHALLENGERS });
        }
        (self.shape, self.setup.challengers) = (Some(shape), shape.challengers);
        Ok(())
    }

    /// This config as it would be if `request` were the first.
    pub fn shaped_by(&self, request: &Request<'_>) -> Result<Self> {
        let named = Some(self.setup.challengers).filter(|&named| named > 0);
        let mut config = *self;
        config.fix(Shape {
            has_baseline: self.baseline_rows == 0
                && (self.baseline_logit || !request.baseline.is_empty()),
            challengers: named.unwrap_or(request.challengers.len() / self.terms.loss.outputs()),
        })?;
        Ok(config)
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
