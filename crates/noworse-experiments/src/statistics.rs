//! Means over seeds, with their uncertainty.

use noworse::convex::vector::dot;
use noworse_report::experiment::Estimate;
use rand::RngExt;

use crate::settings::generator;

const RESAMPLES: usize = 1000;

/// The percentile bootstrap. Every estimate uses the same resamples, so bands are smooth.
pub(crate) struct Bootstrap {
    /// For each resample, how often it drew each seed.
    counts: Vec<Vec<f64>>,
}

impl Bootstrap {
    pub(crate) fn new(seeds: u32) -> Self {
        let mut rng = generator(u32::MAX);
        let mut resample = || {
            let mut counts = vec![0.0; seeds as usize];
            (0..seeds).for_each(|_| counts[rng.random_range(0..seeds) as usize] += 1.0);
            counts
        };
        Self { counts: (0..RESAMPLES).map(|_| resample()).collect() }
    }

    /// The mean of `values`, one for each seed.
    pub(crate) fn estimate(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        let values: Vec<f64> = values.into_iter().collect();
        let (seeds, mean) = (values.len() as f64, mean(values.iter().copied()));
        let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        let standard_error = (seeds > 1.0).then(|| (squares / (seeds * (seeds - 1.0))).sqrt());
        let mut means: Vec<f64> = self.counts.iter().map(|c| dot(c, &values) / seeds).collect();
        let mut ranked = |rank| *means.select_nth_unstable_by(rank, f64::total_cmp).1;
        let tail = RESAMPLES / 40;
        Estimate { mean, standard_error, interval: (ranked(tail), ranked(RESAMPLES - 1 - tail)) }
    }
}

/// The mean; NaN of nothing.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_about_two_standard_errors_each_way() {
        let estimate = Bootstrap::new(100).estimate((0..100).map(f64::from));
        let (error, (low, high)) = (estimate.standard_error.unwrap(), estimate.interval);
        assert_eq!(estimate.mean, 49.5);
        assert!((error - (101.0f64 / 12.0).sqrt()).abs() < 1e-12);
        for reach in [49.5 - low, high - 49.5] {
            assert!((reach / error - 1.96).abs() < 0.25, "{reach}");
        }
    }

    #[test]
    fn one_seed_has_no_standard_error() {
        let estimate = Bootstrap::new(1).estimate([3.0]);
        assert_eq!((estimate.standard_error, estimate.interval), (None, (3.0, 3.0)));
    }
}
