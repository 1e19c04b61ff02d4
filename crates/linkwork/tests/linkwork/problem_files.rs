//! Problems as files, and a solver written outside the library.

#[path = "../../examples/own_solver.rs"]
#[allow(dead_code)]
mod own_solver;

use std::path::Path;
use std::sync::Arc;

use linkwork::ProblemFile;
use linkwork::formats::{fclib, model};
use linkwork::prelude::*;
use linkwork::solvers::{Auto, Newton, Pgs, Settings, Status, check_conformance};
use own_solver::Sor;

const SOR: Sor = Sor { factor: 1.5 };

#[test]
fn the_outside_solver_is_short_and_conforms() {
    assert!(include_str!("../../examples/own_solver.rs").lines().count() < 100);
    let outcome = check_conformance(&SOR);
    assert!(outcome.is_ok() && outcome.skipped.is_empty(), "{outcome}");
}

#[test]
fn the_outside_solver_steps_a_simulation_and_solves_its_files() {
    let mut own = Simulation::new(&scenes::build("incline-35").unwrap());
    let mut built_in = own.clone();
    own.set_solver(Arc::new(SOR));
    for _ in 0..60 {
        assert!(own.step().unwrap().converged() && built_in.step().unwrap().converged());
    }
    let [found, expected] = [&own, &built_in].map(|run| run.energy().kinetic);
    assert!(expected > 0.0 && (found / expected - 1.0).abs() < 1e-3, "{found} {expected}");

    let (step, folder) = (own.last_problem().unwrap(), tempfile::tempdir().unwrap());
    let paths = ["own", "local", "global"].map(|name| folder.path().join(name));
    step.problem.save(&paths[0], None).unwrap();
    fclib::save_local(&step.problem, &paths[1]).unwrap();
    fclib::save_global(&step.problem, &paths[2]).unwrap();
    for (index, path) in paths.iter().enumerate() {
        let (file, settings) = (ProblemFile::load(path).unwrap(), Settings::with_tolerance(1e-8));
        let (solution, report) = file.solve(&SOR, &settings).unwrap();
        assert!(report.converged() && file.is_fclib == (index > 0), "{report:?}");
        assert!(fclib::error(&step.problem, &solution.impulses).unwrap() < 1e-6);
        let (_, report) = file.solve(&Pgs::with_sweeps(1), &settings).unwrap();
        assert_eq!(report.status, Status::IterationLimit);
    }
}

#[test]
fn a_scene_from_a_model_file_moves_to_the_same_bits() {
    for name in ["ragdoll", "fourbar", "heavy-stack"] {
        let original = scenes::build(name).unwrap();
        let copy = model::from_bytes(&model::to_bytes(&original).unwrap(), &mut ()).unwrap();
        let [first, second] = [original, copy].map(|model| {
            let mut simulation = Simulation::new(&model);
            (0..100).for_each(|_| _ = simulation.step().unwrap());
            simulation.state().to_bytes()
        });
        assert!(first == second, "{name}");
    }
}

#[test]
#[ignore = "reads the FCLIB problems below LINKWORK_SHARED"]
fn the_public_fclib_problems_are_solved_from_a_cold_start() {
    let folder =
        Path::new(&std::env::var_os("LINKWORK_SHARED").expect("LINKWORK_SHARED is not set"))
            .join("fclib");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == "hdf5")).collect();
    assert!(paths.len() >= 9);
    for path in paths {
        let file = ProblemFile::load(&path).unwrap();
        for solver in [&Auto::new() as &dyn Solver, &Newton::new()] {
            let (solution, report) = file.solve(solver, &Settings::with_tolerance(1e-8)).unwrap();
            let error = fclib::error(&file.problem, &solution.impulses).unwrap();
            assert!(report.converged() && error <= 1e-8, "{}: {error:e}", path.display());
        }
    }
}
