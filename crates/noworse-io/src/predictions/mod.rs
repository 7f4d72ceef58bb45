//! Writes predictions as CSV, JSON Lines or Parquet, as the file's name says.

mod columnar;
mod ordered;
mod target;

use std::io::Write;
use std::path::Path;

use noworse::Closed;
use serde_json::{Map, Value};

use crate::escape::escape;
use crate::{Error, ModelFile, Result};
use columnar::Columnar;
pub(crate) use ordered::InOrder;
pub use target::Destination;
use target::{Packed, Target};

/// One row of a predictions file.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Line<'a> {
    pub baseline: &'a [f64],
    pub prediction: &'a [f64],
    pub y: Option<f64>,
    pub id: &'a str,
    pub key: &'a str,
    pub segment: &'a str,
    pub weight: f64,
    /// The label's place in the order of arrival.
    pub arrival: Option<u64>,
    /// The label's place among those that the live ledger of its key has booked.
    pub booking: Option<u64>,
}

impl<'a> From<&'a Closed> for Line<'a> {
    fn from(row: &'a Closed) -> Self {
        let Closed { key, segment, id, baseline, prediction, weight, y, booking, .. } = row;
        let booking = Some(*booking).filter(|&booking| booking > 0);
        Self {
            baseline,
            prediction,
            y: *y,
            id,
            key,
            segment,
            weight: *weight,
            arrival: None,
            booking,
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Field<'a> {
    Number(Option<f64>),
    Text(Option<&'a str>),
}

/// Which columns a file has, beside `baseline`, `prediction` and `y`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Layout {
    pub classes: Vec<String>,
    pub id: bool,
    pub key: bool,
    pub segment: bool,
    pub weight: bool,
    pub arrival: bool,
    pub booking: bool,
}

impl Layout {
    pub fn of(file: &ModelFile) -> Self {
        let roles = &file.schema.roles;
        Self {
            classes: file.model.options().classes.clone(),
            id: !roles.id.is_empty(),
            key: !roles.key.is_empty(),
            segment: roles.segment.is_some(),
            // VW text may give a weight on any line.
            weight: roles.weight.is_some() || file.schema.dense.is_some(),
            arrival: false,
            booking: false,
        }
    }

    fn names(&self) -> Vec<String> {
        let of = |name: &str| {
            if self.classes.is_empty() {
                vec![name.to_owned()]
            } else {
                self.classes.iter().map(|class| format!("{name}_{class}")).collect()
            }
        };
        let others = [
            (true, "y"),
            (self.id, "id"),
            (self.key, "key"),
            (self.segment, "segment"),
            (self.weight, "weight"),
            (self.arrival, "arrival"),
            (self.booking, "booking"),
        ];
        let others = others.into_iter().filter(|(used, _)| *used).map(|(_, name)| name.to_owned());
        of("baseline").into_iter().chain(of("prediction")).chain(others).collect()
    }

    /// Calls `each` with a line's fields, in the order of [`names`](Self::names).
    #[inline]
    fn fields(&self, line: &Line<'_>, mut each: impl FnMut(Field<'_>)) {
        line.baseline
            .iter()
            .chain(line.prediction)
            .for_each(|&value| each(Field::Number(Some(value))));
        each(if self.classes.is_empty() {
            Field::Number(line.y)
        } else {
            Field::Text(line.y.map(|y| self.classes[y as usize].as_str()))
        });
        for (used, text) in [(self.id, line.id), (self.key, line.key), (self.segment, line.segment)]
        {
            if used {
                each(Field::Text(Some(text)));
            }
        }
        for (used, number) in [
            (self.weight, Some(line.weight)),
            (self.arrival, line.arrival.map(|place| place as f64)),
            (self.booking, line.booking.map(|place| place as f64)),
        ] {
            if used {
                each(Field::Number(number));
            }
        }
    }
}

enum Encoder {
    Csv(Box<csv::Writer<Packed>>, csv::ByteRecord),
    JsonLines(Box<Packed>, Vec<String>),
    Parquet(Box<Columnar>),
}

/// A predictions file that is being written. It appears only when it is committed.
pub(crate) struct Writer {
    layout: Layout,
    encoder: Encoder,
    name: String,
}

/// Predictions that are written in full, and wait to be put in place.
pub struct Finished(Target, String);

impl Writer {
    /// If `deferred`, not even a pipe gets a byte before the commit.
    pub fn new(destination: &Destination, layout: Layout, deferred: bool) -> Result<Self> {
        let (name, names) = (destination.name(), layout.names());
        let target = Target::open(destination, deferred)?;
        let lower = name.to_lowercase();
        let ending = |name: &str| {
            Path::new(name)
                .extension()
                .and_then(|ending| ending.to_str())
                .unwrap_or_default()
                .to_owned()
        };
        let packing = ending(&lower);
        let format = if Packed::knows(&packing) {
            ending(&lower[..lower.len() - packing.len() - 1])
        } else {
            packing.clone()
        };
        let packed = Packed::new(target, &packing).map_err(Error::io(&name))?;
        let encoder = match format.as_str() {
            "parquet" | "pq" => Encoder::Parquet(Box::new(
                Columnar::new(packed, &layout).map_err(Error::io(&name))?,
            )),
            "jsonl" | "ndjson" => Encoder::JsonLines(Box::new(packed), names),
            _ => {
                let separator = if format == "tsv" { b'\t' } else { b',' };
                let mut writer = csv::WriterBuilder::new()
                    .delimiter(separator)
                    .buffer_capacity(1 << 16)
                    .from_writer(packed);
                writer.write_record(&names).map_err(|error| Error::io(&name)(error.into()))?;
                Encoder::Csv(Box::new(writer), csv::ByteRecord::new())
            }
        };
        Ok(Self { layout, encoder, name })
    }

    #[inline]
    pub fn write(&mut self, line: &Line<'_>) -> Result<()> {
        match &mut self.encoder {
            Encoder::Csv(writer, record) => {
                record.clear();
                self.layout.fields(line, |field| match field {
                    Field::Number(None) | Field::Text(None) => record.push_field(b""),
                    Field::Number(Some(number)) => {
                        let mut buffer = zmij::Buffer::new();
                        let text = buffer.format(number);
                        record.push_field(text.strip_suffix(".0").unwrap_or(text).as_bytes());
                    }
                    Field::Text(Some(text)) => record.push_field(escape(text).as_bytes()),
                });
                writer.write_byte_record(record).map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => std::io::Error::other(format!("{other:?}")),
                })
            }
            Encoder::JsonLines(writer, names) => {
                let (mut names, mut object) = (names.iter().cloned(), Map::new());
                self.layout.fields(line, |field| {
                    let value = match field {
                        Field::Number(number) => Value::from(number),
                        Field::Text(text) => Value::from(text),
                    };
                    object.insert(names.next().unwrap_or_default(), value);
                });
                writer.write_all(format!("{}\n", Value::Object(object)).as_bytes())
            }
            Encoder::Parquet(columnar) => columnar.write(&self.layout, line),
        }
        .map_err(Error::io(&self.name))
    }

    pub fn finish(self) -> Result<Finished> {
        let packed = match self.encoder {
            Encoder::Csv(writer, _) => writer.into_inner().map_err(|error| error.into_error()),
            Encoder::JsonLines(packed, _) => Ok(*packed),
            Encoder::Parquet(columnar) => columnar.finish(),
        };
        Ok(Finished(packed.and_then(Packed::finish).map_err(Error::io(&self.name))?, self.name))
    }
}

impl Finished {
    /// Puts the file in place. For [`Destination::Memory`] it gives the JSON Lines instead.
    pub fn commit(self) -> Result<Vec<u8>> {
        self.0.commit(&self.1)
    }
}
