//! A separate log of labels: its rows by key and id.

use std::path::Path;

use foldhash::HashMap;
use noworse::{Loss, Time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::rows::{Batch, Strings, Style, joined, names_in};
use crate::sheet::{Fault, Page, Sheet, TimeStyle};
use crate::{LabelReader, ModelFile, Result, Settings};

/// Opens a table of ids and labels.
pub(super) fn open_log(
    path: &Path,
    settings: &Settings,
    file: Option<&ModelFile>,
) -> Result<Sheet> {
    let wanted = super::plan::wanted_names(settings, file);
    Sheet::open(path, &settings.reading, &wanted)
}

/// Reads the ids and labels of a log.
pub(super) struct LogReader {
    reader: LabelReader,
    pub style: Option<Style>,
    pub id: Vec<usize>,
    key: Vec<usize>,
    pub target: usize,
}

/// One page of a log. A missing label is NaN.
pub(super) struct Entries {
    pub ids: Strings,
    pub keys: Strings,
    pub labels: Vec<f64>,
    pub faults: Vec<Fault>,
}

impl LogReader {
    /// Unless `keyed`, a log may leave out the key's columns.
    pub fn new(sheet: &Sheet, file: &ModelFile, keyed: bool) -> Result<Self> {
        let roles = &file.schema.roles;
        let need = |option: &str| {
            noworse::Error::option(option, "given, to match labels with predictions", "missing")
        };
        let target = sheet.find(roles.target.as_deref().ok_or_else(|| need("target"))?)?;
        sheet.check_numbers(target)?;
        let id = Some(names_in(sheet, &roles.id, true)?)
            .filter(|id| !id.is_empty())
            .ok_or_else(|| need("id"))?;
        // A predictions file calls the key `key`, whatever its columns were.
        let key =
            names_in(sheet, &roles.key, true).or_else(|error| match sheet.position("key") {
                Some(column) => Ok(vec![column]),
                None if keyed => Err(error),
                None => Ok(Vec::new()),
            })?;
        let style = (file.model.terms().loss == Loss::Logistic).then(Style::default);
        Ok(Self { reader: file.label_reader()?, style, id, key, target })
    }

    pub fn entries(&mut self, page: &Page) -> Entries {
        let mut faults = page.faults().to_vec();
        let (ids, keys) =
            (joined(page, &self.id, true, &mut faults), joined(page, &self.key, true, &mut faults));
        let mut labels = vec![f64::NAN; page.rows()];
        page.each(self.target, |row, cell| {
            let code = self.reader.code(cell, page.heading.decimals[self.target]);
            match code.and_then(|code| {
                self.style
                    .as_mut()
                    .map_or(Ok(code), |style| style.settle(code).map_err(str::to_owned))
            }) {
                Ok(y) => labels[row] = y,
                Err(message) => faults.push(Fault::at(row, self.target, message)),
            }
        });
        faults.sort_by_key(|fault| fault.row);
        Entries { ids, keys, labels, faults }
    }
}

#[derive(Debug, Clone, Copy)]
struct Entry {
    y: f64,
    time: Option<Time>,
    used: bool,
}

/// All of a log in memory, for a replay to look labels up in.
#[derive(Debug, Default)]
pub(super) struct Log {
    entries: HashMap<u128, Entry>,
    keyed: bool,
    timed: bool,
    /// Rows that were left out, with the first one's place and cause.
    pub rejected: (u64, Option<String>),
}

pub(super) fn hash(key: &str, id: &str) -> u128 {
    xxh3_128_with_seed(id.as_bytes(), xxh3_64(key.as_bytes()))
}

impl Log {
    /// Where an id comes twice, its first label counts, at its earliest time.
    pub fn read(mut sheet: Sheet, file: &ModelFile, skip_bad_rows: bool) -> Result<Self> {
        let mut reader = LogReader::new(&sheet, file, false)?;
        let time =
            file.schema.roles.label_time.as_deref().map(|name| sheet.find(name)).transpose()?;
        let time: Option<(usize, TimeStyle)> =
            time.map(|column| (column, sheet.time_style_or(column, file.schema.date_order)));
        let mut log =
            Self { keyed: !reader.key.is_empty(), timed: time.is_some(), ..Self::default() };
        while let Some(page) = sheet.next_unchecked()? {
            let Entries { ids, keys, labels, faults } = reader.entries(&page);
            let mut faults = faults.iter().peekable();
            for (row, (id, &y)) in ids.iter().zip(&labels).enumerate() {
                let fault = std::iter::from_fn(|| faults.next_if(|fault| fault.row == row)).last();
                let arrival = match (fault, &time) {
                    (Some(fault), _) => Err(fault.error(&page.heading, page.line(row))),
                    _ if y.is_nan() => continue,
                    (None, None) => Ok(None),
                    (None, Some((column, style))) => {
                        page.time(row, *column, style).and_then(|time| {
                            time.map(Some).ok_or_else(|| {
                                page.place(row, *column).error("this label has no time")
                            })
                        })
                    }
                };
                match arrival {
                    Ok(time)
                        if log.add(
                            hash(keys.get(row).unwrap_or_default(), id),
                            Entry { y, time, used: false },
                        ) => {}
                    Ok(_) => log.reject(
                        page.place(row, reader.target)
                            .error(noworse::Error::ChangedLabel(id.to_owned())),
                    ),
                    Err(error) if skip_bad_rows => log.reject(error),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(log)
    }

    /// Says whether the entry agrees with any earlier one for its id.
    fn add(&mut self, hash: u128, entry: Entry) -> bool {
        let first = self.entries.entry(hash).or_insert(entry);
        let agrees = first.y == entry.y;
        if entry.time < first.time {
            *first = entry;
        }
        agrees
    }

    fn reject(&mut self, error: crate::Error) {
        self.rejected.0 += 1;
        self.rejected.1.get_or_insert_with(|| error.to_string());
    }

    /// Gives a batch its labels and their times.
    pub fn fill(&mut self, batch: &mut Batch) {
        batch.labels.clear();
        for (row, id) in batch.ids.iter().enumerate() {
            let key = batch.keys.get(row).filter(|_| self.keyed).unwrap_or_default();
            let entry = self
                .entries
                .get_mut(&hash(key, id))
                .map(|entry| std::mem::replace(entry, Entry { used: true, ..*entry }));
            batch.labels.push(entry.map_or(f64::NAN, |entry| entry.y));
            batch.label_times.extend(self.timed.then(|| entry.and_then(|entry| entry.time)));
        }
    }

    /// The number of labels that no row has asked for.
    pub fn unused(&self) -> usize {
        self.entries.values().filter(|entry| !entry.used).count()
    }
}
