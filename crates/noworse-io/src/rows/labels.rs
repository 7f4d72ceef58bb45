//! Reads labels: numbers, the usual spellings of yes and no, and class names.

use foldhash::HashMap;
use noworse::{Loss, Name, Options, guard::Terms};

use crate::error::no_such;
use crate::sheet::{Cell, Decimal, Fault, Page, not_a_number};

/// Turns cells into the labels that a model takes.
#[derive(Debug, Clone)]
pub struct LabelReader {
    terms: Terms,
    classes: Vec<String>,
    /// Each class by its name, and by its [`canonical`] name.
    indices: HashMap<String, usize>,
    positive: Option<String>,
    /// The code of the other label, once a file has shown it.
    pub(crate) negative: Option<f64>,
}

const THIRD_LABEL: &str =
    "this is a second label beside the --positive one, but logistic loss has two classes";

/// Whether a label is missing. Among `words`, `none` is a class like any other.
pub(super) fn lacks_label(cell: Cell<'_>, words: bool) -> bool {
    cell.is_missing() && !(words && cell.lossy().eq_ignore_ascii_case("none"))
}

/// One spelling for all of `Spam`, `spam`, and of `1`, `1.0`, `+1`.
pub(super) fn canonical(cell: Cell<'_>, decimal: Decimal) -> String {
    match cell.number(decimal).filter(|number| number.is_finite() && !matches!(cell, Cell::Bool(_)))
    {
        Some(number) => Cell::Number(number).lossy().into_owned(),
        None => cell.lossy().to_lowercase(),
    }
}

/// 1 or 0 for a word such as `yes`, and otherwise the number.
#[inline]
pub(super) fn binary(cell: Cell<'_>, decimal: Decimal) -> Option<f64> {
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
        let loose =
            classes.iter().map(|name| canonical(name.as_str().into(), Decimal::Point)).zip(0..);
        let indices = loose.chain(classes.iter().cloned().zip(0..)).collect();
        let positive = positive.map(|name| canonical(name.into(), Decimal::Point));
        Ok(Self { terms: options.terms()?, classes, indices, positive, negative: None })
    }

    /// A cell's label, `None` if it is missing, or what is wrong with it.
    pub fn read(&self, cell: Cell<'_>) -> Result<Option<f64>, String> {
        self.read_with(cell, Decimal::Point)
    }

    pub(crate) fn read_with(
        &self,
        cell: Cell<'_>,
        decimal: Decimal,
    ) -> Result<Option<f64>, String> {
        let code = self.code(cell, decimal)?;
        Ok(Some(if self.terms.loss == Loss::Logistic && code < 0.0 { 0.0 } else { code })
            .filter(|y| !y.is_nan()))
    }

    /// The [codes](Self::code) of a page's column.
    pub(crate) fn codes(&self, page: &Page, column: usize, faults: &mut Vec<Fault>) -> Vec<f64> {
        let mut codes = vec![f64::NAN; page.rows()];
        if self.positive.is_none() && self.classes.is_empty() {
            page.numbers(0..page.rows(), &[Some(column)], &mut codes, &mut |_, _| ());
        }
        let (range, is_binary) = (self.terms.range, self.terms.loss == Loss::Logistic);
        let is_plain = |y: f64| range.contains(y) | (is_binary & (y == -1.0));
        if !codes.iter().fold(true, |all, &y| all & is_plain(y)) {
            page.each(column, |row, cell| {
                if is_plain(codes[row]) {
                    return;
                }
                codes[row] =
                    self.code(cell, page.heading.decimals[column]).unwrap_or_else(|message| {
                        faults.push(Fault::at(row, column, message));
                        f64::NAN
                    })
            });
        }
        codes
    }

    /// The label, or NaN. Under logistic loss each spelling of "no" has its own code, at most 0,
    /// so that [`Style`] can tell when a file mixes them.
    #[inline(always)]
    pub(crate) fn code(&self, cell: Cell<'_>, decimal: Decimal) -> Result<f64, String> {
        let y = match self.terms.loss {
            Loss::Logistic if self.positive.is_some() => return self.logistic(cell, decimal),
            Loss::Logistic => {
                let plain = cell.number(decimal).filter(|&y| (y.abs() == 1.0) | (y == 0.0));
                return plain.map_or_else(|| self.logistic(cell, decimal), Ok);
            }
            Loss::Softmax(_) => return self.class(cell, decimal),
            _ => cell.number(decimal).ok_or_else(|| not_a_number(cell))?,
        };
        if y.is_nan() {
            Ok(y)
        } else {
            self.terms.check_label(y).map(|()| y).map_err(|error| error.to_string())
        }
    }

    fn logistic(&self, cell: Cell<'_>, decimal: Decimal) -> Result<f64, String> {
        if let Some(positive) = &self.positive {
            let name = canonical(cell, decimal);
            let (wanted, given) =
                (binary(positive.as_str().into(), Decimal::Point), binary(cell, decimal));
            if name == *positive || wanted.is_some() && wanted == given {
                return Ok(1.0);
            }
            // Where the positive label is a word of its own, 0 and 1 keep their meaning.
            let is_plain = wanted.is_none() && cell.number(decimal).is_some_and(|y| !y.is_nan());
            if !(is_plain || lacks_label(cell, wanted.is_none())) {
                let name = given.filter(|y| !y.is_nan()).map_or(name, |y| y.to_string());
                let code = -2.0 - f64::from(Name::new(name).id());
                return if self.negative.is_none_or(|known| known == code) {
                    Ok(code)
                } else {
                    Err(format!("{}: {THIRD_LABEL}", cell.shown()))
                };
            }
        }
        binary(cell, decimal).filter(|&y| y.is_nan() || y == -1.0 || (0.0..=1.0).contains(&y)).ok_or_else(|| {
            let kinds = "0/1, -1/1, true/false or yes/no; name another positive label with --positive, or choose another --loss";
            format!("{} is not a label for logistic loss, which takes {kinds}", cell.shown())
        })
    }

    fn class(&self, cell: Cell<'_>, decimal: Decimal) -> Result<f64, String> {
        let name = cell.lossy();
        match self.indices.get(&*name).or_else(|| self.indices.get(&canonical(cell, decimal))) {
            Some(&index) => Ok(index as f64),
            None if lacks_label(cell, self.classes[0].parse::<f64>().is_err()) => Ok(f64::NAN),
            None => Err(format!(
                "{} (list all with --classes or --baseline)",
                no_such("class", &name, &self.classes)
            )),
        }
    }
}

/// How one file spells the negative label.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Style(Option<f64>);

impl Style {
    /// The code of the negative label, if that is the other of a `positive` one.
    pub fn named(self) -> Option<f64> {
        self.0.filter(|&code| code < -1.0)
    }

    /// [Settles](Self::settle) codes in place, and gives the rows that it refuses to `refuse`.
    pub fn settle_all(&mut self, codes: &mut [f64], mut refuse: impl FnMut(usize, &'static str)) {
        let agree = |first: f64| {
            codes.iter().fold(true, |all, &code| all & ((code > 0.0) | (code == first)))
        };
        if self.0.is_some_and(agree) {
            return codes.iter_mut().for_each(|code| *code = if *code < 0.0 { 0.0 } else { *code });
        }
        for (row, code) in codes.iter_mut().enumerate() {
            self.settle(*code).map_or_else(|message| refuse(row, message), |y| *code = y);
        }
    }

    /// Turns a logistic [code](LabelReader::code) into its label.
    #[inline]
    pub fn settle(&mut self, code: f64) -> Result<f64, &'static str> {
        if self.0.is_none() && code <= 0.0 {
            self.0 = Some(code);
        }
        match self.0 {
            // `&` keeps the label, which is hard to predict, out of the branch.
            Some(first) if (code <= 0.0) & (code != first) => Err(if code.min(first) < -1.0 {
                THIRD_LABEL
            } else {
                "the labels mix 0 and -1; use 0/1 or -1/1 throughout, or another --loss"
            }),
            _ => Ok(if code < 0.0 { 0.0 } else { code }),
        }
    }
}
