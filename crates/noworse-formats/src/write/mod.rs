//! Writes a table as CSV, TSV, JSON Lines or Parquet, as the file's name says.

mod field;
mod parquet;
mod sink;

use std::io::{self, Write};

use serde_json::{Map, Value};

use self::parquet::ParquetEncoder;
use crate::escape::escape;
use crate::{Error, Result};
pub use field::{ColumnType, Field};
pub use sink::Destination;
use sink::{ByteSink, Compressor};

/// A format's writer, with the row that is being built.
enum Encoder {
    Csv(Box<csv::Writer<Compressor>>, csv::ByteRecord),
    JsonLines { writer: Box<Compressor>, names: Vec<String>, values: Vec<Value> },
    Parquet(Box<ParquetEncoder>),
}

/// A table that is being written. Its file appears only when it is committed.
///
/// ```
/// use noworse_formats::{ColumnType, Destination, Field, TableWriter};
///
/// let columns = [("shop".into(), ColumnType::Text), ("sales".into(), ColumnType::Number)];
/// let mut writer = TableWriter::new(&Destination::Memory, &columns, false)?;
/// writer.push(Field::Text(Some("north")));
/// writer.push(Field::Number(None));
/// writer.end_row()?;
/// assert_eq!(writer.finish()?.commit()?, b"{\"shop\":\"north\",\"sales\":null}\n");
/// # Ok::<(), noworse_formats::Error>(())
/// ```
pub struct TableWriter {
    encoder: Encoder,
    name: String,
}

/// A table that is written in full, and waits to be put in place.
pub struct FinishedOutput {
    sink: ByteSink,
    name: String,
}

impl TableWriter {
    /// Starts a table of named `columns`. If `deferred`, not even a pipe gets a byte before the commit.
    pub fn new(
        destination: &Destination,
        columns: &[(String, ColumnType)],
        deferred: bool,
    ) -> Result<Self> {
        let (name, sink) = (destination.name(), ByteSink::open(destination, deferred)?);
        let encoder =
            Encoder::new(sink, &name.to_lowercase(), columns).map_err(Error::io(&name))?;
        Ok(Self { encoder, name })
    }

    /// Adds the next field of a row. It must have its column's type.
    #[inline]
    pub fn push(&mut self, field: Field<'_>) {
        match &mut self.encoder {
            Encoder::Csv(_, record) => match field {
                Field::Number(None) | Field::Text(None) => record.push_field(b""),
                Field::Number(Some(number)) => {
                    let mut buffer = zmij::Buffer::new();
                    let text = buffer.format(number);
                    record.push_field(text.strip_suffix(".0").unwrap_or(text).as_bytes());
                }
                Field::Text(Some(text)) => record.push_field(escape(text).as_bytes()),
            },
            Encoder::JsonLines { values, .. } => values.push(match field {
                Field::Number(number) => Value::from(number),
                Field::Text(text) => Value::from(text),
            }),
            Encoder::Parquet(encoder) => encoder.push(field),
        }
    }

    /// Ends a row, which must have a field for each column.
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        match &mut self.encoder {
            Encoder::Csv(writer, record) => {
                let written = writer.write_byte_record(record);
                record.clear();
                written.map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                })
            }
            Encoder::JsonLines { writer, names, values } => {
                let object: Map<_, _> = names.iter().cloned().zip(values.drain(..)).collect();
                writer.write_all(format!("{}\n", Value::Object(object)).as_bytes())
            }
            Encoder::Parquet(encoder) => encoder.end_row(),
        }
        .map_err(Error::io(&self.name))
    }

    /// Writes out what is buffered.
    pub fn finish(self) -> Result<FinishedOutput> {
        let compressor = match self.encoder {
            Encoder::Csv(writer, _) => writer.into_inner().map_err(|error| error.into_error()),
            Encoder::JsonLines { writer, .. } => Ok(*writer),
            Encoder::Parquet(encoder) => encoder.finish(),
        };
        let sink = compressor.and_then(Compressor::finish).map_err(Error::io(&self.name))?;
        Ok(FinishedOutput { sink, name: self.name })
    }
}

impl Encoder {
    /// Chooses the compression and the format by the endings of `name`, as in `out.tsv.gz`.
    fn new(sink: ByteSink, name: &str, columns: &[(String, ColumnType)]) -> io::Result<Self> {
        let last = extension(name);
        let format = if Compressor::knows(last) {
            extension(&name[..name.len() - last.len() - 1])
        } else {
            last
        };
        let to = Compressor::new(sink, last)?;
        let names: Vec<String> = columns.iter().map(|(name, _)| name.clone()).collect();
        Ok(match format {
            "parquet" | "pq" => Self::Parquet(Box::new(ParquetEncoder::new(to, columns)?)),
            "jsonl" | "ndjson" => {
                Self::JsonLines { writer: Box::new(to), names, values: Vec::new() }
            }
            _ => {
                let mut writer = csv::WriterBuilder::new()
                    .delimiter(if format == "tsv" { b'\t' } else { b',' })
                    .buffer_capacity(1 << 16)
                    .from_writer(to);
                writer.write_record(&names)?;
                Self::Csv(Box::new(writer), csv::ByteRecord::new())
            }
        })
    }
}

fn extension(name: &str) -> &str {
    std::path::Path::new(name).extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

impl FinishedOutput {
    /// Puts the file in place. For [`Destination::Memory`] it gives the JSON Lines instead.
    pub fn commit(self) -> Result<Vec<u8>> {
        self.sink.commit(&self.name)
    }
}
