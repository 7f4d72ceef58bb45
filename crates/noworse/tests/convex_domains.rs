//! Projections are checked by the condition that defines them: from the answer, no point of the
//! domain lies downhill.

use noworse::convex::vector::{add_scaled, dot, multiply, norm};
use noworse::convex::{AdaGrad, Domain, Learner};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn draw(rng: &mut ChaCha8Rng, dimension: usize, size: f64) -> Vec<f64> {
    (0..dimension).map(|_| size * rng.random_range(-1.0..1.0)).collect()
}

fn domains(rng: &mut ChaCha8Rng, dimension: usize) -> [Domain; 5] {
    let lower = draw(rng, dimension, 1.0);
    let upper = lower.iter().map(|x| x + rng.random_range(-0.2..2.0f64).max(0.0)).collect();
    let inside = draw(rng, dimension, 1.0);
    let mut normals: Vec<_> = (0..3 * dimension).map(|_| draw(rng, dimension, 1.0)).collect();
    normals.push(normals[0].clone());
    let limits: Vec<_> =
        normals.iter().map(|n| dot(n, &inside) + rng.random_range(-0.2..1.0f64).max(0.0)).collect();
    [
        Domain::space(dimension),
        Domain::boxed(lower, upper),
        Domain::ball(draw(rng, dimension, 1.0), 0.7),
        Domain::simplex(dimension),
        Domain::polytope(&normals, &limits),
    ]
    .map(Result::unwrap)
}

/// Asserts that `point` is in `domain`, and minimises a convex function whose gradient is `slope`.
fn assert_optimal(domain: &Domain, point: &[f64], slope: &[f64], rng: &mut ChaCha8Rng) {
    assert!(domain.contains(point), "{point:?} is outside {domain:?}");
    for trial in 0..30 {
        let mut other = draw(rng, point.len(), if trial % 2 == 0 { 3.0 } else { 0.01 });
        add_scaled(&mut other, 1.0, point);
        add_scaled(&mut other, -0.1 * f64::from(trial % 3), slope);
        domain.project(&mut other).unwrap();
        assert!(domain.contains(&other));
        add_scaled(&mut other, -1.0, point);
        let rise = dot(slope, &other);
        assert!(rise > -1e-8 * (1.0 + norm(slope)), "{rise} downhill of {point:?} in {domain:?}");
    }
}

#[test]
fn projection_is_the_nearest_point() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for dimension in (1..=12).cycle().take(120) {
        for domain in domains(rng, dimension) {
            let target = draw(rng, dimension, 4.0);
            let mut point = target.clone();
            domain.project(&mut point).unwrap();
            let slope: Vec<_> = point.iter().zip(&target).map(|(x, y)| x - y).collect();
            assert_optimal(&domain, &point, &slope, rng);
        }
    }
}

#[test]
fn a_quadratic_is_minimised_exactly() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for dimension in (1..=12).cycle().take(120) {
        for domain in domains(rng, dimension) {
            let mut matrix = vec![0.0; dimension * dimension];
            matrix.iter_mut().step_by(dimension + 1).for_each(|entry| *entry = 0.05);
            let mut point = domain.center();
            for _ in 0..3 {
                let row = draw(rng, dimension, 2.0);
                for (line, x) in matrix.chunks_mut(dimension).zip(&row) {
                    add_scaled(line, *x, &row);
                }
                let linear = draw(rng, dimension, 2.0);
                domain.minimize_quadratic(&matrix, &linear, &mut point).unwrap();
                let mut slope = multiply(&matrix, &point);
                add_scaled(&mut slope, -1.0, &linear);
                assert_optimal(&domain, &point, &slope, rng);
            }
        }
    }
}

#[test]
fn adagrad_projects_in_its_own_norm() {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    for dimension in (1..=8).cycle().take(40) {
        for domain in domains(rng, dimension) {
            let gradient = draw(rng, dimension, 3.0);
            let mut learner = AdaGrad::new(domain.clone(), 1.0).unwrap();
            learner.update(&gradient).unwrap();
            let slope: Vec<_> = (learner.point().iter().zip(domain.center()).zip(&gradient))
                .map(|((x, start), g)| g + g.abs() * (x - start))
                .collect();
            assert_optimal(&domain, learner.point(), &slope, rng);
        }
    }
}

#[test]
fn far_and_tiny_points_land_inside() {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    for size in [1e-300, 1e9, 1e17, 1e100] {
        for dimension in 1..=8 {
            for domain in domains(rng, dimension) {
                let mut point = draw(rng, dimension, size);
                domain.project(&mut point).unwrap();
                assert!(domain.contains(&point), "{point:?} is outside {domain:?}");
            }
        }
    }
}

#[test]
fn a_polytope_that_is_a_simplex_projects_like_one() {
    let mut normals = vec![vec![1.0; 4], vec![-1.0; 4]];
    normals.extend((0..4).map(|i| (0..4).map(|j| -f64::from(i == j)).collect()));
    let polytope = Domain::polytope(&normals, &[1.0, -1.0, 0.0, 0.0, 0.0, 0.0]).unwrap();
    let rng = &mut ChaCha8Rng::seed_from_u64(5);
    for _ in 0..200 {
        let mut point = draw(rng, 4, 2.0);
        let mut expected = point.clone();
        polytope.project(&mut point).unwrap();
        Domain::simplex(4).unwrap().project(&mut expected).unwrap();
        add_scaled(&mut point, -1.0, &expected);
        assert!(norm(&point) < 1e-12);
    }
    let (lower, upper) = polytope.extent().unwrap();
    assert!(lower.iter().zip(upper).all(|(low, high)| low.abs() + (high - 1.0).abs() < 1e-9));
}

#[test]
fn diameters() {
    assert_eq!(Domain::cube(4, -1.0, 1.0).unwrap().diameter(), Some(4.0));
    assert_eq!(Domain::ball(vec![5.0], 3.0).unwrap().diameter(), Some(6.0));
    assert_eq!(Domain::space(2).unwrap().diameter(), None);
    let mut normals = vec![vec![-1.0, 0.0], vec![0.0, -1.0]];
    assert_eq!(Domain::polytope(&normals, &[0.0, 0.0]).unwrap().diameter(), None);
    normals.push(vec![4.0, 3.0]);
    let triangle = Domain::polytope(&normals, &[0.0, 0.0, 12.0]).unwrap();
    assert!((triangle.diameter().unwrap() - 5.0).abs() < 1e-9);
}

#[test]
fn bad_domains_and_points_are_refused() {
    let message = |result: noworse::Result<Domain>| result.unwrap_err().to_string();
    assert_eq!(message(Domain::simplex(0)), "dimension must be at least 1, but is 0");
    assert_eq!(message(Domain::cube(2, 1.0, 0.0)), "upper must be at least lower (1), but is 0");
    assert!(message(Domain::cube(2, f64::NAN, 0.0)).starts_with("lower must be"));
    assert!(message(Domain::cube(usize::MAX, 0.0, 1.0)).starts_with("too many dimensions"));
    assert!(message(Domain::ball(vec![0.0], -1.0)).starts_with("radius must be"));
    assert!(message(Domain::polytope(&[vec![1.0], vec![-1.0]], &[0.0, -1.0])).ends_with("empty"));
    assert!(message(Domain::polytope(&[vec![0.0]], &[1.0])).contains("length of each normal"));

    let simplex = Domain::simplex(2).unwrap();
    assert!(simplex.project(&mut [f64::NAN, 1.0]).is_err());
    assert!(simplex.project(&mut [1.0]).is_err());
    assert!(simplex.minimize_quadratic(&[-1.0, 0.0, 0.0, 1.0], &[0.0; 2], &mut [0.5; 2]).is_err());
}
