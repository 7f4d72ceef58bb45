//! Reconciles the options of a run with those of a saved model.

use noworse::{Error, Options};
use noworse_formats::same_name;
use serde_json::Value;

use super::{Settings, decode, object, text};
use crate::{ModelFile, Roles, Schema, split_names};

/// Roles that may differ from run to run of one model.
const PER_RUN: [&str; 6] =
    ["baseline_version", "target", "id", "issue_time", "label_time", "negative"];

impl Settings {
    /// Refuses settings that contradict a saved model, and gives it this run's own roles.
    pub fn apply_to(&self, file: &mut ModelFile) -> noworse::Result<()> {
        let contradiction = |name: &str, saved: &Value, given: &Value| {
            let hint =
                if Options::CHANGEABLE.contains(&name) { ", which `set` can change" } else { "" };
            Error::option(
                name,
                format_args!("as in the saved model ({}){hint}", text(saved)),
                text(given),
            )
        };
        let mut roles = object(&file.schema.roles);
        // A model that has read no file yet has no columns to contradict.
        let is_open = file.schema.columns.is_none() && file.schema.dense.is_none();
        for (name, given) in object(&self.roles)
            .into_iter()
            .filter(|(_, value)| !text(value).is_empty() && !value.is_null())
        {
            let saved = &mut roles[&name];
            let is_unset = saved.is_null() || text(saved).is_empty();
            let is_alike = name == "ignore"
                || same_names(&name, &text(saved), &text(&given))
                || file.schema.has_kind(&name, &given);
            if PER_RUN.contains(&name.as_str()) || is_unset && (is_open || name == "positive") {
                *saved = given;
            } else if name == "positive" && !is_alike && !has_positives(file) {
                // It was mistyped, so the other class may be wrong too.
                (*saved, file.schema.negative) = (given, None);
            } else if !is_alike {
                return Err(contradiction(&name, saved, &given));
            }
        }
        let learned = |name: &&str| {
            file.schema
                .columns
                .iter()
                .flatten()
                .any(|column| same_name(&column.name, name) && !column.optional)
        };
        if let Some(name) =
            self.roles.ignore.iter().flat_map(|names| split_names(names)).find(learned)
        {
            return Err(Error::option(
                "ignore",
                "a column that the saved model did not learn from",
                name,
            ));
        }
        let mut schema = Schema { roles: decode::<Roles>(&roles)?, ..file.schema.clone() };
        let (options, mut given) = (file.model.options(), self.options.clone());
        let expire_label = self.expire_label(options, &mut schema)?;
        given.extend(expire_label.map(|y| ("expire_label".to_owned(), y.into())));
        let saved = object(options);
        let may_change =
            |name: &str| name == "delay" || name.starts_with("expire_") && saved[name].is_null();
        if let Some((name, value)) =
            given.iter().find(|&(name, value)| saved[name] != *value && !may_change(name))
        {
            return Err(contradiction(name, &saved[name], value));
        }
        let expiry = (
            self.given().expire_after.or(options.expire_after),
            expire_label.or(options.expire_label),
        );
        if expiry != (options.expire_after, options.expire_label) {
            file.model.set(&Options {
                expire_after: expiry.0,
                expire_label: expiry.1,
                ..options.clone()
            })?;
        }
        self.shadow.into_iter().for_each(|shadow| file.model.set_shadow(shadow));
        if self.gives("delay") {
            file.model.set_delay(self.given().delay)?;
        }
        file.schema = schema;
        Ok(())
    }
}

/// Whether any label has been a 1, in a replay or live.
fn has_positives(file: &ModelFile) -> bool {
    [false, true]
        .into_iter()
        .any(|live| file.model.ledger(live).1.bins(0).any(|bin| bin.observed > 0.0))
}

/// Whether two comma-separated lists name the same columns. The order matters for a key or a series alone.
fn same_names(role: &str, a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|list| {
        let mut names: Vec<String> = split_names(list).map(str::to_lowercase).collect();
        if !matches!(role, "key" | "series") {
            names.sort();
        }
        names
    });
    a == b
}

impl Schema {
    /// Whether every column in `names` is of the kind called `kind` already.
    fn has_kind(&self, kind: &str, names: &Value) -> bool {
        let is_of_kind = |name: &str| {
            self.columns.iter().flatten().any(|column| {
                same_name(&column.name, name)
                    && serde_json::to_value(column.kind).is_ok_and(|its| its == kind)
            })
        };
        split_names(&text(names)).all(is_of_kind)
    }
}
