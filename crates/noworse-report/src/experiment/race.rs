//! An experiment of the conservative paper: algorithms that race a default on one stream.

use std::collections::BTreeSet;

use noworse::convex::Bound;
use serde::Serialize;

use super::{Curve, Estimate};
use crate::{Cell, Table, Tone, number};

/// The results of `noworse experiment synthetic`, `spambase` or `imdb`.
#[derive(Debug, Clone, Serialize)]
pub struct Race {
    /// The experiment's name on the command line.
    pub experiment: &'static str,
    /// The name of the set of constants.
    pub constants: &'static str,
    /// The number of runs of each algorithm.
    pub seeds: u32,
    /// The length of a run.
    pub rounds: usize,
    /// The number of parameters.
    pub dimension: usize,
    /// The promise's α, and the constants given to the paper's algorithms.
    pub terms: Terms,
    /// One entry for each algorithm, at each distance if there are several.
    pub results: Vec<Standing>,
    /// The problem's name in a heading.
    #[serde(skip)]
    pub title: &'static str,
    /// The problem, in a few sentences.
    #[serde(skip)]
    pub description: String,
    /// The number of the paper's figure of regret and budget.
    #[serde(skip)]
    pub figure: u8,
}

/// The numbers that the paper's algorithms are given.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Terms {
    /// α.
    pub alpha: f64,
    /// G.
    pub gradient_bound: f64,
    /// D.
    pub diameter: f64,
    /// ε_l.
    pub min_loss: f64,
    /// ε_u.
    pub max_loss: f64,
}

/// How one algorithm did over all seeds.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    /// Its name in JSON.
    pub algorithm: &'static str,
    /// Its name in tables.
    #[serde(skip)]
    pub label: &'static str,
    /// On the synthetic problem, how far the default is from the best point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<f64>,
    /// Its final regret against the best fixed point.
    #[serde(flatten)]
    pub regret: Estimate,
    /// That regret for each seed.
    pub regrets: Vec<f64>,
    /// Its mean total loss.
    pub loss: f64,
    /// The default's mean total loss.
    pub default_loss: f64,
    /// Whether it claims to keep the promise.
    pub conservative: bool,
    /// The runs whose budget was negative after some round.
    pub runs_broken: u32,
    /// The mean, over those runs, of the last such round.
    pub last_broken_round: Option<f64>,
    /// The runs in which it reported an untrue bound.
    pub runs_breached: u32,
    /// The bounds that it reported.
    pub breaches: Vec<Bound>,
    /// The runs that claimed the promise and broke it with no untrue bound to blame.
    pub runs_failed: u32,
    /// Regret by round. This and the other curves are empty where no figure shows them.
    #[serde(skip)]
    pub regret_curve: Curve,
    /// The budget in the early rounds.
    #[serde(skip)]
    pub budget_curve: Curve,
    /// The radius of the conservative ball by round.
    #[serde(skip)]
    pub radius_curve: Curve,
}

impl Race {
    /// Whether every algorithm that claims the promise kept it, wherever its constants were true.
    pub fn held(&self) -> bool {
        self.results.iter().all(|result| result.runs_failed == 0)
    }

    /// The results for a terminal.
    pub fn text(&self) -> String {
        let parts = [format!("{}: {}", self.title, self.subtitle()), self.table().text()];
        parts.into_iter().chain(self.breach_note()).collect::<Vec<_>>().join("\n\n")
    }

    pub(super) fn subtitle(&self) -> String {
        let (seeds, rounds) =
            (number::plural(self.seeds, "seed"), number::plural(self.rounds, "round"));
        format!("{seeds} of {rounds}, α = {}, {} constants", self.terms.alpha, self.constants)
    }

    pub(super) fn table(&self) -> Table {
        let has_distance = self.results.iter().any(|result| result.distance.is_some());
        let header = ["Regret ± s.e.", "Total loss", "÷ default's", "Runs broken", "Last broken"];
        let row = |result: &Standing| {
            let tone = if result.runs_broken > 0 { Tone::Bad } else { Tone::Neutral };
            let last = result.last_broken_round.map(|round| number::fixed(round, 0));
            let figures = [
                result.regret.text().into(),
                number::figure(result.loss).into(),
                number::significant(result.loss / result.default_loss, 3).into(),
                Cell::new(result.runs_broken).tone(tone),
                last.unwrap_or_default().into(),
            ];
            let distance = result.distance.map(|distance| number::fixed(distance, 1).into());
            [Cell::new(result.label)].into_iter().chain(distance).chain(figures)
        };
        let header =
            ["Algorithm"].into_iter().chain(has_distance.then_some("Distance")).chain(header);
        Table::new(header).rows(self.results.iter().map(row))
    }

    /// Names the constants that the algorithms found to be untrue.
    pub(super) fn breach_note(&self) -> Option<String> {
        let bounds: BTreeSet<_> = self.results.iter().flat_map(|result| &result.breaches).collect();
        let names: Vec<_> = bounds.into_iter().map(symbol).collect();
        (!names.is_empty()).then(|| {
            format!(
                "Observations contradicted these constants: {}. The paper's algorithms promise \
                 nothing then; --constants valid gives true ones.",
                names.join(", ")
            )
        })
    }
}

fn symbol(bound: &Bound) -> &'static str {
    match bound {
        Bound::Gradient => "G",
        Bound::Diameter => "D",
        Bound::MinLoss => "ε_l",
        Bound::MaxLoss => "ε_u",
        Bound::MeanDefaultLoss => "μ",
        Bound::Domain => "the domain",
    }
}
