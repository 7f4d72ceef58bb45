//! Predictions as Parquet.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::target::Packed;
use super::{Field, Layout, Line};

const BATCH_ROWS: usize = 8192;
const GROUP_ROWS: usize = 1 << 18;

enum Builder {
    Numbers(Float64Builder),
    Texts(StringBuilder),
}

pub(super) struct Columnar {
    writer: ArrowWriter<Packed>,
    schema: SchemaRef,
    builders: Vec<Builder>,
    rows: usize,
}

impl Columnar {
    pub fn new(to: Packed, layout: &Layout) -> io::Result<Self> {
        let zeros = vec![0.0; layout.classes.len().max(1)];
        let mut builders = Vec::new();
        layout.fields(&Line { baseline: &zeros, prediction: &zeros, ..Line::default() }, |field| {
            builders.push(match field {
                Field::Number(_) => Builder::Numbers(Float64Builder::new()),
                Field::Text(_) => Builder::Texts(StringBuilder::new()),
            });
        });
        let kind = |builder: &Builder| {
            if let Builder::Numbers(_) = builder { DataType::Float64 } else { DataType::Utf8 }
        };
        let fields = layout
            .names()
            .into_iter()
            .zip(&builders)
            .map(|(name, builder)| arrow_schema::Field::new(name, kind(builder), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_max_row_group_row_count(Some(GROUP_ROWS));
        Ok(Self {
            writer: ArrowWriter::try_new(to, schema.clone(), Some(properties.build()))?,
            schema,
            builders,
            rows: 0,
        })
    }

    pub fn write(&mut self, layout: &Layout, line: &Line<'_>) -> io::Result<()> {
        let mut builders = self.builders.iter_mut();
        layout.fields(line, |field| match (builders.next(), field) {
            (Some(Builder::Numbers(builder)), Field::Number(number)) => {
                builder.append_option(number)
            }
            (Some(Builder::Texts(builder)), Field::Text(text)) => builder.append_option(text),
            _ => unreachable!("the builders were made from the same fields"),
        });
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

    pub fn finish(mut self) -> io::Result<Packed> {
        self.flush()?;
        Ok(self.writer.into_inner()?)
    }
}
