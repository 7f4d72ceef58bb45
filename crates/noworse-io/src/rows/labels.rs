//! Reads labels: numbers, the usual spellings of yes and no, and class names.

use foldhash::HashMap;
use noworse::{Link, Loss, Message, Name, Options, guard::Terms, message};
use noworse_formats::{Cell, DecimalMark, RecordBlock, RowFault, no_such, not_a_number};

use crate::Schema;

/// Turns cells into the labels that a model takes.
#[derive(Debug, Clone)]
pub struct LabelReader {
    terms: Terms,
    classes: Vec<String>,
    /// Each class by its name, and by its [`canonical_label`] name.
    indices: HashMap<String, usize>,
    positive: Option<String>,
    /// The code of the other label, once it is stated or a file has shown it.
    pub(crate) negative: Option<f64>,
}

/// Whether a label is missing. Among `words`, `none` is a class like any other.
pub(super) fn lacks_label(cell: Cell<'_>, words: bool) -> bool {
    cell.is_missing() && !(words && cell.lossy().eq_ignore_ascii_case("none"))
}

/// One spelling for all of `Spam`, `spam`, and of `1`, `1.0`, `+1`.
pub(crate) fn canonical_label(cell: Cell<'_>, decimal: DecimalMark) -> String {
    match cell.number(decimal).filter(|number| number.is_finite() && !matches!(cell, Cell::Bool(_)))
    {
        Some(number) => Cell::Number(number).lossy().into_owned(),
        None => cell.lossy().to_lowercase(),
    }
}

/// 1 or 0 for a word such as `yes`, and otherwise the number.
#[inline]
pub(super) fn binary(cell: Cell<'_>, decimal: DecimalMark) -> Option<f64> {
    cell.number(decimal).or_else(|| match cell.lossy().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" => Some(1.0),
        "false" | "f" | "no" | "n" => Some(0.0),
        _ => None,
    })
}

impl LabelReader {
    /// A reader for the loss of `options`, in which `positive` names the label that means 1.
    pub fn new(options: &Options, positive: Option<&str>) -> noworse::Result<Self> {
        let classes = options.classes.clone();
        let loose = classes
            .iter()
            .map(|name| canonical_label(name.as_str().into(), DecimalMark::Point))
            .zip(0..);
        let indices = loose.chain(classes.iter().cloned().zip(0..)).collect();
        let positive = positive.map(|name| canonical_label(name.into(), DecimalMark::Point));
        Ok(Self { terms: options.terms()?, classes, indices, positive, negative: None })
    }

    /// A reader that knows both labels of a model with this schema.
    pub(crate) fn of_schema(options: &Options, schema: &Schema) -> noworse::Result<Self> {
        let stated = schema.roles.negative.as_deref();
        let stated = stated.map(|name| Self::negative_code(name.into(), DecimalMark::Point));
        let reader = Self::new(options, schema.roles.positive.as_deref())?;
        Ok(Self { negative: stated.or(schema.negative), ..reader })
    }

    /// The code of a label that is not the positive one. Saved models hold it.
    pub(crate) fn negative_code(cell: Cell<'_>, decimal: DecimalMark) -> f64 {
        let number = binary(cell, decimal).filter(|y| !y.is_nan());
        let name = number.map_or_else(|| canonical_label(cell, decimal), |y| y.to_string());
        -2.0 - f64::from(Name::new(name).id())
    }

    /// A cell's label, `None` if it is missing, or what is wrong with it.
    pub fn read(&self, cell: Cell<'_>) -> Result<Option<f64>, Message> {
        self.read_with(cell, DecimalMark::Point)
    }

    pub(crate) fn read_with(
        &self,
        cell: Cell<'_>,
        decimal: DecimalMark,
    ) -> Result<Option<f64>, Message> {
        let code = self.code(cell, decimal)?;
        Ok(Some(if self.terms.loss == Loss::Logistic && code < 0.0 { 0.0 } else { code })
            .filter(|y| !y.is_nan()))
    }

    /// The [codes](Self::code) of a block's column.
    pub(crate) fn codes(
        &self,
        block: &RecordBlock,
        column: usize,
        faults: &mut Vec<RowFault>,
    ) -> Vec<f64> {
        let mut codes = vec![f64::NAN; block.rows()];
        if self.positive.is_none() && self.classes.is_empty() {
            block.numbers(0..block.rows(), &[Some(column)], &mut codes, &mut |_, _| ());
        }
        let (range, is_binary) = (self.terms.range, self.terms.loss == Loss::Logistic);
        let is_canonical = |y: f64| range.contains(y) | (is_binary & (y == -1.0));
        if !codes.iter().fold(true, |all, &y| all & is_canonical(y)) {
            block.each(column, |row, cell| {
                if is_canonical(codes[row]) {
                    return;
                }
                codes[row] =
                    self.code(cell, block.header.decimals[column]).unwrap_or_else(|message| {
                        faults.push(RowFault::at(row, column, message));
                        f64::NAN
                    })
            });
        }
        codes
    }

    /// The label, or NaN. Under logistic loss each spelling of "no" has its own code, at most 0,
    /// so that [`NegativeSpelling`] can tell when a file mixes them.
    #[inline(always)]
    pub(crate) fn code(&self, cell: Cell<'_>, decimal: DecimalMark) -> Result<f64, Message> {
        let y = match self.terms.loss.link() {
            Link::Logit if self.positive.is_some() => return self.logistic(cell, decimal),
            Link::Logit => {
                let usual = cell.number(decimal).filter(|&y| (y.abs() == 1.0) | (y == 0.0));
                return usual.map_or_else(|| self.logistic(cell, decimal), Ok);
            }
            Link::Softmax => return self.class(cell, decimal),
            Link::Identity | Link::Log => cell.number(decimal).ok_or_else(|| not_a_number(cell))?,
        };
        if y.is_nan() {
            Ok(y)
        } else {
            self.terms.check_label(y).map(|()| y).map_err(|error| error.into())
        }
    }

    fn logistic(&self, cell: Cell<'_>, decimal: DecimalMark) -> Result<f64, Message> {
        if let Some(positive) = &self.positive {
            let name = canonical_label(cell, decimal);
            let (wanted, given) =
                (binary(positive.as_str().into(), DecimalMark::Point), binary(cell, decimal));
            if name == *positive || wanted.is_some() && wanted == given {
                return Ok(1.0);
            }
            let code = Self::negative_code(cell, decimal);
            // The other of 0 and 1, or of yes and no, is no guess.
            let is_opposite = given.is_some_and(|y| {
                if wanted == Some(0.0) { y == 1.0 } else { y == 0.0 || y == -1.0 }
            });
            // Where the positive label is a word of its own, 0 and 1 keep their meaning.
            let is_number = wanted.is_none() && cell.number(decimal).is_some_and(|y| !y.is_nan());
            if !is_number && self.negative.map_or(is_opposite, |negative| negative == code) {
                return Ok(code);
            }
            if !(is_number || lacks_label(cell, wanted.is_none())) {
                let known = if self.negative.is_some() {
                    "nor the model's negative one"
                } else {
                    "and no word is taken as 0 on a guess"
                };
                return Err(message!(
                    format_args!(
                        "{} is not the positive label {positive:?}, {known}; check the spelling of ",
                        cell.shown()
                    ),
                    [positive],
                    ", or name the label that means 0 with ",
                    [negative]
                ));
            }
        }
        let is_label = |&y: &f64| y.is_nan() || y == -1.0 || (0.0..=1.0).contains(&y);
        binary(cell, decimal).filter(is_label).ok_or_else(|| {
            message!(
                cell.shown(),
                " is not a label for logistic loss, which takes 0/1, -1/1, true/false or yes/no; name another positive label with ",
                [positive],
                ", or choose another ",
                [loss]
            )
        })
    }

    fn class(&self, cell: Cell<'_>, decimal: DecimalMark) -> Result<f64, Message> {
        let name = cell.lossy();
        match self.indices.get(&*name).or_else(|| self.indices.get(&canonical_label(cell, decimal)))
        {
            Some(&index) => Ok(index as f64),
            None if lacks_label(cell, self.classes[0].parse::<f64>().is_err()) => Ok(f64::NAN),
            None => Err(message!(
                no_such("class", &name, &self.classes),
                " (list all with ",
                [classes],
                " or ",
                [baseline],
                ")"
            )),
        }
    }
}

/// How one file spells the negative label: the [code](LabelReader::code) of its first.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct NegativeSpelling(Option<f64>);

impl NegativeSpelling {
    /// Turns logistic codes into labels in place, and gives `refuse` each row with another negative.
    pub fn decode(&mut self, codes: &mut [f64], mut refuse: impl FnMut(usize, Message)) {
        self.0 = self.0.or_else(|| codes.iter().copied().find(|&code| code <= 0.0));
        let Some(first) = self.0 else { return };
        // `&` and `|` keep the labels, which are hard to predict, out of branches.
        let differs = |code: f64| (code <= 0.0) & (code != first);
        if codes.iter().fold(false, |any, &code| any | differs(code)) {
            for (row, &code) in codes.iter().enumerate().filter(|(_, code)| differs(**code)) {
                refuse(
                    row,
                    if code.min(first) < -1.0 {
                        message!(
                            "this is a second label beside the ",
                            [positive],
                            " one, but logistic loss has two classes"
                        )
                    } else {
                        message!(
                            "the labels mix 0 and -1; use 0/1 or -1/1 throughout, or another ",
                            [loss]
                        )
                    },
                );
            }
        }
        codes.iter_mut().for_each(|code| *code = if *code < 0.0 { 0.0 } else { *code });
    }
}
