//! Every factorisation under every solver that factors.

use std::sync::Arc;

use fastrand::Rng;
use linkwork_solvers::assembly::nalgebra_sparse::{CscMatrix, pattern::SparsityPattern};
use linkwork_solvers::assembly::{Form, Law, Problem};
use linkwork_solvers::{
    Admm, Auto, Cholesky, Dense, Factorization, Factors, Newton, Pgs, Settings, SolveError, Solver,
    Tiles, built_in_factorizations, check_conformance, check_factorization,
};

use crate::random::{any_law, dense_velocities, distance, joint, tree};

/// The tile kernels through the public trait, with a fault after each solve.
struct Wrapped(fn(&mut [f64]));
struct WrappedFactors(fn(&mut [f64]), Box<dyn Factors>);

impl Factorization for Wrapped {
    fn name(&self) -> &str {
        "wrapped"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        Ok(Box::new(WrappedFactors(self.0, Tiles::new().analyse(pattern)?)))
    }
}

impl Factors for WrappedFactors {
    fn factor(&mut self, matrix: &CscMatrix<f64>, is_symmetric: bool) -> Result<(), SolveError> {
        self.1.factor(matrix, is_symmetric)
    }

    fn solve(&mut self, x: &mut [f64]) {
        self.1.solve(x);
        self.0(x);
    }
}

fn pairs(solvers: &[&dyn Solver]) -> Vec<Arc<dyn Solver>> {
    let mut all = built_in_factorizations();
    all.push(Arc::new(Wrapped(|_| ())));
    let with_all = |s: &&dyn Solver| -> Vec<_> {
        all.iter().map(|f| s.with_factorization(f.clone()).unwrap()).collect()
    };
    solvers.iter().flat_map(with_all).collect()
}

fn factoring() -> Vec<Arc<dyn Solver>> {
    pairs(&[&Cholesky::new(), &Newton::new(), &Admm::new(), &Auto::new()])
}

#[test]
fn every_back_end_conforms_alone_and_under_each_solver() {
    for factorization in built_in_factorizations() {
        let outcome = check_factorization(factorization.clone());
        assert!(
            outcome.is_ok() && outcome.skipped.is_empty(),
            "{}: {outcome}",
            factorization.name()
        );
    }
    for solver in factoring() {
        let outcome = check_conformance(&*solver);
        assert!(outcome.is_ok(), "{}: {outcome}", solver.name());
    }
}

#[test]
fn the_check_finds_a_sloppy_solve_and_a_panic() {
    let outcome = check_factorization(Arc::new(Wrapped(|x| x[0] = f64::from(x[0] as f32))));
    assert!(outcome.to_string().contains("backward error"), "{outcome}");
    let outcome = check_factorization(Arc::new(Wrapped(|x| assert!(x.len() < 50))));
    assert!(outcome.to_string().contains("panicked"), "{outcome}");
}

/// The problem with each group given twice, the copy asking for `disagreement` more.
fn doubled(problem: &Problem, disagreement: f64) -> Problem {
    let (mut both, Form::Bodies(system)) = (problem.clone(), problem.form()) else { panic!() };
    for group in problem.groups().iter().filter(|g| problem.compliance()[g.rows().start] == 0.0) {
        let bias: Vec<_> = problem.bias()[group.rows()].iter().map(|b| b + disagreement).collect();
        both.add_group(Law::Equality, &bias, &vec![0.0; bias.len()], system.blocks(group)).unwrap();
    }
    both
}

#[test]
fn redundant_rows_give_the_same_velocities_and_bounded_impulses() {
    let mut rng = Rng::with_seed(2);
    for disagreement in [0.0, 0.0, 1e-9, 1e-7] {
        let problem = tree(&mut rng, 12, joint);
        let (expected, both) = (dense_velocities(&problem), doubled(&problem, disagreement));
        let largest = |p: &[f64]| p.iter().fold(0.0, |most, p| p.abs().max(most));
        let load =
            largest(&Cholesky::new().solve(&problem, &Settings::default()).unwrap().0.impulses);
        for solver in factoring() {
            let settings = Settings::with_tolerance(1e-11 + 2.0 * disagreement);
            let (solution, report) = solver.solve(&both, &settings).unwrap();
            assert!(report.converged(), "{}: {report:?}", solver.name());
            assert!(distance(&solution.velocities, &expected) < 1e-9 + 100.0 * disagreement);
            assert!(largest(&solution.impulses) < 1.1 * load, "{}", solver.name());
        }
    }
}

#[test]
fn they_agree_on_every_law() {
    let mut rng = Rng::with_seed(3);
    let settings = Settings::with_tolerance(1e-10);
    for _ in 0..10 {
        let problem = tree(&mut rng, 10, any_law);
        let (expected, _) = Pgs::with_sweeps(100_000).solve(&problem, &settings).unwrap();
        for solver in pairs(&[&Newton::new(), &Admm::new(), &Auto::new()]) {
            let (solution, report) = solver.solve(&problem, &settings).unwrap();
            assert!(report.converged(), "{}: {report:?}", solver.name());
            assert!(
                distance(&solution.velocities, &expected.velocities) < 1e-6,
                "{}",
                solver.name()
            );
        }
    }
}

#[test]
fn only_auto_with_its_default_lets_a_tree_be_eliminated() {
    for solver in factoring() {
        assert_eq!(solver.allows_tree_elimination(), solver.name() == "auto", "{}", solver.name());
    }
}

#[test]
fn what_cannot_be_factored_is_an_error() {
    let error = Pgs::new().with_factorization(Arc::new(Dense::new())).err().unwrap();
    assert!(error.to_string().contains("pgs solver factors no matrix"), "{error}");
    let large = tree(&mut Rng::with_seed(4), 3000, |_| (Law::Equality, 3));
    let solver = Cholesky::new().with_factorization(Arc::new(Dense::new())).unwrap();
    let error = solver.solve(&large, &Settings::default()).unwrap_err();
    assert!(error.to_string().contains("at most 8192 rows"), "{error}");
}
