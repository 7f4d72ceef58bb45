//! Encodes lines of VW text or LIBSVM as batches.

use std::sync::Arc;

use noworse::{Loss, Name, Options};
use noworse_formats::{
    DecimalMark, Header, LineFault, LineParser, LinePrefix, SparseOptions, SparseReader, TextChunk,
};

use super::{Batch, LabelReader};
use crate::Result;
use crate::schema::{Schema, split_names};

/// Gives a line's label, weight, initial prediction and tag their roles in one model.
#[derive(Debug)]
pub(crate) struct SparseEncoder {
    header: Arc<Header>,
    parser: LineParser,
    labels: LabelReader,
    loss: Loss,
    /// Whether labels are read. A predict job ignores them.
    reads_labels: bool,
    /// Whether the model takes its baseline as a margin, which is how VW gives it.
    keeps_margins: bool,
    has_baseline: bool,
    tags_are_ids: bool,
}

impl SparseEncoder {
    pub fn new(
        lines: &SparseReader,
        schema: &Schema,
        options: &Options,
        loss: Loss,
        reads_labels: bool,
    ) -> Result<Self> {
        let roles = &schema.roles;
        let parser = lines.parser(SparseOptions {
            dense: schema.dense == Some(true),
            ignored: roles
                .ignore
                .iter()
                .flat_map(|names| split_names(names))
                .map(Name::new)
                .collect(),
            crosses: roles.crosses().map(|(name, sides)| (name, sides.map(Name::new))).collect(),
        });
        Ok(Self {
            header: lines.header().clone(),
            parser,
            labels: LabelReader::of_schema(options, schema)?,
            loss,
            reads_labels,
            keeps_margins: options.baseline_logit,
            has_baseline: lines.survey().has_baseline,
            tags_are_ids: !roles.id.is_empty(),
        })
    }

    /// With `naming`, the batch has the names of its first features.
    pub fn encode(&self, chunk: &TextChunk, naming: bool) -> Batch {
        let mut batch = Batch::new(self.header.clone());
        batch.widths.0 = usize::from(self.has_baseline);
        let block = self.parser.parse(chunk, naming, &mut |prefix| self.push(prefix, &mut batch));
        (batch.lines, batch.features) = (block.lines, block.features);
        (batch.names, batch.faults) = (block.names, block.faults);
        batch
    }

    /// Adds all of a row but its features, even if some of it is refused.
    #[inline(always)]
    fn push(&self, prefix: &LinePrefix<'_>, batch: &mut Batch) -> Result<(), LineFault> {
        batch.weights.push(prefix.weight.unwrap_or(1.0));
        if self.has_baseline {
            let mut baseline = [prefix.initial.map_or(f64::NAN, |(_, margin)| margin)];
            if !self.keeps_margins {
                self.loss.from_margins(&mut baseline);
            }
            batch.baselines.push(baseline[0]);
        }
        let tag =
            if self.tags_are_ids { str::from_utf8(prefix.tag).unwrap_or_default() } else { "" };
        if self.tags_are_ids {
            batch.ids.push(tag);
        }
        let code = prefix.label.filter(|_| self.reads_labels).map(|(at, cell)| {
            self.labels.code(cell, DecimalMark::Point).map_err(|message| LineFault { at, message })
        });
        batch.labels.push(if let Some(Ok(code)) = code { code } else { f64::NAN });
        code.transpose()?;
        if prefix.initial.is_some() != self.has_baseline {
            let (has, first) = if self.has_baseline { ("no", "one") } else { ("an", "none") };
            let message = format_args!(
                "this line has {has} initial prediction (the baseline), but the first has {first}; give it on every line or on none"
            );
            return Err(LineFault::new(prefix.initial.map_or(prefix.start, |(at, _)| at), message));
        }
        if self.tags_are_ids && tag.is_empty() {
            Err(LineFault::new(prefix.start, "this line has no tag, which is its id"))
        } else {
            Ok(())
        }
    }
}
