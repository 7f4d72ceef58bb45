//! Reads the option `quantiles`, whose levels may come with the baseline's columns.

use noworse::{Error, Result};
use noworse_formats::{Cell, DecimalMark};
use serde_json::Value;

use super::text;
use crate::split_names;

/// The levels in rising order and, if each names a column as in `0.1=lo,0.9=hi`, that baseline.
pub(super) fn read(given: &Value) -> Result<(Vec<f64>, Option<String>)> {
    let spelled = match given {
        Value::Object(columns) => {
            let pairs = columns.iter().map(|(level, column)| format!("{level}={}", text(column)));
            pairs.collect::<Vec<_>>().join(",")
        }
        other => text(other),
    };
    let refusal = || {
        let allowed = "levels such as 0.1,0.5,0.9, or each with its column as in 0.1=lo,0.9=hi";
        Error::option("quantiles", allowed, &spelled)
    };
    let mut parts = Vec::new();
    for part in split_names(&spelled) {
        let (level, column) =
            part.split_once('=').map_or((part, None), |(a, b)| (a, Some(b.trim())));
        let level = Cell::from(level).number(DecimalMark::Point).filter(|level| level.is_finite());
        parts.push((level.ok_or_else(refusal)?, column));
    }
    parts.sort_by(|a, b| a.0.total_cmp(&b.0));
    let named: Vec<_> = parts
        .iter()
        .filter_map(|(level, column)| Some(format!("{level}={}", (*column)?)))
        .collect();
    if !named.is_empty() && named.len() < parts.len() {
        return Err(refusal());
    }
    let baseline = (!named.is_empty()).then(|| named.join(","));
    Ok((parts.iter().map(|(level, _)| *level).collect(), baseline))
}
