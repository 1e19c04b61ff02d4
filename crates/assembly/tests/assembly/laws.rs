use linkwork_assembly::nalgebra::{DMatrix, dmatrix};
use linkwork_assembly::{Law, Problem};

fn residual(problem: &Problem, impulses: &[f64]) -> f64 {
    problem.residual(&problem.warm_start(impulses).unwrap()).value
}

#[test]
fn an_lcp_has_no_residual_only_at_its_answer() {
    let problem = Problem::lcp(&dmatrix![2.0, 1.0; 1.0, 2.0], &[-4.0, 1.0]).unwrap();
    assert_eq!(residual(&problem, &[2.0, 0.0]), 0.0);
    assert_eq!(residual(&problem, &[0.0, 0.0]), 4.0);
    // This solves the equations, but pulls.
    assert_eq!(residual(&problem, &[3.0, -2.0]), 4.0);
}

#[test]
fn friction_must_oppose_the_slip() {
    let w = (&DMatrix::identity(3, 3)).into();
    let problem = Problem::explicit(w, &[-2.0, 3.0, 4.0], &[(Law::coulomb(0.5), 3)]).unwrap();
    assert!(residual(&problem, &[2.0, -0.6, -0.8]) < 1e-15);
    assert!((residual(&problem, &[2.0, -1.0, 0.0]) - 0.8).abs() < 1e-15);
}

#[test]
fn each_disc_of_a_cone_has_its_own_radius() {
    let mut impulses = [2.0, 3.0, 4.0, -1.0, 0.01, 0.0];
    Law::Cone { sliding: 1.25, torsional: 0.25, rolling: 0.1 }.project(&mut impulses);
    assert_eq!(impulses, [2.0, 1.5, 2.0, -0.5, 0.01, 0.0]);
}

#[test]
fn a_solution_that_is_not_finite_has_an_infinite_residual() {
    let problem = Problem::lcp(&dmatrix![1.0], &[1.0]).unwrap();
    for bad in [f64::NAN, f64::INFINITY] {
        let (mut fast, mut pushed) = (problem.cold_start(), problem.cold_start());
        (fast.velocities[0], pushed.impulses[0]) = (bad, bad);
        assert_eq!(problem.residual(&fast).value, f64::INFINITY);
        assert_eq!(problem.residual(&pushed).value, f64::INFINITY);
    }
}

#[test]
fn no_admissible_point_is_nearer_than_the_weighted_projection() {
    let law = Law::Cone { sliding: 0.8, torsional: 0.3, rolling: 1.5 };
    let mut count = 0.0_f64;
    let mut point = || -> [f64; 6] {
        std::array::from_fn(|_| {
            count += 1.0;
            2.0 * (count * count).sin()
        })
    };
    for weights in [[1.0; 6], [1.0, 3.0, 3.0, 0.2, 7.0, 7.0]].repeat(1000) {
        let (start, mut other) = (point(), point());
        let mut nearest = start;
        law.project_weighted(&weights, &mut nearest);
        law.project(&mut other);
        let terms = (0..6).map(|k| weights[k] * (start[k] - nearest[k]) * (other[k] - nearest[k]));
        assert!(terms.sum::<f64>() < 1e-12);
    }
}

#[test]
fn the_euclidean_projection_lifts_a_point_onto_the_cone() {
    let (mut nearest, mut relaxed) = ([2.0, -2.4, -3.2], [2.0, -2.4, -3.2]);
    Law::coulomb(0.5).project_euclidean(&mut nearest);
    Law::coulomb(0.5).relaxed().project(&mut relaxed);
    assert_eq!(nearest, relaxed);
    assert!(nearest.iter().zip([3.2, -0.96, -1.28]).all(|(a, b)| (a - b).abs() < 1e-14));
}
