//! Readers, writers and saved files for noworse, and the jobs that join them to the engine.
//!
//! A row flows from a [`sheet`] or a sparse format, through its [`Schema`], into the model, and
//! out to a predictions file. [`Replay`], [`predict`], [`learn`] and [`audit`] are those flows.

mod error;
pub mod escape;
mod files;
mod input;
mod jobs;
mod model_file;
mod model_path;
mod pipeline;
mod predictions;
pub mod prices;
mod rows;
mod schema;
mod settings;
pub mod sheet;
mod sparse;
pub mod store;
mod text;
pub mod tuning;

pub use error::{Error, Numbering, Place, Result};
pub use input::Format;
pub use jobs::{
    Audited, CallIds, Learning, Predicting, Rejected, Replay, Replayed, Watcher, audit, learn,
    look_at_table, predict, predict_table,
};
pub use model_file::ModelFile;
pub use model_path::{FileVersion, ModelPath, Savings};
pub use predictions::{Destination, Finished};
pub use rows::{
    Arguments, Attached, CanonicalNames, FieldEncoder, LabelReader, RefusedRow, RowReader,
    RowRoles, Spelled, push_part,
};
pub use schema::{Column, Kind, Roles, Schema, split_names};
pub use settings::Settings;
pub use sparse::{DENSE_LIMIT, read_libsvm};
