//! Losses and learners that are written in Python.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use noworse::convex::{Domain, Gradient, Learner, Loss};
use numpy::{AllowTypeChange, PyArray1, PyArrayLikeDyn};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cells;
use crate::error::{Error, Result};

thread_local! {
    /// The engine's errors cannot carry an exception, so it waits here.
    static RAISED: Cell<Option<Error>> = const { Cell::new(None) };
}

fn held<T>(result: Result<T>) -> noworse::Result<T> {
    result.map_err(|error| {
        RAISED.set(Some(error));
        noworse::Error::State("a call to Python failed".to_owned())
    })
}

/// Runs an engine's call that calls back into Python, and passes on what that raises.
pub fn calling<T>(call: impl FnOnce() -> noworse::Result<T>) -> Result<T> {
    call().map_err(|error| RAISED.take().unwrap_or_else(|| error.into()))
}

/// A sequence of numbers, or one.
pub fn vector(name: &str, values: &Bound<'_, PyAny>) -> Result<Vec<f64>> {
    let array = values.extract::<PyArrayLikeDyn<'_, f64, AllowTypeChange>>().ok();
    let array = array.filter(|array| array.as_array().ndim() <= 1 && !values.is_none());
    let refuse = || {
        noworse::Error::value(name, "a sequence of numbers", format!("{:.60}", values.to_string()))
    };
    Ok(array.ok_or_else(refuse)?.as_array().iter().copied().collect())
}

pub struct ForeignLoss<'a, 'py> {
    pub value: &'a Bound<'py, PyAny>,
    pub gradient: &'a Bound<'py, PyAny>,
    pub support: Option<Vec<u32>>,
}

fn at<'py>(function: &Bound<'py, PyAny>, point: &[f64]) -> Result<Bound<'py, PyAny>> {
    Ok(function.call1((PyArray1::from_slice(function.py(), point),))?)
}

impl Loss for ForeignLoss<'_, '_> {
    fn value(&self, point: &[f64]) -> noworse::Result<f64> {
        held(at(self.value, point).and_then(|value| cells::number("loss", &value)))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> noworse::Result<f64> {
        let given = held(at(self.gradient, point).and_then(|given| vector("gradient", &given)))?;
        if given.len() != gradient.len() {
            let allowed = format_args!("of length {}", gradient.len());
            return Err(noworse::Error::value("gradient", allowed, given.len()));
        }
        gradient.copy_from_slice(&given);
        self.value(point)
    }

    fn support(&self) -> Option<&[u32]> {
        self.support.as_deref()
    }
}

/// An object with `point` and `update(gradient)`. Python pickles the object itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct ForeignLearner {
    domain: Domain,
    point: Vec<f64>,
    #[serde(skip)]
    object: Arc<OnceLock<Py<PyAny>>>,
}

impl ForeignLearner {
    pub fn new(object: &Bound<'_, PyAny>, domain: Domain) -> Result<Self> {
        let point = vector("point", &object.getattr("point")?)?;
        Ok(Self { domain, point, object: Arc::new(object.clone().unbind().into()) })
    }

    pub fn object(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        self.object.get().map(|object| object.clone_ref(py))
    }

    pub fn restore(&self, object: Py<PyAny>) {
        self.object.get_or_init(|| object);
    }
}

impl Learner for ForeignLearner {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        &self.point
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> noworse::Result<()> {
        self.point = held(Python::attach(|py| {
            let object = self.object(py).unwrap_or_else(|| py.None()).into_bound(py);
            object.call_method1("update", (PyArray1::from_vec(py, gradient.to_vec()),))?;
            vector("point", &object.getattr("point")?)
        }))?;
        Ok(())
    }
}
