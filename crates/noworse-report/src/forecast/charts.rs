//! The plots of a ledger's history.

use noworse::{Bin, History, Review, Summary, Totals};

use crate::number::{count, figure, signed_percent};
use crate::{Axis, Chart, Series};

/// Noisy figures are averaged over about this many stretches.
const STRETCHES: usize = 48;

/// Calibration is shown in this many groups of equal weight.
const GROUPS: f64 = 12.0;

pub(super) struct Course {
    /// From the start, before any label.
    totals: Vec<Totals>,
    /// Whether the labels have times, in order.
    dated: bool,
}

impl Course {
    pub fn new(review: &Review) -> Self {
        let course = review.history.course();
        let spans = course
            .first()
            .zip(course.last())
            .is_some_and(|(first, last)| last.time - first.time > 6e7 && first.time > 1e14);
        let dated = spans && course.is_sorted_by(|a, b| a.time <= b.time);
        let start = Totals {
            time: course.first().map_or(f64::NAN, |first| first.time),
            ..Totals::default()
        };
        Self { totals: std::iter::once(start).chain(course).collect(), dated }
    }

    fn x(&self, totals: &Totals) -> f64 {
        if self.dated { totals.time / 1e6 } else { totals.labels }
    }

    fn chart(&self, title: &str, y: Axis) -> Chart {
        Chart::new(title, if self.dated { Axis::date("Date") } else { Axis::count("Labels") }, y)
    }

    fn line(&self, name: &str, y: impl Fn(&Totals) -> f64) -> Series {
        Series::line(name, self.totals.iter().map(|totals| (self.x(totals), y(totals))))
    }

    /// A line of `top` over `bottom` within each stretch.
    fn rate(
        &self,
        name: &str,
        top: impl Fn(&Totals) -> f64,
        bottom: impl Fn(&Totals) -> f64,
    ) -> Series {
        let mut ends: Vec<&Totals> =
            self.totals.iter().step_by(self.totals.len().div_ceil(STRETCHES)).collect();
        if let Some((end, last)) =
            ends.last_mut().filter(|_| self.totals.len() > STRETCHES).zip(self.totals.last())
        {
            *end = last;
        }
        let point = |pair: &[&Totals]| {
            (self.x(pair[1]), (top(pair[1]) - top(pair[0])) / (bottom(pair[1]) - bottom(pair[0])))
        };
        Series::line(name, ends.windows(2).map(point))
    }

    pub fn losses(&self) -> Chart {
        self.chart("Total loss so far", Axis::linear("Loss").including(0.0))
            .series(self.line("noworse", |totals| totals.loss[0]))
            .series(self.line("Baseline", |totals| totals.loss[1]).muted().dashed())
    }

    pub fn changes(&self, alpha: f64) -> Chart {
        self.chart("Loss against the baseline", Axis::percent("Change").including(0.0))
            .series(self.line("So far", |totals| totals.loss[0] / totals.loss[1] - 1.0))
            .series(
                self.rate(
                    "In each stretch",
                    |totals| totals.loss[0] - totals.loss[1],
                    |totals| totals.loss[1],
                )
                .muted(),
            )
            .level(alpha, "Limit for the total")
    }

    pub fn budget(&self, summary: &Summary) -> Chart {
        let start = summary.budget - self.totals.last().map_or(0.0, |last| last.saved);
        let start = if summary.allowance == 0.0 { 0.0 } else { start };
        self.chart("Budget: how far inside the promise", Axis::linear("Loss").including(0.0))
            .series(self.line("Budget", |totals| start + totals.saved))
    }

    pub fn shares(&self) -> Chart {
        self.chart("Share of each proposal that was played", Axis::percent("Share").range(0.0, 1.0))
            .series(self.rate("Mean share", |totals| totals.share, |totals| totals.labels))
    }

    pub fn errors(&self) -> Chart {
        self.chart(
            "Mean error in each stretch",
            Axis::linear("Prediction minus outcome").including(0.0),
        )
        .series(self.rate("noworse", |totals| totals.error[0], |totals| totals.weight))
        .series(
            self.rate("Baseline", |totals| totals.error[1], |totals| totals.weight)
                .muted()
                .dashed(),
        )
    }

    /// The run of snapshots over which the loss exceeded the baseline's by the most.
    pub fn worst_stretch(&self) -> String {
        let excess = |totals: &Totals| totals.loss[0] - totals.loss[1];
        let (mut low, mut worst) = (&self.totals[0], None);
        for totals in &self.totals {
            if excess(totals) - excess(low)
                > worst.map_or(0.0, |(from, to)| excess(to) - excess(from))
            {
                worst = Some((low, totals));
            }
            low = if excess(totals) <= excess(low) { totals } else { low };
        }
        let step = self.totals.get(1).map_or(1.0, |first| first.labels) as u64;
        let Some((from, to)) = worst else {
            return format!(
                "Taken {} labels at a time, no stretch had more loss than the baseline.",
                count(step)
            );
        };
        let day = |totals: &Totals| {
            jiff::Timestamp::from_microsecond(totals.time as i64)
                .map(|time| time.strftime("%Y-%m-%d").to_string())
                .unwrap_or_default()
        };
        let dates =
            if self.dated { format!(" ({} to {})", day(from), day(to)) } else { String::new() };
        let extra = excess(to) - excess(from);
        format!(
            "The worst stretch was labels {} to {}{dates}. There the loss was {} against the baseline's, or {} more, and savings paid for it.",
            count(from.labels as u64 + 1),
            count(to.labels as u64),
            signed_percent(extra / (to.loss[1] - from.loss[1])),
            figure(extra),
        )
    }
}

pub(super) fn calibration(history: &History) -> Chart {
    let points = |side: usize| {
        let size = history.bins(side).map(|bin| bin.weight).sum::<f64>() / GROUPS;
        let mut groups: Vec<Bin> = Vec::new();
        for bin in history.bins(side) {
            match groups.last_mut().filter(|group| group.weight < size) {
                Some(group) => {
                    (group.weight, group.expected, group.observed) = (
                        group.weight + bin.weight,
                        group.expected + bin.expected,
                        group.observed + bin.observed,
                    )
                }
                None => groups.push(bin),
            }
        }
        groups
            .into_iter()
            .map(|group| (group.expected / group.weight, group.observed / group.weight))
            .collect::<Vec<_>>()
    };
    let (ours, baseline) = (points(0), points(1));
    let top = ours
        .iter()
        .chain(&baseline)
        .fold(0.0, |top: f64, (expected, observed)| top.max(*expected).max(*observed));
    Chart::new(
        "Calibration",
        Axis::percent("Predicted probability"),
        Axis::percent("How often it came"),
    )
    .series(Series::points("noworse", ours))
    .series(Series::points("Baseline", baseline).muted())
    .series(Series::line("Perfect", [(0.0, 0.0), (top, top)]).muted().dashed())
}
