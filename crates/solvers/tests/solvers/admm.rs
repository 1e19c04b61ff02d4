use fastrand::Rng;
use linkwork_solvers::{Admm, Pgs, Settings, Solver, check_conformance};

use crate::heap::allocations;
use crate::random::{any_law, distance, tree};

const TIGHT: Settings = Settings::with_tolerance(1e-10);

#[test]
fn admm_conforms() {
    let outcome = check_conformance(&Admm::new());
    assert!(outcome.is_ok() && outcome.skipped.is_empty(), "{outcome}");
}

#[test]
fn admm_agrees_with_converged_sweeps_under_every_law() {
    for seed in 0..20 {
        let problem = tree(&mut Rng::with_seed(seed), 12, any_law);
        let (solution, report) = Admm::new().solve(&problem, &TIGHT).unwrap();
        let (expected, _) = Pgs::with_sweeps(10_000).solve(&problem, &TIGHT).unwrap();
        assert!(report.converged(), "seed {seed}: {report:?}");
        assert!(distance(&solution.velocities, &expected.velocities) < 1e-7, "seed {seed}");
    }
}

#[test]
fn a_used_workspace_allocates_nothing() {
    let problem = tree(&mut Rng::with_seed(2), 30, any_law);
    let mut workspace = Admm::new().workspace();
    let counts = [(); 3].map(|()| {
        let mut solution = problem.cold_start();
        allocations(|| {
            workspace.prepare(&problem).unwrap();
            workspace.solve(&problem, &TIGHT, &mut solution).unwrap();
        })
    });
    assert!(counts[0] > 0 && counts[2] == 0, "{counts:?}");
}
