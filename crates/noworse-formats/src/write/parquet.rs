//! Writes rows as Parquet, a batch at a time.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::field::{ColumnType, Field};
use super::sink::Compressor;

const BATCH_ROWS: usize = 8192;
const GROUP_ROWS: usize = 1 << 18;

enum Builder {
    Numbers(Float64Builder),
    Texts(StringBuilder),
}

pub(super) struct ParquetEncoder {
    writer: ArrowWriter<Compressor>,
    schema: SchemaRef,
    builders: Vec<Builder>,
    rows: usize,
    /// The column of the next field.
    column: usize,
}

impl ParquetEncoder {
    pub fn new(to: Compressor, columns: &[(String, ColumnType)]) -> io::Result<Self> {
        let (fields, builders): (Vec<_>, Vec<_>) = columns
            .iter()
            .map(|(name, kind)| {
                let (kind, builder) = match kind {
                    ColumnType::Number => {
                        (DataType::Float64, Builder::Numbers(Float64Builder::new()))
                    }
                    ColumnType::Text => (DataType::Utf8, Builder::Texts(StringBuilder::new())),
                };
                (arrow_schema::Field::new(name, kind, true), builder)
            })
            .unzip();
        let schema = Arc::new(Schema::new(fields));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_max_row_group_row_count(Some(GROUP_ROWS));
        Ok(Self {
            writer: ArrowWriter::try_new(to, schema.clone(), Some(properties.build()))?,
            schema,
            builders,
            rows: 0,
            column: 0,
        })
    }

    #[inline]
    pub fn push(&mut self, field: Field<'_>) {
        match (&mut self.builders[self.column], field) {
            (Builder::Numbers(builder), Field::Number(number)) => builder.append_option(number),
            (Builder::Texts(builder), Field::Text(text)) => builder.append_option(text),
            _ => panic!("a field must have its column's type"),
        }
        self.column += 1;
    }

    #[inline]
    pub fn end_row(&mut self) -> io::Result<()> {
        self.column = 0;
        self.rows += 1;
        if self.rows.is_multiple_of(BATCH_ROWS) { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let columns = self.builders.iter_mut().map(|builder| match builder {
            Builder::Numbers(builder) => Arc::new(builder.finish()) as ArrayRef,
            Builder::Texts(builder) => Arc::new(builder.finish()),
        });
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect())
            .map_err(io::Error::other)?;
        Ok(self.writer.write(&batch)?)
    }

    pub fn finish(mut self) -> io::Result<Compressor> {
        self.flush()?;
        Ok(self.writer.into_inner()?)
    }
}
