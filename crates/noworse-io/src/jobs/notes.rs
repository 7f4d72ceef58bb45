//! Tells the user which columns a model reads, and which it leaves out.

use noworse_formats::TableReader;

use super::Watcher;
use crate::{Kind, ModelFile};

/// A note lists this many columns of each kind.
const LISTED: usize = 8;

fn some_of<'a>(names: impl Iterator<Item = &'a str> + Clone) -> String {
    let listed: Vec<String> =
        names.clone().take(LISTED).map(|name| name.escape_debug().to_string()).collect();
    let more = names.count() - listed.len();
    format!(
        "{}{}",
        listed.join(", "),
        if more > 0 { format!(" and {more} more") } else { String::new() }
    )
}

pub(super) fn describe(file: &ModelFile) -> String {
    let kinds = [
        (Kind::Numeric, "numeric"),
        (Kind::Categorical, "categorical"),
        (Kind::Text, "text"),
        (Kind::Either, "empty so far"),
    ];
    let mut parts = Vec::new();
    for (kind, word) in kinds {
        let names = file
            .schema
            .columns
            .iter()
            .flatten()
            .filter(|column| column.kind == kind)
            .map(|column| column.name.as_str());
        parts.extend(
            Some(some_of(names))
                .filter(|list| !list.is_empty())
                .map(|list| format!("{word}: {list}")),
        );
    }
    parts.extend(
        file.schema.roles.time.iter().map(|name| format!("calendar: {}", name.escape_debug())),
    );
    format!(
        "Features: {}.",
        if parts.is_empty() { "no columns".to_owned() } else { parts.join("; ") }
    )
}

pub(super) fn note_unused(table: &TableReader, file: &ModelFile, watcher: &mut dyn Watcher) {
    let schema = &file.schema;
    let known = schema.columns.iter().flatten().map(|column| &column.name).chain(&schema.taken);
    let known: foldhash::HashSet<String> = known.map(|name| name.to_lowercase()).collect();
    let unused = table
        .columns()
        .iter()
        .filter(|name| !name.is_empty() && !known.contains(&name.to_lowercase()));
    let list = some_of(unused.map(String::as_str));
    if !(list.is_empty() || table.has_varying_columns()) {
        watcher
            .note(format!("Left out, because the model's first table lacked them: {list}.").into());
    }
}
