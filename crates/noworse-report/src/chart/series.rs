//! What a chart draws.

use std::borrow::Cow;
use std::fmt::Display;

use super::axis::Scale;
use super::path;
use crate::clip;

/// The colours in the style sheet.
const COLORS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Line,
    Points,
    Area,
}

/// One named run of `(x, y)` values. One with an empty name stays out of the legend.
#[derive(Debug, Clone)]
#[must_use]
pub struct Series {
    name: String,
    shape: Shape,
    points: Vec<(f64, f64)>,
    band: Vec<(f64, f64, f64)>,
    color: Option<usize>,
    muted: bool,
    dashed: bool,
}

/// A series, drawn.
#[derive(Debug)]
pub(super) struct Mark {
    pub(super) name: String,
    pub(super) color: String,
    pub(super) style: &'static str,
    pub(super) stroke: String,
    pub(super) fill: String,
}

impl Series {
    /// A line through the points, in their order.
    pub fn line(name: impl Display, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (name, points, band) = (clip(name), points.into_iter().collect(), Vec::new());
        Self { name, shape: Shape::Line, points, band, color: None, muted: false, dashed: false }
    }

    /// A dot at each point.
    pub fn points(name: impl Display, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { shape: Shape::Points, ..Self::line(name, points) }
    }

    /// An area stacked on the chart's earlier areas, which must have the same rising `x` values.
    pub fn area(name: impl Display, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { shape: Shape::Area, ..Self::line(name, points) }
    }

    /// Shades an interval, given as `(x, low, high)` with rising `x`.
    pub fn band(self, band: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self { band: band.into_iter().collect(), ..self }
    }

    /// Dashes the line.
    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }

    /// Draws it in grey, as suits a baseline.
    pub fn muted(self) -> Self {
        Self { muted: true, ..self }
    }

    /// Takes the colour of a chart's series number `index`, to match across charts.
    pub fn color(self, index: usize) -> Self {
        Self { color: Some(index), ..self }
    }

    pub(super) fn paths(&self) -> usize {
        if self.shape == Shape::Area { 2 } else { 1 + 2 * usize::from(!self.band.is_empty()) }
    }

    /// Every point that the axes must reach.
    pub(super) fn extent(&self) -> impl Iterator<Item = (f64, f64)> {
        let band = self.band.iter().flat_map(|&(x, low, high)| [(x, low), (x, high)]);
        self.points.iter().copied().chain(band)
    }

    pub(super) fn draw(&self, index: usize, x: &Scale, y: &Scale, limit: usize) -> Mark {
        let points = self.points.iter().map(|p| (x.place(p.0), y.place(p.1)));
        // A band that dips to zero on a log axis runs off the foot of the chart.
        let foot = |low: f64| if low <= 0.0 { y.place(low).max(0.0) } else { y.place(low) };
        let band = self.band.iter().map(|b| (x.place(b.0), foot(b.1), y.place(b.2)));
        let index = self.color.unwrap_or(index);
        let (style, stroke) = match self.shape {
            Shape::Line if self.dashed => ("dashed", path::line(points, limit)),
            Shape::Line if index >= COLORS && !self.muted => ("dotted", path::line(points, limit)),
            Shape::Line => ("solid", path::line(points, limit)),
            Shape::Points => ("dots", path::dots(points, limit)),
            Shape::Area => ("area", String::new()),
        };
        Mark {
            name: self.name.clone(),
            color: if self.muted { "muted".to_owned() } else { format!("c{}", index % COLORS) },
            style,
            stroke,
            fill: path::band(band, limit.min(400)),
        }
    }
}

/// The series, with each area made a band that rests on the one before.
pub(super) fn stack(series: &[Series]) -> Vec<Cow<'_, Series>> {
    let mut tops: Vec<f64> = Vec::new();
    let mut lift = |area: &Series| {
        tops.resize(tops.len().max(area.points.len()), 0.0);
        let band = area.points.iter().zip(&mut tops).map(|(&(x, y), top)| {
            let low = *top;
            *top += if y.is_finite() { y } else { 0.0 };
            (x, low, *top)
        });
        Series { band: band.collect(), points: Vec::new(), name: area.name.clone(), ..*area }
    };
    let stacked = series.iter().map(|series| match series.shape {
        Shape::Area => Cow::Owned(lift(series)),
        _ => Cow::Borrowed(series),
    });
    stacked.collect()
}
