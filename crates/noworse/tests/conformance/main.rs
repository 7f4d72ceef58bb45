//! One suite that every learner, conservative algorithm and bandit passes.

mod bandits;
mod players;
mod problem;
mod promise;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The state as it is saved.
fn bytes(state: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(state, &mut bytes).unwrap();
    bytes
}

/// The state after a trip through CBOR and another through JSON.
fn reloaded<T: Serialize + DeserializeOwned>(state: &T) -> T {
    let state: T = ciborium::from_reader(bytes(state).as_slice()).unwrap();
    serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap()
}
