//! A panel's WAPE, MAE, RMSE and bias as tables, and a chart of one of its series.

use noworse::{Accuracy, Metrics, PanelMetrics, Time};

use crate::number::{count, figure, percent};
use crate::{Axis, Chart, Page, Section, Series, Table};

/// The page lists this many horizons, and this many series.
pub(super) const LISTED: usize = 500;

pub(super) fn table<'a>(kind: &str, rows: impl Iterator<Item = (String, &'a Metrics)>) -> Table {
    let cells = |accuracy: Accuracy| {
        [
            accuracy.wape.map_or_else(|| "n/a".to_owned(), percent),
            figure(accuracy.mae),
            figure(accuracy.rmse),
            figure(accuracy.bias),
        ]
    };
    let row = |(name, metrics): (String, &Metrics)| {
        let pairs = cells(metrics.prediction).into_iter().zip(cells(metrics.baseline));
        [name, count(metrics.labelled)]
            .into_iter()
            .chain(pairs.map(|(ours, baseline)| format!("{ours} ({baseline})")))
            .collect::<Vec<_>>()
    };
    Table::new([kind, "Labelled", "WAPE (baseline's)", "MAE", "RMSE", "Bias"]).rows(rows.map(row))
}

/// The total, and the `most` shortest horizons if there are several.
pub(super) fn by_horizon(all: &PanelMetrics, most: usize) -> Table {
    let horizons = all.by_horizon.iter().filter(|_| all.by_horizon.len() > 1).take(most);
    let horizons = horizons.map(|each| (each.horizon.clone(), &each.metrics));
    table("Horizon", horizons.chain([("All".to_owned(), &all.total)]))
}

pub(super) fn section(all: &PanelMetrics) -> Section {
    let section = Section::new("Accuracy by horizon and series").table(by_horizon(all, LISTED));
    let mut series: Vec<_> = all.by_series.iter().collect();
    let error = |metrics: &Metrics| metrics.baseline.mae * metrics.labelled as f64;
    series.sort_by(|a, b| error(&b.metrics).total_cmp(&error(&a.metrics)));
    let rows = series.iter().take(LISTED).map(|each| {
        let key = if each.key.is_empty() { String::new() } else { format!("{} / ", each.key) };
        (key + &each.series, &each.metrics)
    });
    let caption = format!(
        "{} of {} series, those with the largest errors first. The JSON summary has all.",
        count(series.len().min(LISTED)),
        count(series.len())
    );
    if series.is_empty() { section } else { section.table(table("Series", rows).caption(caption)) }
}

/// A page with the chart of one series. Each point has its time, and the actual, the baseline and the
/// prediction.
pub fn series_page(name: &str, caption: &str, points: &[(Time, [f64; 3])]) -> Page {
    let line =
        |part: usize| points.iter().map(move |(time, values)| (*time as f64 / 1e6, values[part]));
    let chart = Chart::new("Actuals and forecasts", Axis::date("Time"), Axis::linear("Value"))
        .series(Series::line("noworse", line(2)))
        .series(Series::line("Baseline", line(1)).muted().dashed())
        .series(Series::points("Actual", line(0)));
    Page::new(name).section(Section::new(caption).chart(chart.wide()))
}
