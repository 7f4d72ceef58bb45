//! Arrow arrays as columns of cells, and Parquet files as Arrow arrays.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, RecordBatchReader, make_array};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, Schema, TimeUnit};
use noworse::Span;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::{Cell, Text};

/// Batches have about this many cells, so that one fits in a core's cache.
const BATCH_CELLS: usize = 1 << 15;

/// How many rows to take at a time from a table this wide.
pub(super) fn batch_rows(columns: usize) -> usize {
    (BATCH_CELLS / columns.max(1)).clamp(128, 8192)
}

/// Opens a Parquet file, and gives its number of rows too.
pub(super) fn open_parquet(
    file: File,
) -> Result<(Box<dyn RecordBatchReader + Send>, u64), ArrowError> {
    let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    // A view holds a short string in place, so dictionary pages decode without a copy of each.
    let viewed = |field: &Arc<Field>| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => {
            Arc::new(Field::clone(field).with_data_type(DataType::Utf8View))
        }
        _ => field.clone(),
    };
    let schema = Schema::new(plain.schema().fields().iter().map(viewed).collect::<Vec<_>>());
    let (columns, rows) = (schema.fields().len(), plain.metadata().file_metadata().num_rows());
    let metadata = ArrowReaderMetadata::try_new(
        plain.metadata().clone(),
        ArrowReaderOptions::new().with_schema(schema.into()),
    )?;
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
        .with_batch_size(batch_rows(columns))
        .build()?;
    Ok((Box::new(reader), rows.max(1) as u64))
}

/// A column in one of the few types that are read directly.
#[derive(Debug, Clone)]
pub(super) struct Column {
    array: ArrayRef,
    is_date: bool,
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
                }));
            }
            Dictionary(_, values) if matches!(**values, Utf8 | LargeUtf8) => {
                cast(array, &Utf8View)?
            }
            Dictionary(_, values) => return Self::new(&cast(array, values)?),
            _ => return Ok(None),
        };
        Ok(Some(Self { array, is_date: false }))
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
                run!(array.as_primitive::<Int32Type>().values(), |values, row| Cell::Integer(
                    values[row].into()
                ))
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
