//! Reads a table of labels by id, or of actuals by series and time, for a learn job or for a replay to join with its rows.

use std::path::Path;

use noworse::{Loss, Time};
use noworse_formats::{RecordBlock, RowFault, TableReader, TimeStyle};

use crate::rows::{NegativeSpelling, actual_hash, address_hash, joined, names_in, times};
use crate::{Error, LabelReader, ModelFile, Result, Settings};

/// Opens a table of ids and labels.
pub(super) fn open(
    path: &Path,
    settings: &Settings,
    file: Option<&ModelFile>,
) -> Result<TableReader> {
    TableReader::open(path, &settings.reading, &super::plan::wanted_names(settings, file))
}

/// One row of such a table.
pub(super) struct LabelRow<'a> {
    pub key: &'a str,
    /// The id, or for an actual its series.
    pub id: &'a str,
    /// The time that an actual is about.
    pub about: Option<Time>,
    /// The label with its time, `None` if it is empty, or why it cannot be read.
    pub label: Result<Option<(f64, Option<Time>)>>,
    /// Whether its line could not be split into the header's columns.
    pub is_broken: bool,
    pub block: &'a RecordBlock,
    pub row: usize,
}

impl LabelRow<'_> {
    /// A hash of what the label is for.
    pub fn address(&self) -> u128 {
        self.about.map_or_else(
            || address_hash(self.key, self.id),
            |time| actual_hash(self.key, self.id, time),
        )
    }
}

pub(super) struct LabelTable {
    table: TableReader,
    reader: LabelReader,
    negative: Option<NegativeSpelling>,
    /// The columns of the id, or of the series.
    pub id: Vec<usize>,
    about: Option<(usize, TimeStyle)>,
    key: Vec<usize>,
    target: usize,
    time: Option<(usize, TimeStyle)>,
}

impl LabelTable {
    /// A table that `settles` live predictions needs the key's columns, and has label times only
    /// if it has their column. One for a replay may leave out the key.
    pub fn new(table: TableReader, file: &ModelFile, settles: bool) -> Result<Self> {
        let roles = &file.schema.roles;
        let need = |option: &str| {
            noworse::Error::option(option, "given, to match labels with predictions", "missing")
        };
        let target = table.find(roles.target.as_deref().ok_or_else(|| need("target"))?)?;
        table.check_numbers(target)?;
        let styled = |column| (column, table.time_style_like(column, file.schema.time_style()));
        let about = roles.time.as_deref().filter(|_| !roles.series.is_empty());
        // A predictions file calls these `series` and `time`, whatever their columns were.
        let or_usual = |found: Result<Vec<usize>>, usual: &str| {
            found.or_else(|error| table.position(usual).map(|column| vec![column]).ok_or(error))
        };
        let about = about
            .map(|name| or_usual(table.find(name).map(|column| vec![column]), "time"))
            .transpose()?;
        let id = match about {
            Some(_) => or_usual(names_in(&table, &roles.series, true), "series")?,
            None => names_in(&table, &roles.id, true)?,
        };
        let id = Some(id).filter(|id| !id.is_empty()).ok_or_else(|| need("id"))?;
        // A predictions file calls the key `key`, whatever its columns were.
        let key =
            names_in(&table, &roles.key, true).or_else(|error| match table.position("key") {
                Some(column) => Ok(vec![column]),
                None if settles => Err(error),
                None => Ok(Vec::new()),
            })?;
        let time =
            roles.label_time.as_deref().filter(|name| !settles || table.position(name).is_some());
        let time = time.map(|name| table.find(name)).transpose()?;
        Ok(Self {
            time: time.map(styled),
            about: about.map(|columns| styled(columns[0])),
            negative: (file.model.terms().loss == Loss::Logistic).then(NegativeSpelling::default),
            reader: file.label_reader()?,
            table,
            id,
            key,
            target,
        })
    }

    pub fn has_keys(&self) -> bool {
        !self.key.is_empty()
    }

    pub fn has_times(&self) -> bool {
        self.time.is_some()
    }

    /// The cells that say which prediction the first label is for.
    pub fn first_address(&self) -> Vec<String> {
        let cells = self
            .key
            .iter()
            .chain(&self.id)
            .chain(self.about.as_ref().map(|(column, _)| column))
            .filter_map(|&column| self.table.first_cells(column).next());
        cells.map(|cell| cell.lossy().into_owned()).collect()
    }

    /// Calls `each` with every row, until it gives an error.
    pub fn each(&mut self, mut each: impl FnMut(LabelRow<'_>) -> Result<()>) -> Result<()> {
        while let Some(block) = self.table.next_unchecked()? {
            let mut faults = block.faults().to_vec();
            let [ids, keys] =
                [&self.id, &self.key].map(|columns| joined(&block, columns, true, &mut faults));
            let mut labels = self.reader.codes(&block, self.target, &mut faults);
            if let Some(negative) = &mut self.negative {
                negative.decode(&mut labels, |row, why| {
                    faults.push(RowFault::at(row, self.target, why))
                });
            }
            let about = self
                .about
                .map(|(column, style)| times(&block, column, &style, |_| true, &mut faults));
            faults.sort_by_key(|fault| fault.row);
            let mut faults = faults.iter().peekable();
            for (row, (id, &y)) in ids.iter().zip(&labels).enumerate() {
                let fault = std::iter::from_fn(|| faults.next_if(|fault| fault.row == row))
                    .reduce(|first, _| first);
                let label = match fault {
                    Some(fault) => Err(fault.error(&block.header, block.line(row))),
                    None if y.is_nan() => Ok(None),
                    None => self.time_of(&block, row).map(|time| Some((y, time))),
                };
                let is_broken =
                    fault.is_some() && block.faults().iter().any(|fault| fault.row == row);
                each(LabelRow {
                    key: keys.get(row).unwrap_or_default(),
                    id,
                    about: about.as_ref().and_then(|times| times[row]),
                    label,
                    is_broken,
                    block: &block,
                    row,
                })?;
            }
        }
        Ok(())
    }

    fn time_of(&self, block: &RecordBlock, row: usize) -> std::result::Result<Option<Time>, Error> {
        let Some((column, style)) = &self.time else { return Ok(None) };
        let missing = || block.place(row, *column).error("this label has no time");
        block.time(row, *column, style)?.map(Some).ok_or_else(missing)
    }
}
