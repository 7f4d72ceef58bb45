//! The rows of `learn`.

use std::borrow::Cow;

use noworse::{Label, Time};
use serde::de::MapAccess;

use super::rows::{self, EchoedFields, FieldName, Fields, Rows};
use super::{MAX_TEXT, RequestReader, values};
use crate::api_error::{ApiError, ApiResult};

pub const FIELDS: [&str; 7] = ["id", "y", "key", "served", "label_time", "series", "time"];

/// A row that says which prediction it is for.
pub struct LabelRow<'a> {
    pub key: Cow<'a, str>,
    pub id: Cow<'a, str>,
    /// The series and time, if it is an actual.
    actual_of: Option<(String, Time)>,
    outcome: ApiResult<ParsedLabel>,
}

struct ParsedLabel {
    y: f64,
    served: Vec<f64>,
    time: Option<Time>,
}

impl LabelRow<'_> {
    /// What it is for, as a label without a value.
    pub fn address(&self) -> Label<'_> {
        let actual_of = self.actual_of.as_ref().map(|(series, time)| (series.as_str(), *time));
        Label { key: &self.key, id: &self.id, actual_of, ..Label::default() }
    }

    /// Its label, or why that cannot be read.
    pub fn label(&self) -> ApiResult<Label<'_>> {
        let ParsedLabel { y, served, time } = self.outcome.as_ref().map_err(ApiError::clone)?;
        let served = Some(served.as_slice()).filter(|served| !served.is_empty());
        Ok(Label { y: *y, served, time: *time, ..self.address() })
    }
}

pub struct LearnRequest<'a> {
    reader: &'a RequestReader,
    pub echo: EchoedFields<'a>,
    rows: Vec<ApiResult<LabelRow<'a>>>,
}

impl<'a> LearnRequest<'a> {
    pub fn read(reader: &'a RequestReader, body: &'a [u8]) -> ApiResult<Self> {
        let mut labels = Self { reader, echo: EchoedFields::default(), rows: Vec::new() };
        labels.echo.is_batch = rows::read(body, reader.batch_limit, &mut labels)?;
        Ok(labels)
    }

    pub fn is_long(&self) -> bool {
        self.echo.is_long()
    }

    /// The result of `settle` for each row that has an address, and the fault of each other.
    pub fn each<T>(
        &self,
        mut settle: impl FnMut(&LabelRow<'_>) -> ApiResult<T>,
    ) -> Vec<ApiResult<T>> {
        self.rows.iter().map(|row| settle(row.as_ref().map_err(ApiError::clone)?)).collect()
    }

    fn address(
        &self,
        id: ApiResult<Cow<'a, str>>,
        fields: Fields<'a, 7>,
    ) -> ApiResult<LabelRow<'a>> {
        let [.., series, time] = fields.values;
        let series = series.map(|_| values::name("series", series)).transpose()?;
        let actual_of = self
            .reader
            .rows
            .actual_of(series.as_deref().map(Into::into), self.reader.time("time", time)?)?;
        let actual_of = actual_of.map(|(series, time)| (series.into_owned(), time));
        let id = id.map_err(|error| fields.error.clone().unwrap_or(error))?;
        let key = values::name("key", fields.values[2])?;
        let [canonical_key, canonical_id] =
            self.reader.rows.address(Some(key.as_ref().into()), id.as_ref().into())?;
        // A canonical name is never longer, and as long only if it is the same.
        let changed =
            |name: Cow<'_, str>, given: &str| (name.len() < given.len()).then(|| name.into_owned());
        let (new_key, new_id) = (changed(canonical_key, &key), changed(canonical_id, &id));
        let outcome = self.outcome(fields);
        Ok(LabelRow {
            key: new_key.map_or(key, Cow::Owned),
            id: new_id.map_or(id, Cow::Owned),
            actual_of,
            outcome,
        })
    }

    fn outcome(&self, fields: Fields<'a, 7>) -> ApiResult<ParsedLabel> {
        let (reader, [_, y, _, given, time, ..]) = (self.reader, fields.values);
        fields.error.map_or(Ok(()), Err)?;
        if y.is_some_and(|y| y.get().len() > MAX_TEXT) {
            return Err(ApiError::field("y", format_args!("at most {MAX_TEXT} bytes long")));
        }
        let y = y.and_then(|y| values::with_cell(y, |cell| reader.rows.label(cell)));
        let y = y.transpose().map_err(|why| ApiError::because("y", why))?.flatten();
        let y =
            y.ok_or_else(|| ApiError::field("y", "given, as a number, a string or a boolean"))?;
        let mut served = Vec::new();
        given.map(|given| reader.point("served", given, &mut served)).transpose()?;
        Ok(ParsedLabel { y, served, time: reader.time("label_time", time)? })
    }
}

impl<'a> Rows<'a> for LearnRequest<'a> {
    fn row<A: MapAccess<'a>>(&mut self, mut members: A) -> Result<(), A::Error> {
        let mut fields = Fields::new(&FIELDS);
        while let Some((FieldName(name), value)) = members.next_entry()? {
            fields.put(&name, value, "");
        }
        let [id, .., series, _] = fields.values;
        let id = if series.is_some() { values::name("id", id) } else { values::id(id) };
        self.echo.ids.push(fields.values[0].filter(|_| id.is_ok()));
        self.rows.push(self.address(id, fields));
        Ok(())
    }
}
