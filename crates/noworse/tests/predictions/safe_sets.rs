//! The guard is exact: it spends all that it may, and no more.

use noworse::{Guard, LabelRange, LossKind, Options, Request, Row};

use crate::textbook::{self, ALL, excess, worst_label};

fn guarded(options: &Options, baseline: &[f64], proposal: &[f64]) -> Vec<f64> {
    let request = Request::new(Row::default()).baselines(baseline);
    Guard::new(options.clone())
        .unwrap()
        .predict_with("a", request, proposal)
        .unwrap()
        .values()
        .to_vec()
}

fn far_apart(loss: LossKind) -> [(Vec<f64>, Vec<f64>); 2] {
    match loss {
        LossKind::Logistic => [(vec![0.3], vec![0.99]), (vec![0.3], vec![0.001])],
        LossKind::Softmax => [
            (vec![0.5, 0.3, 0.2], vec![0.01, 0.01, 0.98]),
            (vec![0.1, 0.1, 0.8], vec![0.5, 0.49, 0.01]),
        ],
        _ => [(vec![10.0], vec![19.0]), (vec![10.0], vec![1.0])],
    }
}

#[test]
fn the_worst_label_takes_the_whole_budget() {
    for loss in ALL {
        for (alpha, allowance, range) in [
            (0.01, 0.3, None),
            (0.5, 0.002, None),
            (0.01, 0.3, Some((0.0, 20.0))),
            (0.0, 0.3, Some((0.0, 20.0))),
        ] {
            let label_range = range
                .filter(|_| !matches!(loss, LossKind::Logistic | LossKind::Softmax))
                .map(|(low, high)| LabelRange { low, high });
            let options = Options { alpha, allowance, label_range, ..textbook::options(loss, 1.0) };
            for (baseline, proposal) in far_apart(loss) {
                let prediction = guarded(&options, &baseline, &proposal);
                let worst = excess(
                    &options,
                    &prediction,
                    &baseline,
                    worst_label(&options, &prediction, &baseline),
                );
                assert!(
                    worst <= allowance && worst > 0.995 * allowance,
                    "{loss}, α {alpha}, {range:?}: {worst} at {prediction:?}"
                );
            }
        }
    }
}

#[test]
fn with_no_slack_the_baseline_is_served_bit_for_bit() {
    for loss in ALL {
        let options = Options { alpha: 0.0, ..textbook::options(loss, 1.0) };
        for (baseline, proposal) in far_apart(loss) {
            assert_eq!(guarded(&options, &baseline, &proposal), baseline, "{loss}");
        }
    }
}

#[test]
fn with_ample_budget_the_proposal_is_served_bit_for_bit() {
    for loss in ALL {
        let options = Options { allowance: 1e200, ..textbook::options(loss, 1.0) };
        for (baseline, proposal) in far_apart(loss) {
            assert_eq!(guarded(&options, &baseline, &proposal), proposal, "{loss}");
        }
    }
}

#[test]
fn a_baseline_outside_the_label_range_moves_in_for_free() {
    let options = Options {
        alpha: 0.0,
        label_range: Some("0:".parse().unwrap()),
        ..Options::new(LossKind::Squared)
    };
    assert_eq!(guarded(&options, &[-5.0], &[-9.0]), [0.0]);
}

#[test]
fn a_faulty_proposal_becomes_the_baseline_and_is_counted() {
    let mut guard =
        Guard::new(Options { allowance: 100.0, ..Options::new(LossKind::Logistic) }).unwrap();
    for (id, proposal) in [("a", f64::NAN), ("b", 1.5), ("c", f64::NEG_INFINITY)] {
        assert_eq!(guard.predict(id, 0.25, proposal), Ok(0.25));
    }
    assert_eq!(guard.summary().faulty_proposals, 3);
}

#[test]
fn class_probabilities_are_rescaled_if_they_nearly_sum_to_one() {
    let options = Options { alpha: 0.0, ..textbook::options(LossKind::Softmax, 1.0) };
    let served = guarded(&options, &[0.5, 0.3, 0.2005], &[0.5, 0.3, 0.2]);
    assert!((served.iter().sum::<f64>() - 1.0).abs() < 1e-15);
    let request = Request::new(Row::default()).baselines(&[0.5, 0.3, 0.21]);
    assert!(Guard::new(options).unwrap().predict_with("a", request, &served).is_err());
}

#[test]
fn each_gradient_is_the_slope_of_its_loss() {
    for loss in ALL {
        let options = textbook::options(loss, 1.0);
        let function = options.terms().unwrap().loss;
        for ((point, _), y) in far_apart(loss).into_iter().zip([0.0, 1.0]) {
            for output in 0..point.len() {
                let mut nudged = point.clone();
                nudged[output] += 1e-7;
                let rise =
                    textbook::loss(&options, &nudged, y) - textbook::loss(&options, &point, y);
                assert!(
                    (function.gradient(&point, output, y) - rise / 1e-7).abs() < 1e-4,
                    "{loss}"
                );
            }
        }
    }
}
