//! Batch logistic regression in a box, for the default and for the best fixed parameter.

use std::collections::VecDeque;

use noworse::convex::vector::{add_scaled, dot};

use crate::dataset::{Dataset, Scoring};

/// The steps that L-BFGS remembers.
const MEMORY: usize = 10;

/// The fit ends when that many steps together gain less than this for each row.
const PRECISION: f64 = 1e-6;

/// The objective at a point.
struct Evaluation {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
    /// The Hessian's diagonal.
    curvature: Vec<f64>,
}

fn evaluate(data: &Dataset, rows: &[usize], ridge: f64, point: Vec<f64>) -> Evaluation {
    let mut value = 0.5 * ridge * dot(&point, &point);
    let mut sums: Vec<[f64; 2]> = point.iter().map(|x| [ridge * x, ridge + 1e-9]).collect();
    for sample in rows.iter().map(|&row| data.sample(row)) {
        let p = Scoring::Logistic { clip: 0.0 }.predict(sample.margin(&point));
        value += sample.score(p);
        let (slope, bend) = (p - sample.y, p * (1.0 - p));
        sample.for_each(|i, x| sums[i] = [sums[i][0] + slope * x, sums[i][1] + bend * x * x]);
    }
    let (gradient, curvature) = sums.into_iter().map(<(f64, f64)>::from).unzip();
    Evaluation { point, value, gradient, curvature }
}

/// A past step, the change of the gradient over it, and their product.
type Pair = (Vec<f64>, Vec<f64>, f64);

/// The L-BFGS direction among the coordinates that the box does not hold back.
fn direction(state: &Evaluation, memory: &VecDeque<Pair>, reach: f64) -> Vec<f64> {
    let Evaluation { point, gradient, curvature, .. } = state;
    let free = |i: usize| f64::from(point[i].abs() < reach || point[i] * gradient[i] > 0.0);
    let mut direction: Vec<f64> = (0..point.len()).map(|i| -gradient[i] * free(i)).collect();
    let mut shares = Vec::new();
    for (step, change, product) in memory.iter().rev() {
        let share = dot(step, &direction) / product;
        add_scaled(&mut direction, -share, change);
        shares.push(share);
    }
    let scale = memory.back().map_or(1.0, |(_, change, product)| {
        product / change.iter().zip(curvature).map(|(y, h)| y * y / h).sum::<f64>()
    });
    direction.iter_mut().zip(curvature).for_each(|(x, h)| *x *= scale / h);
    for ((step, change, product), share) in memory.iter().zip(shares.into_iter().rev()) {
        let back = dot(change, &direction) / product;
        add_scaled(&mut direction, share - back, step);
    }
    direction.iter_mut().enumerate().for_each(|(i, x)| *x *= free(i));
    direction
}

/// The parameter within ±`reach` with the least log loss on `rows`, plus `ridge` × ½‖θ‖².
pub(super) fn logistic(data: &Dataset, rows: &[usize], ridge: f64, reach: f64) -> Vec<f64> {
    let mut state = evaluate(data, rows, ridge, vec![0.0; data.dimension]);
    let (mut memory, mut values) = (VecDeque::new(), vec![state.value]);
    let enough = PRECISION * rows.len() as f64;
    while values.iter().rev().nth(MEMORY).is_none_or(|earlier| earlier - state.value > enough) {
        let direction = direction(&state, &memory, reach);
        let try_step = |size: f64| {
            let moved = state.point.iter().zip(&direction).map(|(x, d)| x + size * d);
            evaluate(data, rows, ridge, moved.map(|x| x.clamp(-reach, reach)).collect())
        };
        let sizes = std::iter::successors(Some(1.0), |size| Some(size / 4.0)).take(15);
        let Some(next) = sizes.map(try_step).find(|next| next.value < state.value) else {
            if memory.is_empty() {
                break;
            }
            memory.clear();
            continue;
        };
        let (mut step, mut change) = (next.point.clone(), next.gradient.clone());
        add_scaled(&mut step, -1.0, &state.point);
        add_scaled(&mut change, -1.0, &state.gradient);
        // A coordinate that the box held says nothing about the curvature among the others.
        change.iter_mut().zip(&step).for_each(|(y, &s)| *y *= f64::from(s != 0.0));
        let product = dot(&step, &change);
        if product > 0.0 {
            memory.drain(..memory.len().saturating_sub(MEMORY - 1));
            memory.push_back((step, change, product));
        }
        values.push(next.value);
        state = next;
    }
    state.point
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_log_odds_or_the_edge_of_the_box() {
        // Column 0 is on in four rows with three 1s, and column 1 in two rows that are both 0.
        let (columns, labels) = (vec![0, 0, 0, 0, 1, 1], vec![1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
        let scoring = Scoring::Logistic { clip: 0.0 };
        let data = Dataset::binary(scoring, (0..=6).collect(), columns, labels);
        let rows: Vec<usize> = (0..6).collect();
        let best = logistic(&data, &rows, 0.0, 2.0);
        assert!((best[0] - 3f64.ln()).abs() < 1e-6 && best[1] == -2.0, "{best:?}");

        let shrunk = logistic(&data, &rows, 1.0, 2.0);
        assert!(evaluate(&data, &rows, 1.0, shrunk).gradient.iter().all(|g| g.abs() < 1e-6));
    }
}
