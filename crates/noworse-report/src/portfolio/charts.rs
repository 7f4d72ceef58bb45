//! The portfolio report's charts.

use noworse::portfolio::{Portfolio, Stretch};

use crate::number::plural;
use crate::{Axis, Chart, Series};

/// The assets that get a colour of their own in the chart of weights.
const NAMED_ASSETS: usize = 7;

fn over_time(title: &str, portfolio: &Portfolio, y: Axis) -> Chart {
    let x = match portfolio.last_day() {
        Some(day) if day.dated => Axis::date("Date"),
        Some(_) => Axis::count("Day"),
        None => Axis::count("Period"),
    };
    Chart::new(title, x, y)
}

fn course(portfolio: &Portfolio, y: impl Fn(&Stretch) -> f64) -> impl Iterator<Item = (f64, f64)> {
    portfolio.history().iter().map(move |stretch| (stretch.end, y(stretch)))
}

/// Says how a long run's periods were merged: by their `mean`, say.
fn merged(portfolio: &Portfolio, by: &str) -> String {
    match portfolio.history().first() {
        Some(first) if first.periods > 1 => {
            format!("Each point is the {by} of {}.", plural(first.periods, "period"))
        }
        _ => String::new(),
    }
}

pub(super) fn wealth(portfolio: &Portfolio) -> Chart {
    let floor = portfolio.settings().floor;
    let floor = (floor > 0.0).then(|| {
        Series::line("Floor", course(portfolio, |s| floor * s.index_wealth)).muted().dashed()
    });
    over_time("Wealth after fees", portfolio, Axis::log("Wealth"))
        .series(Series::line("Guarded", course(portfolio, |s| s.wealth)))
        .series(Series::line("Index", course(portfolio, |s| s.index_wealth)).muted())
        .all_series(floor)
        .series(Series::line("Unguarded", course(portfolio, |s| s.unguarded_wealth)).color(1))
}

pub(super) fn ratio(portfolio: &Portfolio) -> Chart {
    over_time("Distance from the floor", portfolio, Axis::log("Wealth ÷ index").including(1.0))
        .series(Series::line("", course(portfolio, |s| s.min_ratio)))
        .level(portfolio.settings().floor, "floor")
        .caption(merged(portfolio, "lowest"))
}

pub(super) fn drawdown(portfolio: &Portfolio) -> Chart {
    let caption = "The floor does not protect against the index itself falling.";
    over_time("Drawdown", portfolio, Axis::percent("Change from the peak").including(0.0))
        .series(Series::line("Guarded", course(portfolio, |s| -s.drawdown)))
        .series(Series::line("Index", course(portfolio, |s| -s.index_drawdown)).muted())
        .caption(format!("{caption} {}", merged(portfolio, "lowest")))
}

pub(super) fn turnover(portfolio: &Portfolio) -> Chart {
    let caption = "Half the money bought and sold in a period.";
    over_time("Turnover", portfolio, Axis::percent("Share of the wealth").including(0.0))
        .series(Series::line("", course(portfolio, |s| s.turnover)))
        .caption(format!("{caption} {}", merged(portfolio, "mean")))
}

pub(super) fn held_back(portfolio: &Portfolio) -> Chart {
    let y = Axis::percent("Share of the way to the index").range(0.0, 1.0);
    over_time("How far the floor held the strategy back", portfolio, y)
        .series(Series::line("", course(portfolio, |s| s.held_back)))
        .caption(merged(portfolio, "mean"))
}

pub(super) fn weights(portfolio: &Portfolio) -> Chart {
    let held = |asset: usize| portfolio.history().iter().map(|s| s.weights[asset]).sum::<f64>();
    let mut assets: Vec<_> = (0..portfolio.assets().len()).map(|at| (at, held(at))).collect();
    assets.sort_by(|a, b| b.1.total_cmp(&a.1));
    let lumped = assets.len() > NAMED_ASSETS + 1;
    let (named, others) = assets.split_at(if lumped { NAMED_ASSETS } else { assets.len() });
    let areas = named.iter().map(|&(asset, _)| {
        Series::area(&portfolio.assets()[asset], course(portfolio, |s| s.weights[asset]))
    });
    let rest = course(portfolio, |s| others.iter().map(|&(asset, _)| s.weights[asset]).sum());
    over_time("Weights", portfolio, Axis::percent("Share of the wealth").range(0.0, 1.0))
        .all_series(areas)
        .all_series(lumped.then(|| Series::area(plural(others.len(), "other"), rest).muted()))
        .caption(merged(portfolio, "mean"))
}
