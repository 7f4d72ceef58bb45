//! Keeps text from the data as text when a spreadsheet opens a CSV file.

use std::borrow::Cow;

fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_number = bare.parse::<f64>().is_ok_and(f64::is_finite);
    (bare.trim_start().starts_with(['=', '+', '-', '@']) || bare.starts_with(['\t', '\r']))
        && !is_number
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers such as `-5`
/// stay as they are, and different texts stay different.
///
/// ```
/// use noworse_formats::escape::{escape, unescape};
///
/// assert_eq!((&*escape("=1+1"), &*escape("-5"), &*escape("a=b")), ("'=1+1", "-5", "a=b"));
/// assert_eq!(unescape(&escape("'=1+1")), "'=1+1");
/// ```
#[inline]
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_harmless = text.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric());
    if !is_harmless && is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`escape`].
pub fn unescape(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}
