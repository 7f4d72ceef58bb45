//! Finds and reads the two public data sets.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use noworse_io::formats::{ReadOptions, TableReader};

use crate::dataset::{Dataset, Scoring};
use crate::{Constants, Error, Result};

/// The most frequent words that IMDB keeps.
const WORDS: usize = 10_000;

/// A data set of the conservative paper.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Corpus {
    /// 4,601 e-mails with 57 features each.
    Spambase,
    /// 50,000 film reviews as bags of words.
    Imdb,
}

impl Corpus {
    /// The experiment's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spambase => "spambase",
            Self::Imdb => "imdb",
        }
    }

    /// The file's name in a data folder, which may also end in `.gz` or `.zst`.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Spambase => "spambase.csv",
            Self::Imdb => "imdb_bow10k.libsvm",
        }
    }

    /// The public file that is wanted.
    pub fn source(self) -> &'static str {
        match self {
            Self::Spambase => {
                "spambase.data from the SpamBase set of the UCI Machine Learning Repository \
                 (Hopkins, Reeber, Forman and Suermondt 1999), with a header row on top: 57 \
                 features, then the 0/1 label"
            }
            Self::Imdb => {
                "the Large Movie Review Dataset (aclImdb; Maas and others 2011) as LIBSVM bags of \
                 words, such as its train/labeledBow.feat and test/labeledBow.feat joined"
            }
        }
    }

    /// The file itself, or the corpus's file in that folder or in its `raw` folder.
    pub fn find(self, data: &Path) -> Result<PathBuf> {
        if data.exists() && !data.is_dir() {
            return Ok(data.to_owned());
        }
        let names = ["", ".gz", ".zst"].map(|suffix| format!("{}{suffix}", self.file_name()));
        ([data.to_owned(), data.join("raw")].iter())
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .find(|path| path.is_file())
            .ok_or_else(|| Error::Missing { corpus: self, path: data.to_owned() })
    }

    pub(super) fn load(
        self,
        data: &Path,
        scoring: Scoring,
        constants: Constants,
    ) -> Result<Dataset> {
        let path = self.find(data)?;
        let read = match self {
            Self::Spambase => table(&path, scoring, constants),
            Self::Imdb => bags(&path, scoring),
        };
        read.map_err(|cause| Error::Unsuitable { corpus: self, cause })
    }
}

/// Labels as 0 and 1, from two distinct values or from ratings of 1 to 10.
fn classes(labels: Vec<f64>, path: &Path) -> noworse_io::Result<Vec<f64>> {
    let all = |test: fn(f64) -> bool| labels.iter().all(|&y| test(y));
    let middle = if all(|y| y == 0.0 || y == 1.0) || all(|y| y.abs() == 1.0) {
        0.5
    } else if all(|y| (1.0..=10.0).contains(&y) && y.fract() == 0.0) {
        5.5
    } else {
        f64::NAN
    };
    if labels.iter().any(|&y| y < middle) && labels.iter().any(|&y| y > middle) {
        return Ok(labels.into_iter().map(|y| f64::from(y > middle)).collect());
    }
    let message =
        "the labels must be 0 and 1, -1 and 1, or ratings from 1 to 10, with both classes";
    Err(noworse_io::Place::file(path.display()).error(message))
}

/// Reads a table whose label is the column `spam`, or else the last, and scales its features.
fn table(path: &Path, scoring: Scoring, constants: Constants) -> noworse_io::Result<Dataset> {
    let mut table = TableReader::open(path, &ReadOptions::default(), &["spam"])?;
    let columns = table.columns().len();
    if columns < 2 {
        return Err(table.place().error("there must be a feature beside the label"));
    }
    (0..columns).try_for_each(|column| table.check_numbers(column))?;
    let label = table.position("spam").unwrap_or(columns - 1);
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    while let Some(block) = table.next_block()? {
        for (row, column) in (0..block.rows()).flat_map(|row| (0..columns).map(move |c| (row, c))) {
            let Some(value) = block.number(row, column)?.filter(|x| x.abs() < 1e100) else {
                return Err(block.place(row, column).error("a number within ±1e100 is needed"));
            };
            if column == label { &mut labels } else { &mut values }.push(value);
        }
    }
    let (labels, dimension) = (classes(labels, path)?, columns - 1);
    for column in 0..dimension {
        let sizes = values[column..].iter().step_by(dimension).map(|x| x.abs());
        let unit = match constants {
            Constants::Authors => sizes.sum::<f64>() / labels.len() as f64,
            Constants::Printed | Constants::Valid => sizes.fold(0.0, f64::max),
        };
        let cells = values[column..].iter_mut().step_by(dimension);
        cells.for_each(|x| *x /= unit.max(f64::MIN_POSITIVE));
    }
    Ok(Dataset::dense(scoring, values, labels))
}

/// Reads LIBSVM lines as sets of words, and keeps the words that the most lines have.
fn bags(path: &Path, scoring: Scoring) -> noworse_io::Result<Dataset> {
    let (mut rows, mut labels) = (Vec::new(), Vec::new());
    let mut counts = IndexMap::<u32, usize, RandomState>::default();
    noworse_io::read_libsvm(path, |label, row| {
        row.tokens.iter().for_each(|&word| *counts.entry(word).or_default() += 1);
        rows.push(row.tokens.to_vec());
        labels.push(label);
    })?;
    counts.sort_by_key(|_, &count| Reverse(count));
    counts.truncate(WORDS);

    let (mut starts, mut columns) = (vec![0], Vec::new());
    for words in rows {
        let kept = words.iter().filter_map(|word| counts.get_index_of(word));
        let mut kept: Vec<u32> = kept.map(|column| column as u32).collect();
        kept.sort_unstable();
        kept.dedup();
        columns.append(&mut kept);
        starts.push(columns.len());
    }
    Ok(Dataset::binary(scoring, starts, columns, classes(labels, path)?))
}
