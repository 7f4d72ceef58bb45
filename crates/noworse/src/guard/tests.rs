//! The guard's parts, each against figures that are worked out by hand.

use super::sharing::Sharing;
use super::*;
use crate::{LabelRange, Loss};

fn terms(loss: Loss, alpha: f64, allowance: f64) -> Terms {
    Terms { loss, promise: Promise::new(alpha, allowance, None).unwrap(), range: loss.domain() }
}

/// Guards a move from 10 to `proposal`, and reserves its risk.
fn issue(account: &mut Account, terms: Terms, proposal: f64) -> IssuedPrediction {
    let (baseline, proposal) = (Point::One(10.0), Point::One(proposal));
    let mut issued = IssuedPrediction { baseline, proposal, weight: 1.0, ..Default::default() };
    let ask = account.guard(terms, &mut issued);
    account.open(&issued, ask);
    issued
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 1e-4 * expected.abs(), "{value} is not {expected}");
}

#[test]
fn a_move_risks_what_its_worst_label_costs() {
    assert_near(terms(Loss::Squared, 0.01, 0.0).risk(&[12.0], &[10.0], 3.0), 3.0 * 4.0 * 101.0);
    assert_near(terms(Loss::Absolute, 0.01, 0.0).risk(&[12.0], &[10.0], 1.0), 2.0);
    assert_near(terms(Loss::Quantile(0.9), 0.01, 0.0).risk(&[8.0], &[10.0], 1.0), 1.8);
    let range = LabelRange { low: 0.0, high: 20.0 };
    let bounded = Terms { range, ..terms(Loss::Squared, 0.01, 0.0) };
    assert_near(bounded.risk(&[12.0], &[10.0], 1.0), 144.0 - 101.0);
    assert_eq!(bounded.risk(&[10.0], &[10.0], 1.0), 0.0);
}

#[test]
fn a_reservation_holds_the_budget_until_its_label_comes() {
    let terms = terms(Loss::Absolute, 0.1, 3.0);
    let mut account = Account::new(terms.promise);
    let first = issue(&mut account, terms, 15.0);
    assert_near(first.prediction[0], 13.0);
    assert_near(first.share, 0.6);
    assert_near(issue(&mut account, terms, 15.0).prediction[0], 10.0);
    account.settle(&first, first.losses(terms, 20.0));
    assert_near(account.budget.free(), 3.0 + 11.0 - 7.0);
    assert_near(account.proposal_loss, 5.0);
}

#[test]
fn after_a_revision_overdraws_it_the_baseline_is_served_until_it_is_repaid() {
    let terms = terms(Loss::Absolute, 0.1, 2.0);
    let mut account = Account::new(terms.promise);
    let first = issue(&mut account, terms, 11.0);
    account.settle(&first, first.losses(terms, 11.0));
    let second = issue(&mut account, terms, 13.0);
    account.settle(&second, second.losses(terms, 10.0));
    account.revise(first.losses(terms, 11.0), first.losses(terms, 10.0));
    assert_near(account.budget.balance(), -2.0);
    assert_eq!(account.violations_by(Unreserved::Revised), 1);
    let third = issue(&mut account, terms, 13.0);
    assert_eq!(third.prediction[0], 10.0);
    account.settle(&third, third.losses(terms, 40.0));
    assert_near(issue(&mut account, terms, 13.0).prediction[0], 11.0);
}

#[test]
fn the_cap_forgets_savings_above_it() {
    let mut budget = Budget::new(Promise::new(0.1, 0.0, Some(5.0)).unwrap());
    budget.book(0.0, 100.0);
    assert_eq!(budget.balance(), 5.0);
    budget.book(17.0, 10.0);
    assert_eq!((budget.balance(), budget.free(), budget.violations()), (-1.0, 0.0, 1));
}

#[test]
fn small_reservations_are_not_lost_beside_a_vast_one() {
    let mut budget = Budget::new(Promise::new(0.0, 1e20, None).unwrap());
    budget.reserve(1e19);
    budget.reserve(1.0);
    budget.release(1e19);
    assert!(budget.reserved() >= 1.0);
    budget.release(1.0);
    assert_eq!(budget.reserved(), 0.0);
}

#[test]
fn the_first_of_a_usual_batch_leaves_room_for_the_rest() {
    let mut sharing = Sharing::default();
    assert_eq!(sharing.part(12.0, 0, 1.0), 12.0);
    (0..4).for_each(|_| sharing.issued(1.0));
    sharing.settled();
    assert_eq!(sharing.part(12.0, 0, 1.0), 3.0);
}
