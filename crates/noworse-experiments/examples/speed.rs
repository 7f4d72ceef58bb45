//! Prints, as JSON, the rounds a second of each algorithm on the synthetic problem, on one thread.
//!
//! A round is the whole of `Player::play`: the losses, the gradient, the step and the checks. The
//! rows are drawn beforehand. Each figure is the best of several runs.

use std::hint::black_box;
use std::time::Instant;

use noworse::convex::{AdaGrad, Bounds, Conservative, Crdg, Domain, Ogd, OnlineNewton, Player};
use noworse::guard::Promise;
use noworse_experiments::Constants;
use noworse_experiments::synthetic::{self, DIMENSION, Dataset};

fn rate(player: &(impl Player + Clone), data: &Dataset, runs: usize) -> noworse::Result<f64> {
    let mut best = 0.0;
    for _ in 0..runs {
        let (mut player, start) = (player.clone(), Instant::now());
        for sample in data.samples() {
            black_box(player.play(&sample)?);
        }
        best = f64::max(best, data.samples().len() as f64 / start.elapsed().as_secs_f64());
    }
    Ok(best.round())
}

fn main() -> noworse::Result<()> {
    let ((start, data), terms) = (synthetic::draw(0, 10_000), synthetic::terms(Constants::Valid));
    let (domain, default) = (Domain::cube(DIMENSION, -1.0, 1.0)?, synthetic::default_at(0.5));
    let (g, promise) = (terms.gradient_bound, Promise::new(terms.alpha, 0.0, None)?);
    let bounds = Bounds { gradient: Some(g), ..Bounds::losses(terms.min_loss, terms.max_loss) };
    let ogd = Ogd::tuned(domain.clone(), g)?.starting_at(start)?;
    let cp = |promise| Conservative::projection(ogd.clone(), default.clone(), promise, bounds);
    let rich = Promise::new(terms.alpha, 1e9, None)?;
    let cs = Conservative::switching(ogd.clone(), default.clone(), rich, bounds)?;
    let crdg = Crdg::new(domain.clone(), default.clone(), promise, g, 0.01)?;
    let rates = serde_json::json!({
        "cp": rate(&cp(promise)?, &data, 200)?,
        "cp_with_ample_budget": rate(&cp(rich)?, &data, 200)?,
        "cs_with_ample_budget": rate(&cs, &data, 200)?,
        "crdg": rate(&crdg, &data, 50)?,
        "ogd": rate(&ogd, &data, 200)?,
        "adagrad": rate(&AdaGrad::new(domain.clone(), 1.0)?, &data, 200)?,
        "online_newton": rate(&OnlineNewton::new(domain, 1.0, 1.0)?, &data, 10)?,
    });
    println!("{rates}");
    Ok(())
}
