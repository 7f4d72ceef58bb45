//! Reads the JSON of requests into rows for the engine. A bad row spoils no other.

mod labels;
mod questions;
mod rows;
mod values;

use noworse_io::sheet::TimeStyle;
use noworse_io::{FieldEncoder, LabelReader, ModelFile, Roles};
use parking_lot::Mutex;

pub use labels::Labels;
pub use questions::{Question, Questions};
pub use rows::{Echo, decode, decode_object, leniently};
pub use values::MAX_TEXT;

/// How one model reads its rows. None of it changes, so rows are read without the model's lock.
pub struct Reader {
    batch_limit: usize,
    roles: Roles,
    classes: Vec<String>,
    challengers: Vec<String>,
    times: TimeStyle,
    labels: LabelReader,
    encoder: FieldEncoder,
    idle_encoders: Mutex<Vec<FieldEncoder>>,
}

impl Reader {
    pub fn new(file: &ModelFile, batch_limit: usize) -> noworse::Result<Self> {
        let options = file.model.options();
        Ok(Self {
            batch_limit,
            roles: file.schema.roles.clone(),
            classes: options.classes.clone(),
            challengers: options.challengers.clone(),
            times: TimeStyle::ordered(file.schema.date_order),
            labels: file.label_reader()?,
            encoder: file.field_encoder(),
            idle_encoders: Mutex::default(),
        })
    }
}
