//! How ids, keys and segments are spelled, so that every interface means the same by one.

use std::borrow::Cow;

use noworse::{Features, Request};

use crate::ModelFile;
use crate::sheet::without_zero_fraction;

/// One column's share of an id, key or segment: without the spaces around it, and `3` for `3.0`.
#[inline]
pub(super) fn plain(part: &str) -> &str {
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

/// Each method gives the name that a table's row would have. Release 0.1.0 stored names from Python
/// and HTTP as they were spelled, so one that the model holds in the caller's spelling stays so.
impl ModelFile {
    /// The key of a table's row, whatever the model holds.
    #[inline]
    pub fn plain_key<'a>(&self, key: Spelled<'a>) -> Cow<'a, str> {
        self.plain_name(key, &self.schema.roles.key)
    }

    /// The key of a row to predict.
    #[inline]
    pub fn key_for<'a>(&self, key: Spelled<'a>) -> Cow<'a, str> {
        unless_held(key.text, self.plain_key(key), || self.model.has_key(key.text))
    }

    /// The id within a key that [`key_for`](Self::key_for) gave.
    #[inline]
    pub fn id_for<'a>(&self, key: &str, id: Spelled<'a>) -> Cow<'a, str> {
        let plain = self.plain_name(id, &self.schema.roles.id);
        unless_held(id.text, plain, || self.has_id(key, id.text))
    }

    /// The segment within a key that [`key_for`](Self::key_for) gave.
    #[inline]
    pub fn segment_for<'a>(&self, key: &str, segment: Spelled<'a>) -> Cow<'a, str> {
        let plain = self.plain_name(segment, self.schema.roles.segment.as_slice());
        unless_held(segment.text, plain, || self.model.has_segment(key, segment.text))
    }

    /// The key and id of the prediction that a label is for.
    #[inline]
    pub fn address_for<'a>(&self, key: Spelled<'a>, id: Spelled<'a>) -> [Cow<'a, str>; 2] {
        let is_held = || self.has_id(key.text, &self.id_for(key.text, id));
        let key = unless_held(key.text, self.plain_key(key), is_held);
        let id = self.id_for(&key, id);
        [key, id]
    }

    #[inline]
    fn plain_name<'a>(&self, name: Spelled<'a>, columns: &[String]) -> Cow<'a, str> {
        let Spelled { text, is_joined } = name;
        let has_several = || self.schema.fields_named(columns).any(|field| field != columns[0]);
        if text.contains('|') && (is_joined || has_several()) {
            return plain_parts(text);
        }
        // A blank key must not become the key of rows that have none.
        Some(plain(text)).filter(|plain| !plain.is_empty()).unwrap_or(text).into()
    }

    #[cold]
    fn has_id(&self, key: &str, id: &str) -> bool {
        let none = Features::new();
        !matches!(self.model.first_answer(id, &Request::new(&none).key(key)), Ok(None))
    }
}

#[inline]
fn unless_held<'a>(
    given: &'a str,
    plain: Cow<'a, str>,
    is_held: impl FnOnce() -> bool,
) -> Cow<'a, str> {
    if plain.len() != given.len() && is_held() { given.into() } else { plain }
}

fn plain_parts(whole: &str) -> Cow<'_, str> {
    let parts = || {
        let mut is_escaped = false;
        whole.split(move |c| {
            let ends_part = c == '|' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends_part
        })
    };
    if parts().all(|part| plain(part).len() == part.len()) {
        return whole.into();
    }
    parts().map(plain).collect::<Vec<_>>().join("|").into()
}

#[cfg(test)]
mod tests {
    use noworse::{LossKind, Model, Options};

    use super::*;

    fn model_with(rows: &[[&str; 3]]) -> ModelFile {
        let (mut model, none) =
            (Model::new(Options::new(LossKind::Squared)).unwrap(), Features::new());
        for [key, id, segment] in rows {
            model
                .predict(id, &Request::new(&none).baseline(1.0).key(key).segment(segment))
                .unwrap();
        }
        model.into()
    }

    #[test]
    fn a_name_is_that_of_a_tables_row() {
        let mut file = model_with(&[]);
        for (given, key) in
            [("1.0", "1"), (" -3.0 ", "-3"), ("1.10", "1.10"), ("v1.0", "v1.0"), ("1.0|a", "1.0|a")]
        {
            assert_eq!(file.key_for(given.into()), key);
        }
        assert_eq!(file.key_for(Spelled { text: "1.0|a", is_joined: true }), "1|a");
        file.schema.roles.key = vec!["a,b,c".to_owned()];
        assert_eq!(file.key_for(r"1.0|a\|2.0|b\\|3.0".into()), r"1|a\|2.0|b\\|3");
    }

    #[test]
    fn a_name_that_is_stored_in_another_spelling_is_still_reached() {
        let file = model_with(&[["1.0", "7.0", "2.0"], ["1.0", "8", ""], ["1", "9", ""]]);
        assert_eq!([file.key_for("1.0".into()), file.key_for("1".into())], ["1.0", "1"]);
        assert_eq!(["1.0", "1"].map(|key| file.segment_for(key, "2.0".into())), ["2.0", "2"]);
        for (id, found) in [("7.0", ["1.0", "7.0"]), ("8.0", ["1.0", "8"]), ("9.0", ["1", "9"])] {
            assert_eq!(file.address_for("1.0".into(), id.into()), found);
        }
    }
}
