//! Fees, listings, the order of days, and target weights.

use super::*;

fn unguarded(fee: f64) -> Options {
    Options { floor: Some(0.0), fee: Some(fee), ..Options::default() }
}

#[test]
fn a_switch_pays_the_fee_on_both_sides() {
    let options = Options { capital: Some(1000.0), ..unguarded(0.01) };
    let weights = table(&[[1.0, 0.0], [0.0, 1.0]]);
    let ledger = try_run(table(&[[5.0, 5.0]; 3]), Some(weights), &options, None).unwrap().ledger;
    assert_eq!(ledger[0].wealth, 1000.0);
    assert_near(ledger[1].wealth, 1000.0 * 0.99 / 1.01, 1e-14);
    assert_near(ledger[1].fees, 1000.0 - ledger[1].wealth, 1e-12);
}

#[test]
fn a_rebalanced_index_pays_the_same_fees() {
    let options = Options { index: Some("rebalanced".into()), ..options(Strategy::Crp, 0.8, 0.01) };
    let summary = run(table(&[[1.0, 1.0], [3.0, 1.0], [3.0, 1.0]]), &options).summary;
    // From 1.5 and 0.5, a trade of 1 in all is left to make, whatever the fee takes.
    assert_near(summary.index_wealth, 1.99, 1e-14);
    assert_near(summary.guarded.wealth, 1.99, 1e-14);
}

#[test]
fn a_late_asset_waits_and_a_halted_one_is_frozen_until_it_is_delisted() {
    let prices = [[30.0, 8.0, EMPTY], [31.0, EMPTY, 5.0], [32.0, EMPTY, 6.0], [64.0, EMPTY, 6.0]];
    let options = Options { delist_after: Some(2), ..options(Strategy::Crp, 0.0, 0.0) };
    let ledger = run(table(&prices), &options).ledger;
    assert_eq!(ledger[0].weights, [0.5, 0.5, 0.0]);
    assert_near(ledger[1].weights[1] * ledger[0].wealth, 0.5, 1e-14);
    assert_near(ledger[1].weights[2], ledger[1].weights[0], 1e-14);
    assert_eq!(ledger[2].weights, [0.5, 0.0, 0.5]);
    // The index sells B too, and buys more of the one asset that it still holds.
    assert_near(ledger[1].index_wealth, 0.5 * 32.0 / 30.0 + 0.5, 1e-14);
    assert_near(ledger[2].index_wealth, 2.0 * ledger[1].index_wealth, 1e-14);
}

#[test]
fn the_move_over_a_halt_cannot_be_dodged() {
    let prices = table(&[[1.0, 10.0], [1.0, EMPTY], [1.0, 1.0]]);
    let weights = table(&[[0.0, 1.0], [1.0, 0.0]]);
    let summary = try_run(prices, Some(weights), &unguarded(0.0), None).unwrap().summary;
    assert_near(summary.guarded.wealth, 0.1, 1e-14);
    assert_eq!(summary.halted_periods, 1);
}

#[test]
fn newest_first_and_empty_rows_change_nothing() {
    let mut prices = vec![[1.0, 2.0], [1.5, 1.0], [1.2, 3.0], [2.0, 2.0]];
    let clean = run(table_on(1.., &prices), &Options::default());
    prices.reverse();
    prices.insert(1, [EMPTY; 2]);
    assert_eq!(run(table_on([4, 9, 3, 2, 1], &prices), &Options::default()).summary, clean.summary);
}

#[test]
fn bad_prices_are_refused_by_asset_and_day() {
    let refuse = |days: [usize; 4], b: [f64; 4]| {
        refusal(try_run(table_on(days, &b.map(|b| [1.0, b])), None, &Options::default(), None))
    };
    let days = [1, 2, 3, 4];
    assert!(refuse(days, [1.0, -2.0, 1.0, 1.0]).starts_with("the price of B on day 2 must"));
    assert!(refuse(days, [1.0, 1.0, f64::INFINITY, 1.0]).starts_with("the price of B on day 3"));
    assert!(refuse(days, [1.0, 0.0, EMPTY, 3.0]).contains("B on day 4 must be 0 or empty"));
    assert_eq!(refuse([1, 3, 2, 4], [1.0; 4]), "day 2 is out of order: it follows 3");
    assert_eq!(refuse([4, 2, 3, 1], [1.0; 4]), "day 3 is out of order: it follows 2");
    assert_eq!(refuse([1, 2, 2, 3], [1.0; 4]), "day 2 is repeated");
}

#[test]
fn relatives_and_prices_give_one_result() {
    let prices = run(table(&[[1.0, 4.0], [2.0, 2.0], [1.0, 8.0], [0.0, 4.0]]), &Options::default());
    let options = Options { relatives: Some(true), ..Options::default() };
    assert_eq!(run(table(&[[2.0, 0.5], [0.5, 4.0], [0.0, 0.5]]), &options).ledger, prices.ledger);
}

#[test]
fn a_target_with_a_day_is_held_after_that_day() {
    let prices = table_on([10, 20, 30, 40, 50], &[[1.0, 1.0]; 5]);
    let weights = table_on([20, 35, 50], &[[1.0, EMPTY], [0.0, 1.0], [0.25, 0.75]]);
    let result = try_run(prices, Some(weights), &unguarded(0.0), None).unwrap();
    let in_a: Vec<_> = result.ledger.iter().map(|row| row.weights[0]).collect();
    assert_eq!(in_a, [0.5, 1.0, 1.0, 0.0]);
    assert_eq!(result.portfolio.next_weights(), [0.25, 0.75]);
}

#[test]
fn unusable_targets_and_indexes_are_refused() {
    let prices = || table(&[[1.0, EMPTY], [1.0, 1.0], [1.0, 1.0], [1.0, 1.0]]);
    let target = |weights| refusal(try_run(prices(), Some(weights), &Options::default(), None));
    assert!(target(table(&[[1.5, -0.5]])).contains("weight of B in row 1 must be 0 or more"));
    assert!(target(table(&[[0.5, 0.2]])).contains("sum of the weights in row 1"));
    assert!(target(table(&[[0.5, 0.5]; 2])).contains("one for each period (3)"));
    assert!(target(table(&[[0.5, 0.25, 0.25]])).contains("\"C\""));
    let index = |index: &str| {
        let options = Options { index: Some(index.into()), ..Options::default() };
        refusal(try_run(prices(), None, &options, None))
    };
    assert!(index("SP500").contains("no asset has that name"));
    assert!(index("A=-1").contains("positive"));
    let options = Options { index: Some("b".into()), ..Options::default() };
    let unpriced = try_run(table(&[[1.0, EMPTY]; 3]), None, &options, None);
    assert!(refusal(unpriced).contains("on no day do all of its assets have a price"));
}

#[test]
fn a_market_that_goes_to_zero_leaves_nothing_to_hold() {
    let summary = run(table(&[[1.0, 2.0], [0.0, 0.0], [0.0, 0.0]]), &Options::default()).summary;
    assert_eq!((summary.guarded.wealth, summary.guarded.min_ratio), (0.0, 1.0));
    assert!(summary.violations == 0 && summary.next_weights.values().all(|&w| w == 0.0));
}
