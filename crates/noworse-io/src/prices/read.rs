//! Reads a table of prices or weights, with a column for each asset.

use noworse::portfolio::{Portfolio, Table};
use noworse_formats::TableReader;

use super::choice::{self, Context};
use super::values::{Source, Values};
use super::{Layout, columns, fields};
use crate::Result;

/// A table of prices, and a note if some of its columns were left out.
pub(super) fn prices(
    mut table: TableReader,
    context: Context<'_>,
) -> Result<(Table, Source, Option<String>)> {
    let values = Values::read(&mut table, context.layout, context.saved)?;
    let (assets, note) = choice::assets(&table, &values, context)?;
    let (prices, source) = values.into_table(&table, assets)?;
    Ok((prices.with_price_columns(context.layout.price.clone()), source, note))
}

/// A table of weights, in which every column but the days is an asset.
pub(super) fn weights(
    mut table: TableReader,
    layout: &Layout,
    saved: Option<&Portfolio>,
) -> Result<(Table, Source)> {
    let time = layout.time.clone().filter(|name| columns::named(&table, name).is_ok());
    let values = Values::read(&mut table, &Layout { time, ..Layout::default() }, saved)?;
    let names = values.names(&table);
    let mut assets = fields::assets(&names, (0..names.len()).collect(), &[]);
    saved.iter().for_each(|saved| choice::use_saved_names(&names, &mut assets, saved));
    values.into_table(&table, assets)
}
