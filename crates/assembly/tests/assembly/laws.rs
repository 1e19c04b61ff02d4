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
