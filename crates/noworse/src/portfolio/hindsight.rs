//! The best rebalanced mix in hindsight.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Portfolio;
use super::account::Account;
use super::listing::Listing;
use super::record::Record;
use crate::convex::Domain;
use crate::convex::vector::{add_scaled, dot, squared_distance};

/// The search ends once no mix can beat its log wealth by more than this.
const GAP: f64 = 1e-6;

const MAX_STEPS: usize = 500;

/// The weights that maximise Σ log(weights · relatives), by spectral projected gradient (Birgin,
/// Martínez and Raydan 2000). Setting `stop` ends the search early.
pub(super) fn best_weights(relatives: &[&[f64]], assets: usize, stop: &AtomicBool) -> Vec<f64> {
    let simplex = Domain::simplex(assets).expect("a table has assets");
    // A period that ruins every mix says nothing about which is best.
    let rows: Vec<_> = relatives.iter().filter(|row| row.iter().any(|&x| x > 0.0)).collect();
    let evaluate = |weights: &[f64]| {
        let (mut value, mut slope) = (0.0, vec![0.0; assets]);
        for row in &rows {
            let growth = dot(weights, row);
            value += libm::log(growth);
            add_scaled(&mut slope, 1.0 / growth, row);
        }
        // At any weights, weights · slope is the number of rows; what matters is the excess.
        slope.iter_mut().for_each(|slope| *slope -= rows.len() as f64);
        (value, slope)
    };

    let mut weights = simplex.center();
    let (value, mut slope) = evaluate(&weights);
    let (mut recent, mut best, mut size) = (VecDeque::from([value]), (value, weights.clone()), 1.0);
    for _ in (0..MAX_STEPS).take_while(|_| !stop.load(Ordering::Relaxed)) {
        let mut next = weights.clone();
        add_scaled(&mut next, size, &slope);
        if slope.iter().all(|&excess| excess <= GAP) || simplex.project(&mut next).is_err() {
            break;
        }
        let (value, next_slope) = evaluate(&next);
        if value.is_nan() || recent.iter().all(|&earlier| value < earlier) {
            size /= 4.0;
            continue;
        }
        let bend: f64 =
            (0..assets).map(|i| (next[i] - weights[i]) * (slope[i] - next_slope[i])).sum();
        let moved = squared_distance(&next, &weights);
        if moved == 0.0 {
            break;
        }
        size = if bend > 0.0 { (moved / bend).min(1e9) } else { 1e9 };
        if value > best.0 {
            best = (value, next.clone());
        }
        recent.push_front(value);
        recent.truncate(10);
        (weights, slope) = (next, next_slope);
    }
    best.1
}

/// How `weights`, restored every period, do from `start` under its fees and listing rules.
pub(super) fn follow<'a>(
    weights: &[f64],
    start: &Portfolio,
    periods: impl Iterator<Item = (&'a [f64], &'a [bool])>,
) -> (Record, Account) {
    let (mut listing, fee) = (start.listing.clone(), start.settings.fee);
    let target = |listing: &Listing| listing.restrict(weights).or_else(|| listing.equal_shares());
    let (rule, mut index) = (&start.book.rule, start.book.index.clone());
    let mut account = Account::new(&target(&listing).unwrap_or_default(), start.settings.capital);
    let mut record = Record::default();
    for (relatives, quoted) in periods {
        rule.trade(&mut index, &listing, fee);
        let traded = target(&listing).map_or(0.0, |target| account.trade(&target, &listing, fee));
        index.grow(relatives);
        let growth = account.grow(relatives) * (1.0 - fee * traded);
        record.add(growth, traded / 2.0, account.ratio_to(&index));
        listing.observe(relatives, quoted);
    }
    (record, account)
}
