//! One row from Python: a dict of features, and the values that stand beside it.

use noworse::{Features, Request, Time};
use noworse_io::{Arguments, ModelFile, RowReader, RowRoles, Spelled};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::cells::{self, with_cell};
use crate::error::{Error, Result};
use crate::matrix;

/// As in JSON, dicts and lists may nest this deep.
const MAX_DEPTH: usize = 128;

pub type Value<'py> = Option<Bound<'py, PyAny>>;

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
    /// The series.
    pub Value<'py>,
    /// The issue time.
    pub Value<'py>,
    /// The baseline's version.
    pub Value<'py>,
);

/// What a label is for: an id, or a series and a time.
#[derive(Default)]
pub struct Address<'py> {
    pub id: Value<'py>,
    pub key: Value<'py>,
    pub series: Value<'py>,
    pub time: Value<'py>,
}

/// Reads dicts for one model, and holds the latest row.
pub struct DictReader {
    pub reader: RowReader,
    /// Whether whole-number names are a sparse matrix's columns, and if so whether they are few.
    dense: Option<bool>,
    /// The classes, or the quantiles' levels.
    pub outputs: Vec<String>,
    pub features: Features,
    pub roles: RowRoles,
    /// Room for the id, key, segment, series and version as the caller spelled them.
    spelled: [String; 5],
    /// Room for the baseline and the challengers.
    numbers: [Vec<f64>; 2],
}

#[inline]
fn spelled<'a>(name: &str, value: Value<'_>, text: &'a mut String) -> Result<Option<Spelled<'a>>> {
    value.map(|value| cells::spell(name, &value, text)).transpose()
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

impl DictReader {
    pub fn new(file: &ModelFile) -> Result<Self> {
        let dense = file.schema.dense;
        Ok(Self {
            reader: file.row_reader()?,
            dense,
            outputs: file.model.options().output_names(),
            features: if dense.is_some() { Features::with_zeros() } else { Features::new() },
            roles: RowRoles::default(),
            spelled: Default::default(),
            numbers: Default::default(),
        })
    }

    /// A label, or `None` if it is missing.
    #[inline]
    pub fn label(&self, y: &Bound<'_, PyAny>) -> Result<Option<f64>> {
        with_cell("y", y, |cell| self.reader.label(cell))
    }

    #[inline]
    pub fn time(&self, name: &str, time: Option<&Bound<'_, PyAny>>) -> Result<Option<Time>> {
        time.map_or(Ok(None), |time| {
            with_cell(name, time, |cell| self.reader.time_style().read(cell))
        })
    }

    /// Reads what a label is for into `roles`.
    #[inline]
    pub fn address(&mut self, Address { id, key, series, time }: Address<'_>) -> Result<()> {
        let time = self.time("time", time.as_ref())?;
        let [id_text, key_text, _, series_text, _] = &mut self.spelled;
        let (id, key) = (spelled("id", id, id_text)?, spelled("key", key, key_text)?);
        let [key, id] = self.reader.address(key, id.unwrap_or("".into()))?;
        (*key).clone_into(&mut self.roles.key);
        (*id).clone_into(&mut self.roles.id);
        let actual_of = self.reader.actual_of(spelled("series", series, series_text)?, time)?;
        (self.roles.is_forecast, self.roles.time) = (actual_of.is_some(), time);
        actual_of.into_iter().for_each(|(series, _)| (*series).clone_into(&mut self.roles.segment));
        Ok(())
    }

    /// Reads a row, for [`request`](Self::request) to give.
    pub fn read<'py>(
        &mut self,
        file: &ModelFile,
        features: &Bound<'py, PyDict>,
        given: Given<'py>,
    ) -> Result<()> {
        self.features.clear();
        let read = self.encode(features).and_then(|()| self.finish(file, given));
        if read.is_err() {
            // Finishing drops what the reader has of the row.
            _ = self.reader.finish(Arguments::default(), &mut self.features, &mut self.roles);
        }
        read
    }

    #[inline]
    fn finish(
        &mut self,
        file: &ModelFile,
        Given(baseline, id, weight, key, segment, time, challengers, series, issue_time, version): Given<'_>,
    ) -> Result<()> {
        let (options, time) = (file.model.options(), self.time("time", time.as_ref())?);
        let issue_time = self.time("issue_time", issue_time.as_ref())?;
        let ([id_text, key_text, segment_text, series_text, version_text], [baselines, others]) =
            (&mut self.spelled, &mut self.numbers);
        baselines.clear();
        others.clear();
        if let Some(baseline) = &baseline {
            push_numbers("baseline", baseline, &[&self.outputs], baselines)?;
        }
        if let Some(challengers) = &challengers {
            push_numbers(
                "challengers",
                challengers,
                &[&options.challengers, &self.outputs],
                others,
            )?;
        }
        let arguments = Arguments {
            id: spelled("id", id, id_text)?,
            key: spelled("key", key, key_text)?,
            segment: spelled("segment", segment, segment_text)?,
            weight: weight.map(|weight| cells::number("weight", &weight)).transpose()?,
            baseline: baseline.map(|_| baselines.as_slice()),
            challengers: challengers.map(|_| others.as_slice()),
            time,
            issue_time,
            series: spelled("series", series, series_text)?,
            baseline_version: spelled("baseline_version", version, version_text)?,
        };
        Ok(self.reader.finish(arguments, &mut self.features, &mut self.roles)?)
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
                self.reader.field(name, cell, &mut self.features).map_err(Error::field(name))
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
            with_cell(name, value, |cell| self.reader.field(name, cell, &mut self.features))
        }
    }

    /// The latest row.
    #[inline]
    pub fn request(&self) -> Request<'_> {
        self.roles.request(&self.features)
    }

    /// The names of some of the latest features.
    pub fn take_names(&mut self) -> Vec<(u32, String)> {
        self.reader.take_names()
    }
}
