//! Checks on binary labels that need a whole input: which word means 0, and whether any label does.

use indexmap::IndexMap;
use noworse::{LossKind, Model, message};
use noworse_formats::{Cell, DecimalMark, TableReader};

use super::Watcher;
use crate::rows::canonical_label;
use crate::{ModelFile, Place, Result};

/// Words that say that there is no label yet.
const UNDECIDED: [&str; 9] = [
    "pending",
    "unknown",
    "open",
    "tbd",
    "review",
    "undecided",
    "unlabeled",
    "unlabelled",
    "missing",
];

/// A word that is one slip away from the positive label is a class of its own only if it is at
/// least this common.
const COMMON: usize = 5;

/// With fewer labels than this, all of them may be positives that came early.
const MANY_POSITIVES: u64 = 20;

/// The other class beside `positive`, as an input's first labels show it. It stands only if the
/// positive label turns up in that input too.
pub(super) struct NegativeGuess {
    positive: String,
    negative: String,
}

impl NegativeGuess {
    /// As [`new`](Self::new), from the target column if the table has it.
    pub fn from_table(
        table: &TableReader,
        file: &mut ModelFile,
        watcher: &mut dyn Watcher,
    ) -> Option<Self> {
        let column = table.position(file.schema.roles.target.as_deref()?)?;
        Self::new(table.first_cells(column), table.decimal(column), file, watcher)
    }

    /// Gives a model that does not know its negative label the commonest word that it cannot read.
    pub fn new<'a>(
        labels: impl Iterator<Item = Cell<'a>>,
        decimal: DecimalMark,
        file: &mut ModelFile,
        watcher: &mut dyn Watcher,
    ) -> Option<Self> {
        let reader = file.label_reader().ok().filter(|reader| reader.negative.is_none())?;
        let positive = file.schema.roles.positive.clone()?;
        let mut counts: IndexMap<String, usize> = IndexMap::new();
        for cell in labels.filter(|&cell| reader.code(cell, decimal).is_err()) {
            *counts.entry(canonical_label(cell, decimal)).or_default() += 1;
        }
        let is_slip = |word: &str| {
            positive.len() > 3 && strsim::osa_distance(word, &positive.to_lowercase()) == 1
        };
        counts.retain(|word, count| {
            !UNDECIDED.contains(&word.as_str()) && (*count >= COMMON || !is_slip(word))
        });
        let (negative, _) = counts.into_iter().rev().max_by_key(|(_, count)| *count)?;
        file.schema.negative =
            Some(crate::LabelReader::negative_code(negative.as_str().into(), DecimalMark::Point));
        watcher.note(message!(
            format_args!("Labels: {positive:?} is 1 and {negative:?} is 0 ("),
            [negative],
            " names another)."
        ));
        Some(Self { positive, negative })
    }

    pub fn confirm(self, has_positive: bool, place: Place) -> Result<()> {
        let Self { positive, negative } = self;
        if has_positive {
            return Ok(());
        }
        Err(place.error(message!(
            format_args!("no label is {positive:?}, so nothing shows that {negative:?} is the other class; check the spelling of "),
            [positive],
            ", or name the label that means 0 with ",
            [negative]
        )))
    }
}

/// Refuses a log of positives alone. Every move upwards gains on it, whatever the truth.
pub(super) fn check_both_classes(model: &Model, live: bool, place: Place) -> Result<()> {
    let options = model.options();
    if options.loss != LossKind::Logistic || options.expire_label.is_some() {
        return Ok(());
    }
    let (summary, _) = model.ledger(live);
    if !summary.positives_only || summary.labelled < MANY_POSITIVES {
        return Ok(());
    }
    Err(place.error(message!(
        format_args!(
            "all {} labels are 1, and {} predictions have none, so any gain would be false. ",
            summary.labelled,
            summary.rows - summary.labelled
        ),
        "If no label means 0, give ",
        [expire_label],
        " 0, and how long to wait for a 1 with ",
        [label_window],
        "; otherwise send the 0s too"
    )))
}
