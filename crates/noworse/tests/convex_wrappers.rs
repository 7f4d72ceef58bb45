//! The wrappers around learners of the user's own, and with untrue bounds.

use std::cell::Cell;

use noworse::convex::{
    Bound, Bounds, Conservative, Crdg, Domain, FnLoss, Gradient, Learner, Loss, Ogd, Player, Step,
};
use noworse::guard::Promise;
use noworse::{Error, Result};

/// Plays the points that it is given, and fails when they run out.
struct Script {
    domain: Domain,
    points: Vec<Vec<f64>>,
    told: Vec<Vec<f64>>,
}

fn script(points: &[&[f64]]) -> Script {
    let points = points.iter().rev().map(|point| point.to_vec()).collect();
    Script { domain: Domain::cube(1, 0.0, 8.0).unwrap(), points, told: Vec::new() }
}

impl Learner for Script {
    fn domain(&self) -> &Domain {
        &self.domain
    }

    fn point(&self) -> &[f64] {
        self.points.last().unwrap()
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        if self.points.len() == 1 {
            return Err(Error::State("the script has ended".into()));
        }
        self.told.push(gradient.to_vec());
        self.points.pop();
        Ok(())
    }
}

fn promise(alpha: f64, allowance: f64) -> Promise {
    Promise::new(alpha, allowance, None).unwrap()
}

/// `base + slope × x`.
fn line(base: f64, slope: f64) -> impl Loss {
    FnLoss::new(move |x| base + slope * x[0], move |_, gradient| gradient[0] = slope)
}

#[test]
fn projection_plays_on_the_ball_and_teaches_the_pseudo_loss() {
    let bounds = Bounds { min_loss: Some(4.0), ..Bounds::gradient(2.0) };
    let learner = script(&[&[4.0], &[4.0], &[4.0]]);
    let mut cp = Conservative::projection(learner, vec![0.0], promise(0.5, 0.0), bounds).unwrap();
    let near = |a: f64, b: f64| a <= b && a > b * (1.0 - 1e-5);
    // The radius is (0 + ½ × 4)/2, then (4 + ½ × 4)/2.
    assert!(near(cp.radius(), 1.0) && near(cp.next_point()[0], 1.0));
    assert!(near(cp.play(&line(10.0, 1.0)).unwrap().loss, 11.0));
    assert!(near(cp.learner().told[0][0], 0.25));
    assert!(near(cp.radius(), 3.0) && near(1.0 - cp.beta(), 0.75));
}

#[test]
fn switching_teaches_only_the_rounds_that_the_learner_plays() {
    let (learner, bounds) = (script(&[&[4.0], &[5.0]]), Bounds::losses(0.0, 9.0));
    let mut cs = Conservative::switching(learner, vec![0.0], promise(1.0, 0.0), bounds).unwrap();
    let losses = [(); 3].map(|()| cs.play(&line(5.0, 1.0)).unwrap().loss);
    assert_eq!(losses, [5.0, 5.0, 9.0]);
    assert_eq!(cs.learner().told, [[1.0]]);
}

#[test]
fn without_slack_only_the_default_is_played() {
    let learner = script(&[&[1e-170], &[4.0], &[4.0]]);
    let bounds = Bounds::gradient(1.0);
    let mut cp = Conservative::projection(learner, vec![0.0], promise(0.0, 0.0), bounds).unwrap();
    for _ in 0..2 {
        assert_eq!(cp.next_point(), [0.0]);
        assert_eq!(cp.play(&line(-3.0, 1.0)).unwrap().breach, None);
    }
}

#[test]
fn a_boxed_learner_that_fails_changes_nothing() {
    let learner: Box<dyn Learner + Send> = Box::new(script(&[&[4.0]]));
    let cp = Conservative::projection(learner, vec![0.0], promise(0.1, 1.0), Bounds::gradient(1.0));
    let mut player: Box<dyn Player> = Box::new(cp.unwrap());
    let before = player.next_point();
    assert_eq!(player.play(&line(1.0, 1.0)).unwrap_err().to_string(), "the script has ended");
    assert_eq!(player.next_point(), before);
}

#[test]
fn a_faulty_point_is_reported_and_the_default_is_played() {
    for faulty in [&[f64::NAN][..], &[9.0], &[1.0, 1.0], &[]] {
        let (learner, bounds) = (script(&[&[1.0], faulty]), Bounds::gradient(1.0));
        let mut cp =
            Conservative::projection(learner, vec![2.0], promise(0.1, 9.0), bounds).unwrap();
        assert_eq!(cp.play(&line(1.0, 1.0)).unwrap().breach, None);
        assert_eq!(cp.next_point(), [2.0]);
        let round = cp.play(&line(1.0, 1.0)).unwrap();
        assert_eq!((round.loss, round.breach), (3.0, Some(Bound::Domain)));
        assert_eq!(cp.breaches()[0].to_string(), "the learner's point left its domain in round 2");
    }
}

#[test]
fn each_untrue_bound_is_reported() {
    let true_bounds =
        Bounds { diameter: Some(8.0), gradient: Some(2.0), ..Bounds::losses(1.0, 17.0) };
    let cases = [
        (true_bounds, None),
        (Bounds { gradient: Some(1.5), ..true_bounds }, Some((Bound::Gradient, 2.0))),
        (Bounds { diameter: Some(3.0), ..true_bounds }, Some((Bound::Diameter, 5.0))),
        (Bounds { min_loss: Some(2.0), ..true_bounds }, Some((Bound::MinLoss, 1.0))),
        (Bounds { max_loss: Some(8.0), ..true_bounds }, Some((Bound::MaxLoss, 11.0))),
    ];
    for (bounds, expected) in cases {
        for wrap in [Conservative::projection, Conservative::switching] {
            let learner = script(&[&[4.0], &[5.0], &[0.0]]);
            let mut player = wrap(learner, vec![0.0], promise(0.1, 100.0), bounds).unwrap();
            for _ in 0..2 {
                assert_eq!(player.play(&line(1.0, 2.0)).unwrap().breach, expected.map(|e| e.0));
            }
            let found =
                player.breaches().iter().map(|b| (b.bound, b.worst, b.first_round, b.rounds));
            assert!(found.eq(expected.map(|(bound, worst)| (bound, worst, 1, 2))));
        }
    }
}

#[test]
fn a_broken_promise_is_counted_even_if_the_gradient_hides_the_slope() {
    let (learner, bounds) = (script(&[&[4.0], &[4.0]]), Bounds::gradient(1.0));
    let mut cp = Conservative::projection(learner, vec![0.0], promise(0.0, 1.0), bounds).unwrap();
    let round = cp.play(&FnLoss::new(|x| 3.0 * x[0], |_, _| ())).unwrap();
    assert_eq!((round.breach, cp.budget().violations()), (Some(Bound::Gradient), 1));
    assert_eq!(cp.next_point(), [0.0]);
}

#[test]
fn crdg_reports_its_untrue_bounds() {
    let crdg = |g, mu| Crdg::new(Domain::space(1).unwrap(), vec![0.0], promise(0.1, 0.0), g, mu);
    let breach = |g, mu| crdg(g, mu).unwrap().play(&line(1.0, 2.0)).unwrap().breach;
    assert_eq!(breach(2.0, 1.0), None);
    assert_eq!(breach(1.0, 1.0), Some(Bound::Gradient));
    assert_eq!(breach(2.0, 1.5), Some(Bound::MeanDefaultLoss));
}

#[test]
fn unusable_settings_are_refused() {
    let refusal = |default: &[f64], bounds| {
        let cp =
            Conservative::projection(script(&[&[1.0]]), default.into(), promise(0.1, 0.0), bounds);
        cp.err().unwrap().to_string()
    };
    let g = Bounds::gradient(1.0);
    assert_eq!(
        refusal(&[9.0], g),
        "default must be in the domain, but is at distance 1.000e0 from it"
    );
    assert_eq!(refusal(&[1.0, 1.0], g), "default must be of length 1, but is of length 2");
    assert!(refusal(&[f64::NAN], g).starts_with("default must be a number"));
    assert!(refusal(&[1.0], Bounds::default()).starts_with("gradient_bound must be stated"));
    assert!(refusal(&[1.0], Bounds::gradient(0.0)).starts_with("gradient_bound must be from"));
    assert!(refusal(&[1.0], Bounds { min_loss: Some(-1.0), ..g }).starts_with("min_loss must be"));
}

/// Counts how often the wrapper looks at the whole domain, as it does to measure the distance.
struct Watched {
    ogd: Ogd,
    looks: Cell<u32>,
}

impl Learner for Watched {
    fn domain(&self) -> &Domain {
        self.looks.set(self.looks.get() + 1);
        self.ogd.domain()
    }

    fn point(&self) -> &[f64] {
        self.ogd.point()
    }

    fn learn(&mut self, gradient: Gradient<'_>) -> Result<()> {
        self.ogd.learn(gradient)
    }

    fn moves_locally(&self) -> bool {
        true
    }
}

/// 2 − x in one coordinate.
struct Coordinate([u32; 1]);

impl Loss for Coordinate {
    fn value(&self, point: &[f64]) -> Result<f64> {
        Ok(2.0 - point[0])
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        gradient[0] = -1.0;
        self.value(point)
    }

    fn support(&self) -> Option<&[u32]> {
        Some(&self.0)
    }
}

#[test]
fn sparse_rounds_keep_the_distance_without_measuring_it() {
    let (dimension, rounds) = (5000, 2000);
    let ogd = Ogd::new(Domain::cube(dimension, -1.0, 1.0).unwrap(), Step::Constant(0.3)).unwrap();
    let (learner, default) = (Watched { ogd, looks: Cell::new(0) }, vec![-1.0; dimension]);
    let bounds = Bounds::gradient(100.0);
    let mut cp =
        Conservative::projection(learner, default.clone(), promise(1e-5, 0.0), bounds).unwrap();
    for round in 0..rounds {
        cp.play(&Coordinate([round * 7 % 1000])).unwrap();
    }
    assert!(cp.learner().looks.get() < rounds + 10);
    let distance = noworse::convex::vector::squared_distance(&cp.next_point(), &default).sqrt();
    assert!(cp.beta() > 0.0 && (distance / cp.radius() - 1.0).abs() < 1e-9);
}
