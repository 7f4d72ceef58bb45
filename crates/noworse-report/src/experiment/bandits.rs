//! The experiments on the bandit paper's algorithms, of which the paper has none.

use serde::Serialize;

use super::{Curve, Estimate, distinct, legend, series};
use crate::{Axis, Cell, Chart, Page, Section, Table, number};

/// The results of `noworse experiment bandits`.
#[derive(Debug, Clone, Serialize)]
pub struct Bandits {
    /// The experiment's name on the command line.
    pub experiment: &'static str,
    /// The number of runs of each algorithm.
    pub seeds: u32,
    /// The horizon of the tables.
    pub rounds: u64,
    /// One entry for each algorithm, horizon and problem.
    pub results: Vec<BanditResult>,
}

/// The kind of loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Feedback {
    /// g · x, where g is a drift m along the first axis plus noise.
    Linear,
    /// The distance to a point of norm m, or a smooth form of it.
    Convex,
}

/// How one algorithm did on one problem over all seeds.
#[derive(Debug, Clone, Serialize)]
pub struct BanditResult {
    /// The kind of loss.
    pub loss: Feedback,
    /// The algorithm's name in JSON.
    pub algorithm: &'static str,
    /// Its name in tables.
    #[serde(skip)]
    pub label: &'static str,
    /// The rounds that it was tuned to and played.
    pub horizon: u64,
    /// The problem's m. At 0, the comparator is the origin.
    pub m: f64,
    /// The comparator's norm.
    pub norm: f64,
    /// The regret against the comparator.
    #[serde(flatten)]
    pub regret: Estimate,
    /// The highest regret of any seed.
    pub worst_regret: f64,
}

impl Bandits {
    /// The results for a terminal.
    pub fn text(&self) -> String {
        format!(
            "Comparator-adaptive bandits: {}\n\nConvex losses: regret ± s.e. by the comparator's \
             norm\n{}\n\nLinear losses\n{}",
            self.subtitle(),
            self.convex_table(&[0.0, 0.01, 0.1, 0.5]).text(),
            self.linear_table().text(),
        )
    }

    /// The report.
    pub fn page(&self) -> Page {
        let by_norm = self.chart(
            format!("Regret by the comparator's norm, at T = {}", number::count(self.rounds)),
            Axis::log("Norm of the comparator"),
            |r| {
                (r.loss == Feedback::Convex && r.horizon == self.rounds && r.m > 0.0).then_some(r.m)
            },
        );
        let by_horizon = |title: &str, loss, keep: fn(f64) -> bool| {
            let x = |r: &BanditResult| (r.loss == loss && keep(r.m)).then_some(r.horizon as f64);
            self.chart(title.to_owned(), Axis::log("Horizon T"), x)
        };
        let convex = Section::new("Convex losses")
            .paragraph(format!(
                "In 2 dimensions, the loss is the distance to the comparator u, or for the smooth \
                 bandit √(1 + distance²) − 1. The adaptive bandits pay in proportion to ‖u‖. \
                 Flaxman's pays the same everywhere, and so wins when u is far from the origin. {}",
                legend(self.seeds)
            ))
            .chart(by_norm.wide())
            .chart(by_horizon("Regret by T, against the origin", Feedback::Convex, |m| m == 0.0))
            .chart(by_horizon("Regret by T, at ‖u‖ = 0.1", Feedback::Convex, |m| m == 0.1))
            .table(
                self.convex_table(&[0.0, 0.01, 0.1, 0.5, 1.0]).caption("Regret ± standard error"),
            );
        let linear = Section::new("Linear losses")
            .paragraph(
                "In 5 dimensions, the gradient is a drift of 0.25 along the first axis plus noise \
                 of norm 0.5, and the comparator is the domain's furthest point that way. Without \
                 the drift the comparator is the origin. Learning the scale costs a little in the \
                 first case and caps the loss in the second.",
            )
            .chart(by_horizon("Regret by T, with the drift", Feedback::Linear, |m| m > 0.0).wide())
            .table(self.linear_table());
        let source = Section::new("The experiment").paragraph(
            "The algorithms are from van der Hoeven, Cutkosky and Luo, “Comparator-Adaptive Convex \
             Bandits” (2020), which has no experiments. Each run is tuned to its own horizon.",
        );
        let page = Page::new("Comparator-adaptive bandits").subtitle(self.subtitle());
        page.section(convex).section(linear).section(source)
    }

    fn subtitle(&self) -> String {
        format!(
            "{} of {}",
            number::plural(self.seeds, "seed"),
            number::plural(self.rounds, "round")
        )
    }

    /// A line for each algorithm, through the results that `x` places.
    fn chart(&self, title: String, axis: Axis, x: impl Fn(&BanditResult) -> Option<f64>) -> Chart {
        let shown = || self.results.iter().filter(|r| !r.algorithm.ends_with("_alone"));
        let line = |label: &str| {
            let own = shown().filter(|result| result.label == label);
            series(label, &own.filter_map(|r| Some((x(r)?, r.regret))).collect::<Curve>())
        };
        let labels = distinct(shown().filter(|result| x(result).is_some()).map(|r| r.label));
        Chart::new(title, axis, Axis::log("Regret")).all_series(labels.into_iter().map(line))
    }

    /// A row for each algorithm, from its results at the main horizon.
    fn rows(
        &self,
        loss: Feedback,
        cells: impl Fn(&BanditResult) -> Option<String>,
    ) -> Vec<Vec<Cell>> {
        let shown = || self.results.iter().filter(|r| r.loss == loss && r.horizon == self.rounds);
        let row = |label: &str| {
            let cells = shown().filter(|result| result.label == label).filter_map(&cells);
            [label.to_owned()].into_iter().chain(cells).map(Cell::from).collect()
        };
        distinct(shown().map(|result| result.label)).into_iter().map(row).collect()
    }

    fn convex_table(&self, norms: &[f64]) -> Table {
        let header = norms.iter().map(|norm| format!("‖u‖ = {norm}"));
        Table::new(["Algorithm".to_owned()].into_iter().chain(header))
            .rows(self.rows(Feedback::Convex, |r| norms.contains(&r.m).then(|| r.regret.text())))
    }

    fn linear_table(&self) -> Table {
        let cell = |result: &BanditResult| match result.m {
            0.0 => Some(number::significant(result.worst_regret, 3)),
            _ => Some(result.regret.text()),
        };
        Table::new(["Algorithm", "No drift: worst regret", "Drift: regret ± s.e."])
            .rows(self.rows(Feedback::Linear, cell))
    }
}
