//! Shadow mode: the baseline is served, and what the guard would have served is kept on a second
//! account, which earns and spends savings of its own.

use serde::{Deserialize, Serialize};

use super::{Account, IssuedPrediction, Point, Terms};
use crate::Time;

/// What the guard would have served.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Shadowed {
    pub prediction: Point,
    /// What it reserves on the second account.
    pub risk: f64,
    /// The α that it is held to, as in [`IssuedPrediction`].
    pub tolerance: f64,
}

impl IssuedPrediction {
    /// The prediction as the second account has it, if it was issued in shadow mode.
    #[inline(always)]
    pub(super) fn in_shadow(&self) -> Option<Box<Self>> {
        #[cold]
        fn copy(issued: &IssuedPrediction, shadow: &Shadowed) -> Box<IssuedPrediction> {
            let Shadowed { prediction, risk, tolerance } = shadow.clone();
            Box::new(IssuedPrediction {
                prediction,
                risk,
                tolerance,
                shadow: None,
                ..issued.clone()
            })
        }
        self.shadow.as_ref().map(|shadow| copy(self, shadow))
    }
}

impl Account {
    /// The second account, which is opened if need be.
    pub fn shadow_mut(&mut self) -> &mut Self {
        let promise = *self.budget.promise();
        self.shadow.get_or_insert_with(|| Box::new(Self::new(promise)))
    }

    /// Reserves on the second account what would have been served at `time`.
    #[cold]
    pub fn open_shadow(&mut self, issued: &IssuedPrediction, ask: f64, time: Option<Time>) {
        if let Some(issued) = issued.in_shadow() {
            self.shadow_mut().open(&issued, ask);
            self.shadow_mut().note_time(time);
        }
    }

    /// Books a label on the second account, if its prediction is there.
    #[inline(always)]
    pub fn settle_shadow(
        &mut self,
        terms: Terms,
        issued: &IssuedPrediction,
        y: f64,
        is_late: bool,
    ) {
        if let Some(issued) = issued.in_shadow() {
            self.settle_copy(&{ terms }, &issued, y, is_late);
        }
    }

    #[cold]
    fn settle_copy(&mut self, terms: &Terms, issued: &IssuedPrediction, y: f64, is_late: bool) {
        let (account, losses) = (self.shadow_mut(), issued.losses(*terms, y));
        if is_late { account.settle_late(losses) } else { account.settle(issued, losses) }
    }

    pub fn revise_shadow(&mut self, terms: Terms, issued: &IssuedPrediction, labels: [f64; 2]) {
        if let Some(issued) = issued.in_shadow() {
            let [old, new] = labels.map(|y| issued.losses(terms, y));
            self.shadow_mut().revise(old, new);
        }
    }
}
