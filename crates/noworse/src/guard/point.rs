//! A prediction, which needs no allocation when it is one number.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Loss;

/// One number for each output of the loss. `Many` never holds exactly one.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Point {
    One(f64),
    Many(Box<[f64]>),
}

impl Point {
    #[inline]
    pub fn from_slice(values: &[f64]) -> Self {
        match *values {
            [one] => Self::One(one),
            [] => Self::default(),
            _ => Self::Many(values.into()),
        }
    }

    pub fn zeros(count: usize) -> Self {
        if count == 1 { Self::One(0.0) } else { Self::Many(vec![0.0; count].into()) }
    }

    /// Takes these values, and keeps its memory if they fit.
    #[inline(always)]
    pub fn set(&mut self, values: &[f64]) {
        match (&mut *self, values) {
            (Self::One(own), [value]) => *own = *value,
            (Self::Many(own), _) if own.len() == values.len() => {
                own.iter_mut().zip(values).for_each(|(own, value)| *own = *value)
            }
            _ => self.reshape(values),
        }
    }

    #[inline(never)]
    fn reshape(&mut self, values: &[f64]) {
        *self = Self::from_slice(values);
    }

    /// Its numbers, which must be a prediction under `loss`. Where the compiler knows the loss, it
    /// then knows that there is just one.
    #[inline(always)]
    pub fn under(&self, loss: Loss) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(_) if loss.is_scalar() => unreachable!("this loss predicts one number"),
            Self::Many(values) => values,
        }
    }

    /// As [`under`](Self::under).
    #[inline(always)]
    pub fn under_mut(&mut self, loss: Loss) -> &mut [f64] {
        match self {
            Self::One(value) => std::slice::from_mut(value),
            Self::Many(_) if loss.is_scalar() => unreachable!("this loss predicts one number"),
            Self::Many(values) => values,
        }
    }
}

/// No numbers.
impl Default for Point {
    #[inline]
    fn default() -> Self {
        Self::Many(Box::default())
    }
}

impl Deref for Point {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

impl DerefMut for Point {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::One(value) => std::slice::from_mut(value),
            Self::Many(values) => values,
        }
    }
}

impl Serialize for Point {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.deref().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_slice(&Vec::deserialize(deserializer)?))
    }
}
