//! Arrow arrays as columns of cells.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, Int32Array, StringArray, make_array};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use noworse::Span;

use crate::cell::{Cell, Text};

/// Batches have about this many cells, so that one fits in a core's cache.
const BATCH_CELLS: usize = 1 << 15;

/// How many rows to read at a time from a table this wide. It is a multiple of 128, at which
/// Parquet unpacks its bit-packed values faster.
pub fn batch_rows(columns: usize) -> usize {
    (BATCH_CELLS / columns.max(1)).clamp(128, 8192).next_multiple_of(128)
}

/// A column in one of the few types that are read directly.
#[derive(Debug, Clone)]
pub(super) struct Column {
    array: ArrayRef,
    is_date: bool,
    /// For a dictionary-encoded column, its strings. `array` then holds the codes.
    list: Option<Box<Self>>,
}

impl Column {
    /// Converts an array, or gives `None` for a type that has no one value a row.
    pub fn new(array: &ArrayRef) -> Result<Option<Self>, ArrowError> {
        use DataType::*;
        let array = match array.data_type() {
            Null | Boolean | Float32 | Float64 | Int32 | Int64 | Utf8 | LargeUtf8 | Utf8View => {
                array.clone()
            }
            Int8 | Int16 | UInt8 | UInt16 | UInt32 => cast(array, &Int64)?,
            UInt64 => Some(cast(array, &Int64)?)
                .filter(|signed| signed.null_count() == array.null_count())
                .map_or_else(|| cast(array, &Utf8), Ok)?,
            Float16 => cast(array, &Float64)?,
            // By way of text, a decimal gives the same number as in a CSV file.
            Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) | Time32(_)
            | Time64(_) => cast(array, &Utf8)?,
            Duration(_) => cast(&cast(array, &Duration(TimeUnit::Microsecond))?, &Int64)?,
            FixedSizeBinary(16) => {
                let uuids = array
                    .as_fixed_size_binary()
                    .iter()
                    .map(|bytes| Some(uuid(bytes?.try_into().ok()?)));
                Arc::new(uuids.collect::<StringArray>())
            }
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => cast(array, &LargeBinary)?,
            // The values count from 1970 in UTC whatever the zone, so it is dropped, not applied.
            Timestamp(unit, Some(_)) => {
                return Self::new(&make_array(
                    array.to_data().into_builder().data_type(Timestamp(*unit, None)).build()?,
                ));
            }
            Timestamp(_, None) | Date32 | Date64 => {
                let is_date = !matches!(array.data_type(), Timestamp(..));
                return Ok(Some(Self {
                    array: cast(array, &Timestamp(TimeUnit::Microsecond, None))?,
                    is_date,
                    list: None,
                }));
            }
            Dictionary(_, values)
                if matches!(**values, Utf8 | LargeUtf8 | Utf8View | LargeBinary) =>
            {
                let dictionary = array.as_any_dictionary();
                let list = Self::new(dictionary.values())?.map(Box::new);
                return Ok(Some(Self {
                    array: cast(dictionary.keys(), &Int32)?,
                    is_date: false,
                    list,
                }));
            }
            Dictionary(_, values) => return Self::new(&cast(array, values)?),
            _ => return Ok(None),
        };
        Ok(Some(Self { array, is_date: false, list: None }))
    }

    pub fn rows(&self) -> usize {
        self.array.len()
    }

    /// Whether both are the very same memory.
    pub fn is_same(&self, other: &Self) -> bool {
        self.array.to_data().ptr_eq(&other.array.to_data())
    }

    /// Its codes and the strings that they stand for, if it is stored so.
    pub fn dictionary(&self) -> Option<(&Int32Array, &Self)> {
        self.list.as_deref().map(|list| (self.array.as_primitive(), list))
    }

    /// Its values, if they are 64-bit floats and none is null.
    #[inline]
    pub fn floats(&self) -> Option<&[f64]> {
        let array = self.array.as_primitive_opt::<Float64Type>()?;
        (array.null_count() == 0).then(|| array.values().as_ref())
    }

    #[inline(never)]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        let mut found = Cell::Missing;
        self.each(row..row + 1, |_, cell| found = cell);
        found
    }

    /// Calls `each` with the index and cell of every row in `rows`.
    #[inline(always)]
    pub fn each<'a>(&'a self, rows: std::ops::Range<usize>, mut each: impl FnMut(usize, Cell<'a>)) {
        let array = self.array.as_ref();
        macro_rules! run {
            ($array:expr, |$values:ident, $row:ident| $cell:expr) => {{
                let $values = $array;
                let nulls = array.nulls();
                for $row in rows {
                    let is_null = nulls.is_some_and(|nulls| nulls.is_null($row));
                    each($row, if is_null { Cell::Missing } else { $cell });
                }
            }};
        }
        macro_rules! bytes {
            ($array:expr) => {
                run!($array, |strings, row| {
                    let (start, end) = (
                        strings.value_offsets()[row] as usize,
                        strings.value_offsets()[row + 1] as usize,
                    );
                    Cell::Text(Text::prefix(&strings.value_data()[start..], end - start))
                })
            };
        }
        match array.data_type() {
            DataType::Float64 => run!(
                array.as_primitive::<Float64Type>().values(),
                |values, row| Cell::Number(values[row])
            ),
            DataType::Float32 => run!(
                array.as_primitive::<Float32Type>().values(),
                |values, row| Cell::Number(values[row].into())
            ),
            DataType::Int64 => {
                run!(array.as_primitive::<Int64Type>().values(), |values, row| Cell::Integer(
                    values[row]
                ))
            }
            DataType::Int32 => {
                run!(array.as_primitive::<Int32Type>().values(), |values, row| match &self.list {
                    Some(list) => list.cell(values[row] as usize),
                    None => Cell::Integer(values[row].into()),
                })
            }
            DataType::Boolean => {
                run!(array.as_boolean(), |values, row| Cell::Bool(values.value(row)))
            }
            DataType::Utf8 => bytes!(array.as_string::<i32>()),
            DataType::LargeUtf8 => bytes!(array.as_string::<i64>()),
            DataType::LargeBinary => bytes!(array.as_binary::<i64>()),
            DataType::Utf8View => {
                let strings = array.as_string_view();
                let raw = strings.views().inner().as_slice();
                run!(strings.views(), |views, row| match views[row] as u32 as usize {
                    length @ ..=12 => Cell::Text(Text::prefix(&raw[16 * row + 4..], length)),
                    _ => strings.value(row).into(),
                });
            }
            DataType::Timestamp(..) => {
                run!(array.as_primitive::<TimestampMicrosecondType>().values(), |values, row| {
                    if self.is_date {
                        Cell::Date(values[row] - values[row] % Span::DAY)
                    } else {
                        Cell::Time(values[row])
                    }
                })
            }
            _ => rows.for_each(|row| each(row, Cell::Missing)),
        }
    }
}

/// Sixteen bytes in the usual spelling of a UUID, unless they are text as they are.
fn uuid(bytes: [u8; 16]) -> String {
    if let Some(text) = str::from_utf8(&bytes).ok().filter(|text| !text.contains(char::is_control))
    {
        return text.to_owned();
    }
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// Writes a column to every `stride`-th place of `out`.
#[inline(always)]
pub(super) fn scatter<T: Copy, U>(column: &[T], out: &mut [U], stride: usize, of: impl Fn(T) -> U) {
    let (fours, rest) = column.as_chunks::<4>();
    let mut at = 0;
    for values in fours {
        let out = &mut out[at..=at + 3 * stride];
        [out[0], out[stride], out[2 * stride], out[3 * stride]] = values.map(&of);
        at += 4 * stride;
    }
    rest.iter().enumerate().for_each(|(i, &value)| out[at + i * stride] = of(value));
}

#[cfg(test)]
mod tests {
    #[test]
    fn sixteen_bytes_of_text_are_no_uuid() {
        assert_eq!(super::uuid(*b"order-0000000001"), "order-0000000001");
        assert_eq!(super::uuid([0; 16]), "00000000-0000-0000-0000-000000000000");
    }
}
