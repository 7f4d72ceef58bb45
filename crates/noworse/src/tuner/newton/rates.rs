//! The learner's constants.

use serde::{Deserialize, Serialize};

/// The constants of [`Newton`](super::Newton). No promise depends on them.
///
/// Lengths are shares of a parameter's range, d is the number of parameters, and σ is the noise's
/// deviation. A gain is the share of a variance that one probe removes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    /// The optimum's variance at the start is this × (d/10)^`first_power`.
    pub first_variance: f64,
    /// See `first_variance`.
    pub first_power: f64,
    /// A probe's squared length is the variance × this × d^`reach_power`.
    pub reach: f64,
    /// See `reach`.
    pub reach_power: f64,
    /// A probe that would add under σ to the loss is up to this × (2/d)^`stretch_power` times
    /// longer, and as much rarer.
    pub stretch: f64,
    /// See `stretch`.
    pub stretch_power: f64,
    /// Scales how many directions a block probes.
    pub company: f64,
    /// The share of blocks that measure the centre.
    pub centre_share: f64,
    /// The same while each direction is probed for the first time.
    pub first_centre_share: f64,
    /// A first probe that saves this many σ, or later thrice that, becomes the centre. 0 is never.
    pub stride: f64,
    /// The weight of the first difference in the first guess at a curvature.
    pub first_slope: f64,
    /// The limit on a curvature's relative variance.
    pub max_doubt: f64,
    /// How much that variance grows for each unit of gain.
    pub doubt_growth: f64,
    /// d times the relative variance of a factor that all curvatures share.
    pub shared_doubt: f64,
    /// The least factor by which one block changes a curvature.
    pub curvature_fall: f64,
    /// The variance of a first difference, in σ².
    pub slope_noise: f64,
    /// The weight of the centre's falls, beside its rises, in estimating σ.
    pub fall_weight: f64,
    /// Scales each step.
    pub overshoot: f64,
    /// The largest gain that is believed.
    pub max_gain: f64,
    /// A trend forgets at this times the gain, within the next two limits.
    pub trend_rate: f64,
    /// See `trend_rate`.
    pub min_trend_rate: f64,
    /// See `trend_rate`.
    pub max_trend_rate: f64,
    /// The variance grows while the weighted squares of the trends are above this.
    pub calm: f64,
    /// The variance of two directions' correlation at the start is this × (2/d)^`coupling_power`.
    /// With 0, directions stay on the axes.
    pub coupling: f64,
    /// See `coupling`.
    pub coupling_power: f64,
    /// The share of that variance that comes back for each unit of gain.
    pub coupling_growth: f64,
    /// Probes of a correlation are stretched until they add this × (2/d)^1.5 × σ to the loss.
    pub square_height: f64,
    /// A rise of this many σ at the centre means a bad step or a jump. 0 means never.
    pub alarm: f64,
}

impl Rates {
    /// The plain method, for comparison: no strides, stretched probes, valleys or alarms.
    pub const PLAIN: Self = Self {
        first_variance: 0.005,
        first_power: 0.0,
        reach: 1.5,
        reach_power: 0.7,
        stretch: 1.0,
        stretch_power: 0.0,
        company: 1.0,
        centre_share: 1.0,
        first_centre_share: 1.0,
        stride: 0.0,
        first_slope: 0.5,
        max_doubt: 0.5,
        doubt_growth: 0.3,
        shared_doubt: 0.0,
        curvature_fall: 0.4,
        slope_noise: 0.35,
        fall_weight: 0.0,
        overshoot: 1.1,
        max_gain: 0.5,
        trend_rate: 2.5,
        min_trend_rate: 0.005,
        max_trend_rate: 0.1,
        calm: 0.75,
        coupling: 0.0,
        coupling_power: 0.0,
        coupling_growth: 0.0,
        square_height: 0.0,
        alarm: 0.0,
    };

    /// The default, fitted on random problems by the `tuner_fit` example.
    pub const FITTED: Self = Self {
        first_variance: 0.0085,
        first_power: 0.2,
        reach: 0.87,
        reach_power: 0.627,
        stretch: 2.5,
        stretch_power: 0.48,
        company: 1.4,
        centre_share: 0.48,
        first_centre_share: 0.27,
        stride: 3.4,
        first_slope: 0.73,
        max_doubt: 0.92,
        doubt_growth: 0.14,
        shared_doubt: 0.096,
        curvature_fall: 0.61,
        slope_noise: 0.38,
        fall_weight: 0.28,
        overshoot: 1.21,
        max_gain: 0.41,
        trend_rate: 1.5,
        min_trend_rate: 0.0021,
        max_trend_rate: 0.076,
        calm: 0.574,
        coupling: 0.22,
        coupling_power: 1.5,
        coupling_growth: 0.01,
        square_height: 1.3,
        alarm: 7.8,
    };
}
