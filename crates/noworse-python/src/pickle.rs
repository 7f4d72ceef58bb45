//! The state of objects that have no file of their own, as bytes for `pickle`.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

pub fn encode(state: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(state, &mut bytes).expect("state serialises into memory");
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(bytes).map_err(|error| {
        noworse_io::Error::Saved { file: "the pickle".to_owned(), message: error.to_string() }
            .into()
    })
}
