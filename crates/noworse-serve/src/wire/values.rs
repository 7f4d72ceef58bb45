//! Reads the fields of a row other than its features.

use std::borrow::Cow;
use std::collections::BTreeMap;

use noworse::Time;
use noworse_io::formats::{Cell, DecimalMark};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::RequestReader;
use crate::api_error::{ApiError, ApiResult};

/// The most bytes in an id, a key, a segment or a label.
pub const MAX_TEXT: usize = 1024;

/// Whole numbers up to here are exact as floats.
const MAX_EXACT: f64 = (1u64 << 53) as f64;

fn parse<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    let inside = value.get().strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') { parse::<String>(value).map(Cow::Owned) } else { Some(inside.into()) }
}

/// Calls `then` with a string, a number or a boolean as a cell.
pub fn with_cell<T>(value: &RawValue, then: impl FnOnce(Cell<'_>) -> T) -> Option<T> {
    let text = value.get();
    Some(match text.as_bytes().first()? {
        b'"' => then(string(value)?.as_ref().into()),
        b't' | b'f' => then(Cell::Bool(text == "true")),
        _ => {
            then(text.parse().map(Cell::Integer).or_else(|_| text.parse().map(Cell::Number)).ok()?)
        }
    })
}

/// An id, a key or a segment: a string, or a whole number as its digits.
pub fn name<'a>(field: &str, value: Option<&'a RawValue>) -> ApiResult<Cow<'a, str>> {
    let Some(value) = value.filter(|value| value.get() != "null") else { return Ok("".into()) };
    let text = value.get();
    let name = string(value).or_else(|| {
        if text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(text.into());
        }
        let number =
            text.parse().ok().filter(|x: &f64| x.fract() == 0.0 && x.abs() <= MAX_EXACT)?;
        Some((number as i64).to_string().into())
    });
    name.filter(|name| name.len() <= MAX_TEXT).ok_or_else(|| {
        ApiError::field(field, format_args!("a string of up to {MAX_TEXT} bytes or a whole number"))
    })
}

pub fn id(value: Option<&RawValue>) -> ApiResult<Cow<'_, str>> {
    let id = name("id", value)?;
    if id.is_empty() { Err(ApiError::field("id", "given, and not empty")) } else { Ok(id) }
}

/// A switch, which is off if it is left out.
pub fn switch(field: &str, value: Option<&RawValue>) -> ApiResult<bool> {
    value.map_or(Some(false), parse).ok_or_else(|| ApiError::field(field, "true or false"))
}

/// A number, which may be in quotes. NaN is a missing one.
pub fn number(field: &str, value: Option<&RawValue>) -> ApiResult<f64> {
    let Some(value) = value else { return Ok(f64::NAN) };
    let number = with_cell(value, |cell| match cell {
        Cell::Bool(_) => None,
        _ => cell.number(DecimalMark::Point),
    });
    number.flatten().ok_or_else(|| ApiError::field(field, "a number"))
}

/// The items of a list, or the members of an object in the order of `names`.
fn items<'a>(
    field: &str,
    value: &'a RawValue,
    (kind, names): (&str, &[String]),
) -> ApiResult<Vec<Option<&'a RawValue>>> {
    let named = || {
        let mut members: BTreeMap<String, Option<&RawValue>> = parse(value)?;
        let items = names.iter().map(|name| members.remove(name)).collect();
        Some(items).filter(|_| members.is_empty())?
    };
    parse(value).or_else(named).ok_or_else(|| match names {
        [] => ApiError::field(field, format_args!("a list, as this model names no {kind}")),
        _ => ApiError::field(field, format_args!("a list, or an object of the {kind} {names:?}")),
    })
}

impl RequestReader {
    /// Adds one prediction to `numbers`: a number, or one for each class or quantile. The baseline
    /// of quantiles may also be a point forecast.
    pub(super) fn point(
        &self,
        field: &str,
        value: &RawValue,
        numbers: &mut Vec<f64>,
    ) -> ApiResult<()> {
        if self.outputs.is_empty() || self.has_quantiles && !value.get().starts_with(['[', '{']) {
            return number(field, Some(value)).map(|number| numbers.push(number));
        }
        let (kinds, kind) =
            if self.has_quantiles { ("levels", "level") } else { ("classes", "class") };
        let items = items(field, value, (kinds, &self.outputs))?;
        if items.len() != self.outputs.len() {
            let must = format_args!("{} numbers, one a {kind}", self.outputs.len());
            return Err(ApiError::field(field, must));
        }
        items.into_iter().try_for_each(|item| number(field, item).map(|p| numbers.push(p)))
    }

    /// Adds each challenger's prediction. Null is a challenger that gave none.
    pub(super) fn challengers(&self, value: &RawValue, numbers: &mut Vec<f64>) -> ApiResult<()> {
        const FIELD: &str = "challengers";
        let items = items(FIELD, value, (FIELD, &self.challengers))?;
        if items.len() > noworse::MAX_CHALLENGERS {
            return Err(ApiError::field(
                FIELD,
                format_args!("at most {}", noworse::MAX_CHALLENGERS),
            ));
        }
        for item in items {
            match item {
                Some(item) => self.point(FIELD, item, numbers)?,
                None => numbers.extend(std::iter::repeat_n(f64::NAN, self.outputs.len().max(1))),
            }
        }
        Ok(())
    }

    /// A time, spelled as in the model's tables.
    pub(super) fn time(&self, field: &str, value: Option<&RawValue>) -> ApiResult<Option<Time>> {
        let Some(value) = value else { return Ok(None) };
        let time = with_cell(value, |cell| self.rows.time_style().read(cell));
        let time = time.ok_or_else(|| ApiError::field(field, "a string or a number"))?;
        time.map_err(|why| ApiError::because(field, why))
    }
}
