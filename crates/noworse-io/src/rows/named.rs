//! Reads rows that come one at a time as named fields, from Python or HTTP, as a table's are read.

use std::borrow::Cow;
use std::ops::Range;

use noworse::{Error, Features, Message, Options, Request, Result, Row, Time};
use noworse_formats::{Cell, TimeStyle};

use super::address::{CanonicalNames, Spelled, push_part};
use super::fields::RoleCell;
use super::{FieldEncoder, LabelReader};
use crate::schema::{Schema, class_columns};

/// What a call gives beside its fields. Each takes the place of the fields with that role.
#[derive(Debug, Clone, Copy, Default)]
pub struct Arguments<'a> {
    /// The id.
    pub id: Option<Spelled<'a>>,
    /// The key.
    pub key: Option<Spelled<'a>>,
    /// The segment; empty for a row that is in none.
    pub segment: Option<Spelled<'a>>,
    /// The weight.
    pub weight: Option<f64>,
    /// The baseline.
    pub baseline: Option<&'a [f64]>,
    /// The challengers, one after the other.
    pub challengers: Option<&'a [f64]>,
    /// The time of the outcome.
    pub time: Option<Time>,
    /// The time at which the prediction is made.
    pub issue_time: Option<Time>,
}

/// All of a row but its features, with names spelled as the model holds them.
#[derive(Debug, Clone, Default)]
pub struct RowRoles {
    /// The id, or empty.
    pub id: String,
    /// The key, or empty.
    pub key: String,
    /// The segment, or empty.
    pub segment: String,
    /// The weight.
    pub weight: f64,
    /// The baseline, or nothing.
    pub baseline: Vec<f64>,
    /// The challengers, one after the other.
    pub challengers: Vec<f64>,
    /// The time of the outcome.
    pub time: Option<Time>,
    /// The time at which the prediction is made.
    pub issue_time: Option<Time>,
}

impl RowRoles {
    /// The request for this row with its `features`.
    #[inline]
    pub fn request<'a>(&'a self, features: impl Into<Row<'a>>) -> Request<'a> {
        Request::new(features)
            .baselines(&self.baseline)
            .challengers(&self.challengers)
            .weight(self.weight)
            .key(&self.key)
            .segment(&self.segment)
            .time(self.issue_time.or(self.time))
            .due_at(self.issue_time.max(self.time))
    }
}

/// Where each role's fields are among the encoder's role cells.
#[derive(Debug, Clone)]
struct Places {
    id: Range<usize>,
    key: Range<usize>,
    segment: Range<usize>,
    weight: Range<usize>,
    baseline: Range<usize>,
    challengers: Range<usize>,
    issue_time: Range<usize>,
}

/// Reads one model's rows and labels. A field with a role plays that role, in any letter case, and
/// a row that lacks the model's key, segment or weight is refused.
#[derive(Debug, Clone)]
pub struct RowReader {
    encoder: FieldEncoder,
    labels: LabelReader,
    names: CanonicalNames,
    /// Each role field's place among the encoder's role cells, role by role.
    cells: Vec<usize>,
    places: Places,
    joined: String,
}

impl RowReader {
    /// A reader for the model's schema as it is now.
    pub(crate) fn new(schema: &Schema, options: &Options) -> Result<Self> {
        let (roles, mut encoder, mut cells) =
            (&schema.roles, FieldEncoder::for_model(schema, options), Vec::new());
        let predictions = |specs: &[String]| -> Vec<String> {
            let columns = specs.iter().flat_map(|spec| class_columns(spec, &options.classes));
            columns.flatten().map(str::to_owned).collect()
        };
        let mut place = |names: Vec<String>| {
            let start = cells.len();
            cells.extend(names.iter().map(|name| encoder.watch_role(name)));
            start..cells.len()
        };
        let places = Places {
            id: place(schema.columns_named(&roles.id)),
            key: place(schema.columns_named(&roles.key)),
            segment: place(schema.columns_named(roles.segment.as_slice())),
            weight: place(roles.weight.as_slice().to_vec()),
            baseline: place(predictions(roles.baseline.as_slice())),
            challengers: place(predictions(&options.challengers)),
            issue_time: place(roles.issue_time.as_slice().to_vec()),
        };
        Ok(Self {
            encoder,
            labels: LabelReader::of_schema(options, schema)?,
            names: CanonicalNames::new(schema),
            cells,
            places,
            joined: String::new(),
        })
    }

    /// Takes one field of the open row, or says what is wrong with it. After an error, call
    /// [`finish`](Self::finish) and drop the row.
    #[inline(always)]
    pub fn field(
        &mut self,
        name: &str,
        cell: Cell<'_>,
        features: &mut Features,
    ) -> std::result::Result<(), Message> {
        self.encoder.field(name, cell, features)
    }

    /// Adds the row's derived features, and puts its roles in `row`.
    #[inline]
    pub fn finish(
        &mut self,
        given: Arguments<'_>,
        features: &mut Features,
        row: &mut RowRoles,
    ) -> Result<()> {
        row.time = self.encoder.finish(given.time, features);
        let resolved = self.resolve(given, row);
        self.encoder.role_cells.iter_mut().for_each(RoleCell::clear);
        resolved
    }

    #[inline]
    fn resolve(&mut self, given: Arguments<'_>, row: &mut RowRoles) -> Result<()> {
        let Self { encoder, names, cells, places, joined, .. } = self;
        let fields = |place: &Range<usize>| {
            let fields = cells[place.clone()].iter().map(|&cell| &encoder.role_cells[cell]);
            Some(fields.clone())
                .filter(|_| !place.is_empty() && fields.clone().all(RoleCell::is_given))
        };
        let id = given.id.or_else(|| Some(join(fields(&places.id)?, joined)));
        (*names.id(id.unwrap_or("".into()))).clone_into(&mut row.id);
        let key = given.key.or_else(|| Some(join(fields(&places.key)?, joined)));
        (*required_key(names, key, places)?).clone_into(&mut row.key);
        let segment = given.segment.or_else(|| Some(join(fields(&places.segment)?, joined)));
        let segment = required("segment", segment, &places.segment)?.unwrap_or("".into());
        names.segment(segment).trim_ascii().clone_into(&mut row.segment);
        let weight = match given.weight {
            None => fields(&places.weight)
                .and_then(|mut all| all.next())
                .map(|cell| cell.number("weight"))
                .transpose()?,
            weight => weight,
        };
        row.weight = required("weight", weight, &places.weight)?.unwrap_or(1.0);
        for (name, given, place, numbers) in [
            ("baseline", given.baseline, &places.baseline, &mut row.baseline),
            ("challengers", given.challengers, &places.challengers, &mut row.challengers),
        ] {
            given.unwrap_or_default().clone_into(numbers);
            for cell in fields(place).filter(|_| given.is_none()).into_iter().flatten() {
                numbers.push(cell.number(name)?);
            }
        }
        required("baseline", row.baseline.first(), &places.baseline)?;
        row.issue_time = given.issue_time;
        if let Some(cell) = fields(&places.issue_time).and_then(|mut all| all.next()) {
            let unreadable = |_| Error::value("issue_time", "a time", cell.cell().shown());
            row.issue_time =
                given.issue_time.or(encoder.style.read(cell.cell()).map_err(unreadable)?);
        }
        Ok(())
    }

    /// The key and id of the prediction that a label is for.
    #[inline]
    pub fn address<'a>(
        &self,
        key: Option<Spelled<'a>>,
        id: Spelled<'a>,
    ) -> Result<[Cow<'a, str>; 2]> {
        Ok([required_key(&self.names, key, &self.places)?, self.names.id(id)])
    }

    /// A cell's label, `None` if it is missing, or what is wrong with it.
    #[inline]
    pub fn label(&self, cell: Cell<'_>) -> std::result::Result<Option<f64>, Message> {
        self.labels.read(cell)
    }

    /// How the model's times are spelled.
    pub fn time_style(&self) -> &TimeStyle {
        &self.encoder.style
    }

    /// The ids and texts of some of the features since the last call, for
    /// [`ModelFile::note_names`](crate::ModelFile::note_names).
    pub fn take_names(&mut self) -> Vec<(u32, String)> {
        self.encoder.take_names()
    }
}

/// The id, key or segment that some fields make up.
fn join<'a, 'b>(
    fields: impl ExactSizeIterator<Item = &'b RoleCell>,
    text: &'a mut String,
) -> Spelled<'a> {
    let is_joined = fields.len() > 1;
    text.clear();
    for field in fields {
        let part = field.cell().lossy();
        if is_joined { push_part(text, &part) } else { text.push_str(&part) }
    }
    Spelled { text: &text[..text.len() - usize::from(is_joined)], is_joined }
}

/// Refuses a row without a role that the model has, which would be booked in the wrong place.
#[inline]
fn required<T>(role: &str, value: Option<T>, place: &Range<usize>) -> Result<Option<T>> {
    if value.is_none() && !place.is_empty() {
        return Err(Error::value(role, "given in every row of this model", "missing"));
    }
    Ok(value)
}

#[inline]
fn required_key<'a>(
    names: &CanonicalNames,
    key: Option<Spelled<'a>>,
    places: &Places,
) -> Result<Cow<'a, str>> {
    let key = required("key", key.filter(|key| !key.text.is_empty()), &places.key)?;
    Ok(key.map_or("".into(), |key| names.key(key)))
}
