//! One prediction's explanation, and one series' sums, as text.

use noworse::{Explanation, Group, Metrics, Numbers};

use crate::Table;
use crate::number::{count, figure, percent};

/// Why a prediction is what it is.
pub fn explanation_text(explanation: &Explanation) -> String {
    let shown = |Numbers(numbers): &Numbers| {
        numbers.iter().map(|&x| figure(x)).collect::<Vec<_>>().join(", ")
    };
    let facts = [
        Some(("Baseline", shown(&explanation.baseline))),
        Some(("Proposal", shown(&explanation.proposal))),
        Some(("Share served", percent(explanation.share))),
        Some(("Prediction", shown(&explanation.prediction))),
        explanation.would_serve.as_ref().map(|numbers| ("Would serve", shown(numbers))),
        explanation.output.as_ref().map(|name| ("Explained", name.escape_debug().to_string())),
    ];
    let rows = explanation
        .contributions
        .iter()
        .map(|each| [each.feature.escape_debug().to_string(), figure(each.value)]);
    let contributions = Table::new(["Feature", "Adds to the proposal"])
        .rows(rows)
        .row(["All else".to_owned(), figure(explanation.remainder)]);
    format!(
        "{}\n{}",
        Table::facts(facts.into_iter().flatten()).text(),
        contributions.text().trim_end()
    )
}

/// The sums of one series or segment, with any measures.
pub fn group_text(group: &Group, metrics: Option<&Metrics>) -> String {
    let facts = Table::facts([
        ("Labelled", count(group.labelled)),
        ("Total loss", figure(group.loss)),
        ("Baseline's loss", figure(group.baseline_loss)),
        ("Ratio", group.ratio.map_or_else(|| "n/a".to_owned(), |ratio| format!("{ratio:.4}"))),
        ("Tolerance so far", format!("{:.4}", group.tolerance)),
        ("Budget", figure(group.budget)),
        ("Violations", count(group.violations)),
    ]);
    let rows = metrics.map(|metrics| (group.series.escape_debug().to_string(), metrics));
    let measures = rows.map(|row| super::metrics::table("Series", [row].into_iter()).text());
    format!("{}\n{}", facts.text(), measures.unwrap_or_default()).trim_end().to_owned()
}
