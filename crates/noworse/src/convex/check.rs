//! Checks of settings and data. The limits keep every product and square in the algorithms finite.

use crate::{Error, Result};

/// The largest setting, bound or gradient.
pub(crate) const HUGE: f64 = 1e50;

/// The largest coordinate or loss.
pub(crate) const FAR: f64 = 1e140;

pub(crate) fn positive(name: &str, value: f64) -> Result<f64> {
    if (1.0 / HUGE..=HUGE).contains(&value) {
        Ok(value)
    } else {
        Err(Error::option(name, "from 1e-50 to 1e50", value))
    }
}

pub(crate) fn non_negative(name: &str, value: f64) -> Result<f64> {
    if (0.0..=HUGE).contains(&value) {
        Ok(value)
    } else {
        Err(Error::option(name, "from 0 to 1e50", value))
    }
}

/// Checks the numbers that describe a domain.
pub(crate) fn settings(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().find(|value| !(-HUGE..=HUGE).contains(*value)) {
        Some(value) => Err(Error::option(name, "numbers from -1e50 to 1e50", value)),
        None => Ok(()),
    }
}

pub(crate) fn dimension(dimension: usize, limit: usize) -> Result<usize> {
    match dimension {
        0 => Err(Error::option("dimension", "at least 1", 0)),
        _ if dimension > limit => Err(Error::Limit { what: "dimensions", limit }),
        _ => Ok(dimension),
    }
}

#[inline]
pub(crate) fn length(field: &str, given: usize, wanted: usize) -> Result<()> {
    if given == wanted { Ok(()) } else { Err(wrong_length(field, given, wanted)) }
}

#[cold]
fn wrong_length(field: &str, given: usize, wanted: usize) -> Error {
    Error::value(field, format!("of length {wanted}"), format!("of length {given}"))
}

#[inline]
pub(crate) fn number(field: &str, value: f64) -> Result<f64> {
    if value.abs() <= FAR {
        Ok(value)
    } else {
        Err(Error::value(field, "a number from -1e140 to 1e140", format_args!("{value:e}")))
    }
}

pub(crate) fn point(field: &str, point: &[f64], dimension: usize) -> Result<()> {
    length(field, point.len(), dimension)?;
    point.iter().try_for_each(|&x| number(field, x).map(drop))
}

/// Checks that `support` names distinct coordinates.
#[inline]
pub(crate) fn support(support: &[u32], dimension: usize) -> Result<()> {
    if !support.iter().zip(support.iter().skip(1)).fold(true, |rising, (a, b)| rising & (a < b)) {
        return Err(Error::value("support", "in rising order, without repeats", "not"));
    }
    match support.last() {
        Some(&last) if last as usize >= dimension => {
            Err(Error::value("a coordinate of the support", format!("below {dimension}"), last))
        }
        _ => Ok(()),
    }
}

/// Whether `observed` is above `bound` by more than rounding explains.
#[inline]
pub(crate) fn exceeds(observed: f64, bound: f64) -> bool {
    observed > bound + 1e-9 * bound.abs()
}
