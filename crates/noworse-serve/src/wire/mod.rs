//! Reads the JSON of requests into rows for the engine. A bad row spoils no other.

mod labels;
mod requests;
mod rows;
mod values;

use noworse_io::{ModelFile, RowReader};
use parking_lot::Mutex;

pub use labels::{LabelRow, Labels};
pub use requests::Requests;
pub use rows::{Echo, decode, decode_object, leniently};
pub use values::MAX_TEXT;

/// How one model reads its rows. None of it changes, so rows are read without the model's lock.
pub struct Reader {
    batch_limit: usize,
    classes: Vec<String>,
    challengers: Vec<String>,
    rows: RowReader,
    /// Copies of `rows` that no request is using.
    idle: Mutex<Vec<RowReader>>,
}

impl Reader {
    pub fn new(file: &ModelFile, batch_limit: usize) -> noworse::Result<Self> {
        let options = file.model.options();
        Ok(Self {
            batch_limit,
            classes: options.classes.clone(),
            challengers: options.challengers.clone(),
            rows: RowReader::new(file)?,
            idle: Mutex::default(),
        })
    }
}
