//! The user's own target weights, placed in time.

use super::feed::Periods;
use super::{Refusal, Table, index};
use crate::Error;

/// How far from 1 a row may sum, as rounded weights do.
const ROUNDING: f64 = 0.0201;

/// Target weights, each with the number of new rows that are read before it applies.
#[derive(Debug, Default)]
pub(super) struct Targets {
    assets: usize,
    starts: Vec<usize>,
    weights: Vec<f64>,
}

impl Targets {
    /// A target with a day is set at that day's close. Without days, target k is set at the close
    /// of row k of a table of prices, and is held during row k of a table of relatives.
    pub(super) fn new(table: &Table, periods: &Periods, relatives: bool) -> Result<Self, Refusal> {
        let assets = &periods.table.assets;
        let column = |name: &String| {
            index::find(assets, name).ok_or_else(|| {
                Error::State(format!("the weights name {name:?}, but the prices do not"))
            })
        };
        let columns = table.assets.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        let rows = table.rows_in_order()?;
        let starts = starts(table, &rows, periods, relatives)?;
        let mut weights = vec![0.0; rows.len() * assets.len()];
        for (&row, target) in rows.iter().zip(weights.chunks_exact_mut(assets.len())) {
            for (at, (&weight, &column)) in table.row(row).iter().zip(&columns).enumerate() {
                if weight < 0.0 {
                    return Err(table.refuse((row, at), "weight", "0 or more (no short sales)"));
                }
                target[column] += if weight.is_nan() { 0.0 } else { weight };
            }
            let sum: f64 = target.iter().sum();
            if (sum - 1.0).abs() > ROUNDING {
                let field = format!("the sum of the weights {}", table.when(row));
                let allowed = "1 (to hold cash, add an asset whose price never changes)";
                return Err(Refusal { row: Some(row), ..Error::value(field, allowed, sum).into() });
            }
        }
        let starts = starts.into_iter().map(|start| start.saturating_sub(periods.seen)).collect();
        Ok(Self { assets: assets.len(), starts, weights })
    }

    /// The target that is in force once `read` of the new rows have been read.
    pub(super) fn after(&self, read: usize) -> Option<&[f64]> {
        let latest = self.starts.partition_point(|&start| start <= read).checked_sub(1)?;
        Some(&self.weights[latest * self.assets..][..self.assets])
    }
}

/// For each of `rows`, how many rows of the prices come before it applies.
fn starts(
    table: &Table,
    rows: &[usize],
    periods: &Periods,
    relatives: bool,
) -> Result<Vec<usize>, Error> {
    let (count, lag) = (periods.rows.len(), usize::from(!relatives));
    let Some(&first) = rows.first() else {
        return Err(Error::State("the weights have no rows".into()));
    };
    match (&table.days, &periods.table.days) {
        (Some(days), Some(closes)) if closes.iter().all(|c| c.dated == days[first].dated) => {
            // It waits for the first close that is not before its day.
            let start = |&row: &usize| {
                let at = days[row].at;
                let is_past = match periods.resumes_after {
                    Some(end) => at <= end,
                    None => periods.rows.first().is_some_and(|&first| at < closes[first].at),
                };
                if is_past { 0 } else { periods.rows.partition_point(|&r| closes[r].at < at) + 1 }
            };
            Ok(rows.iter().map(start).collect())
        }
        (Some(_), _) => Err(Error::State(
            "the weights and the prices must both have dates, or both have numbered days".into(),
        )),
        (None, _) if rows.len() == 1 => Ok(vec![(periods.seen + lag).min(count)]),
        (None, _) => {
            let least = count.saturating_sub(lag);
            if !(least..=least + 1).contains(&rows.len()) {
                let allowed = format!("1, or one for each period ({least}), or one more");
                return Err(Error::value("the number of rows of weights", allowed, rows.len()));
            }
            Ok((lag..).take(rows.len()).collect())
        }
    }
}
