//! Reads JSON Lines into flat rows of named cells.
//!
//! Nested objects and lists give names such as `user.age` and `scores.0`. The members of a
//! top-level `features` object keep their own names, as in a request to the service.

use std::fmt::{self, Write};

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

use super::{Cell, Fault, MAX_COLUMNS, Text};
use crate::text::TextChunk;

/// The longest name, with those of the objects around it.
const MAX_NAME: usize = 1024;

#[derive(Debug, Clone, Copy)]
enum Value {
    Text([u32; 2]),
    Other(Cell<'static>),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Objects {
    /// All names and strings.
    text: String,
    fields: Vec<([u32; 2], Value)>,
    ends: Vec<u32>,
    path: String,
    pub lines: Vec<u64>,
    pub faults: Vec<Fault>,
}

impl Objects {
    pub fn parse(chunk: &TextChunk) -> Self {
        let mut objects =
            Self { text: String::with_capacity(chunk.bytes.len()), ..Self::default() };
        let mut start = 0;
        for (line, end) in (chunk.first_line..).zip(memchr::memchr_iter(b'\n', chunk.text())) {
            let text = &chunk.bytes[std::mem::replace(&mut start, end + 1)..end];
            if !text.trim_ascii().is_empty() {
                objects.add(text, line);
            }
        }
        objects
    }

    fn add(&mut self, text: &[u8], line: u64) {
        let start = self.fields.len();
        let mut result = self.read(text);
        // Python writes NaN and Infinity, which JSON lacks; both are missing values.
        if let Some(repaired) = result.as_ref().err().and_then(|_| without_nan(text)) {
            self.fields.truncate(start);
            result = self.read(&repaired);
        }
        if let Err((column, message)) = result {
            self.fields.truncate(start);
            self.faults.push(Fault::named(self.lines.len(), column, message));
        }
        self.ends.push(self.fields.len() as u32);
        self.lines.push(line);
    }

    fn read(&mut self, text: &[u8]) -> Result<(), (usize, String)> {
        if !text.trim_ascii_start().starts_with(b"{") {
            return Err((1, "each line of JSON Lines must be one object, in braces".to_owned()));
        }
        self.path.clear();
        let text = str::from_utf8(text)
            .map_err(|error| (error.valid_up_to() + 1, "this is not UTF-8".to_owned()))?;
        let mut reader = serde_json::Deserializer::from_str(text);
        Flatten(self).deserialize(&mut reader).and_then(|()| reader.end()).map_err(|error| {
            let message = error.to_string();
            (
                error.column(),
                format!(
                    "this is not valid JSON: {}",
                    message.split(" at line ").next().unwrap_or_default()
                ),
            )
        })
    }

    fn store(&mut self, text: &str) -> [u32; 2] {
        self.text.push_str(text);
        [(self.text.len() - text.len()) as u32, self.text.len() as u32]
    }

    fn push<E: Error>(&mut self, value: Value) -> Result<(), E> {
        if self.fields.len() - self.ends.last().map_or(0, |&end| end as usize) >= MAX_COLUMNS {
            return Err(E::custom(format_args!(
                "it has more than the limit of {MAX_COLUMNS} fields"
            )));
        }
        let start = self.text.len() as u32;
        self.text.push_str(&self.path);
        self.fields.push(([start, self.text.len() as u32], value));
        Ok(())
    }

    #[inline]
    pub fn fields(&self, row: usize) -> impl Iterator<Item = (&str, Cell<'_>)> {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.fields[start as usize..self.ends[row] as usize].iter().map(|&([from, to], value)| {
            let cell = match value {
                Value::Text([start, end]) => Cell::Text(Text::prefix(
                    &self.text.as_bytes()[start as usize..],
                    (end - start) as usize,
                )),
                Value::Other(cell) => cell,
            };
            (&self.text[from as usize..to as usize], cell)
        })
    }
}

/// The line with `null` for each `NaN` and `Infinity` outside strings, if it has any.
fn without_nan(mut text: &[u8]) -> Option<Vec<u8>> {
    let (mut repaired, mut quoted, mut changed) = (Vec::with_capacity(text.len()), false, false);
    while let [first, ..] = *text {
        let word = [b"NaN".as_slice(), b"Infinity", b"-Infinity"]
            .into_iter()
            .find(|word| !quoted && text.starts_with(word));
        let length = word.map_or(if first == b'\\' { 2.min(text.len()) } else { 1 }, <[u8]>::len);
        repaired.extend_from_slice(if word.is_some() { b"null" } else { &text[..length] });
        (quoted, changed, text) =
            (quoted ^ (first == b'"'), changed | word.is_some(), &text[length..]);
    }
    changed.then_some(repaired)
}

/// Adds a value under the current path.
struct Flatten<'a>(&'a mut Objects);

/// Adds a key to the current path.
struct Key<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Flatten<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Flatten<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.0.push(Value::Other(Cell::Missing))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        self.0.push(Value::Other(Cell::Bool(flag)))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.0.push(Value::Other(Cell::Integer(number)))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match i64::try_from(number) {
            Ok(number) => self.visit_i64(number),
            Err(_) => self.visit_str(&number.to_string()),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.0.push(Value::Other(Cell::Number(number)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let span = self.0.store(text);
        self.0.push(Value::Text(span))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let length = self.0.path.len();
        for index in 0.. {
            self.0.path.truncate(length);
            let _ = write!(self.0.path, ".{index}");
            if items.next_element_seed(Flatten(self.0))?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        match self.0.path.as_str() {
            "" | "features" => self.0.path.clear(),
            _ => self.0.path.push('.'),
        }
        let length = self.0.path.len();
        while members.next_key_seed(Key(&mut self.0.path))?.is_some() {
            members.next_value_seed(Flatten(self.0))?;
            self.0.path.truncate(length);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<(), E> {
        self.0.push_str(key);
        if self.0.len() > MAX_NAME {
            Err(E::custom(format_args!("a name is longer than the limit of {MAX_NAME} bytes")))
        } else {
            Ok(())
        }
    }
}
