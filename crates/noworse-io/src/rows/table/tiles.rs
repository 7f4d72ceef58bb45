//! Turns a page's feature columns into rows of features, a few rows and one column at a time.

use std::ops::Range;

use noworse::Name;

use super::{Feature, TableEncoder};
use crate::rows::Batch;
use crate::rows::derived::{self, Operand};
use crate::schema::Kind;
use crate::sheet::{Cell, Coded, Fault, Page, not_a_number};

/// A page is encoded about this many cells at a time, which fit in the fastest cache.
const TILE_CELLS: usize = 2048;

impl TableEncoder {
    #[inline(always)]
    pub(super) fn encode_columns(&self, page: &Page, batch: &mut Batch, faults: &mut Vec<Fault>) {
        let (rows, width, count) = (page.rows(), self.number_ids.len(), self.category_count);
        let tile = (TILE_CELLS / (width + count).max(1)).max(16).min(rows.max(1));
        let coded = |f: &Feature| page.coded(f.column, f.name, &self.lists[f.category]);
        let worded = self.features.iter().filter(|f| f.kind.has_categories());
        let worded: Vec<(_, Option<Coded<'_>>)> = worded.map(|f| (f, coded(f))).collect();
        let texts: Vec<_> = self.features.iter().filter(|f| f.kind == Kind::Text).collect();
        let has_more = !(texts.is_empty() && self.crosses.is_empty() && batch.times.is_empty());
        let (mut numbers, mut categories) = (vec![0.0; tile * width], vec![0; tile * count]);
        let spare = if has_more { 8 } else { 0 };
        batch.features.reserve(rows * (width + spare), rows * (count + spare));
        batch.category_count = count;
        for first in (0..rows).step_by(tile) {
            let rows = first..rows.min(first + tile);
            let numbers = &mut numbers[..rows.len() * width];
            page.numbers(rows.clone(), &self.number_columns, numbers, &mut |row, column| {
                faults.push(not_numeric(row, column, page.cell(row, column)))
            });
            let categories = &mut categories[..rows.len() * count];
            categories.fill(0);
            for (feature, coded) in &worded {
                match coded {
                    Some(coded) => {
                        coded.write(rows.clone(), &mut categories[feature.category..], count)
                    }
                    None => {
                        self.read_categories(page, rows.clone(), feature, (numbers, categories))
                    }
                }
            }
            if !has_more && !has_gap(categories) {
                batch.features.push_rows(rows.len(), &self.number_ids, numbers, categories);
                continue;
            }
            for (i, row) in rows.enumerate() {
                let cells = (&numbers[i * width..][..width], &categories[i * count..][..count]);
                self.push_row((page, row), cells, &texts, batch);
                if let Some(&Some(time)) = batch.times.get(row) {
                    derived::calendar(time, &mut batch.features);
                }
                batch.features.end_row();
            }
        }
    }

    /// Writes a column's categories, and its numbers if it may hold either, into `rows` rows.
    #[inline(always)]
    fn read_categories(
        &self,
        page: &Page,
        rows: Range<usize>,
        feature: &Feature,
        (numbers, categories): (&mut [f64], &mut [u32]),
    ) {
        let &Feature { column, name, kind, number, category } = feature;
        let (first, width, count) = (rows.start, self.number_ids.len(), self.category_count);
        if kind == Kind::Categorical {
            let mut at = category;
            return page.each_in(
                rows,
                column,
                #[inline(always)]
                move |_, cell| {
                    categories[at] = cell.category(name).map_or(0, Name::id);
                    at += count;
                },
            );
        }
        page.each_in(rows, column, |row, cell| {
            let is_word =
                matches!(cell, Cell::Bool(_)) || self.typed && matches!(cell, Cell::Text(_));
            match cell.number(page.heading.decimals[column]).filter(|_| !is_word) {
                Some(value) => numbers[(row - first) * width + number] = value,
                None => {
                    categories[(row - first) * count + category] =
                        cell.category(name).map_or(0, Name::id)
                }
            }
        });
    }

    /// Adds a row's numbers, categories, words and crosses.
    #[inline(always)]
    fn push_row(
        &self,
        (page, row): (&Page, usize),
        (numbers, categories): (&[f64], &[u32]),
        texts: &[&Feature],
        batch: &mut Batch,
    ) {
        if has_gap(categories) {
            batch.note_categories(row, categories);
            categories.iter().filter(|&&id| id != 0).for_each(|&id| batch.features.push_token(id));
        } else {
            batch.features.push_tokens(categories);
        }
        let features = &mut batch.features;
        features.push_numbers(&self.number_ids, numbers);
        for text in texts {
            let cell = Some(page.cell(row, text.column)).filter(|cell| !cell.is_missing());
            text.name.words(&cell.map(Cell::lossy).unwrap_or_default(), |_, word| {
                features.push_token(word.id())
            });
        }
        for (name, sides) in &self.crosses {
            let operands = sides.each_ref().map(|(column, name, feature)| match feature {
                Some(f) if f.kind.has_numbers() && numbers[f.number].is_finite() => {
                    Operand::Number(numbers[f.number])
                }
                Some(f) if f.kind.has_categories() && categories[f.category] != 0 => {
                    Operand::Category(categories[f.category])
                }
                Some(_) => Operand::Missing,
                None => page
                    .cell(row, *column)
                    .category(*name)
                    .map_or(Operand::Missing, |name| Operand::Category(name.id())),
            });
            derived::cross(*name, operands, features);
        }
    }
}

#[inline(always)]
fn has_gap(categories: &[u32]) -> bool {
    categories.iter().fold(false, |gap, &id| gap | (id == 0))
}

#[cold]
fn not_numeric(row: usize, column: usize, cell: Cell<'_>) -> Fault {
    Fault::at(
        row,
        column,
        noworse::message!(
            not_a_number(cell),
            ", unlike the column's other cells (",
            [categorical],
            " takes any value)"
        ),
    )
}
