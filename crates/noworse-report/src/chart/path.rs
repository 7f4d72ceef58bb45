//! SVG path data, thinned to a limit. Points come in as shares of the plot's width and height.

use std::collections::HashSet;

/// The side of the square that marks are drawn in, before it is stretched to fit.
const SIDE: f64 = 2000.0;

/// A line that keeps its ends and each stretch's lowest and highest point.
pub(super) fn line(points: impl Iterator<Item = (f64, f64)>, limit: usize) -> String {
    let points: Vec<_> = points.filter(|point| point.0.is_finite()).collect();
    let stretches = stretches(&points, |point| point.0, limit, limit / 2);
    let mut path = String::new();
    let mut drawing = false;
    for (number, stretch) in stretches.iter().enumerate() {
        let shown = || (0..stretch.len()).filter(|&at| stretch[at].1.is_finite());
        let height = |a: &usize, b: &usize| stretch[*a].1.total_cmp(&stretch[*b].1);
        let first = shown().next().filter(|_| !drawing);
        let last = shown().next_back().filter(|_| number + 1 == stretches.len());
        let kept = [first, shown().min_by(height), shown().max_by(height), last];
        let mut kept: Vec<usize> = kept.into_iter().flatten().collect();
        kept.sort_unstable();
        kept.dedup();
        drawing &= !kept.is_empty();
        for at in kept {
            let spot = spot(stretch[at]);
            // The empty step shows a point that has no neighbour as a dot.
            path += &if drawing { format!("L{spot}") } else { format!("M{spot}h0") };
            drawing = true;
        }
    }
    path
}

/// Dots, one to a cell of the finest grid that meets the limit, so that outliers stay.
pub(super) fn dots(points: impl Iterator<Item = (f64, f64)>, limit: usize) -> String {
    let mut points: Vec<_> = points.filter(|&(x, y)| inside(x) && inside(y)).collect();
    let mut cells = SIDE;
    while points.len() > limit {
        let mut taken = HashSet::new();
        points.retain(|&(x, y)| taken.insert(((x * cells) as u32, (y * cells) as u32)));
        cells *= 0.7;
    }
    points.into_iter().map(|point| format!("M{}h0", spot(point))).collect()
}

/// The outline of `(x, low, high)` values, averaged over each stretch so that stacks still meet.
pub(super) fn band(band: impl Iterator<Item = (f64, f64, f64)>, limit: usize) -> String {
    let band: Vec<_> = band.filter(|b| (b.0 + b.1 + b.2).is_finite()).collect();
    let means = stretches(&band, |b| b.0, limit, limit).into_iter().map(|stretch| {
        let sum = stretch.iter().fold((0.0, 0.0, 0.0), |s, b| (s.0 + b.0, s.1 + b.1, s.2 + b.2));
        let count = stretch.len() as f64;
        (sum.0 / count, sum.1 / count, sum.2 / count)
    });
    let mut means: Vec<_> = means.collect();
    let Some(last) = means.len().checked_sub(1) else { return String::new() };
    (means[0].0, means[last].0) = (band[0].0, band[band.len() - 1].0);
    let outline = means.iter().map(|b| (b.0, b.2)).chain(means.iter().rev().map(|b| (b.0, b.1)));
    format!("M{}Z", outline.map(spot).collect::<Vec<_>>().join(" "))
}

/// Each item alone if they number at most `limit`; else about `count` runs, of equal width if
/// `x` rises and of equal length if it wanders.
fn stretches<T>(items: &[T], x: impl Fn(&T) -> f64, limit: usize, count: usize) -> Vec<&[T]> {
    if items.len() <= limit {
        items.chunks(1).collect()
    } else if items.is_sorted_by_key(&x) {
        let column = |item: &T| (x(item) * count as f64).floor().clamp(-1.0, count as f64);
        items.chunk_by(|a, b| column(a) == column(b)).collect()
    } else {
        items.chunks(items.len().div_ceil(count)).collect()
    }
}

pub(super) fn inside(share: f64) -> bool {
    (-0.001..1.001).contains(&share)
}

fn spot((x, y): (f64, f64)) -> String {
    let unit = |share: f64| (share.clamp(-4.0, 4.0) * SIDE).round() as i32;
    format!("{} {}", unit(x), unit(1.0 - y))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_spike_and_both_ends() {
        let height = |i: u32| if i == 33_333 { 1.0 } else { 0.5 };
        let path = line((0..=100_000).map(|i| (f64::from(i) / 1e5, height(i))), 100);
        assert!(path.starts_with("M0 1000") && path.ends_with("L2000 1000"), "{path}");
        assert!(path.contains("L667 0L") && path.matches('L').count() <= 104, "{path}");
    }

    #[test]
    fn a_missing_value_breaks_the_line() {
        let points = [(0.0, 0.0), (0.25, 1.0), (0.5, f64::NAN), (1.0, 1.0)];
        assert_eq!(line(points.into_iter(), 100), "M0 2000h0L500 0M2000 0h0");
    }

    #[test]
    fn thinning_dots_keeps_an_outlier() {
        let crowd = (0..10_000).map(|i| (f64::from(i) / 2e4, f64::from(i % 97) / 400.0));
        let path = dots(crowd.chain([(1.0, 1.0)]), 50);
        assert!(path.ends_with("M2000 0h0") && path.matches('M').count() <= 50, "{path}");
    }
}
