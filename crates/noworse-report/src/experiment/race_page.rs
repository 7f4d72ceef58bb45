//! Figures 2 to 6 of the conservative paper.

use super::{Curve, Race, Standing, distinct, legend, series};
use crate::{Axis, Chart, Page, Section, Series, Table, Tile, Tone, number};

impl Race {
    /// The report.
    pub fn page(&self) -> Page {
        let mut page = Page::new(self.title).subtitle(self.subtitle());
        page = self.with_verdict(page);
        for result in self.at_first_distance() {
            let detail = format!("regret; {} of {} runs broken", result.runs_broken, self.seeds);
            let tile = Tile::new(result.label, number::figure(result.regret.mean));
            page = page.tile(tile.detail(detail));
        }
        let results = Section::new("Results")
            .paragraph(
                "Regret is the total loss minus that of the best fixed parameter. A run is broken \
                 if its budget was ever negative, and the last column is the mean of the last \
                 round in which it was.",
            )
            .table(self.table());
        page.section(self.over_time())
            .section(self.by_distance())
            .section(self.radii())
            .section(results)
            .section(self.setting())
    }

    fn with_verdict(&self, page: Page) -> Page {
        let claims = self.results.iter().filter(|result| result.conservative);
        let broke = distinct(claims.filter(|result| result.runs_broken > 0).map(|r| r.label));
        let (tone, headline) = match (self.held(), broke.join(" and ")) {
            (_, names) if names.is_empty() => {
                (Tone::Good, "Every conservative algorithm kept the promise".to_owned())
            }
            (true, names) => {
                (Tone::Neutral, format!("With untrue constants, {names} broke the promise"))
            }
            (false, names) => (Tone::Bad, format!("{names} broke the promise")),
        };
        let checked = "The budget was recomputed from the losses after every round of every run.";
        page.verdict(
            tone,
            headline,
            format!("{checked} {}", self.breach_note().unwrap_or_default()),
        )
    }

    fn at_first_distance(&self) -> impl Iterator<Item = &Standing> {
        self.results.iter().filter(|result| result.distance == self.results[0].distance)
    }

    fn over_time(&self) -> Section {
        let lines = |curve: fn(&Standing) -> &Curve| {
            self.at_first_distance().map(move |result| series(result.label, curve(result)))
        };
        let (early, near_zero) = self.budget_axes();
        let distance = self.results.first().and_then(|result| result.distance);
        let place = distance.map(|at| format!(" The default is {at} from the best parameter."));
        Section::new(format!("Figure {}: regret and budget", self.figure))
            .paragraph(legend(self.seeds) + &place.unwrap_or_default())
            .chart(
                Chart::new("(a) Regret", Axis::count("Round"), self.regret_axis())
                    .all_series(lines(|result| &result.regret_curve))
                    .caption("Lower is better. A flat line has caught up with the best parameter."),
            )
            .chart(
                Chart::new("(b) Budget in the early rounds", early, near_zero)
                    .all_series(lines(|result| &result.budget_curve))
                    .level(0.0, "")
                    .caption("The promise is broken wherever the budget is below 0."),
            )
    }

    /// Axes that magnify the rounds in which some budget is negative.
    fn budget_axes(&self) -> (Axis, Axis) {
        let (rounds, budget) = (Axis::count("Round"), Axis::linear("Budget"));
        let points = || self.at_first_distance().flat_map(|result| &result.budget_curve);
        let below = points().filter(|(_, budget)| budget.mean < 0.0);
        let (until, depth) = below.fold((0.0, 0.0), |(until, depth), (round, budget)| {
            (round.max(until), budget.interval.0.min(depth))
        });
        if depth == 0.0 {
            return (rounds, budget);
        }
        let last = points().fold(0.0, |last, (round, _)| round.max(last));
        (rounds.range(0.0, last.min(2.0 * until)), budget.range(1.1 * depth, -1.5 * depth))
    }

    /// A log scale where the final regrets are all positive and too far apart for a linear one.
    fn regret_axis(&self) -> Axis {
        let regrets = || self.at_first_distance().map(|result| result.regret.mean);
        let (least, most) = (regrets().fold(f64::MAX, f64::min), regrets().fold(0.0, f64::max));
        if least > 0.0 && most > 30.0 * least {
            Axis::log("Regret").range(least / 4.0, most * 1.5)
        } else {
            Axis::linear("Regret").including(0.0)
        }
    }

    fn by_distance(&self) -> Section {
        let section = Section::new("Figure 3: regret by the default's distance");
        if self.results.iter().all(|result| result.distance.is_none()) {
            return section;
        }
        let line = |first: &Standing| {
            let own = self.results.iter().filter(|result| result.algorithm == first.algorithm);
            series(
                first.label,
                &own.filter_map(|r| Some((r.distance?, r.regret))).collect::<Curve>(),
            )
        };
        let distance = Axis::linear("Distance of the default from the best parameter");
        let chart = Chart::new("Final regret", distance, Axis::log("Regret"))
            .all_series(self.at_first_distance().map(line))
            .caption("OGD and AdaGrad ignore the default, so their lines are flat.");
        section.chart(chart.wide())
    }

    fn radii(&self) -> Section {
        let shown = || self.results.iter().filter(|result| !result.radius_curve.is_empty());
        let chart = |(label, letter): (&str, char)| {
            let line = |result: &Standing| -> Series {
                let name = format!("Distance {}", result.distance.unwrap_or_default());
                series(&name, &result.radius_curve)
            };
            let radius = Axis::linear("Radius").including(0.0).including(self.terms.diameter);
            Chart::new(format!("({letter}) {label}"), Axis::log("Round"), radius)
                .all_series(shown().filter(|result| result.label == label).map(line))
                .caption("At the radius D, the wrapper plays OGD's own point.")
        };
        let labels = distinct(shown().map(|result| result.label));
        let section = Section::new("Figure 6: the radius of the conservative ball");
        labels.into_iter().zip('a'..).map(chart).fold(section, Section::chart)
    }

    fn setting(&self) -> Section {
        let terms = [
            ("Parameters, d", self.dimension as f64),
            ("Gradient bound, G", self.terms.gradient_bound),
            ("Diameter, D", self.terms.diameter),
            ("Least loss, ε_l", self.terms.min_loss),
            ("Greatest loss, ε_u", self.terms.max_loss),
        ];
        Section::new("The experiment")
            .paragraph(&self.description)
            .paragraph(
                "It follows Bernasconi, Vittori, Trovò and Restelli, “Conservative Online Convex \
                 Optimization” (2021). The row noworse is our default model, which takes the \
                 default's prediction as its baseline and needs none of these constants.",
            )
            .table(Table::facts(terms.map(|(name, value)| (name, number::figure(value)))))
    }
}
