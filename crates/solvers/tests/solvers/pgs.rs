use fastrand::Rng;
use linkwork_solvers::assembly::Problem;
use linkwork_solvers::{Pgs, Settings, SolveError, Solver, Status};

use crate::heap::allocations;
use crate::random::{any_law, dense_velocities, distance, joint, tree};

const TIGHT: Settings = Settings::with_tolerance(1e-11);

#[test]
fn converged_sweeps_match_a_dense_solve() {
    for seed in 0..20 {
        let problem = tree(&mut Rng::with_seed(seed), 8, joint);
        let (solution, report) = Pgs::with_sweeps(200_000).solve(&problem, &TIGHT).unwrap();
        assert!(report.converged(), "seed {seed}: {report:?}");
        assert!(distance(&solution.velocities, &dense_velocities(&problem)) < 1e-7, "seed {seed}");
    }
}

#[test]
fn bodies_and_their_explicit_matrix_give_the_same_impulses() {
    for seed in 0..20 {
        let problem = tree(&mut Rng::with_seed(seed), 12, any_law);
        let (w, q) = problem.condensed();
        let groups: Vec<_> = problem.groups().iter().map(|g| (*g.law(), g.rows().len())).collect();
        let explicit = Problem::explicit(w, &q, &groups).unwrap();
        let [a, b] =
            [&problem, &explicit].map(|p| Pgs::with_sweeps(9999).solve(p, &TIGHT).unwrap());
        assert!(a.1.converged() && b.1.converged(), "seed {seed}: {:?}", a.1);
        assert!(distance(&a.0.impulses, &b.0.impulses) < 1e-8, "seed {seed}");
    }
}

#[test]
fn too_few_sweeps_are_reported() {
    let problem = tree(&mut Rng::with_seed(1), 30, joint);
    let (_, report) = Pgs::with_sweeps(3).solve(&problem, &TIGHT).unwrap();
    assert_eq!((report.status, report.iterations), (Status::IterationLimit, 3));
}

#[test]
fn a_used_workspace_allocates_nothing() {
    let problem = tree(&mut Rng::with_seed(2), 30, any_law);
    let mut workspace = Pgs::new().workspace();
    let counts = [problem.cold_start(), problem.cold_start()].map(|mut solution| {
        allocations(|| {
            workspace.prepare(&problem).unwrap();
            workspace.solve(&problem, &TIGHT, &mut solution).unwrap();
        })
    });
    assert!(counts[0] > 0 && counts[1] == 0, "{counts:?}");
}

#[test]
fn misuse_is_an_error() {
    let [small, large] = [3, 5].map(|bodies| tree(&mut Rng::with_seed(3), bodies, joint));
    let mut workspace = Pgs::new().workspace();
    workspace.prepare(&small).unwrap();
    workspace.solve(&small, &TIGHT, &mut small.cold_start()).unwrap();
    for (problem, start) in [(&small, &large), (&large, &large)] {
        let result = workspace.solve(problem, &TIGHT, &mut start.cold_start());
        assert!(matches!(result, Err(SolveError::Usage(_))));
    }
    let error = Pgs::new().solve(&small, &Settings::with_tolerance(f64::NAN)).unwrap_err();
    assert!(error.to_string().contains("tolerance"));
}
