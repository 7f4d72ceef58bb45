//! The learner's constants.

use serde::{Deserialize, Serialize};

/// The constants of [`Newton`](super::Newton). No promise depends on them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Rates {
    pub first_variance: f64,
    pub first_power: f64,
    pub max_variance: f64,
    pub reach: f64,
    pub reach_power: f64,
    pub max_probe: f64,
    pub company: f64,
    pub sweeps: f64,
    pub centre_share: f64,
    pub first_noise: f64,
    pub first_slope: f64,
    pub min_curvature: f64,
    pub max_doubt: f64,
    pub doubt_growth: f64,
    pub curvature_noise: f64,
    pub curvature_decay: f64,
    pub curvature_fall: f64,
    pub slope_noise: f64,
    pub overshoot: f64,
    pub max_shrink: f64,
    pub trend_rate: f64,
    pub min_trend_rate: f64,
    pub max_trend_rate: f64,
    pub own_trend: f64,
    pub shared_trend: f64,
    pub calm: f64,
    pub misfit: f64,
    pub coupling: f64,
    pub coupling_power: f64,
    pub coupling_growth: f64,
    pub min_worth: f64,
    pub cross_noise: f64,
    pub cross_doubt: f64,
    pub significance: f64,
    pub alarm: f64,
    pub widening: f64,
}

impl Rates {
    /// The plain method: along the axes only, with no momentum and no watch.
    pub const PLAIN: Self = Self {
        first_variance: 0.005,
        first_power: 0.0,
        max_variance: 0.04,
        reach: 1.5,
        reach_power: 0.7,
        max_probe: 0.3,
        company: 1.0,
        sweeps: 2.0,
        centre_share: 1.0,
        first_noise: 0.05,
        first_slope: 0.5,
        min_curvature: 2.0,
        max_doubt: 0.5,
        doubt_growth: 0.3,
        curvature_noise: 2.0,
        curvature_decay: 0.03,
        curvature_fall: 0.4,
        slope_noise: 0.35,
        overshoot: 1.1,
        max_shrink: 0.5,
        trend_rate: 2.5,
        min_trend_rate: 0.005,
        max_trend_rate: 0.1,
        own_trend: 0.1,
        shared_trend: 0.6,
        calm: 0.75,
        misfit: 0.0,
        coupling: 0.0,
        coupling_power: 0.0,
        coupling_growth: 0.0,
        min_worth: 0.0,
        cross_noise: 0.06,
        cross_doubt: 0.1,
        significance: 1.5,
        alarm: 0.0,
        widening: 0.0,
    };

    /// The default.
    pub const FITTED: Self = Self {
        first_power: 0.15,
        centre_share: 0.5,
        misfit: 0.1,
        alarm: 6.0,
        widening: 0.5,
        curvature_fall: 0.6,
        coupling: 0.4,
        coupling_power: 1.0,
        min_worth: 0.025,
        coupling_growth: 0.01,
        cross_noise: 0.08,
        company: 1.0,
        ..Self::PLAIN
    };
}
