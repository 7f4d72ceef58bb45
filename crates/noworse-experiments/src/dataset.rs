//! Labelled rows, and the loss of a linear model on one.

use noworse::convex::vector::dot;
use noworse::{Name, Result, Row, convex};

/// How a margin θ · x is scored.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scoring {
    Squared,
    /// The log loss, with probabilities kept `clip` from 0 and 1.
    Logistic {
        clip: f64,
    },
}

impl Scoring {
    pub(crate) fn loss(self) -> noworse::Loss {
        match self {
            Self::Squared => noworse::Loss::Squared,
            Self::Logistic { .. } => noworse::Loss::Logistic,
        }
    }

    #[inline]
    pub(crate) fn predict(self, margin: f64) -> f64 {
        let Self::Logistic { clip } = self else { return margin };
        let mut prediction = [margin];
        self.loss().from_margins(&mut prediction);
        prediction[0].clamp(clip, 1.0 - clip)
    }

    /// The loss's slope by the margin. The clip does not flatten it, or nothing would mend a
    /// prediction that is badly wrong.
    #[inline]
    pub(crate) fn slope(self, prediction: f64, y: f64) -> f64 {
        match self {
            Self::Squared => 2.0 * (prediction - y),
            Self::Logistic { .. } => prediction - y,
        }
    }
}

/// One row, which is the loss of a round.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    pub(crate) scoring: Scoring,
    pub(crate) support: Option<&'a [u32]>,
    pub(crate) values: &'a [f64],
    pub(crate) y: f64,
}

impl Sample<'_> {
    /// Calls `visit` with each column that the row has, and its value.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match self.support {
            None => self.values.iter().enumerate().for_each(|(i, &x)| visit(i, x)),
            Some(support) => {
                support.iter().zip(self.values).for_each(|(&i, &x)| visit(i as usize, x))
            }
        }
    }

    /// θ · x, for a θ with every coordinate.
    pub(crate) fn margin(&self, parameter: &[f64]) -> f64 {
        let Some(support) = self.support else { return dot(parameter, self.values) };
        support.iter().zip(self.values).map(|(&i, x)| parameter[i as usize] * x).sum()
    }

    #[inline]
    pub(crate) fn score(&self, prediction: f64) -> f64 {
        self.scoring.loss().value(&[prediction], self.y)
    }
}

impl convex::Loss for Sample<'_> {
    fn value(&self, point: &[f64]) -> Result<f64> {
        Ok(self.score(self.scoring.predict(dot(point, self.values))))
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let prediction = self.scoring.predict(dot(point, self.values));
        let slope = self.scoring.slope(prediction, self.y);
        gradient.iter_mut().zip(self.values).for_each(|(g, x)| *g = slope * x);
        Ok(self.score(prediction))
    }

    fn support(&self) -> Option<&[u32]> {
        self.support
    }
}

/// Rows of features with a label each.
#[derive(Debug)]
pub struct Dataset {
    pub(crate) scoring: Scoring,
    pub(crate) dimension: usize,
    pub(crate) labels: Vec<f64>,
    features: Features,
}

#[derive(Debug)]
enum Features {
    /// One row after another, and the id by which the default model knows each column.
    Dense { values: Vec<f64>, names: Vec<u32> },
    /// The columns in which each row has a 1, and their ids.
    Binary { starts: Vec<usize>, columns: Vec<u32>, tokens: Vec<u32>, ones: Vec<f64> },
}

fn id(column: u32) -> u32 {
    Name::new(column.to_string()).id()
}

impl Dataset {
    pub(crate) fn dense(scoring: Scoring, values: Vec<f64>, labels: Vec<f64>) -> Self {
        let dimension = values.len() / labels.len();
        let names = (0..dimension as u32).map(id).collect();
        Self { scoring, dimension, labels, features: Features::Dense { values, names } }
    }

    /// Row r has a 1 in `columns[starts[r]..starts[r + 1]]`, which are in rising order.
    pub(crate) fn binary(
        scoring: Scoring,
        starts: Vec<usize>,
        columns: Vec<u32>,
        labels: Vec<f64>,
    ) -> Self {
        let dimension = columns.iter().max().map_or(1, |&last| last as usize + 1);
        let ids: Vec<u32> = (0..dimension as u32).map(id).collect();
        let tokens = columns.iter().map(|&column| ids[column as usize]).collect();
        let features = Features::Binary { starts, columns, tokens, ones: vec![1.0; dimension] };
        Self { scoring, dimension, labels, features }
    }

    /// Every row, in order.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Sample<'_>> {
        (0..self.labels.len()).map(|row| self.sample(row))
    }

    #[inline]
    pub(crate) fn sample(&self, row: usize) -> Sample<'_> {
        let (support, values) = match &self.features {
            Features::Dense { values, .. } => {
                (None, &values[row * self.dimension..][..self.dimension])
            }
            Features::Binary { starts, columns, ones, .. } => {
                let support = &columns[starts[row]..starts[row + 1]];
                (Some(support), &ones[..support.len()])
            }
        };
        Sample { scoring: self.scoring, support, values, y: self.labels[row] }
    }

    /// A row as the default model takes it.
    pub(crate) fn row(&self, row: usize) -> Row<'_> {
        match &self.features {
            Features::Dense { names, .. } => {
                Row { names, numbers: self.sample(row).values, ..Row::default() }
            }
            Features::Binary { starts, tokens, .. } => {
                Row { tokens: &tokens[starts[row]..starts[row + 1]], ..Row::default() }
            }
        }
    }

    /// The prediction of `parameter` for every row.
    pub(crate) fn predictions(&self, parameter: &[f64]) -> Vec<f64> {
        self.samples().map(|sample| self.scoring.predict(sample.margin(parameter))).collect()
    }

    /// The loss of each row's prediction.
    pub(crate) fn losses(&self, predictions: &[f64]) -> Vec<f64> {
        self.samples().zip(predictions).map(|(sample, &p)| sample.score(p)).collect()
    }
}
