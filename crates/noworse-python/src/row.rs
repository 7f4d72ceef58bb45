//! One row from Python: a dict of features, and the values that stand beside it.

use noworse::{Features, Request, Time};
use noworse_io::sheet::TimeStyle;
use noworse_io::{FieldEncoder, LabelReader, ModelFile, Spelled, split_names};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::cells::{self, with_cell};
use crate::error::{Error, Result};
use crate::matrix;

/// As in JSON, dicts and lists may nest this deep.
const MAX_DEPTH: usize = 128;

type Value<'py> = Option<Bound<'py, PyAny>>;

/// What a call gave beside the features, in the order of `Model.predict`.
#[derive(Default, FromPyObject)]
pub struct Given<'py>(
    /// The baseline.
    pub Value<'py>,
    /// The id.
    pub Value<'py>,
    /// The weight.
    pub Value<'py>,
    /// The key.
    pub Value<'py>,
    /// The segment.
    pub Value<'py>,
    /// The time.
    pub Value<'py>,
    /// The challengers.
    pub Value<'py>,
);

/// Reads rows for one model, and holds the latest.
pub struct RowReader {
    encoder: FieldEncoder,
    labels: LabelReader,
    style: TimeStyle,
    /// Whether whole-number names are a sparse matrix's columns, and if so whether they are few.
    dense: Option<bool>,
    pub features: Features,
    pub id: String,
    pub key: String,
    segment: String,
    /// Room for those as the caller spelled them.
    spelled: [String; 2],
    baseline: Vec<f64>,
    challengers: Vec<f64>,
    weight: f64,
    time: Option<Time>,
}

/// `given`, or else the fields of `features` that the model knows by that role.
#[inline]
fn or_fields<'py>(
    given: Value<'py>,
    names: &[String],
    features: &Bound<'py, PyDict>,
) -> Result<Value<'py>> {
    if given.is_some() || names.is_empty() {
        return Ok(given);
    }
    if let [name] = names
        && let Some(value) = features.get_item(name)?
    {
        return Ok(Some(value));
    }
    let parts = names.iter().flat_map(|name| split_names(name)).map(|name| features.get_item(name));
    let parts = parts.collect::<PyResult<Option<Vec<_>>>>()?;
    Ok(parts.map(|parts| PyTuple::new(features.py(), parts).map(Bound::into_any)).transpose()?)
}

#[inline]
fn spelled<'a>(name: &str, value: Value<'_>, text: &'a mut String) -> Result<Spelled<'a>> {
    value.map_or(Ok("".into()), |value| cells::spell(name, &value, text))
}

/// A model with keys takes no row without one.
#[inline]
fn spelled_key<'a>(file: &ModelFile, key: Value<'_>, text: &'a mut String) -> Result<Spelled<'a>> {
    let key = spelled("key", key, text)?;
    if key.text.is_empty() && !file.schema.roles.key.is_empty() {
        let allowed = "given, as this model has keys";
        return Err(noworse::Error::value("key", allowed, "missing").into());
    }
    Ok(key)
}

/// Adds one number, a sequence of them, or a dict of them in the order of `names[0]`.
pub fn push_numbers(
    name: &str,
    value: &Bound<'_, PyAny>,
    names: &[&[String]],
    to: &mut Vec<f64>,
) -> Result<()> {
    if let Ok(number) = value.cast::<PyFloat>() {
        to.push(number.value());
    } else if let (Ok(dict), [names, inner @ ..]) = (value.cast::<PyDict>(), names) {
        let (mut named, mut text) = (vec![None; names.len()], String::new());
        for (key, item) in dict {
            cells::spell(name, &key, &mut text)?;
            let at = names.iter().position(|known| *known == text);
            named
                [at.ok_or_else(|| Error::field(name)(format!("{text:?} is not in {names:?}")))?] =
                Some(item);
        }
        for (item, known) in named.iter().zip(*names) {
            let missing = || Error::field(name)(format!("{known:?} is missing"));
            push_numbers(name, item.as_ref().ok_or_else(missing)?, inner, to)?;
        }
    } else if let [_, inner @ ..] = names
        && cells::builtin(value).is_none()
        && let Ok(items) = value.try_iter()
    {
        for item in items {
            push_numbers(name, &item?, inner, to)?;
        }
    } else {
        to.push(cells::number(name, value)?);
    }
    Ok(())
}

impl RowReader {
    pub fn new(file: &ModelFile) -> Result<Self> {
        let schema = &file.schema;
        Ok(Self {
            encoder: file.field_encoder(),
            labels: file.label_reader()?,
            style: TimeStyle::ordered(schema.date_order),
            dense: schema.dense,
            features: if schema.dense.is_some() { Features::with_zeros() } else { Features::new() },
            id: String::new(),
            key: String::new(),
            segment: String::new(),
            spelled: Default::default(),
            baseline: Vec::new(),
            challengers: Vec::new(),
            weight: 1.0,
            time: None,
        })
    }

    /// A label, or `None` if it is missing.
    #[inline]
    pub fn label(&self, y: &Bound<'_, PyAny>) -> Result<Option<f64>> {
        with_cell("y", y, |cell| self.labels.read(cell))
    }

    pub fn moment(&self, time: &Bound<'_, PyAny>) -> Result<Option<Time>> {
        with_cell("time", time, |cell| self.style.read(cell))
    }

    /// Reads the id and the key of a label.
    #[inline]
    pub fn address(&mut self, file: &ModelFile, id: Value<'_>, key: Value<'_>) -> Result<()> {
        let [id_text, key_text] = &mut self.spelled;
        let (id, key) = (spelled("id", id, id_text)?, spelled_key(file, key, key_text)?);
        let [key, id] = file.address_for(key, id);
        (*key).clone_into(&mut self.key);
        (*id).clone_into(&mut self.id);
        Ok(())
    }

    /// Reads a row, for [`request`](Self::request) to give.
    pub fn read<'py>(
        &mut self,
        file: &ModelFile,
        features: &Bound<'py, PyDict>,
        Given(baseline, id, weight, key, segment, time, challengers): Given<'py>,
    ) -> Result<()> {
        let (roles, options) = (&file.schema.roles, file.model.options());
        let field = |given, names: &[String]| or_fields(given, names, features);
        let [text, key_text] = &mut self.spelled;
        let id = spelled("id", field(id, &roles.id)?, text)?;
        let key = file.key_for(spelled_key(file, field(key, &roles.key)?, key_text)?);
        (*key).clone_into(&mut self.key);
        (*file.id_for(&key, id)).clone_into(&mut self.id);
        let segment = spelled("segment", field(segment, roles.segment.as_slice())?, text)?;
        (*file.segment_for(&key, segment)).clone_into(&mut self.segment);
        self.weight = field(weight, roles.weight.as_slice())?
            .map_or(Ok(1.0), |weight| cells::number("weight", &weight))?;
        self.baseline.clear();
        if let Some(baseline) = field(baseline, roles.baseline.as_slice())? {
            push_numbers("baseline", &baseline, &[&options.classes], &mut self.baseline)?;
        }
        self.challengers.clear();
        if let Some(challengers) = field(challengers, &options.challengers)? {
            let names = [options.challengers.as_slice(), &options.classes];
            push_numbers("challengers", &challengers, &names, &mut self.challengers)?;
        }
        let time = time.map(|time| self.moment(&time)).transpose()?.flatten();
        self.features.clear();
        let encoded = self.encode(features);
        self.time = self.encoder.finish(time, &mut self.features);
        if let Some(issued) = field(None, roles.issue_time.as_slice())? {
            self.time = self.moment(&issued)?;
        }
        encoded
    }

    #[inline]
    fn encode(&mut self, features: &Bound<'_, PyDict>) -> Result<()> {
        cells::each_item(
            features,
            #[inline(always)]
            |name, value| match (name.cast_exact::<PyString>(), self.dense) {
                (Ok(name), _) => self.field(name.to_str()?, value, 0),
                (_, Some(dense)) if name.is_instance_of::<PyInt>() => {
                    let (id, value) = (name.extract()?, cells::number("features", value)?);
                    matrix::push(&mut self.features, matrix::column_id(id), value, dense);
                    Ok(())
                }
                _ => self.field(name.str()?.to_str()?, value, 0),
            },
        )
    }

    #[inline(always)]
    fn field(&mut self, name: &str, value: &Bound<'_, PyAny>, depth: usize) -> Result<()> {
        match cells::builtin(value) {
            Some(cell) => {
                self.encoder.field(name, cell, &mut self.features).map_err(Error::field(name))
            }
            None => self.unusual_field(name, value, depth),
        }
    }

    /// Nested values get the names that they have in JSON Lines.
    #[inline(never)]
    fn unusual_field(&mut self, name: &str, value: &Bound<'_, PyAny>, depth: usize) -> Result<()> {
        if depth == MAX_DEPTH {
            return Err(noworse::Error::Limit { what: "levels of nesting", limit: depth }.into());
        }
        if let Ok(dict) = value.cast::<PyDict>() {
            dict.iter().try_for_each(|(inner, value)| {
                self.field(&format!("{name}.{}", inner.str()?), &value, depth + 1)
            })
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            value.try_iter()?.enumerate().try_for_each(|(index, item)| {
                self.field(&format!("{name}.{index}"), &item?, depth + 1)
            })
        } else {
            with_cell(name, value, |cell| self.encoder.field(name, cell, &mut self.features))
        }
    }

    /// The latest row.
    #[inline]
    pub fn request(&self) -> Request<'_> {
        Request::new(&self.features)
            .baselines(&self.baseline)
            .challengers(&self.challengers)
            .weight(self.weight)
            .key(&self.key)
            .segment(&self.segment)
            .time(self.time)
    }

    /// The names of some of the latest features.
    pub fn take_names(&mut self) -> Vec<(u32, String)> {
        self.encoder.take_names()
    }
}
