//! The roles of a table of forecasts: finds those of a cross-validation table, and checks them.

use noworse::{Error, LearnerKind, Options, Span};
use noworse_formats::{TableReader, same_name};

use crate::{Roles, split_names};

/// What statsforecast and its relatives call the series, the time and the issue time.
const USUAL: [&str; 3] = ["unique_id", "ds", "cutoff"];

/// Gives the three usual columns their roles, and says whether it did. It does not if the table
/// lacks one, or if the user's roles or options say otherwise.
pub(super) fn guess(roles: &mut Roles, options: &Options, table: &TableReader) -> bool {
    let [Some(series), Some(time), Some(issued)] =
        USUAL.map(|name| Some(table.columns()[table.position(name)?].clone()))
    else {
        return false;
    };
    let others = [&roles.key, &roles.ignore, &roles.numeric, &roles.categorical, &roles.text];
    let mut others =
        others.into_iter().flatten().chain(&roles.label_time).flat_map(|names| split_names(names));
    let given = [roles.series.first(), roles.time.as_ref(), roles.issue_time.as_ref()];
    let agrees = given
        .iter()
        .zip(USUAL)
        .all(|(given, usual)| given.is_none_or(|name| same_name(name, usual)));
    let can_be_series = roles.baseline.is_some()
        && roles.id.is_empty()
        && roles.segment.is_none()
        && options.classes.is_empty()
        && options.learner == LearnerKind::Auto
        && !matches!(options.delay, Span::Rows(1..))
        && !matches!(options.expire_after, Some(Span::Rows(_)));
    let is_taken = others.any(|name| USUAL.iter().any(|usual| same_name(name, usual)));
    if !agrees || !can_be_series || is_taken || given.iter().all(Option::is_some) {
        return false;
    }
    if roles.series.is_empty() {
        roles.series.push(series);
    }
    (roles.time, roles.issue_time) = (Some(time), Some(issued));
    true
}

/// Refuses roles that do not go with series.
pub(super) fn check(roles: &Roles) -> noworse::Result<()> {
    match (&roles.time, &roles.segment) {
        _ if roles.series.is_empty() => Ok(()),
        (None, _) => Err(Error::option(
            "time",
            "given with series, so that actuals find their forecasts",
            "missing",
        )),
        (_, Some(name)) => Err(Error::option(
            "segment",
            "left out with series, each of which has its own promise",
            name,
        )),
        _ => Ok(()),
    }
}
