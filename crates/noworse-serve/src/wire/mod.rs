//! Reads the JSON of requests into rows for the engine. A bad row spoils no other.

mod labels;
mod requests;
mod rows;
mod values;

use noworse_io::{ModelFile, RowReader};
use parking_lot::Mutex;

pub use labels::{LabelRow, LearnRequest};
pub use requests::PredictRequest;
pub use rows::{EchoedFields, decode, decode_object, with_nan_as_null};
pub use values::MAX_TEXT;
#[cfg(test)]
pub use {labels::FIELDS as LEARN_FIELDS, requests::FIELDS as PREDICT_FIELDS};

/// How one model reads its rows. None of it changes, so rows are read without the model's lock.
pub struct RequestReader {
    batch_limit: usize,
    /// The classes, or the quantiles' levels.
    outputs: Vec<String>,
    has_quantiles: bool,
    challengers: Vec<String>,
    rows: RowReader,
    /// Copies of `rows` that no request is using.
    idle: Mutex<Vec<RowReader>>,
}

impl RequestReader {
    pub fn new(file: &ModelFile, batch_limit: usize) -> noworse::Result<Self> {
        let options = file.model.options();
        Ok(Self {
            batch_limit,
            outputs: options.output_names(),
            has_quantiles: !options.quantiles.is_empty(),
            challengers: options.challengers.clone(),
            rows: file.row_reader()?,
            idle: Mutex::default(),
        })
    }
}
