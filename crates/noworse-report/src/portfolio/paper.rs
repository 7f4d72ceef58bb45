//! The conservative paper's Figure 7, for each of several named markets.

use noworse::portfolio::paper::{Course, FLOOR, Trial};

use crate::number::{count, figure, percent, plural};
use crate::{Axis, Chart, Page, Section, Series, Table, Tone};

const SETTING: &str = "The default holds equal weights, restored every period, and there are no \
    fees. The paper's minute prices are not at hand, so these markets stand in for them and the \
    curves differ from its own.";

/// Whether both wrappers kept the floor in every market.
pub fn held(trials: &[(String, Trial)]) -> bool {
    trials.iter().flat_map(|(_, trial)| &trial.algorithms[1..]).all(|course| course.violations == 0)
}

/// The results for a terminal.
pub fn text(trials: &[(String, Trial)]) -> String {
    let market = |(name, trial): &(String, Trial)| {
        format!("{}: {}\n{}\n\n", name.escape_debug(), describe(trial), table(trial).text())
    };
    format!("{}{}. {SETTING}", trials.iter().map(market).collect::<String>(), headline(trials))
}

/// The figures.
pub fn page(trials: &[(String, Trial)]) -> Page {
    let page = Page::new("Conservative portfolios")
        .subtitle("Figure 7 of Bernasconi-de-Luca, Vittori, Trovò and Restelli 2021")
        .verdict(Tone::of(held(trials)), headline(trials), SETTING);
    trials.iter().fold(page, |page, (name, trial)| page.section(section(name, trial)))
}

fn headline(trials: &[(String, Trial)]) -> String {
    let verb = if held(trials) { "stayed above" } else { "did not stay above" };
    format!("CP-OGD and CS-OGD {verb} {} of the default's wealth", percent(FLOOR))
}

fn describe(trial: &Trial) -> String {
    let (range, allowance) = (figure(trial.loss_range), figure(trial.allowance));
    let stuck = format!(
        " One period can cost {range}, more than the allowance of {allowance}, so CS-OGD never \
         leaves the default."
    );
    format!(
        "{} of {}, with G = {}.{}",
        plural(trial.periods, "period"),
        plural(trial.assets, "asset"),
        figure(trial.gradient_bound),
        if trial.loss_range > trial.allowance { &stuck } else { "" },
    )
}

fn table(trial: &Trial) -> Table {
    let rows = trial.algorithms.iter().chain([&trial.index]).map(|course| {
        let Course { name, wealth, min_ratio, violations, .. } = *course;
        [name.to_owned(), figure(wealth), percent(min_ratio), count(violations)]
    });
    Table::new(["Algorithm", "Wealth", "Lowest ÷ default", "Periods under the floor"]).rows(rows)
}

fn section(name: &str, trial: &Trial) -> Section {
    let line = |course: &Course, less: f64| {
        let above =
            course.wealths.iter().zip(&trial.index.wealths).map(|(own, index)| own - less * index);
        Series::line(course.name, (1..).map(f64::from).zip(above))
    };
    let chart = |title, y, less| {
        Chart::new(title, Axis::count("Period"), y)
            .all_series(trial.algorithms.iter().map(|c| line(c, less)))
    };
    let budget = Axis::linear(format!("Wealth − {FLOOR} × the default's"));
    Section::new(name)
        .paragraph(describe(trial))
        .chart(
            chart("(a) Wealth", Axis::log("Wealth"), 0.0)
                .series(line(&trial.index, 0.0).muted().dashed()),
        )
        .chart(chart("(b) Wealth budget", budget, FLOOR).level(0.0, "floor"))
        .table(table(trial))
}
