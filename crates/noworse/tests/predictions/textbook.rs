//! The losses as a user would write them, sharing no code with the engine.

use noworse::{LossKind, Options};

pub const ALL: [LossKind; 8] = [
    LossKind::Squared,
    LossKind::Absolute,
    LossKind::Quantile,
    LossKind::Huber,
    LossKind::Poisson,
    LossKind::Tweedie,
    LossKind::Logistic,
    LossKind::Softmax,
];

/// Options for `loss`, with parameters that suit labels of about `scale`.
pub fn options(loss: LossKind, scale: f64) -> Options {
    let mut options = Options::new(loss);
    match loss {
        LossKind::Quantile => options.quantile = 0.9,
        LossKind::Huber => options.huber_threshold = 0.5 * scale,
        LossKind::Tweedie => options.tweedie_power = 1.3,
        LossKind::Softmax => options.classes = ["a", "b", "c"].map(String::from).into(),
        _ => {}
    }
    options
}

pub fn loss(options: &Options, prediction: &[f64], y: f64) -> f64 {
    let (p, inside) = (prediction[0], |p: f64| p.clamp(1e-15, 1.0 - 1e-15));
    let (tau, h) = (options.quantile, options.huber_threshold);
    match options.loss {
        LossKind::Squared => (p - y).powi(2),
        LossKind::Absolute => (p - y).abs(),
        LossKind::Quantile if y > p => tau * (y - p),
        LossKind::Quantile => (1.0 - tau) * (p - y),
        LossKind::Huber if (p - y).abs() <= h => (p - y).powi(2) / 2.0,
        LossKind::Huber => h * (p - y).abs() - h * h / 2.0,
        LossKind::Poisson if y == 0.0 => 2.0 * p.max(1e-15),
        LossKind::Poisson => 2.0 * (y * (y / p.max(1e-15)).ln() - y + p.max(1e-15)),
        LossKind::Tweedie => {
            let (p, a, c) =
                (p.max(1e-15), 1.0 - options.tweedie_power, 2.0 - options.tweedie_power);
            (2.0 * (y.powf(c) / (a * c) - y * p.powf(a) / a + p.powf(c) / c)).max(0.0)
        }
        LossKind::Logistic => -y * inside(p).ln() - (1.0 - y) * (1.0 - inside(p)).ln(),
        LossKind::Softmax => -inside(prediction[y as usize]).ln(),
    }
}

pub fn excess(options: &Options, prediction: &[f64], baseline: &[f64], y: f64) -> f64 {
    loss(options, prediction, y) - (1.0 + options.alpha) * loss(options, baseline, y)
}

/// The label that hurts the most, by a search that knows no formula: a coarse pass over all
/// distances from the baseline, then ternary search around the best.
pub fn worst_label(options: &Options, prediction: &[f64], baseline: &[f64]) -> f64 {
    let hurt = |y: &f64| excess(options, prediction, baseline, *y);
    let worst =
        |labels: Vec<f64>| labels.into_iter().max_by(|a, b| hurt(a).total_cmp(&hurt(b))).unwrap();
    let (mut low, mut high) = options
        .label_range
        .map_or((-1e110, 1e110), |range| (range.low.max(-1e110), range.high.min(1e110)));
    match options.loss {
        LossKind::Logistic => return worst(vec![0.0, 0.5, 1.0]),
        LossKind::Softmax => return worst(vec![0.0, 1.0, 2.0]),
        LossKind::Poisson | LossKind::Tweedie => low = low.max(0.0),
        _ => {}
    }
    let (b, moved) = (baseline[0], (prediction[0] - baseline[0]).abs());
    let distances = (-2..12).map(|power| moved * 4f64.powi(power));
    let grid = distances.flat_map(|distance| [b - distance, b + distance]).chain([b, 0.0]);
    let coarse = worst(grid.map(|y| y.clamp(low, high)).collect());
    let reach = 3.0 * (coarse - b).abs();
    (low, high) = ((coarse - reach).max(low), (coarse + reach).min(high));
    for _ in 0..40 {
        let (left, right) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
        if hurt(&left) < hurt(&right) { low = left } else { high = right }
    }
    worst(vec![coarse, low])
}
