//! Chooses the columns that hold the assets' prices.

use foldhash::HashSet;
use noworse::portfolio::Portfolio;
use noworse::{Message, message};
use noworse_formats::{TableReader, name_levels};

use super::bars::{self, Findings};
use super::fields::{self, Asset};
use super::values::Values;
use super::{Layout, columns};
use crate::Result;

/// As [`Layout::price`], it takes every column.
const ALL: &str = "all";

/// The most columns that a note names.
const LISTED: usize = 8;

/// What decides the choice, beside the table.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub layout: &'a Layout,
    pub saved: Option<&'a Portfolio>,
    /// The index, whose columns are assets whatever else the table holds.
    pub index: &'a str,
    pub relatives: bool,
}

/// The assets, with their places among the table's [`Values`], and a note on what was left out.
pub(super) fn assets(
    table: &TableReader,
    values: &Values,
    context: Context<'_>,
) -> Result<(Vec<Asset>, Option<String>)> {
    let names = values.names(table);
    let saved_columns = context.saved.map(Portfolio::price_columns).unwrap_or_default();
    let has = |name: &String| name == ALL || columns::named(table, name).is_ok();
    let stated = match &context.layout.price[..] {
        [] if saved_columns.iter().all(has) => saved_columns,
        stated => stated,
    };
    let (mut assets, mut note) = (stated_assets(table, values, stated)?, None);
    if stated.is_empty() {
        if let Some(closes) = fields::closes(&names, |column| values.has_any(column)) {
            assets = with_index(closes, &names, context.index);
            note = Some(left_out(&names, &assets));
        }
        if context.saved.is_none() && !context.relatives {
            let value = |row, asset: usize| values.oldest_first(row, assets[asset].column);
            let findings = bars::examine(values.rows(), assets.len(), &value);
            let chosen: Vec<_> = assets.iter().map(|asset| names[asset.column]).collect();
            if let Some(message) = refusal(&findings, &chosen) {
                return Err(table.place().error(message));
            }
        }
    }
    if let Some(saved) = context.saved {
        use_saved_names(&names, &mut assets, saved);
        if let Some(name) = wrongly_traded(&names, &assets, saved) {
            return Err(table.place().column(name).error(message!(
                "the saved run trades this column as an asset, but it is not among the table's \
                 closes; run the whole history again in a new model, or name the columns to go on \
                 with, as in ",
                [price],
                " all"
            )));
        }
    }
    Ok((assets, note))
}

/// The columns that are `stated`, or all if none is.
fn stated_assets(table: &TableReader, values: &Values, stated: &[String]) -> Result<Vec<Asset>> {
    let mut columns: Vec<_> = (0..values.columns.len()).collect();
    if !(stated.is_empty() || stated == [ALL] && table.position(ALL).is_none()) {
        let named = stated.iter().map(|name| columns::named(table, name));
        let named = named.collect::<Result<Vec<_>>>()?.concat();
        columns.retain(|&column| named.contains(&values.columns[column]));
    }
    Ok(fields::assets(&values.names(table), columns, stated))
}

fn with_index(mut assets: Vec<Asset>, names: &[&str], index: &str) -> Vec<Asset> {
    for part in index.split([',', ':', '=']).map(str::trim) {
        let column = names.iter().position(|name| *name == part);
        let is_new = |&column: &usize| assets.iter().all(|a| a.column != column && a.name != part);
        assets.extend(column.filter(is_new).map(|column| Asset { column, name: part.to_owned() }));
    }
    assets.sort_by_key(|asset| asset.column);
    assets
}

/// A saved run may know an asset by its column's whole name.
pub(super) fn use_saved_names(names: &[&str], assets: &mut [Asset], saved: &Portfolio) {
    let known: HashSet<&str> = saved.assets().iter().map(String::as_str).collect();
    for asset in assets.iter_mut().filter(|asset| known.contains(names[asset.column])) {
        names[asset.column].clone_into(&mut asset.name);
    }
}

/// The first column that the `saved` run trades, but that is none of the `assets`.
fn wrongly_traded<'a>(names: &[&'a str], assets: &[Asset], saved: &Portfolio) -> Option<&'a str> {
    let mut traded: HashSet<&str> = saved.assets().iter().map(String::as_str).collect();
    assets.iter().for_each(|asset| _ = traded.remove(asset.name.as_str()));
    names.iter().copied().find(|name| traded.contains(name))
}

fn left_out(names: &[&str], assets: &[Asset]) -> String {
    let is_chosen = |column: &usize| assets.binary_search_by_key(column, |a| a.column).is_ok();
    let list = |chosen: bool| {
        let columns = (0..names.len()).filter(|column| is_chosen(column) == chosen);
        let mut all: Vec<_> = columns.take(LISTED + 1).map(|at| spaced(names[at])).collect();
        all.iter_mut().skip(LISTED).for_each(|name| "…".clone_into(name));
        all.join(", ").escape_debug().to_string()
    };
    format!(
        "The prices are taken from {}. Left out: {}. The option price chooses others.",
        list(true),
        list(false)
    )
}

/// Says why the table cannot be traded as it is, and what to give instead.
fn refusal(findings: &Findings, names: &[&str]) -> Option<Message> {
    let shown = |column: usize| format!("{:?}", spaced(names[column]));
    let volume = findings
        .volumes
        .first()
        .map(|&column| format!("{} jumps about like a volume", shown(column)));
    // Only some assets may have been adjusted, and they show which field is the adjusted close.
    let bar = findings.bars.iter().find(|bar| bar.is_adjusted).or(findings.bars.first());
    let (reason, advice) = match bar {
        Some(bar) => {
            let bracket = format!(
                "{} and {} bracket other columns like a high and a low",
                shown(bar.high),
                shown(bar.low)
            );
            let closes: Vec<_> = findings.bars.iter().map(|bar| bar.close).collect();
            let closes = argument(&closes, [bar.close, bar.high], names);
            let advice = message!(
                "Name the adjusted closes, or else the closes; they seem to be ",
                [price],
                " ",
                closes
            );
            ([bracket].into_iter().chain(volume).collect::<Vec<_>>().join(", and "), advice)
        }
        None => {
            let first = *findings.volumes.first()?;
            let volumes = argument(&findings.volumes, [first, first], names);
            (volume?, message!("Leave it out with ", [ignore], " ", volumes))
        }
    };
    Some(message!(
        "not every column is an asset: ",
        reason,
        ". ",
        advice,
        " (or give ",
        [price],
        " all if each column is an asset's price)"
    ))
}

/// The value of a flag that names `columns`. If names have levels, it is the field in which the
/// column `example` differs from `other`.
fn argument(columns: &[usize], [example, other]: [usize; 2], names: &[&str]) -> String {
    let (own, other) = (name_levels(names[example]), name_levels(names[other]));
    let mut differing = own.iter().filter(|level| !other.contains(level));
    let value = match (differing.next(), differing.next()) {
        (Some(&field), None) if own.len() > 1 => field.to_owned(),
        _ => columns.iter().map(|&column| spaced(names[column])).collect::<Vec<_>>().join(","),
    };
    let is_canonical = value.chars().all(|c| c.is_alphanumeric() || "_.,-".contains(c));
    if is_canonical { value } else { format!("{value:?}") }
}

/// A name with spaces between its levels, which flags accept too.
fn spaced(name: &str) -> String {
    name_levels(name).join(" ")
}
