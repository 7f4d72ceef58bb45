//! Opens an input and tells its format.

use std::io::Seek;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::sheet::{Pages, Reading, Sheet};
use crate::sparse::Lines;
use crate::text::{self, Chunks, Opened, Progress};
use crate::{Error, Numbering, Place, Result};

/// The formats of text. Parquet is always known by its first bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A header and rows, with commas, semicolons, tabs or bars between the cells.
    Csv,
    /// A header and rows, with tabs between the cells.
    Tsv,
    /// One JSON object a line.
    Jsonl,
    /// Vowpal Wabbit's text format.
    Vw,
    /// LIBSVM's, also known as SVMlight's.
    Libsvm,
}

/// An input whose first rows have been read.
pub(crate) enum Input {
    /// A table with named columns.
    Table(Box<Sheet>),
    /// Lines that each list their own features.
    Sparse(Box<Lines>),
}

impl From<Sheet> for Input {
    fn from(sheet: Sheet) -> Self {
        Self::Table(Box::new(sheet))
    }
}

impl Input {
    /// Opens `path`; `-` is standard input. With `hashed`, its content gets a fingerprint.
    pub(crate) fn open(
        path: &Path,
        reading: &Reading,
        wanted: &[&str],
        progress: &Progress,
        hashed: bool,
    ) -> Result<Self> {
        if path.is_dir() {
            return Err(Place::file(path.display()).error(format_args!(
                "this is a folder; name the files in it, as in {} for one that Spark wrote",
                path.join("part-*").display()
            )));
        }
        let (opened, place) = text::open(path, progress)?;
        let chunks = match opened {
            Opened::Text(stream) => Chunks::new(stream, place.clone(), hashed)?,
            Opened::Parquet(mut file) => {
                let fingerprint = hashed.then(|| {
                    text::fingerprint(&file).and_then(|hash| file.rewind().map(|()| hash))
                });
                let pages = Pages::parquet(
                    file,
                    &place,
                    progress,
                    fingerprint.transpose().map_err(Error::io(&place.file))?,
                )?;
                let place = Place { numbering: Numbering::Rows, ..place };
                return Ok(Sheet::of_batches(pages, place, reading)?.into());
            }
        };
        Ok(
            match reading
                .format
                .or_else(|| by_name(path))
                .unwrap_or_else(|| by_content(chunks.head()))
            {
                Format::Csv | Format::Tsv => {
                    Sheet::delimited(chunks, place, reading, wanted)?.into()
                }
                Format::Jsonl => Sheet::json(chunks, place, reading)?.into(),
                format => Self::Sparse(Box::new(Lines::new(chunks, place, format)?)),
            },
        )
    }

    /// The fingerprint that reading all of a regular file would give.
    pub(crate) fn fingerprint_of(path: &Path) -> Result<u128> {
        let (opened, place) = text::open(path, &Progress::default())?;
        match opened {
            Opened::Text(stream) => text::fingerprint(stream),
            Opened::Parquet(file) => text::fingerprint(file),
        }
        .map_err(Error::io(place.file))
    }
}

fn by_name(path: &Path) -> Option<Format> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    let name = [".gz", ".zst", ".zstd"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name);
    match name.rsplit_once('.')?.1 {
        "csv" | "tsv" => Some(Format::Csv),
        "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
        "vw" => Some(Format::Vw),
        "libsvm" | "svm" | "svmlight" => Some(Format::Libsvm),
        _ => None,
    }
}

fn by_content(head: &[u8]) -> Format {
    let head = String::from_utf8_lossy(head);
    let lines: Vec<&str> = head
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .take(20)
        .collect();
    let Some(&first) = lines.first() else { return Format::Csv };
    let is_pair = |word: &str| {
        word.split_once(':')
            .is_some_and(|(index, _)| index == "qid" || index.parse::<u64>().is_ok())
    };
    let has_pairs = |line: &&str| line.split_whitespace().nth(1).is_some_and(is_pair);
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    // A header with bars between its names has no number before the first, and no colon.
    let is_vw = first.split_once('|').is_some_and(|(label, features)| {
        let named = |part: &str| {
            part.split_whitespace().count() > 1 && !part.ends_with(' ') && label.ends_with(' ')
        };
        !label.contains([',', ';', '"'])
            && (label.split_whitespace().next().is_none_or(is_number)
                || features.contains(':')
                || named(features)
                || !features.contains('|') && label.ends_with(' '))
    });
    if first.starts_with('{') {
        Format::Jsonl
    } else if is_vw {
        Format::Vw
    } else if !first.contains([',', ';'])
        && (has_pairs(&first) || is_number(first) && lines.iter().any(has_pairs))
    {
        Format::Libsvm
    } else {
        Format::Csv
    }
}
