//! The wealth floor: how far a proposal must move towards the index.
//!
//! After trading and fees, let aᵢ be our money in asset i minus floor × the index's money in it.
//! By default every aᵢ ≥ 0, which no move of prices can undo. With a largest move m and fee c, it
//! is enough that we could still pay to retreat into the index after the worst move:
//!
//! ```text
//! Σ over aᵢ > 0 of aᵢ (1 − m)(1 − c)  +  Σ over aᵢ < 0 of aᵢ (1 + m)(1 + c)  ≥  0
//! ```
//!
//! The weights that meet either rule form a convex set. It holds the index's weights if the rule
//! was met a period ago, as we can copy the index's trades for floor × its fees.

use super::Settings;
use super::account::{Account, after_fees};
use super::listing::Listing;

/// The floor is kept this much too high, relatively, so that rounding never reaches the real one.
const MARGIN: f64 = 1e-9;

/// The share of the movable wealth that may be left unused.
const TOLERANCE: f64 = 1e-12;

/// A floor that is a smaller share of our wealth is raised to this, which cannot underflow.
const LEAST_FLOOR: f64 = 1e-100;

/// Whether the floor is so near 1 that only the index itself meets it.
pub(super) fn leaves_no_room(settings: &Settings) -> bool {
    settings.floor * (1.0 + MARGIN) >= 1.0
}

/// Moves `target` the least share of the way to the index's weights that meets the rule, and gives
/// that share. `index` has already traded, and our trade will cost `fee`.
pub(super) fn hold_back(
    target: &mut [f64],
    own: &Account,
    index: &Account,
    listing: &Listing,
    settings: &Settings,
    fee: f64,
) -> f64 {
    if settings.floor == 0.0 {
        return 0.0;
    }
    let Some(anchor) = listing.restrict(index.money()) else { return 0.0 };
    let floor = (settings.floor * (1.0 + MARGIN) * own.unit_of(index)).max(LEAST_FLOOR);
    let (held, index_held) = (own.movable(listing), index.movable(listing));
    let total: f64 = held.iter().sum();
    let proposal = target.to_vec();
    let blend = |target: &mut [f64], share: f64| {
        for ((weight, proposed), anchor) in target.iter_mut().zip(&proposal).zip(&anchor) {
            *weight = (1.0 - share) * proposed + share * anchor;
        }
    };

    let share = match settings.max_move.filter(|&largest| largest < 1.0) {
        None => {
            // The asset that the proposal underweights most is the first to reach its floor.
            let cover = proposal.iter().zip(&anchor).fold(1.0, |least, (proposed, anchor)| {
                if *proposed < least * anchor { proposed / anchor } else { least }
            });
            let needed = floor * index_held.iter().sum::<f64>();
            least_share(TOLERANCE * total, |share| {
                if fee > 0.0 {
                    blend(target, share);
                }
                after_fees(&held, total, target, fee) * (cover + share * (1.0 - cover)) - needed
            })
        }
        Some(largest) => {
            let over = (1.0 - largest) * (1.0 - settings.fee);
            let under = (1.0 + largest) * (1.0 + settings.fee);
            let worst = |excess: f64| excess * if excess > 0.0 { over } else { under };
            let frozen: f64 = (0..held.len())
                .filter(|&asset| listing.is_halted(asset))
                .map(|asset| worst(own.money()[asset] - floor * index.money()[asset]))
                .sum();
            // A surplus in a halted asset cannot be sold to pay for a retreat.
            let frozen = frozen.min(0.0);
            least_share(TOLERANCE * total, |share| {
                blend(target, share);
                let invested = after_fees(&held, total, target, fee);
                let pairs = target.iter().zip(index_held.iter());
                frozen + pairs.map(|(w, index)| worst(invested * w - floor * index)).sum::<f64>()
            })
        }
    };
    blend(target, share);
    share
}

/// The least share in [0, 1] whose `slack` is not negative, or 1 if there is none. The search is
/// the Illinois method, and its answer is always a share that it has seen to be safe.
fn least_share(tolerance: f64, mut slack: impl FnMut(f64) -> f64) -> f64 {
    let aim = tolerance / 2.0;
    let mut low = match slack(0.0) {
        0.0.. => return 0.0,
        slack => (0.0, slack - aim),
    };
    let mut high = match slack(1.0) {
        slack if slack > tolerance => (1.0, slack - aim),
        _ => return 1.0,
    };
    let mut was_safe = None;
    for _ in 0..64 {
        let share = low.0 + (high.0 - low.0) * (low.1 / (low.1 - high.1));
        let slack = slack(share);
        if (0.0..=tolerance).contains(&slack) {
            return share;
        }
        let safe = slack > 0.0;
        let (moved, kept) = if safe { (&mut high, &mut low) } else { (&mut low, &mut high) };
        *moved = (share, slack - aim);
        if was_safe.replace(safe) == Some(safe) {
            kept.1 /= 2.0;
        }
    }
    high.0
}
