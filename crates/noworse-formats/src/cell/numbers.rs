//! Numbers as people write them: decimal commas, grouped thousands, percentages and currencies.

use serde::{Deserialize, Serialize};

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    /// `1,234.5`
    #[default]
    #[serde(alias = ".")]
    Point,
    /// `1.234,5`
    #[serde(alias = ",")]
    Comma,
    /// The first rows did not show which. A number is read if only one mark fits it, so `1,234` is
    /// refused.
    #[serde(skip)]
    Open,
}

/// Reads a number that has separators, a currency or another decoration.
#[inline(never)]
pub(super) fn spelled(text: &[u8], decimal: DecimalMark) -> Option<f64> {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() && !b"eE".contains(byte);
    if text.iter().any(is_letter) && text.iter().any(u8::is_ascii_digit) {
        return None;
    }
    if decimal == DecimalMark::Open {
        return spelled(text, DecimalMark::Point)
            .xor(spelled(text, DecimalMark::Comma))
            .or_else(|| fast_float2::parse(text).ok());
    }
    let (point, group) = if decimal == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let mut text = str::from_utf8(text).ok()?.trim();
    let mut normalised = String::with_capacity(text.len() + 3);
    if let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        text = inner;
        normalised.push('-');
    }
    let is_decoration = |c: char| c.is_whitespace() || "$€£¥".contains(c);
    text = text.trim_matches(is_decoration);
    if let Some(rest) = text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')) {
        text = rest.trim_start_matches(is_decoration);
        normalised.push('-');
    }
    let percent = text.strip_suffix('%').map(|rest| text = rest.trim_end()).is_some();
    let (whole, fraction) =
        text.split_once(point).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups = whole.split(|c: char| c == group || c.is_whitespace() || "'’".contains(c));
    let grouped = groups.clone().nth(1).is_some();
    for (i, digits) in groups.enumerate() {
        let fits = if i == 0 {
            (1..=3).contains(&digits.len()) && !digits.starts_with('0')
        } else {
            digits.len() == 3
        };
        if grouped && !(fits && digits.bytes().all(|byte| byte.is_ascii_digit())) {
            return None;
        }
        normalised.push_str(digits);
    }
    normalised.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    normalised.push_str(if percent { "e-2" } else { "" });
    fast_float2::parse(normalised).ok()
}

/// What a column's first cells say about its decimal mark.
#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    /// The cells that are numbers only with a decimal point.
    points: usize,
    /// The cells that are numbers only with a decimal comma.
    commas: usize,
    /// A row whose cell reads as two different numbers, such as `1,234`, and the mark in it.
    pub doubt: Option<(usize, u8)>,
}

impl Evidence {
    pub fn add(&mut self, row: usize, text: &[u8]) {
        let Some(&mark) = text.iter().take(40).find(|byte| b".,".contains(byte)) else { return };
        // A number whose point has no group of three digits after it can be read in one way.
        let is_grouped = text.len() >= 4 && text[text.len() - 4] == b'.';
        if mark == b'.' && !is_grouped && fast_float2::parse::<f64, _>(text).is_ok() {
            return self.points += 1;
        }
        match (spelled(text, DecimalMark::Point), spelled(text, DecimalMark::Comma)) {
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (Some(_), Some(_)) => self.doubt = self.doubt.or(Some((row, mark))),
            (None, None) => {}
        }
    }

    /// Whether so many cells have a decimal point that later cells cannot change the result.
    pub fn is_settled(&self) -> bool {
        self.points >= 8
    }

    pub fn merge(&mut self, other: &Self) {
        self.points += other.points;
        self.commas += other.commas;
    }

    /// The column's decimal mark, or `None` if its cells can be read in two ways.
    ///
    /// The column's own cells decide where they can. `all` sums up every column, and is weaker,
    /// since another column may hold lists or version numbers. It only confirms the mark that is
    /// usual for the `separator`, or that an ambiguous mark is the decimal one.
    pub fn decide(&self, all: &Self, separator: u8) -> Option<DecimalMark> {
        use DecimalMark::{Comma, Open, Point};
        match (self.verdict(), self.doubt.map(|(_, mark)| mark), separator, all.verdict()) {
            (Some(own), ..) => Some(own),
            (_, Some(b','), b',', _) => (all.commas == 0).then_some(Point),
            (_, _, b',', _) => Some(Point),
            (_, None, b';', Some(Comma))
            | (_, Some(b','), _, Some(Comma))
            | (_, Some(b'.'), b';', Some(Comma)) => Some(Comma),
            (_, None, ..) => Some(Open),
            (_, Some(b'.'), _, Some(Point)) | (_, Some(b'.'), b'\t' | b'|', None) => Some(Point),
            _ => None,
        }
    }

    fn verdict(&self) -> Option<DecimalMark> {
        match (self.points, self.commas) {
            (0, 0) => None,
            (points, commas) if points >= commas.min(8) => Some(DecimalMark::Point),
            _ => Some(DecimalMark::Comma),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn reads_what_spreadsheets_write() {
        for (text, decimal, number) in [
            ("1,234.5", Point, Some(1234.5)),
            ("1.234,5", Comma, Some(1234.5)),
            ("1\u{a0}234,5", Comma, Some(1234.5)),
            ("-$1,200", Point, Some(-1200.0)),
            ("(35)", Point, Some(-35.0)),
            ("12,5 %", Comma, Some(0.125)),
            ("1,5E-03", Comma, Some(0.0015)),
            ("−2", Point, Some(-2.0)),
            ("2.5-", Point, Some(-2.5)),
            ("1,5", Point, None),
            ("0.125", Comma, None),
            ("12kg", Point, None),
            ("--1", Point, None),
        ] {
            assert_eq!(spelled(text.as_bytes(), decimal), number, "{text}");
        }
    }
}
