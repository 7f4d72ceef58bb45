//! Learners that see only the loss of the point that they play.

use noworse::bandit::{self, ConvexBandit, LinearBandit};
use numpy::PyArray1;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::batch::Numbers;
use crate::domain::Domain;
use crate::error::Result;
use crate::pickle;
use crate::shared::Shared;

#[derive(Serialize, Deserialize)]
enum AnyBandit {
    Linear(Box<LinearBandit>),
    Convex(Box<ConvexBandit>),
}

impl AnyBandit {
    fn get(&mut self) -> &mut dyn bandit::Bandit {
        match self {
            Self::Linear(bandit) => &mut **bandit,
            Self::Convex(bandit) => &mut **bandit,
        }
    }
}

#[pyclass(frozen, module = "noworse._core")]
pub struct Bandit(Shared<AnyBandit>);

#[pymethods]
impl Bandit {
    #[new]
    fn new(state: &[u8]) -> Result<Self> {
        Ok(Self(Shared::new(pickle::decode(state)?)))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        Ok((pickle::encode(&*self.0.turn(py)?),))
    }

    #[staticmethod]
    fn linear(
        domain: &Domain,
        lipschitz: f64,
        horizon: u64,
        seed: u64,
        adaptive: bool,
    ) -> Result<Self> {
        let make = if adaptive { LinearBandit::new } else { LinearBandit::direction_only };
        Ok(Self(Shared::new(AnyBandit::Linear(
            make(domain.0.clone(), lipschitz, horizon, seed)?.into(),
        ))))
    }

    #[staticmethod]
    fn convex(
        domain: &Domain,
        lipschitz: f64,
        horizon: u64,
        seed: u64,
        adaptive: bool,
    ) -> Result<Self> {
        let make = if adaptive { ConvexBandit::lipschitz } else { ConvexBandit::flaxman };
        Ok(Self(Shared::new(AnyBandit::Convex(
            make(domain.0.clone(), lipschitz, horizon, seed)?.into(),
        ))))
    }

    #[staticmethod]
    fn smooth(
        dimension: usize,
        lipschitz: f64,
        smoothness: f64,
        horizon: u64,
        seed: u64,
    ) -> Result<Self> {
        let bandit = ConvexBandit::smooth(dimension, lipschitz, smoothness, horizon, seed)?;
        Ok(Self(Shared::new(AnyBandit::Convex(bandit.into()))))
    }

    fn ask<'py>(&self, py: Python<'py>) -> Result<Numbers<'py>> {
        Ok(PyArray1::from_slice(py, self.0.turn(py)?.get().ask()?))
    }

    fn tell(&self, py: Python<'_>, loss: f64, origin_loss: f64) -> Result<()> {
        Ok(self.0.turn(py)?.get().tell_against(loss, origin_loss)?)
    }

    fn clipped(&self, py: Python<'_>) -> Result<u64> {
        Ok(self.0.turn(py)?.get().clipped())
    }

    fn regret_bound(&self, py: Python<'_>, size: f64) -> Result<f64> {
        Ok(self.0.turn(py)?.get().regret_bound(size))
    }
}
