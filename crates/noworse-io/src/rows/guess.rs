//! What a file's first rows say about its loss and its columns.

use std::collections::BTreeMap;

use noworse::{LossKind, MAX_CLASSES, Message, message};
use noworse_formats::{Cell, DecimalMark, DeclaredType, TableReader};

use super::labels::{binary, canonical_label, lacks_label};
use crate::Result;
use crate::schema::{Column, Kind, Roles};

/// A column of text has at least this many words in a cell, on average.
const WORDS_OF_TEXT: usize = 6;

/// So many labels with only two values are no coincidence.
const MANY_LABELS: usize = 20;

/// What an input's first baselines look like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FirstBaselines {
    None,
    /// All lie strictly between 0 and 1.
    Probabilities,
    Numbers,
}

/// The first labels, each as the text of a class.
#[derive(Debug, Default)]
pub(crate) struct FirstLabels {
    /// Each canonical label, with its first spelling.
    distinct: BTreeMap<String, String>,
    count: usize,
    numbers: usize,
    binaries: usize,
}

impl FirstLabels {
    pub fn new<'a>(labels: impl Iterator<Item = Cell<'a>> + Clone, decimal: DecimalMark) -> Self {
        let mut shown = Self::default();
        let words = labels.clone().any(|cell| binary(cell, decimal).is_none())
            && labels.clone().all(|cell| cell.number(decimal).is_none_or(f64::is_nan));
        for cell in labels.filter(|&cell| !lacks_label(cell, words)) {
            let is_number = cell.number(decimal).is_some_and(|y| !y.is_nan());
            shown.count += 1;
            shown.numbers += usize::from(is_number);
            shown.binaries +=
                usize::from(binary(cell, decimal).is_some_and(|y| y == 0.0 || y.abs() == 1.0));
            if shown.distinct.len() <= MAX_CLASSES {
                let name = canonical_label(cell, decimal);
                let spelling = if is_number { name.clone() } else { cell.lossy().into_owned() };
                shown.distinct.entry(name).or_insert(spelling);
            }
        }
        shown
    }

    /// The labels, if they are two whole numbers that stand for classes, such as 1 and 2.
    fn two_codes(&self, baseline: FirstBaselines) -> Option<[String; 2]> {
        let is_plausible = match baseline {
            FirstBaselines::Probabilities => true,
            FirstBaselines::None => self.count >= MANY_LABELS,
            FirstBaselines::Numbers => false,
        };
        let are_whole = self.distinct.keys().all(|name| name.parse::<i64>().is_ok());
        self.classes().try_into().ok().filter(|_| is_plausible && are_whole)
    }

    /// The classes in sorted order: by value, if they are numbers.
    pub fn classes(&self) -> Vec<String> {
        let mut classes: Vec<String> = self.distinct.values().cloned().collect();
        classes.sort_by(|a, b| {
            a.parse().unwrap_or(f64::INFINITY).total_cmp(&b.parse().unwrap_or(f64::INFINITY))
        });
        classes
    }
}

/// The loss that labels call for, or why none can be chosen. A few odd labels do not change the
/// choice: they are refused later, with their lines.
pub(crate) fn guess_loss(
    shown: &FirstLabels,
    baseline: FirstBaselines,
) -> std::result::Result<LossKind, Message> {
    let FirstLabels { count, numbers, binaries, .. } = *shown;
    let words = shown.distinct.keys().filter(|name| name.parse::<f64>().is_err()).count();
    if count == 0 {
        Err(message!("the first rows have no labels to choose a loss from; name one with ", [loss]))
    } else if binaries == count
        || 2 * binaries > count
            && (numbers <= binaries && words <= 1
                || 20 * (count - binaries) <= count && 2 * numbers < count)
    {
        Ok(LossKind::Logistic)
    } else if let Some([low, high]) = shown.two_codes(baseline) {
        Err(message!(
            format_args!(
                "the only labels are {low} and {high}, which look like two classes; say which one means 1 with "
            ),
            [positive],
            ", or for quantities give ",
            [loss],
            " squared"
        ))
    } else if 2 * numbers >= count {
        Ok(LossKind::Squared)
    } else if baseline != FirstBaselines::None {
        let some: Vec<_> =
            shown.distinct.values().take(4).map(|name| Cell::from(name.as_str()).shown()).collect();
        Err(message!(
            format_args!(
                "the labels are words ({}) and there is one baseline column: say which label it is the probability of with ",
                some.join(", ")
            ),
            [positive],
            ", or give one column a class, as in ",
            [baseline],
            " A=p_a,B=p_b"
        ))
    } else {
        Ok(LossKind::Softmax)
    }
}

/// The kind of each column that has no other role. `taken` are those that do.
pub(crate) fn feature_columns(
    table: &TableReader,
    roles: &Roles,
    taken: &[usize],
) -> Result<Vec<Column>> {
    let mut stated = vec![None; table.columns().len()];
    for (names, kind) in [
        (&roles.numeric, Kind::Numeric),
        (&roles.categorical, Kind::Categorical),
        (&roles.text, Kind::Text),
    ] {
        for column in super::names_in(table, names, true)? {
            if stated[column].replace(kind).is_some_and(|other| other != kind) {
                return Err(table
                    .place()
                    .column(&table.columns()[column])
                    .error("this column is given two kinds"));
            }
        }
    }
    let (mut columns, all_numbers) = (Vec::new(), short_numbers(table));
    for (index, name) in table.columns().iter().enumerate() {
        // A column without a name, or with pandas' stand-in for one, is a row index.
        let is_index =
            name.is_empty() || name == "Unnamed: 0" || name.starts_with("__index_level_");
        if stated[index].is_none() && (is_index || taken.contains(&index)) {
            continue;
        }
        let evident = all_numbers[index].then_some(Kind::Numeric);
        let kind = stated[index].or(evident).unwrap_or_else(|| guess_kind(table, index));
        let optional = kind == Kind::Either
            || table.has_varying_columns() && table.first_cells(index).any(Cell::is_missing);
        columns.push(Column { name: name.clone(), kind, optional });
    }
    Ok(columns)
}

/// Which columns start with nothing but short decimals. It takes a wide file's cells in the
/// order of memory, and so is many times quicker than [`guess_kind`].
fn short_numbers(table: &TableReader) -> Vec<bool> {
    let columns: Vec<_> = (0..table.columns().len()).map(Some).collect();
    let mut all = vec![table.first_rows().next().is_some(); columns.len()];
    let mut numbers = vec![0.0; columns.len()];
    for (block, row) in table.first_rows() {
        if block.short_numbers(row..row + 1, &columns, &mut numbers).is_none() {
            return vec![false; columns.len()];
        }
        all.iter_mut().zip(&numbers).for_each(|(all, number)| *all &= !number.is_nan());
    }
    all
}

fn guess_kind(table: &TableReader, column: usize) -> Kind {
    let (mut count, mut numbers, mut words, mut typed_text, mut fractions) = (0, 0, 0, 0, 0);
    for cell in table.first_cells(column) {
        let number = cell.number(table.decimal(column)).filter(|_| !matches!(cell, Cell::Bool(_)));
        if number.is_some_and(f64::is_nan) {
            continue;
        }
        count += 1;
        numbers += usize::from(number.is_some());
        if let Cell::Text(text) = cell {
            typed_text += usize::from(table.is_typed());
            fractions += usize::from(number.is_some_and(|number| number.fract() != 0.0));
            words += if number.is_some() {
                1
            } else {
                1 + memchr::memchr_iter(b' ', text.bytes()).count()
            };
        }
    }
    // A stray word among numbers is a mistake to report, not a reason to treat them as categories.
    let others = count - numbers;
    let mostly_numbers =
        others == 0 || numbers >= 2 && others == 1 || 20 * others <= count || 2 * fractions > count;
    // In a format with types, whole numbers in quotes are codes.
    let is_code = typed_text == count && fractions == 0;
    match count {
        _ if table.declared_type(column) == DeclaredType::Categories => Kind::Categorical,
        _ if table.declared_type(column) == DeclaredType::Numbers => Kind::Numeric,
        0 => Kind::Either,
        _ if mostly_numbers && !is_code => Kind::Numeric,
        _ if words >= WORDS_OF_TEXT * count => Kind::Text,
        _ => Kind::Categorical,
    }
}
