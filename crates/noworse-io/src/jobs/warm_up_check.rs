//! Checks, for an audit, that no row claims a wider tolerance than the stated warm-up can give.
//!
//! The files may lack predictions that never got a label, so this checks what follows from the rest: a
//! promise's n-th widest tolerance is at most that of its n-th prediction, and a forecast's is at most
//! what it would be if the warm-up had begun with the earliest forecast of its series in the files.

use foldhash::HashMap;
use noworse::guard::Audit;
use noworse::{Span, Time, message};

use crate::{Place, Result};

/// A tolerance that has been written and read again may be off by this share.
const ROUNDING: f64 = 1e-9;

struct Claim {
    tolerance: f64,
    issued: Option<Time>,
}

pub(super) struct WarmUpCheck {
    warm_up: Option<Span>,
    /// Each promise's claims, with the place of its first.
    claims: HashMap<u128, (Place, Vec<Claim>)>,
}

impl WarmUpCheck {
    pub fn new(warm_up: Option<Span>) -> Self {
        Self { warm_up, claims: HashMap::default() }
    }

    /// Notes a round of the promise that `promise` is a hash of.
    pub fn note(
        &mut self,
        promise: u128,
        tolerance: f64,
        issued: Option<Time>,
        place: impl FnOnce() -> Place,
    ) {
        if self.warm_up.is_some() {
            self.claims
                .entry(promise)
                .or_insert_with(|| (place(), Vec::new()))
                .1
                .push(Claim { tolerance, issued });
        }
    }

    pub fn confirm(&mut self, audit: &Audit) -> Result<()> {
        let Some(warm_up) = self.warm_up else { return Ok(()) };
        let excessive = self.claims.values_mut().filter_map(|(place, claims)| {
            claims.sort_by(|a, b| b.tolerance.total_cmp(&a.tolerance));
            let first = claims.iter().filter_map(|claim| claim.issued).min();
            let most = |rank: usize, claim: &Claim| {
                audit.most_tolerance(warm_up, rank as u64, first.zip(claim.issued).map(Into::into))
            };
            let mut ranked = claims.iter().enumerate();
            ranked
                .any(|(rank, claim)| claim.tolerance > most(rank, claim) * (1.0 + ROUNDING))
                .then_some(&*place)
        });
        excessive.min_by_key(|place| (&place.file, place.line)).map_or(Ok(()), |place| {
            Err(place.clone().column("alpha").error(message!(
                "the promise that starts here has had a wider tolerance than ",
                [warm_up],
                " ",
                warm_up,
                " gives; state the model's own terms"
            )))
        })
    }
}
