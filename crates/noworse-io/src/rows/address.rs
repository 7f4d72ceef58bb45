//! How ids, keys and segments are spelled, so that every interface means the same by one.

use std::borrow::Cow;

use noworse_formats::without_zero_fraction;

use crate::Schema;

/// One column's share of an id, key or segment: without the spaces around it, and `3` for `3.0`.
#[inline]
pub(super) fn canonical_part(part: &str) -> &str {
    let part = part.trim_ascii();
    &part[..without_zero_fraction(part.as_bytes()).len()]
}

/// Adds one part of a key or id that has several, and the `|` that follows all but the last.
pub fn push_part(whole: &mut String, part: &str) {
    for c in part.chars() {
        whole.extend(matches!(c, '|' | '\\').then_some('\\').into_iter().chain([c]));
    }
    whole.push('|');
}

/// An id, key or segment as a caller gave it.
#[derive(Debug, Clone, Copy)]
pub struct Spelled<'a> {
    /// Its text.
    pub text: &'a str,
    /// Whether it is known to be made by [`push_part`]. Otherwise the model's columns decide.
    pub is_joined: bool,
}

impl<'a> From<&'a str> for Spelled<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, is_joined: false }
    }
}

/// Gives ids, keys and segments the names that a table's row would have.
#[derive(Debug, Clone, Copy)]
pub struct CanonicalNames {
    /// Whether the model's id, key and segment each have several columns.
    has_parts: [bool; 3],
}

impl CanonicalNames {
    /// The spelling of a model with this schema.
    pub fn new(schema: &Schema) -> Self {
        let roles = &schema.roles;
        let lists = [&roles.id[..], &roles.key, roles.promise_columns()];
        Self { has_parts: lists.map(|list| schema.columns_named(list).len() > 1) }
    }

    /// An id.
    #[inline]
    pub fn id<'a>(&self, id: Spelled<'a>) -> Cow<'a, str> {
        canonical(id, self.has_parts[0])
    }

    /// A key.
    #[inline]
    pub fn key<'a>(&self, key: Spelled<'a>) -> Cow<'a, str> {
        canonical(key, self.has_parts[1])
    }

    /// A segment or a series.
    #[inline]
    pub fn segment<'a>(&self, segment: Spelled<'a>) -> Cow<'a, str> {
        canonical(segment, self.has_parts[2])
    }
}

#[inline]
fn canonical(Spelled { text, is_joined }: Spelled<'_>, has_parts: bool) -> Cow<'_, str> {
    if (is_joined || has_parts) && text.contains('|') {
        return canonical_parts(text);
    }
    // A blank key must not become the key of rows that have none.
    Some(canonical_part(text)).filter(|name| !name.is_empty()).unwrap_or(text).into()
}

fn canonical_parts(whole: &str) -> Cow<'_, str> {
    let parts = || {
        let mut is_escaped = false;
        whole.split(move |c| {
            let ends_part = c == '|' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends_part
        })
    };
    if parts().all(|part| canonical_part(part).len() == part.len()) {
        return whole.into();
    }
    parts().map(canonical_part).collect::<Vec<_>>().join("|").into()
}

/// A 128-bit hash of an id within its key.
#[inline]
pub(crate) fn address_hash(key: &str, id: &str) -> u128 {
    xxhash_rust::xxh3::xxh3_128_with_seed(id.as_bytes(), xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
}

/// The same for the actual of a series at a time.
#[inline]
pub(crate) fn actual_hash(key: &str, series: &str, time: noworse::Time) -> u128 {
    address_hash(key, series) ^ xxhash_rust::xxh3::xxh3_128(&time.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_that_of_a_tables_row() {
        let mut schema = Schema::default();
        let names = CanonicalNames::new(&schema);
        for (given, key) in
            [("1.0", "1"), (" -3.0 ", "-3"), ("1.10", "1.10"), ("v1.0", "v1.0"), ("1.0|a", "1.0|a")]
        {
            assert_eq!(names.key(given.into()), key);
        }
        assert_eq!(names.key(Spelled { text: "1.0|a", is_joined: true }), "1|a");
        schema.roles.key = vec!["a,b,c".to_owned()];
        let names = CanonicalNames::new(&schema);
        assert_eq!(names.key(r"1.0|a\|2.0|b\\|3.0".into()), r"1|a\|2.0|b\\|3");
    }
}
