//! Tells from the values alone that some columns are no assets: they are volumes, or the opens,
//! highs and lows of price bars. All measures are taken on logarithms, so no scale matters.

use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The latest rows that are examined.
const SAMPLE_ROWS: usize = 120;

/// A bar's columns are looked for among this many that are next in price.
const NEIGHBOURS: usize = 24;

/// A volume's typical change from row to row is above this, which few prices' is.
const ERRATIC: f64 = 0.1;

/// From this many rows on, a series shows whether it wanders like a price.
const LONG: usize = 30;

/// A larger adjustment is for a split, and a smaller one for a dividend.
const SPLIT: f64 = 0.2;

/// The columns of one asset's price bar.
#[derive(Debug)]
pub(super) struct Bar {
    pub high: usize,
    pub low: usize,
    /// The column that seems to be its adjusted close, or else its close.
    pub close: usize,
    /// Whether `close` was chosen over a twin that is not adjusted.
    pub is_adjusted: bool,
}

/// The columns that are not what a table of prices should have.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub bars: Vec<Bar>,
    pub volumes: Vec<usize>,
}

/// One column's latest rows.
struct Series {
    /// NaN where a value is missing or not positive.
    logs: Vec<f64>,
    level: f64,
    /// The mean size of a change from one row to the next.
    step: f64,
    /// The median size.
    typical_step: f64,
    is_whole: bool,
}

/// Examines `columns` of a table of `rows` rows, in which `value(row, column)` is oldest first.
pub(super) fn examine(
    rows: usize,
    columns: usize,
    value: &dyn Fn(usize, usize) -> f64,
) -> Findings {
    let latest = rows.saturating_sub(SAMPLE_ROWS)..rows;
    let series = |column| Series::new(latest.clone().map(|row| value(row, column)));
    let series: Vec<_> = (0..columns).map(series).collect();
    let mut moving: Vec<_> = (0..columns).filter(|&column| series[column].step > 0.0).collect();
    moving.sort_by(|&a, &b| series[a].level.total_cmp(&series[b].level));
    let brackets = brackets(&series, &moving);

    let calmest = moving.iter().map(|&column| series[column].step).fold(f64::INFINITY, f64::min);
    let is_volume = |&column: &usize| series[column].is_volume(calmest, !brackets.is_empty());
    let volumes: Vec<_> = (0..columns).filter(is_volume).collect();
    // Among many assets a few bracket each other by chance, but bars make up much of their table.
    let clear = brackets.iter().filter(|bracket| bracket.is_clearly_a_bar(&series)).count();
    if volumes.is_empty() && 12 * clear < columns {
        return Findings::default();
    }
    let bar = |bracket: &Bracket| {
        let close = bracket.close(&series);
        let adjusted = adjusted(close, &series, rows, value);
        let (close, is_adjusted) = (adjusted.unwrap_or(close), adjusted.is_some());
        Bar { high: bracket.high, low: bracket.low, close, is_adjusted }
    };
    let is_price = |bracket: &&Bracket| !volumes.contains(&bracket.high);
    let mut bars: Vec<_> = brackets.iter().filter(is_price).map(bar).collect();
    bars.sort_by_key(|bar| bar.close);
    bars.dedup_by_key(|bar| bar.close);
    Findings { bars, volumes }
}

impl Series {
    fn new(values: impl Iterator<Item = f64> + Clone) -> Self {
        let logs: Vec<_> = values.clone().map(log).collect();
        let steps: Vec<_> = changes(&logs, 1).map(f64::abs).collect();
        Self {
            level: mean(logs.iter().copied()),
            step: mean(steps.iter().copied()),
            typical_step: median(steps),
            is_whole: values.filter(|value| !value.is_nan()).all(|value| value.fract() == 0.0),
            logs,
        }
    }

    /// A volume jumps about more than the `calmest` column does. It is a count, or else it shows
    /// over many rows that it goes nowhere.
    fn is_volume(&self, calmest: f64, beside_a_bar: bool) -> bool {
        let mut values: Vec<_> = self.logs.iter().filter(|log| !log.is_nan()).collect();
        let rows = values.len();
        values.sort_by(|a, b| a.total_cmp(b));
        values.dedup();
        if !(self.typical_step > ERRATIC && self.step > 3.0 * calmest && 2 * values.len() > rows) {
            return false;
        }
        // Over nine rows a random walk moves three times as far as over one.
        let stays = || mean(changes(&self.logs, 9).map(f64::abs)) < 1.7 * self.step;
        let is_large = rows < LONG && self.level > log(1e4);
        let is_far_wilder = self.step > 10.0 * calmest && self.level > log(100.0);
        let is_count = self.is_whole && (beside_a_bar || is_large || is_far_wilder);
        is_count || rows >= LONG && stays()
    }

    /// Whether it stays above `lower` and near it. Separate assets drift apart.
    fn is_tied_above(&self, lower: &Self) -> bool {
        // Real quotes have a few errors.
        let crosses = || self.gaps(lower).filter(|&gap| gap < -1e-6).nth(self.logs.len() / 20);
        if !(0.0..0.25).contains(&(self.level - lower.level)) || crosses().is_some() {
            return false;
        }
        let gaps: Vec<_> = self.gaps(lower).collect();
        let average = mean(gaps.iter().copied());
        let spread = root_mean_square(gaps.iter().map(|gap| gap - average));
        let change = root_mean_square(changes(&gaps, 1));
        average > 0.0
            && gaps.iter().filter(|gap| !gap.is_nan()).count() >= 3
            && spread <= (1.1 * change).clamp(0.25 * self.step, 3.0 * self.step)
    }

    /// Whether it makes the same move as `other` in most rows, but for rounding.
    fn moves_like(&self, other: &Self) -> bool {
        let differences =
            self.gaps(other).zip(self.gaps(other).skip(1)).map(|(a, b)| (b - a).abs());
        let mut unlike = differences.filter(|size| size.is_nan() || *size > 0.1 * self.step);
        unlike.nth(self.logs.len() / 3).is_none()
    }

    fn gaps(&self, lower: &Self) -> impl Iterator<Item = f64> {
        self.logs.iter().zip(&lower.logs).map(|(upper, lower)| upper - lower)
    }
}

/// Two columns that keep others between them.
struct Bracket {
    high: usize,
    low: usize,
    inside: Vec<usize>,
}

/// The brackets among the columns `by_level`. None shares a column with another.
fn brackets(series: &[Series], by_level: &[usize]) -> Vec<Bracket> {
    let (mut above, mut has_twin) = (vec![Vec::new(); series.len()], vec![false; series.len()]);
    for (at, &lower) in by_level.iter().enumerate() {
        for &upper in by_level[at + 1..].iter().take(NEIGHBOURS) {
            above[lower].extend(series[upper].is_tied_above(&series[lower]).then_some(upper));
            if series[upper].moves_like(&series[lower]) {
                (has_twin[upper], has_twin[lower]) = (true, true);
            }
        }
    }
    // An adjusted close may lie beyond the low, but it is the twin of the close.
    let rank = |bracket: &Bracket| {
        (!has_twin[bracket.high] && !has_twin[bracket.low], bracket.inside.len())
    };
    let best = |&low: &usize| {
        let highs: BTreeSet<_> = above[low].iter().flat_map(|&inner| &above[inner]).collect();
        let bracket = |&high: &usize| {
            let inside = above[low].iter().copied().filter(|&inner| above[inner].contains(&high));
            Bracket { high, low, inside: inside.collect() }
        };
        highs.into_iter().map(bracket).max_by_key(rank)
    };
    let mut found: Vec<_> = by_level.iter().filter_map(best).collect();
    found.sort_by_cached_key(|bracket| Reverse(rank(bracket)));
    let mut is_taken = vec![false; series.len()];
    found.retain(|Bracket { high, low, inside }| {
        let members = || inside.iter().chain([high, low]);
        let is_new = members().all(|&column| !is_taken[column]);
        members().for_each(|&column| is_taken[column] |= is_new);
        is_new
    });
    found
}

impl Bracket {
    /// Whether it is a bar even without a volume beside it. Funds that track one index keep their
    /// order too, but their range hardly changes.
    fn is_clearly_a_bar(&self, series: &[Series]) -> bool {
        let ranges: Vec<_> = series[self.high].gaps(&series[self.low]).collect();
        let rows = ranges.iter().filter(|range| !range.is_nan()).count();
        let step = series[self.inside[0]].step;
        let is_shown = match self.inside.len() {
            1 => rows >= 2 * LONG && root_mean_square(changes(&ranges, 1)) >= 0.2 * step,
            // The more columns, the more rows it takes to rule out chance.
            _ => rows >= (2 * series.len()).clamp(10, LONG),
        };
        is_shown && mean(ranges.into_iter()) <= 6.0 * step
    }

    /// The close is the column that says most about the others' next row, as an open repeats it.
    fn close(&self, series: &[Series]) -> usize {
        let distance = |earlier: usize, later: usize| {
            let pairs = series[earlier].logs.iter().zip(&series[later].logs[1..]);
            mean(pairs.map(|(earlier, later)| (later - earlier).abs()))
        };
        let lead = |&column: &usize| -> f64 {
            let others = self.inside.iter().chain([&self.high, &self.low]);
            others.map(|&other| distance(other, column) - distance(column, other)).sum()
        };
        let best = self.inside.iter().max_by(|a, b| lead(a).total_cmp(&lead(b)).then(a.cmp(b)));
        best.copied().unwrap_or(self.high)
    }
}

/// The adjusted one of `close` and its twin, if it has one. Twins move alike but for a few jumps.
/// The adjusted one lacks the jump of a split, and gains by dividends.
fn adjusted(
    close: usize,
    series: &[Series],
    rows: usize,
    value: &dyn Fn(usize, usize) -> f64,
) -> Option<usize> {
    let moves_alike = |&other: &usize| series[close].moves_like(&series[other]);
    let moves = |column: usize| {
        (1..rows).map(move |row| log(value(row, column)) - log(value(row - 1, column)))
    };
    let better = |twin: usize| {
        let pairs = || moves(twin).zip(moves(close)).filter(|(a, b)| !(a - b).is_nan());
        let largest = pairs().max_by(|(a, b), (c, d)| (a - b).abs().total_cmp(&(c - d).abs()));
        let (twin_move, own_move) = largest?;
        let jump = (twin_move - own_move).abs();
        let gain: f64 = pairs().map(|(a, b)| a - b).sum();
        let is_better = if jump > SPLIT { twin_move.abs() < own_move.abs() } else { gain > 0.0 };
        // Rounding makes jumps too, but they come in every row and cancel.
        let rounding = median(pairs().map(|(a, b)| (a - b).abs()).collect());
        let least = (15.0 * rounding).clamp(1e-5, 1e-5 + 0.1 * series[close].step);
        let differs = jump > SPLIT || jump > least && gain.abs() > jump / 2.0;
        differs.then_some((is_better, if is_better { twin } else { close }))
    };
    (0..series.len()).filter(moves_alike).filter_map(better).max().map(|(_, column)| column)
}

fn log(value: f64) -> f64 {
    if value > 0.0 && value.is_finite() { libm::log(value) } else { f64::NAN }
}

/// The changes over `lag` rows, where both ends are known.
fn changes(values: &[f64], lag: usize) -> impl Iterator<Item = f64> {
    values.windows(lag + 1).map(move |run| run[lag] - run[0]).filter(|change| !change.is_nan())
}

/// The mean of the values that are not NaN, or NaN if there are none.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let known = values.filter(|value| !value.is_nan());
    let (sum, count) = known.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn root_mean_square(values: impl Iterator<Item = f64>) -> f64 {
    mean(values.map(|value| value * value)).sqrt()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
