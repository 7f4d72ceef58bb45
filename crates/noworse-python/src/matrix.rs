//! NumPy's and SciPy's matrices as rows of features, read in place.
//!
//! A dense one gives the features of a table with its columns, and a sparse one those of LIBSVM
//! text whose indices start at 0.

use std::collections::HashSet;
use std::ops::Range;

use noworse::{Features, Name};
use noworse_io::{Column, DENSE_LIMIT, Kind, ModelFile};
use numpy::ndarray::ArrayView2;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::error::Result;

/// This many first rows of a sparse matrix decide how it is read, and name its features.
const SAMPLE_ROWS: usize = 1000;

/// The ids of this many first columns are worked out once.
const LISTED_COLUMNS: usize = 1 << 22;

/// Its names and values; or its row starts, column indices, values and width.
#[derive(FromPyObject)]
pub enum Held<'py> {
    Doubles(Vec<String>, PyReadonlyArray2<'py, f64>),
    Singles(Vec<String>, PyReadonlyArray2<'py, f32>),
    Sparse(
        PyReadonlyArray1<'py, i64>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
        usize,
    ),
}

/// A matrix that threads without the GIL can read.
#[derive(Clone, Copy)]
pub enum Matrix<'a> {
    Doubles(&'a [String], ArrayView2<'a, f64>),
    Singles(&'a [String], ArrayView2<'a, f32>),
    Sparse(Sparse<'a>),
}

#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    starts: &'a [i64],
    columns: &'a [u32],
    values: &'a [f64],
    width: usize,
}

type Rows<'a> = Box<dyn Fn(Range<usize>, &mut Features) + Sync + 'a>;

#[inline(never)]
pub fn column_id(index: u32) -> u32 {
    Name::new("").child(itoa::Buffer::new().format(index).as_bytes()).id()
}

/// Adds an entry of a sparse matrix.
#[inline(always)]
pub fn push(features: &mut Features, id: u32, value: f64, dense: bool) {
    if dense {
        features.push_number(id, value);
    } else if value.is_finite() {
        features.push_valued(id, value as f32);
    }
}

impl Held<'_> {
    pub fn view(&self) -> Result<Matrix<'_>> {
        Ok(match self {
            Self::Doubles(names, values) => Matrix::Doubles(names, values.as_array()),
            Self::Singles(names, values) => Matrix::Singles(names, values.as_array()),
            Self::Sparse(starts, columns, values, width) => Matrix::Sparse(Sparse {
                starts: starts.as_slice().map_err(PyErr::from)?,
                columns: columns.as_slice().map_err(PyErr::from)?,
                values: values.as_slice().map_err(PyErr::from)?,
                width: *width,
            }),
        })
    }
}

impl<'a> Sparse<'a> {
    fn entries(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start] as usize..self.starts[rows.end] as usize
    }

    fn sample(&self) -> Range<usize> {
        self.entries(0..SAMPLE_ROWS.min(self.starts.len() - 1))
    }

    /// Whether its columns are few enough, and varied enough, to be numeric columns.
    fn is_dense(&self) -> bool {
        let mut seen = HashSet::new();
        self.columns[self.sample()]
            .iter()
            .all(|column| !seen.insert(column) || seen.len() <= DENSE_LIMIT)
            && self.values[self.sample()].iter().any(|&value| value != 1.0)
    }

    fn rows(self, dense: bool) -> Rows<'a> {
        let listed = self.width.min(self.values.len()).min(LISTED_COLUMNS);
        let ids: Vec<u32> = (0..listed as u32).map(column_id).collect();
        Box::new(move |rows, features| {
            let listed = ids.as_slice();
            let id = |column: u32| {
                listed.get(column as usize).copied().unwrap_or_else(|| column_id(column))
            };
            *features = Features::with_zeros();
            let count = self.entries(rows.clone()).len();
            features.reserve(if dense { count } else { 0 }, if dense { 0 } else { count });
            let mut tokens = Vec::new();
            for row in rows {
                let entries = self.entries(row..row + 1);
                let (columns, values) = (&self.columns[entries.clone()], &self.values[entries]);
                // The ones at the end of a row, which are most often all of it, go in at once.
                let all_ones =
                    |values: &[f64]| values.iter().fold(true, |all, &x| all & (x == 1.0));
                let valued = match dense {
                    true => values.len(),
                    false if all_ones(values) => 0,
                    false => values.iter().rposition(|&value| value != 1.0).map_or(0, |at| at + 1),
                };
                for (&column, &value) in columns[..valued].iter().zip(values) {
                    push(features, id(column), value, dense);
                }
                tokens.clear();
                tokens.extend(columns[valued..].iter().map(|&column| id(column)));
                features.push_tokens(&tokens);
                features.end_row();
            }
        })
    }
}

fn dense_rows<'a, T: Copy + Into<f64> + Sync>(
    names: &[String],
    values: ArrayView2<'a, T>,
) -> Rows<'a> {
    let ids: Vec<u32> = names.iter().map(|name| Name::new(name).id()).collect();
    Box::new(move |rows, features| {
        let mut numbers = Vec::with_capacity(rows.len() * ids.len());
        for row in rows.clone().map(|row| values.row(row)) {
            match row.as_slice() {
                Some(row) => numbers.extend(row.iter().map(|&value| value.into())),
                None => numbers.extend(row.iter().map(|&value| value.into())),
            }
        }
        features.push_rows(rows.len(), &ids, &numbers, &[]);
    })
}

impl<'a> Matrix<'a> {
    /// About how many entries a row has.
    pub fn width(self) -> usize {
        match self {
            Self::Doubles(names, _) | Self::Singles(names, _) => names.len(),
            Self::Sparse(sparse) => sparse.values.len() / sparse.starts.len().max(1),
        }
    }

    /// Gives a job the rows. The job's table holds no features, so a `file` that is there already
    /// must not look for any in it until [`describe`](Self::describe) is called.
    pub fn attach(self, mut file: Option<&mut ModelFile>) -> Rows<'a> {
        let is_dense = file.as_ref().and_then(|file| file.schema.dense);
        file.iter_mut().flat_map(|file| &mut file.schema.columns).for_each(Vec::clear);
        match self {
            Self::Doubles(names, values) => dense_rows(names, values),
            Self::Singles(names, values) => dense_rows(names, values),
            Self::Sparse(sparse) => sparse.rows(is_dense.unwrap_or_else(|| sparse.is_dense())),
        }
    }

    /// Writes the matrix's columns into the model's schema, and with `naming` notes their names.
    pub fn describe(self, file: &mut ModelFile, naming: bool) {
        match self {
            Self::Doubles(names, _) | Self::Singles(names, _) => {
                let column = |name: &String| Column {
                    name: name.clone(),
                    kind: Kind::Numeric,
                    optional: false,
                };
                file.schema.columns = Some(names.iter().map(column).collect());
                let named = names.iter().filter(|_| naming);
                file.note_names(named.map(|name| (Name::new(name).id(), name.clone())));
            }
            Self::Sparse(sparse) if file.schema.dense.is_none() => {
                file.schema.dense = Some(sparse.is_dense());
                let seen: std::collections::BTreeSet<_> = sparse.columns[sparse.sample()]
                    .iter()
                    .take(if naming { 20_000 } else { 0 })
                    .collect();
                file.note_names(
                    seen.into_iter().map(|&column| (column_id(column), column.to_string())),
                );
            }
            Self::Sparse(_) => {}
        }
    }
}
