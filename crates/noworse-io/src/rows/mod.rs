//! Turns cells into the engine's rows: features by their columns' kinds, labels, ids and times.

mod address;
mod batch;
mod derived;
mod fields;
mod guess;
mod labels;
mod roles;
mod table;

pub use address::{Spelled, push_part};
pub(crate) use batch::{Batch, Strings};
pub use fields::FieldEncoder;
pub(crate) use guess::{Shown, feature_columns, guess_loss};
pub use labels::LabelReader;
pub(crate) use labels::Style;
pub(crate) use roles::{joined, names_in};
pub use table::Attached;
pub(crate) use table::{Purpose, TableEncoder};
