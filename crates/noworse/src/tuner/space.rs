//! The parameters to tune, and the coordinates in which learners see them.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Params, Value};
use crate::{Error, Result};

/// The most parameters that a space may have.
pub const MAX_PARAMETERS: usize = 256;

const LONGEST_NAME: usize = 200;

/// One parameter as users write it: `{default, min, max, log, integer}`.
///
/// A default of `true` or `false` makes an on/off parameter, which needs nothing else.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a parameter such as {default = 3, min = 1, max = 9}")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Spec {
    /// The value in use today.
    pub default: Value,
    /// The lowest value to try.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The highest value to try.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Whether ratios matter rather than differences.
    #[serde(default)]
    pub log: bool,
    /// Whether only whole numbers are allowed.
    #[serde(default)]
    pub integer: bool,
}

impl Spec {
    /// A real parameter.
    pub fn real(default: f64, min: f64, max: f64) -> Self {
        Self { default: Value::Real(default), min: Some(min), max: Some(max), ..Self::switch(true) }
    }

    /// A whole-number parameter.
    pub fn integer(default: i64, min: i64, max: i64) -> Self {
        Self { integer: true, ..Self::real(default as f64, min as f64, max as f64) }
    }

    /// An on/off parameter.
    pub fn switch(default: bool) -> Self {
        Self { default: Value::Switch(default), min: None, max: None, log: false, integer: false }
    }

    /// The same on a log scale.
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Checks the parameter `name`, and gives it in the one form that all its spellings share.
    pub fn checked(self, name: &str) -> Result<Self> {
        if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            let allowed = format!("1 to {LONGEST_NAME} printable characters");
            let start: String = name.chars().take(LONGEST_NAME).collect();
            return Err(Error::option("a parameter's name", allowed, format!("{start:?}")));
        }
        let refuse = |key: &str, allowed: &str, given: &dyn std::fmt::Display| {
            Err(Error::option(format!("{name}.{key}"), allowed, given))
        };
        if let Value::Switch(default) = self.default {
            if self.log || self.min.unwrap_or(0.0) != 0.0 || self.max.unwrap_or(1.0) != 1.0 {
                return refuse("default", "a number when min, max or log is given", &default);
            }
            return Ok(Self::switch(default));
        }
        let (Some(min), Some(max)) = (self.min, self.max) else {
            let key = if self.min.is_none() { "min" } else { "max" };
            return refuse(key, "a number", &"missing");
        };
        let default = self.default.as_f64();
        for (key, value) in [("min", min), ("max", max), ("default", default)] {
            if !(-1e100..=1e100).contains(&value) {
                return refuse(key, "from -1e100 to 1e100", &format!("{value:e}"));
            }
            if self.integer && (value.fract() != 0.0 || value.abs() > 1e15) {
                return refuse(key, "a whole number from -1e15 to 1e15", &value);
            }
        }
        if max < min {
            return refuse("max", &format!("at least min ({min})"), &max);
        }
        if !(min..=max).contains(&default) {
            return refuse("default", &format!("from min ({min}) to max ({max})"), &default);
        }
        if self.log && min <= 0.0 {
            return refuse("min", "above 0 on a log scale", &min);
        }
        Ok(Self { default: self.typed(default), ..self })
    }

    /// `value` as this parameter's type.
    fn typed(&self, value: f64) -> Value {
        match self.default {
            Value::Switch(_) => Value::Switch(value != 0.0),
            _ if self.integer => Value::Integer(value as i64),
            _ => Value::Real(value),
        }
    }
}

/// A parameter as a coordinate: 0 is the default, and the range is at most 1 long.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    /// The coordinate of `min`.
    pub lo: f64,
    /// The coordinate of `max`.
    pub hi: f64,
    /// Whether only whole values are allowed, as for a switch.
    pub whole: bool,
    parameter: usize,
    default: f64,
    min: f64,
    max: f64,
    log: bool,
    origin: f64,
    span: f64,
}

impl Axis {
    /// `None` if the parameter has only one value.
    fn new(parameter: usize, spec: &Spec) -> Option<Self> {
        let (min, max) = (spec.min.unwrap_or(0.0), spec.max.unwrap_or(1.0));
        let scale = |value| if spec.log { libm::log(value) } else { value };
        let mut span = Some(scale(max) - scale(min)).filter(|&span| span > 0.0)?;
        let whole = !matches!(spec.default, Value::Real(_));
        if whole {
            // Steps longer than a tenth of the range would stick under noise.
            span = span.max(10.0 * (scale(min + 1.0) - scale(min)));
        }
        let default = spec.default.as_f64();
        let origin = scale(default);
        let (lo, hi) = ((scale(min) - origin) / span, (scale(max) - origin) / span);
        Some(Self { lo, hi, whole, parameter, default, min, max, log: spec.log, origin, span })
    }

    /// The allowed value nearest to the coordinate `x`. NaN gives the default.
    #[inline]
    pub fn value(&self, x: f64) -> f64 {
        if x == 0.0 || x.is_nan() {
            return self.default;
        } else if x <= self.lo {
            return self.min;
        } else if x >= self.hi {
            return self.max;
        }
        let value = self.origin + x * self.span;
        let value = if self.log { libm::exp(value) } else { value };
        (if self.whole { value.round() } else { value }).clamp(self.min, self.max)
    }

    /// The coordinate of `value`.
    #[inline]
    pub fn coordinate(&self, value: f64) -> f64 {
        ((if self.log { libm::log(value) } else { value }) - self.origin) / self.span
    }

    /// The coordinate of the allowed value nearest to `x`.
    #[inline]
    pub fn snap(&self, x: f64) -> f64 {
        if self.whole || x.is_nan() { self.coordinate(self.value(x)) } else { self.clip(x) }
    }

    /// `x`, moved into the range.
    #[inline]
    pub fn clip(&self, x: f64) -> f64 {
        x.max(self.lo).min(self.hi)
    }

    /// The distance from the whole value nearest to `x` to its neighbour; 0 for a real parameter.
    #[inline]
    pub fn step(&self, x: f64) -> f64 {
        if !self.whole {
            return 0.0;
        }
        let value = self.value(x);
        let neighbour = if value < self.max { value + 1.0 } else { value - 1.0 };
        (self.coordinate(neighbour) - self.coordinate(value)).abs()
    }
}

/// The parameters to tune, checked. It serialises as a table of `name = `[`Spec`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "IndexMap<String, Spec>", into = "IndexMap<String, Spec>")]
pub struct Space {
    names: Arc<[String]>,
    specs: Vec<Spec>,
    axes: Vec<Axis>,
}

impl Space {
    /// Checks the parameters. One whose `min` equals its `max` is passed on but not tuned.
    pub fn new<N: Into<String>>(parameters: impl IntoIterator<Item = (N, Spec)>) -> Result<Self> {
        let (mut names, mut specs) = (Vec::<String>::new(), Vec::new());
        for (name, spec) in parameters {
            let name = name.into();
            if names.len() == MAX_PARAMETERS {
                return Err(Error::Limit { what: "parameters", limit: MAX_PARAMETERS });
            }
            if names.contains(&name) {
                return Err(Error::option(name, "named once", "named twice"));
            }
            specs.push(spec.checked(&name)?);
            names.push(name);
        }
        let axes: Vec<_> = specs.iter().enumerate().filter_map(|(i, s)| Axis::new(i, s)).collect();
        if axes.is_empty() {
            let given = if names.is_empty() { "empty" } else { "all fixed" };
            return Err(Error::option("space", "a table with a parameter that can vary", given));
        }
        Ok(Self { names: names.into(), specs, axes })
    }

    /// Each parameter with its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Spec)> {
        self.names.iter().map(String::as_str).zip(&self.specs)
    }

    /// The coordinates: one for each parameter that can vary.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The default settings.
    pub fn defaults(&self) -> Params {
        Params { names: self.names.clone(), values: self.specs.iter().map(|s| s.default).collect() }
    }

    /// The allowed settings nearest to `point`.
    pub fn params(&self, point: &[f64]) -> Params {
        let mut params = self.defaults();
        for (axis, &x) in self.axes.iter().zip(point) {
            params.values[axis.parameter] = self.specs[axis.parameter].typed(axis.value(x));
        }
        params
    }
}

impl TryFrom<IndexMap<String, Spec>> for Space {
    type Error = Error;

    fn try_from(table: IndexMap<String, Spec>) -> Result<Self> {
        Self::new(table)
    }
}

impl From<Space> for IndexMap<String, Spec> {
    fn from(space: Space) -> Self {
        space.names.iter().cloned().zip(space.specs).collect()
    }
}
