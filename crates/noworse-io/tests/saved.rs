//! Files that a release has stored must open, whole, in every later one. Each file in `saved/` was
//! written by the command at the version in its name, and must never be written again.

use std::path::Path;

use noworse::portfolio::Portfolio;
use noworse::tuner::Tuner;
use noworse::{Features, Learned, Request};
use noworse_io::ModelFile;
use noworse_io::store::{self, Saved};

fn load<T: Saved>(name: &str) -> T {
    store::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved").join(name)).unwrap()
}

/// It replayed 300 rows of `y = b + 2x`, plus 3 in the shop `elm`, and then predicted the id `a`.
#[test]
fn a_model_of_version_1_keeps_its_learning_and_its_pending_prediction() {
    let mut file: ModelFile = load("v1.model");
    assert_eq!((file.model.ledger(false).0.labelled, file.model.summary().pending), (300, 1));
    assert_eq!(file.schema.roles.baseline.as_deref(), Some("b"));
    assert_eq!(file.model.learn("a", 15.0), Ok(Learned::Settled));
    assert_eq!(file.model.summary().baseline_loss, 25.0);
    for (shop, expected) in [("elm", 17.0), ("oak", 14.0)] {
        let mut features = Features::new();
        features.number("x", 2.0).category("shop", shop);
        let prediction = file.model.preview(&Request::new(&features).baseline(10.0)).unwrap();
        assert!((prediction.value() - expected).abs() < 1.0, "{shop}: {prediction:?}");
    }
}

#[test]
fn a_tuner_of_version_1_keeps_its_open_round() {
    let mut tuner: Tuner = load("v1.tuner");
    assert_eq!(tuner.pending().map(|trial| trial.id), Some(2));
    tuner.tell(2, 1.0).unwrap();
}

#[test]
fn a_portfolio_of_version_1_keeps_its_weights() {
    let weights = load::<Portfolio>("v1.portfolio").next_weights();
    assert_eq!(weights.len(), 2);
}
