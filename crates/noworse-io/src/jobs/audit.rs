//! The audit job: the promise, recomputed from predictions files.

use std::path::PathBuf;

use noworse::guard::{Audit, Findings};
use noworse::{LossKind, Options};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::escape::unescape;
use crate::sheet::{Page, Sheet};
use crate::{LabelReader, Result, Settings};

/// What an audit found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Audited {
    /// The rows that were read.
    pub rows: u64,
    /// Rows without a label.
    pub pending: u64,
    /// Rows that repeat an earlier one with the same id, as a job that ran twice leaves them.
    pub repeated: u64,
    /// The loss that was checked.
    pub loss_name: LossKind,
    /// The α that was checked.
    pub alpha: f64,
    /// The sums.
    #[serde(flatten)]
    pub findings: Findings,
    /// The file and line after which the promise was first broken.
    pub first_violation: Option<String>,
}

struct Columns {
    /// The baseline's, then the prediction's.
    numbers: Vec<usize>,
    y: usize,
    /// The id, key and segment.
    texts: [Option<usize>; 3],
    weight: Option<usize>,
    arrival: Option<usize>,
}

struct Auditor {
    audit: Audit,
    labels: LabelReader,
    seen: foldhash::HashSet<u128>,
    numbers: Vec<f64>,
    rows: u64,
    pending: u64,
    repeated: u64,
    first_violation: Option<String>,
}

/// Checks all of one model's predictions files, in the order in which they were written.
pub fn audit(paths: &[PathBuf], settings: &Settings) -> Result<Audited> {
    let loss = settings.loss().ok_or_else(|| noworse::Error::option("loss", "given", "missing"))?;
    let mut state: Option<(Options, Auditor)> = None;
    for path in paths {
        let mut sheet = Sheet::open(path, &settings.reading, &["baseline", "prediction", "y"])?;
        let (options, auditor) = match &mut state {
            Some(state) => state,
            None => {
                let classes = || {
                    sheet
                        .columns()
                        .iter()
                        .filter_map(|name| Some(name.strip_prefix("prediction_")?.to_owned()))
                        .collect()
                };
                let options = settings.model_for(loss, classes)?.model.options().clone();
                let auditor = Auditor::new(&options)?;
                state.insert((options, auditor))
            }
        };
        let columns = Columns::find(&sheet, &options.classes)?;
        let mut pages = Vec::new();
        while let Some(page) = sheet.next_page()? {
            // Input order is an order in which the promise holds too; only a cap needs the true one.
            if columns.arrival.is_some()
                && (options.max_budget.is_some() || options.expire_label.is_some())
            {
                pages.push(page);
            } else {
                (0..page.rows()).try_for_each(|row| auditor.add(&page, row, &columns))?;
            }
        }
        let rows = pages.iter().flat_map(|page| (0..page.rows()).map(move |row| (page, row)));
        let arrival = |(page, row): (&Page, usize)| {
            columns.arrival.map_or(Ok(None), |column| page.number(row, column))
        };
        let mut rows = rows
            .map(|row| Ok((arrival(row)?.unwrap_or(f64::INFINITY), row)))
            .collect::<Result<Vec<_>>>()?;
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows.into_iter().try_for_each(|(_, (page, row))| auditor.add(page, row, &columns))?;
    }
    let (options, auditor) =
        state.ok_or_else(|| noworse::Error::State("there is no file to audit".to_owned()))?;
    let Auditor { audit, rows, pending, repeated, first_violation, .. } = auditor;
    Ok(Audited {
        rows,
        pending,
        repeated,
        loss_name: loss,
        alpha: options.alpha,
        findings: audit.findings(),
        first_violation,
    })
}

impl Columns {
    fn find(sheet: &Sheet, classes: &[String]) -> Result<Self> {
        let mut numbers = Vec::new();
        for name in ["baseline", "prediction"] {
            if classes.is_empty() {
                numbers.push(sheet.find(name)?);
            }
            classes.iter().try_for_each(|class| {
                sheet.find(&format!("{name}_{class}")).map(|column| numbers.push(column))
            })?;
        }
        let y = sheet.find("y")?;
        numbers.iter().chain([&y]).try_for_each(|&column| sheet.check_numbers(column))?;
        let [id, key, segment, weight, arrival] =
            ["id", "key", "segment", "weight", "arrival"].map(|name| sheet.position(name));
        Ok(Self { numbers, y, texts: [id, key, segment], weight, arrival })
    }
}

impl Auditor {
    fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            audit: Audit::new(options.terms()?),
            labels: LabelReader::new(options, None)?,
            seen: Default::default(),
            numbers: Vec::new(),
            rows: 0,
            pending: 0,
            repeated: 0,
            first_violation: None,
        })
    }

    fn add(&mut self, page: &Page, row: usize, columns: &Columns) -> Result<()> {
        self.rows += 1;
        let cell = page.cell(row, columns.y);
        let label = match cell.text().as_deref().map(|text| (text, unescape(text))) {
            Some((text, plain)) if plain != text => self.labels.read(plain.into()),
            _ => self.labels.read_with(cell, page.heading.decimals[columns.y]),
        };
        let Some(y) = label.map_err(|why| page.place(row, columns.y).error(why))? else {
            self.pending += 1;
            return Ok(());
        };
        let number = |column: usize| {
            page.number(row, column)?
                .ok_or_else(|| page.place(row, column).error("this cell is empty"))
        };
        self.numbers.clear();
        columns
            .numbers
            .iter()
            .try_for_each(|&column| number(column).map(|value| self.numbers.push(value)))?;
        let weight = columns.weight.map_or(Ok(1.0), number)?;
        let [id, key, segment] = columns
            .texts
            .map(|column| column.map(|column| page.cell(row, column).lossy()).unwrap_or_default());
        let (key, segment) = (unescape(&key), unescape(&segment));
        if !id.is_empty() {
            let numbers =
                self.numbers.iter().chain([&y, &weight]).flat_map(|number| number.to_le_bytes());
            let bytes: Vec<u8> = numbers
                .chain([key, "\0", unescape(&id)].into_iter().flat_map(str::bytes))
                .collect();
            if !self.seen.insert(xxh3_128(&bytes)) {
                self.repeated += 1;
                return Ok(());
            }
        }
        let (baseline, prediction) = self.numbers.split_at(self.numbers.len() / 2);
        let held =
            self.audit.add((key, segment), baseline, prediction, y, weight).map_err(|error| {
                let column = match &error {
                    noworse::Error::Value { field, .. } if field.ends_with("prediction") => {
                        columns.numbers[baseline.len()]
                    }
                    noworse::Error::Value { field, .. } if field == "weight" => {
                        columns.weight.unwrap_or(columns.y)
                    }
                    _ => columns.numbers[0],
                };
                page.place(row, column).error(error)
            })?;
        if !held {
            self.first_violation
                .get_or_insert_with(|| page.heading.place.line(page.line(row)).to_string());
        }
        Ok(())
    }
}
