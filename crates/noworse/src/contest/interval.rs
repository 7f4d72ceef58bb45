//! A confidence sequence for the ratio of two losses, from their sums in bins.
//!
//! ```text
//! interval = ratio × exp(±√(variance × boundary × short-run factor))
//! ```
//!
//! The variance is that of the ratio's logarithm. To first order, a bin moves that logarithm by
//! its *residual*: its share of the challenger's loss less its share of the baseline's. Shares
//! cannot overflow, and a season or trend that scales both losses alike cancels in them.
//!
//! Losses are unbounded and their dependence is estimated, so the 95% is approximate. The example
//! `verdict_table` measures it.

use super::Totals;
use super::bins::{Bins, MAX_BINS};

const RISK: f64 = 0.05;

/// The boundary is tightest at about ten times this many rounds, and grows slowly from there.
const PRIOR_ROUNDS: f64 = 100.0;

/// Below this many bins an autocorrelation has a standard error above 1/4, and says little.
const FEWEST_BINS: usize = 16;

/// Below this many bins a variance has a standard error above half of itself.
const FEWEST_COARSE_BINS: usize = 8;

/// Bins that drift without ever turning back count as this many independent ones. With none, a
/// large gain whose size drifts a little would never be found. With three, it is found once it is
/// over five times the bins' standard deviation, which equal models reach only in a short run.
const FEWEST_EFFECTIVE_BINS: f64 = 3.0;

/// A run of fewer issue times than this is short. The slowest errors allowed for have an autocorrelation
/// of 0.97 from one time to the next, so they last 1 / (1 - 0.97) ≈ 33 times, and it takes about
/// ten such spells to measure them.
const SHORT_RUN_TIMES: f64 = 300.0;

/// This many consecutive positions may have been issued together: four weeks of daily horizons.
/// Nothing in one such batch shows that its rounds share a shock, so it has to be assumed.
const HORIZONS: f64 = 28.0;

/// Positions closer than this are row numbers, or times under a millisecond apart, which say no
/// more than row numbers do.
const CLOSEST_TIMES: f64 = 1000.0;

/// An interval that is unsure by more than this factor tells a reader nothing, and is not given.
const WIDEST_FACTOR: f64 = 100.0;

/// The interval for the ratio of the losses in `bins`, whose sums are `totals` and whose rounds
/// have about `positions` different positions.
pub(super) fn for_ratio(bins: &Bins, totals: Totals, positions: f64) -> Option<(f64, f64)> {
    let (count, positions) = (bins.iter().len(), positions.min(totals.rounds));
    if !(FEWEST_BINS..=MAX_BINS).contains(&count) || totals.baseline_loss <= 0.0 {
        return None;
    }
    // Until two batches of horizons fit side by side, all rounds may share one shock, however
    // steady the ratio looks.
    if positions < 2.0 * HORIZONS {
        return None;
    }
    let mut residuals = [0.0; MAX_BINS];
    let mut concentration = 0.0;
    for (residual, bin) in residuals.iter_mut().zip(bins.iter()) {
        if totals.loss > 0.0 {
            *residual = bin.loss / totals.loss - bin.baseline_loss / totals.baseline_loss;
        }
        let share = (bin.loss + bin.baseline_loss) / (totals.loss + totals.baseline_loss);
        concentration += share * share;
    }
    // A bin with most of the loss sets the ratio by itself, and no central limit theorem applies.
    // The inverse of the concentration is Kish's effective number of bins.
    if concentration * FEWEST_BINS as f64 > 1.0 {
        return None;
    }
    let estimate = long_run_variance(&mut residuals[..count], totals.rounds);
    let squared_radius = estimate.variance
        * squared_boundary(totals.rounds, estimate.effective_bins)
        * short_run_factor(bins, positions);
    let factor = libm::exp(squared_radius.sqrt());
    let ratio = totals.loss.max(0.0) / totals.baseline_loss;
    (factor <= WIDEST_FACTOR && (ratio * factor).is_finite())
        .then_some((ratio / factor, ratio * factor))
}

struct VarianceEstimate {
    variance: f64,
    /// How many independent bins would hold as much information.
    effective_bins: f64,
}

/// The variance of the sum of dependent residuals, which are overwritten.
///
/// Noise hides a slow wave in narrow bins, and averages out in wide ones. So neighbours are added
/// in pairs again and again, and the largest estimate counts.
fn long_run_variance(mut residuals: &mut [f64], rounds: f64) -> VarianceEstimate {
    // Even if all bins agree, one round could have gone the other way.
    let one_round = 1.0 / (rounds * rounds);
    let (mut variance, mut bin_variance) = (0.0f64, None);
    while residuals.len() >= FEWEST_COARSE_BINS {
        let count = residuals.len();
        let (mut squares, mut lagged_products, mut previous) = (one_round, 0.0, 0.0);
        for &residual in residuals.iter() {
            squares += residual * residual;
            lagged_products += residual * previous;
            previous = residual;
        }
        let bins = count as f64;
        let if_independent = squares * bins / (bins - 1.0);
        let inflation =
            if count >= FEWEST_BINS { ar1_inflation(lagged_products / squares, bins) } else { 1.0 };
        variance = variance.max(if_independent * inflation.min(bins / FEWEST_EFFECTIVE_BINS));
        // Scaled to compare with the variance of the sum: their quotient is a number of bins.
        bin_variance.get_or_insert(if_independent * bins);

        for pair in 0..count.div_ceil(2) {
            residuals[pair] = residuals[2 * pair] + residuals.get(2 * pair + 1).unwrap_or(&0.0);
        }
        residuals = &mut residuals[..count.div_ceil(2)];
    }
    let effective_bins = (bin_variance.unwrap_or(0.0) / variance).max(FEWEST_EFFECTIVE_BINS);
    VarianceEstimate { variance, effective_bins }
}

/// The factor `(1 + ρ) / (1 - ρ)` by which AR(1) dependence raises the variance of a sum.
///
/// A sample autocorrelation is too low by about `(1 + 3ρ) / bins`. It is lowest just when a wave
/// looks like a gain, so `ρ` is taken one standard error above the corrected value.
fn ar1_inflation(autocorrelation: f64, bins: f64) -> f64 {
    let bias = (1.0 + 3.0 * autocorrelation) / bins;
    let standard_error = ((1.0 - autocorrelation * autocorrelation) / bins).sqrt();
    let upper = (autocorrelation + bias + standard_error).clamp(0.0, 1.0);
    (1.0 + upper) / (1.0 - upper)
}

/// The square of the number of standard errors that an estimate may stray at any stopping time.
///
/// This is Robbins's normal-mixture boundary. Dependence multiplies the variance of a long sum by
/// a constant, so rounds still serve as its clock. As the variance is only estimated, the boundary
/// is moved from the normal density to Student's: `z² = n × ln(1 + t² / n)` for `n` effective bins.
fn squared_boundary(rounds: f64, effective_bins: f64) -> f64 {
    let time = rounds + PRIOR_ROUNDS;
    let normal = time / rounds * libm::log(time / (PRIOR_ROUNDS * RISK * RISK));
    effective_bins * libm::expm1(normal / effective_bins)
}

/// The factor on the variance for waves that are too slow to have shown yet.
///
/// Within one wave, equal models look like a steady gain plus noise. The wave's level then
/// outweighs its visible movement in proportion to `wave length / run length`. The factor is the
/// square of such a quotient, so that it fades quickly once the bins can measure the waves.
fn short_run_factor(bins: &Bins, positions: f64) -> f64 {
    let has_times = bins.span_without_gaps() >= CLOSEST_TIMES * positions;
    // After the first issue time, each one adds one target time but a whole batch of rows.
    let issue_times = if has_times { positions - HORIZONS } else { positions / HORIZONS };
    let shortfall = SHORT_RUN_TIMES / issue_times;
    1.0 + shortfall * shortfall
}
