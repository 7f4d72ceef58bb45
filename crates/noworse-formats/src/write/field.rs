//! The values that a written table holds.

/// The type of a written column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// 64-bit floats.
    Number,
    /// UTF-8 text.
    Text,
}

/// One value of a written row. `None` is an empty cell, or null.
#[derive(Debug, Clone, Copy)]
pub enum Field<'a> {
    /// For a [`ColumnType::Number`].
    Number(Option<f64>),
    /// For a [`ColumnType::Text`].
    Text(Option<&'a str>),
}
