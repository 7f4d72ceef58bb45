//! The rows of `predict` and `preview`.

use std::borrow::Cow;
use std::ops::Range;

use noworse::{Features, Request, Row, Time};
use noworse_io::sheet::{Cell, Decimal, Leaves, flatten};
use noworse_io::{FieldEncoder, ModelFile, Roles};
use serde::de::{DeserializeSeed, MapAccess};
use serde_json::value::RawValue;

use super::rows::{self, Echo, FieldName, Fields, Rows};
use super::{MAX_TEXT, Reader, values};
use crate::fault::{Fault, Served};

const FIELDS: [&str; 7] = ["id", "baseline", "challengers", "weight", "key", "segment", "time"];

/// One request offers at most this many features' names to the report.
const MAX_NAMES: usize = 4096;

/// One row to predict.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub id: &'a str,
    pub key: &'a str,
    pub segment: &'a str,
    pub weight: f64,
    pub baseline: &'a [f64],
    pub challengers: &'a [f64],
    pub row: Row<'a>,
}

impl<'a> Question<'a> {
    pub fn request(&self) -> Request<'a> {
        let request = Request::new(self.row).baselines(self.baseline).challengers(self.challengers);
        request.weight(self.weight).key(self.key).segment(self.segment)
    }

    /// Its key, id and segment as `file` names them.
    pub fn names_in(&self, file: &ModelFile) -> [Cow<'a, str>; 3] {
        let key = file.key_for(self.key.into());
        let id = file.id_for(&key, self.id.into());
        let segment = file.segment_for(&key, self.segment.into());
        [key, id, segment]
    }

    pub fn named(self, [key, id, segment]: &'a [Cow<'_, str>; 3]) -> Self {
        Self { key, id, segment, ..self }
    }
}

/// A row but for its features. The ranges are of [`Questions::numbers`].
struct Head<'a> {
    id: Cow<'a, str>,
    key: Cow<'a, str>,
    segment: Cow<'a, str>,
    weight: f64,
    baseline: Range<usize>,
    challengers: Range<usize>,
}

#[derive(Default)]
pub struct Questions<'a> {
    pub echo: Echo<'a>,
    /// The length of the JSON, which is most often more than that of its record.
    pub body_bytes: usize,
    heads: Vec<Served<Head<'a>>>,
    features: Features,
    numbers: Vec<f64>,
    names: Vec<(u32, String)>,
}

impl<'a> Questions<'a> {
    pub fn read(reader: &Reader, body: &'a [u8], needs_ids: bool) -> Served<Self> {
        let encoder = reader.idle_encoders.lock().pop().unwrap_or_else(|| reader.encoder.clone());
        let (read, path) = (Self { body_bytes: body.len(), ..Self::default() }, String::new());
        let mut reading = Reading { reader, needs_ids, encoder, path, read };
        // After an error the encoder may be halfway through a row, so it is not used again.
        reading.read.echo.is_batch = rows::read(body, reader.batch_limit, &mut reading)?;
        reader.idle_encoders.lock().push(reading.encoder);
        Ok(reading.read)
    }

    pub fn is_long(&self) -> bool {
        self.echo.is_long()
    }

    /// The ids and texts of some of the features.
    pub fn names(&self) -> impl Iterator<Item = (u32, String)> {
        self.names.iter().cloned()
    }

    /// The result of `answer` for each row that could be read, and the fault of each other.
    pub fn each<T>(&self, mut answer: impl FnMut(Question<'_>) -> Served<T>) -> Vec<Served<T>> {
        let each = |(index, head): (usize, &Served<Head<'_>>)| {
            let Head { id, key, segment, weight, baseline, challengers } =
                head.as_ref().map_err(Fault::clone)?;
            let [baseline, challengers] =
                [baseline, challengers].map(|range| &self.numbers[range.clone()]);
            let row = self.features.ended(index);
            answer(Question { id, key, segment, weight: *weight, baseline, challengers, row })
        };
        self.heads.iter().enumerate().map(each).collect()
    }
}

struct Reading<'a, 'r> {
    reader: &'r Reader,
    needs_ids: bool,
    encoder: FieldEncoder,
    path: String,
    read: Questions<'a>,
}

/// What a row's features hold besides features.
#[derive(Default)]
struct Found {
    key: Option<String>,
    segment: Option<String>,
    weight: Option<f64>,
    fault: Option<Fault>,
}

/// Takes one row's features. One that has a role in the model plays that role, as in a table.
struct Cells<'a> {
    roles: &'a Roles,
    encoder: &'a mut FieldEncoder,
    features: &'a mut Features,
    found: &'a mut Found,
}

impl Cells<'_> {
    #[inline]
    fn add(&mut self, name: &str, cell: Cell<'_>) {
        let is = |role: Option<&String>| role.is_some_and(|role| role.eq_ignore_ascii_case(name));
        let (roles, found) = (self.roles, &mut *self.found);
        let fault = if is(roles.key.first().filter(|_| roles.key.len() == 1)) {
            return found.key = Some(cell.lossy().into_owned());
        } else if is(roles.segment.as_ref()) {
            return found.segment = Some(cell.lossy().into_owned());
        } else if is(roles.weight.as_ref()) {
            return found.weight = cell.number(Decimal::Point).or(Some(f64::NAN));
        } else if name == "features" && !matches!(cell, Cell::Missing) {
            Fault::field(name, "an object of names and values")
        } else if let Err(why) = self.encoder.field(name, cell, self.features) {
            Fault::because(format_args!("features.{name}"), why)
        } else {
            return;
        };
        found.fault.get_or_insert(fault);
    }
}

impl Leaves for Cells<'_> {
    #[inline]
    fn text(&mut self, name: &str, text: &str) {
        self.add(name, text.into());
    }

    #[inline]
    fn other(&mut self, name: &str, cell: Cell<'static>) {
        self.add(name, cell);
    }
}

struct FeaturesSeed<'a>(&'a mut String, Cells<'a>);

impl<'de> DeserializeSeed<'de> for FeaturesSeed<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(mut self, value: D) -> Result<(), D::Error> {
        "features".clone_into(self.0);
        flatten(value, self.0, &mut self.1)
    }
}

impl<'a> Rows<'a> for Reading<'a, '_> {
    fn row<A: MapAccess<'a>>(&mut self, mut members: A) -> Result<(), A::Error> {
        let (mut fields, mut found) = (Fields::new(&FIELDS), Found::default());
        while let Some(FieldName(name)) = members.next_key()? {
            if name == "features" {
                let (roles, features) = (&self.reader.roles, &mut self.read.features);
                let cells =
                    Cells { roles, encoder: &mut self.encoder, features, found: &mut found };
                members.next_value_seed(FeaturesSeed(&mut self.path, cells))?;
            } else {
                fields.put(&name, members.next_value()?, "features, ");
            }
        }
        let [given_id, .., time] = fields.values;
        let id = if self.needs_ids { values::id(given_id) } else { values::name("id", given_id) };
        self.read.echo.ids.push(given_id.filter(|_| id.is_ok()));
        let time = time.map_or(Ok(None), |time| self.time(time));
        self.encoder.finish(time.clone().unwrap_or_default(), &mut self.read.features);
        self.read.features.end_row();
        let room = MAX_NAMES - self.read.names.len();
        self.read.names.extend(self.encoder.take_names().into_iter().take(room));
        let head = time.and_then(|_| self.head(id, fields, found));
        self.read.heads.push(head);
        Ok(())
    }
}

impl<'a> Reading<'a, '_> {
    fn time(&self, value: &RawValue) -> Served<Option<Time>> {
        let time = values::with_cell(value, |cell| self.reader.times.read(cell));
        let time = time.ok_or_else(|| Fault::field("time", "a string or a number"))?;
        time.map_err(|why| Fault::because("time", why))
    }

    fn head(
        &mut self,
        id: Served<Cow<'a, str>>,
        fields: Fields<'a, 7>,
        found: Found,
    ) -> Served<Head<'a>> {
        let (reader, numbers) = (self.reader, &mut self.read.numbers);
        let [_, baseline, challengers, weight, key, segment, _] = fields.values;
        fields.fault.or(found.fault).map_or(Ok(()), Err)?;
        let name = |field, given: Option<&'a RawValue>, found: Option<String>| match found {
            Some(found) if given.is_none() && found.len() > MAX_TEXT => {
                Err(Fault::field(field, format_args!("at most {MAX_TEXT} bytes long")))
            }
            Some(found) if given.is_none() => Ok(found.into()),
            _ => values::name(field, given),
        };
        let (id, key) = (id?, name("key", key, found.key)?);
        reader.check_key(&key)?;
        let segment = name("segment", segment, found.segment)?;
        let weight = match weight {
            Some(_) => values::number("weight", weight)?,
            None => found.weight.unwrap_or(1.0),
        };
        let start = numbers.len();
        match baseline {
            Some(baseline) => reader.point("baseline", baseline, numbers)?,
            None if reader.roles.baseline.is_some() => {
                return Err(Fault::field("baseline", "given"));
            }
            None => {}
        }
        let middle = numbers.len();
        challengers.map(|given| reader.challengers(given, numbers)).transpose()?;
        let (baseline, challengers) = (start..middle, middle..numbers.len());
        Ok(Head { id, key, segment, weight, baseline, challengers })
    }
}
