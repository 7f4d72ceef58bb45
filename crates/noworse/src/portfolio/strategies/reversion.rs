//! Strategies that bet on prices moving back.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::convex::Domain;
use crate::convex::vector::{add_scaled, dot, scale};

/// Online moving-average reversion (Li and Hoi 2012). It predicts that each price returns to its
/// mean over the window, and takes the nearest weights whose predicted growth is at least ε.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::portfolio) struct Olmar {
    simplex: Domain,
    window: u32,
    epsilon: f64,
    /// The window's earlier prices, each as a multiple of the latest.
    earlier: VecDeque<Vec<f64>>,
    pub(super) weights: Vec<f64>,
}

impl Olmar {
    pub(super) fn new(simplex: Domain, window: u32, epsilon: f64) -> Self {
        Self { window, epsilon, earlier: VecDeque::new(), weights: simplex.center(), simplex }
    }

    pub(super) fn learn(&mut self, relatives: &[f64]) -> Result<()> {
        self.earlier.truncate(self.window as usize - 2);
        self.earlier.push_front(vec![1.0; relatives.len()]);
        let mut predicted = vec![1.0; relatives.len()];
        for prices in &mut self.earlier {
            prices.iter_mut().zip(relatives).for_each(|(price, relative)| *price /= relative);
            add_scaled(&mut predicted, 1.0, prices);
        }
        scale(&mut predicted, 1.0 / (self.earlier.len() + 1) as f64);
        let shortfall = (self.epsilon - dot(&self.weights, &predicted)).max(0.0);
        shift(&self.simplex, &mut self.weights, predicted, shortfall)
    }
}

/// Passive-aggressive mean reversion (Li, Zhao, Hoi and Gopalkrishnan 2012). It takes the nearest
/// weights that would have grown by at most ε in the last period.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::portfolio) struct Pamr {
    simplex: Domain,
    epsilon: f64,
    pub(super) weights: Vec<f64>,
}

impl Pamr {
    pub(super) fn new(simplex: Domain, epsilon: f64) -> Self {
        Self { epsilon, weights: simplex.center(), simplex }
    }

    pub(super) fn learn(&mut self, relatives: &[f64]) -> Result<()> {
        let excess = (dot(&self.weights, relatives) - self.epsilon).max(0.0);
        shift(&self.simplex, &mut self.weights, relatives.to_vec(), -excess)
    }
}

/// Takes the shortest step that keeps the sum and adds `change` to `weights · relatives`, then
/// projects on the simplex. Relatives that differ by rounding alone give no direction.
fn shift(
    simplex: &Domain,
    weights: &mut Vec<f64>,
    mut relatives: Vec<f64>,
    change: f64,
) -> Result<()> {
    let mean = relatives.iter().sum::<f64>() / relatives.len() as f64;
    relatives.iter_mut().for_each(|relative| *relative -= mean);
    let spread = dot(&relatives, &relatives);
    if spread > 1e-24 {
        let mut moved = relatives;
        scale(&mut moved, change / spread);
        add_scaled(&mut moved, 1.0, weights);
        simplex.project(&mut moved)?;
        *weights = moved;
    }
    Ok(())
}
