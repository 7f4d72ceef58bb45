//! The results of the papers' experiments, as JSON, text and pages.

mod bandits;
mod race;
mod race_page;

pub use bandits::{BanditResult, Bandits, Feedback};
pub use race::{Race, Standing, Terms};

use serde::Serialize;

use crate::{Series, number};

/// A mean over seeds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean.
    #[serde(rename = "regret")]
    pub mean: f64,
    /// Its standard error, which one seed cannot give.
    #[serde(rename = "regret_se")]
    pub standard_error: Option<f64>,
    /// Its 95% bootstrap interval.
    #[serde(rename = "regret_interval")]
    pub interval: (f64, f64),
}

impl Estimate {
    /// Such as `1,768 ± 89`.
    fn text(&self) -> String {
        match self.standard_error {
            Some(error) => {
                format!("{} ± {}", number::figure(self.mean), number::significant(error, 2))
            }
            None => number::figure(self.mean),
        }
    }
}

/// Estimates along an axis.
pub type Curve = Vec<(f64, Estimate)>;

/// The means as a line, inside their intervals.
fn series(name: &str, curve: &[(f64, Estimate)]) -> Series {
    Series::line(name, curve.iter().map(|(x, y)| (*x, y.mean)))
        .band(curve.iter().map(|(x, y)| (*x, y.interval.0, y.interval.1)))
}

/// What lines and shading mean.
fn legend(seeds: u32) -> String {
    match seeds {
        1 => "Each line is one run.".to_owned(),
        _ => format!("Lines are means of {seeds} seeds, shaded with 95% bootstrap intervals."),
    }
}

/// The distinct values of `items`, in the order in which they first come.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
