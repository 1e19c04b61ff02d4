use fastrand::Rng;
use linkwork_solvers::assembly::{Law, Problem};
use linkwork_solvers::{Lemke, Pgs, Settings, SolveError, Solver, Status, check_conformance};
use nalgebra::{DMatrix, DVector, dmatrix};

use crate::random::{any_law, distance, tree};

const TIGHT: Settings = Settings::with_tolerance(1e-10);

#[test]
fn lemke_conforms_and_skips_only_friction() {
    let outcome = check_conformance(&Lemke::new());
    assert!(outcome.is_ok(), "{outcome}");
    assert_eq!(outcome.skipped, ["sticking", "sliding askew", "spinning", "rolling"]);
}

#[test]
fn singular_and_degenerate_lcps_are_solved() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let size = rng.usize(1..30);
        // Small whole numbers give exact ties, and a thin factor gives a singular matrix.
        let factor = DMatrix::from_fn(size, rng.usize(1..=size), |_, _| f64::from(rng.i8(-2..=2)));
        let a = &factor * factor.transpose();
        let x = DVector::from_fn(size, |_, _| f64::from(rng.i8(-2..=2).max(0)));
        let y = x.map(|x| if x > 0.0 { 0.0 } else { f64::from(rng.u8(..2)) });
        let problem = Problem::lcp(&a, (&y - &a * &x).as_slice()).unwrap();
        let (solution, report) = Lemke::new().solve(&problem, &TIGHT).unwrap();
        assert!(report.converged(), "seed {seed}: {report:?}");
        // A x is the same for every solution of a symmetric semidefinite problem.
        assert!(distance(&solution.velocities, (&a * &x).as_slice()) < 1e-8, "seed {seed}");
    }
}

#[test]
fn bounds_and_equalities_agree_with_converged_sweeps() {
    let no_cones = |rng: &mut Rng| match any_law(rng) {
        (Law::Cone { .. }, _) => (Law::Bounded { lower: f64::NEG_INFINITY, upper: 0.05 }, 2),
        other => other,
    };
    for seed in 0..30 {
        let problem = tree(&mut Rng::with_seed(seed), 15, no_cones);
        let (solution, report) = Lemke::new().solve(&problem, &TIGHT).unwrap();
        let (expected, _) = Pgs::with_sweeps(10_000).solve(&problem, &TIGHT).unwrap();
        assert!(report.converged(), "seed {seed}: {report:?}");
        assert!(distance(&solution.velocities, &expected.velocities) < 1e-7, "seed {seed}");
    }
}

#[test]
fn a_stack_carries_a_million_times_its_mass() {
    // 10⁶ kg on 1 kg on the floor, both falling at 1 m/s.
    let problem = Problem::lcp(&dmatrix![1.0, -1.0; -1.0, 1.0 + 1e-6], &[-1.0, 0.0]).unwrap();
    let (solution, _) = Lemke::new().solve(&problem, &TIGHT).unwrap();
    assert!(distance(&solution.impulses, &[1e6 + 1.0, 1e6]) < 1e-3);
}

#[test]
fn a_ray_stalls_and_a_large_problem_is_refused() {
    let problem = Problem::lcp(&dmatrix![-1.0], &[-1.0]).unwrap();
    assert_eq!(Lemke::new().solve(&problem, &TIGHT).unwrap().1.status, Status::Stalled);
    let large = tree(&mut Rng::with_seed(0), 200, |_| (Law::Equality, 5));
    assert!(matches!(Lemke::new().solve(&large, &TIGHT), Err(SolveError::Unsupported { .. })));
}
