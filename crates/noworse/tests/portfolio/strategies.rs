//! The strategies and the comparisons, on markets whose answers are known.

use super::floor::wild_prices;
use super::*;

/// Cover's example: cash, and a stock that doubles and halves by turns.
fn seesaw(periods: usize) -> Table {
    table(&(0..=periods).map(|day| [1.0, [1.0, 2.0][day % 2]]).collect::<Vec<_>>())
}

#[test]
fn the_first_step_follows_each_paper() {
    let in_b = |strategy| run(seesaw(1), &options(strategy, 0.0, 0.0)).summary.next_weights["B"];
    // The gradient of log wealth at equal weights is (2/3, 4/3).
    assert_near(in_b(Strategy::Eg), 1.0 / (1.0 + (-0.05_f64 * 2.0 / 3.0).exp()), 1e-12);
    assert_near(in_b(Strategy::Ogd), 0.5 + 0.5_f64.sqrt() / 3.0, 1e-12);
    assert_near(in_b(Strategy::Ons), 13.0 / 44.0, 1e-10);
    assert_near(in_b(Strategy::Up), 5.0 / 9.0, 0.01);
    assert_eq!([Strategy::Crp, Strategy::Olmar, Strategy::Pamr].map(in_b), [0.5, 0.0, 0.0]);
}

#[test]
fn the_comparisons_are_right_on_the_seesaw() {
    let summary = run(seesaw(20), &options(Strategy::Crp, 0.8, 0.0)).summary;
    let (best, crp) = (summary.best_mix.unwrap(), 1.125_f64.powi(10));
    assert_near(best.performance.wealth, crp, 1e-9);
    assert_near(summary.unguarded.wealth, crp, 1e-12);
    assert_near(summary.trivial_rival.wealth, 0.8 + 0.2 * crp, 1e-12);
    assert_near(summary.trivial_rival.log_wealth, (0.8 + 0.2 * crp).ln(), 1e-12);
    assert_near(summary.unguarded.max_drawdown, 0.25, 1e-12);
    // Returns of +50% and −25% by turns: a mean of 1/8, and deviations of 3/8.
    let sharpe = (252.0_f64 * 19.0 / 20.0).sqrt() / 3.0;
    assert_near(summary.unguarded.sharpe.unwrap(), sharpe, 1e-12);
}

#[test]
fn the_best_mix_is_kellys_bet_and_shuns_a_loser() {
    let relatives = [[1.0, 2.0, 0.9], [1.0, 2.0, 0.9], [1.0, 2.0, 0.9], [1.0, 1e-9, 0.9]];
    let options = Options { relatives: Some(true), ..Options::default() };
    let weights = run(table(&relatives), &options).summary.best_mix.unwrap().weights;
    assert_near(weights["B"], 0.5, 1e-5);
    assert!(!weights.contains_key("C"));
}

#[test]
fn the_mix_follows_reversion_only_while_it_pays_its_fees() {
    let ripple: Vec<_> = (0..500).map(|day| [1.0, [1.0, 1.01][day % 2]]).collect();
    let wealth =
        |strategy, fee| run(table(&ripple), &options(strategy, 0.0, fee)).summary.guarded.wealth;
    assert!(wealth(Strategy::Mix, 0.0) > 0.95 * wealth(Strategy::Pamr, 0.0));
    assert!(wealth(Strategy::Mix, 0.01) > 0.95 && wealth(Strategy::Pamr, 0.01) < 0.01);
}

#[test]
fn weights_depend_on_earlier_prices_only() {
    for (seed, strategy) in (0..).zip(Strategy::ALL) {
        let (prices, options) = (wild_prices(seed), options(strategy, 0.8, 0.01));
        let whole = run(table(&prices), &options).ledger;
        for rows in [1, 2, 7, 30] {
            let next = run(table(&prices[..rows]), &options).portfolio.next_weights();
            assert_eq!(next, whole[rows - 1].weights, "{strategy}");
        }
    }
}
