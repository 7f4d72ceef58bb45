//! The rows of `predict` and `preview`.

use noworse::{Features, Row};
use noworse_io::formats::{Cell, CellSink, flatten};
use noworse_io::{Arguments, RowReader, RowRoles};
use serde::de::{DeserializeSeed, MapAccess};

use super::rows::{self, EchoedFields, FieldName, Fields, Rows};
use super::{MAX_TEXT, RequestReader, values};
use crate::api_error::{ApiError, ApiResult};

pub const FIELDS: [&str; 12] = [
    "id",
    "baseline",
    "challengers",
    "weight",
    "key",
    "segment",
    "time",
    "issue_time",
    "series",
    "baseline_version",
    "explain",
    "fell_back",
];

/// One request offers at most this many features' names to the report.
const MAX_NAMES: usize = 4096;

/// A body's rows to predict.
#[derive(Default)]
pub struct PredictRequest<'a> {
    pub echo: EchoedFields<'a>,
    /// The length of the JSON, which is most often more than that of its record.
    pub body_bytes: usize,
    roles: Vec<ApiResult<RowRoles>>,
    features: Features,
    /// The ids and texts of some of the features, and of all if any row is to be explained.
    pub names: Vec<(u32, String)>,
    /// The same of the fields that its reader had not seen.
    pub fields: Vec<(u32, String)>,
    /// The rows, in order, that are to be explained, and those that the client has fallen back on.
    explained: Vec<usize>,
    fell_back: Vec<usize>,
}

impl<'a> PredictRequest<'a> {
    pub fn read(reader: &RequestReader, body: &'a [u8], needs_ids: bool) -> ApiResult<Self> {
        let requests = Self::parse(reader, body, (needs_ids, false))?;
        if requests.explained.is_empty() {
            return Ok(requests);
        }
        // A row may ask for that after its features, whose names have then been passed over.
        Ok(Self { names: Self::parse(reader, body, (false, true))?.names, ..requests })
    }

    fn parse(
        reader: &RequestReader,
        body: &'a [u8],
        (needs_ids, names_all): (bool, bool),
    ) -> ApiResult<Self> {
        let mut rows = reader.idle.lock().pop().unwrap_or_else(|| reader.rows.clone());
        rows.name_all(names_all);
        let requests = Self { body_bytes: body.len(), ..Self::default() };
        let mut parser =
            Parser { reader, needs_ids, rows, path: String::new(), numbers: Vec::new(), requests };
        // After an error the reader may be halfway through a row, so it is not used again.
        parser.requests.echo.is_batch = rows::read(body, reader.batch_limit, &mut parser)?;
        if needs_ids {
            parser.requests.fields = parser.rows.take_fields();
        }
        reader.idle.lock().push(parser.rows);
        Ok(parser.requests)
    }

    pub fn is_long(&self) -> bool {
        self.echo.is_long() || !self.explained.is_empty()
    }

    pub fn is_explained(&self, row: usize) -> bool {
        self.explained.binary_search(&row).is_ok()
    }

    pub fn has_fallen_back(&self, row: usize) -> bool {
        self.fell_back.binary_search(&row).is_ok()
    }

    /// The result of `answer` for each row that could be read, and the fault of each other.
    pub fn each<T>(
        &self,
        mut answer: impl FnMut(usize, &RowRoles, Row<'_>) -> ApiResult<T>,
    ) -> Vec<ApiResult<T>> {
        let each = |(index, roles): (usize, &ApiResult<RowRoles>)| {
            answer(index, roles.as_ref().map_err(ApiError::clone)?, self.features.ended(index))
        };
        self.roles.iter().enumerate().map(each).collect()
    }
}

struct Parser<'a, 'r> {
    reader: &'r RequestReader,
    needs_ids: bool,
    rows: RowReader,
    /// Room for the name of a nested feature, and for a row's baseline and challengers.
    path: String,
    numbers: Vec<f64>,
    requests: PredictRequest<'a>,
}

/// Takes the members of one row's `features`.
struct FeatureSink<'a> {
    rows: &'a mut RowReader,
    features: &'a mut Features,
    /// The first member that is not usable.
    error: &'a mut Option<ApiError>,
}

impl FeatureSink<'_> {
    #[inline]
    fn add(&mut self, name: &str, cell: Cell<'_>) {
        if name == "features" && !matches!(cell, Cell::Missing) {
            self.error.get_or_insert(ApiError::field(name, "an object of names and values"));
        } else if let Err(why) = self.rows.field(name, cell, self.features) {
            self.error.get_or_insert(ApiError::because(format_args!("features.{name}"), why));
        }
    }
}

impl CellSink for FeatureSink<'_> {
    #[inline]
    fn text(&mut self, name: &str, text: &str) {
        self.add(name, text.into());
    }

    #[inline]
    fn other(&mut self, name: &str, cell: Cell<'static>) {
        self.add(name, cell);
    }
}

struct FeaturesSeed<'a>(&'a mut String, FeatureSink<'a>);

impl<'de> DeserializeSeed<'de> for FeaturesSeed<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(mut self, value: D) -> Result<(), D::Error> {
        "features".clone_into(self.0);
        flatten(value, self.0, &mut self.1)
    }
}

impl<'a> Rows<'a> for Parser<'a, '_> {
    fn row<A: MapAccess<'a>>(&mut self, mut members: A) -> Result<(), A::Error> {
        let (mut fields, mut error) = (Fields::new(&FIELDS), None);
        while let Some(FieldName(name)) = members.next_key()? {
            if name == "features" {
                let features = &mut self.requests.features;
                let sink = FeatureSink { rows: &mut self.rows, features, error: &mut error };
                members.next_value_seed(FeaturesSeed(&mut self.path, sink))?;
            } else {
                fields.put(&name, members.next_value()?, "features, ");
            }
        }
        fields.error = fields.error.or(error);
        let roles = self.finish(fields);
        if roles.is_err() {
            // Finishing drops what the reader has of the row.
            _ = self.rows.finish(
                Arguments::default(),
                &mut Features::new(),
                &mut RowRoles::default(),
            );
        }
        let PredictRequest { features, names, .. } = &mut self.requests;
        features.end_row();
        names.extend(self.rows.take_names().into_iter().take(MAX_NAMES - names.len()));
        self.requests.roles.push(roles);
        Ok(())
    }
}

impl<'a> Parser<'a, '_> {
    fn finish(&mut self, fields: Fields<'a, 12>) -> ApiResult<RowRoles> {
        let (reader, numbers) = (self.reader, &mut self.numbers);
        let [
            given_id,
            baseline,
            challengers,
            weight,
            key,
            segment,
            time,
            issue_time,
            series,
            version,
            explain,
            fell_back,
        ] = fields.values;
        let needs_id = self.needs_ids && series.is_none() && !self.rows.has_series();
        let id = if needs_id { values::id(given_id) } else { values::name("id", given_id) };
        self.requests.echo.ids.push(given_id.filter(|_| id.is_ok()));
        fields.error.map_or(Ok(()), Err)?;
        let name = |field, value: Option<_>| value.map(|_| values::name(field, value)).transpose();
        let (id, key, segment) = (id?, name("key", key)?, name("segment", segment)?);
        let (series, version) = (name("series", series)?, name("baseline_version", version)?);
        let row = self.requests.roles.len();
        self.requests.explained.extend(values::switch("explain", explain)?.then_some(row));
        self.requests.fell_back.extend(values::switch("fell_back", fell_back)?.then_some(row));
        numbers.clear();
        baseline.map(|given| reader.point("baseline", given, numbers)).transpose()?;
        let middle = numbers.len();
        challengers.map(|given| reader.challengers(given, numbers)).transpose()?;
        let arguments = Arguments {
            id: Some(id.as_ref().into()),
            key: key.as_deref().map(Into::into),
            segment: segment.as_deref().map(Into::into),
            series: series.as_deref().map(Into::into),
            baseline_version: version.as_deref().map(Into::into),
            weight: weight.map(|_| values::number("weight", weight)).transpose()?,
            baseline: baseline.map(|_| &numbers[..middle]),
            challengers: challengers.map(|_| &numbers[middle..]),
            time: reader.time("time", time)?,
            issue_time: reader.time("issue_time", issue_time)?,
        };
        let mut roles = RowRoles::default();
        self.rows.finish(arguments, &mut self.requests.features, &mut roles)?;
        for (field, name) in [
            ("key", &roles.key),
            (if roles.is_forecast { "series" } else { "segment" }, &roles.segment),
        ] {
            if name.len() > MAX_TEXT {
                return Err(ApiError::field(field, format_args!("at most {MAX_TEXT} bytes long")));
            }
        }
        Ok(roles)
    }
}
