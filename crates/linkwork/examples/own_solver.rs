//! A solver written outside the library: projected successive over-relaxation.
//!
//! `cargo run --release -p linkwork --example own_solver -- [PROBLEM_FILE]...`

use std::sync::Arc;

use linkwork::ProblemFile;
use linkwork::assembly::{MAX_GROUP_ROWS, Problem, Solution};
use linkwork::prelude::*;
use linkwork::solvers::{Report, Settings, SolveError, Workspace, check_conformance};

/// Gauss-Seidel whose steps are `factor` times as long.
#[derive(Clone, Copy)]
pub struct Sor {
    /// Between 0 and 2.
    pub factor: f64,
}

impl Solver for Sor {
    fn name(&self) -> &str {
        "sor"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(*self)
    }
}

impl Workspace for Sor {
    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        best: &mut Solution,
    ) -> Result<Report, SolveError> {
        let (mut current, mut least) = (best.clone(), problem.residual(best));
        let (mut sweeps, mut history) = (0, Vec::new());
        while least.value > settings.tolerance && sweeps < settings.iterations.unwrap_or(1000) {
            self.sweep(problem, &mut current);
            sweeps += 1;
            let residual = problem.residual(&current);
            history.extend(settings.history.then_some(residual.value));
            if residual.value < least.value {
                (*best, least) = (current.clone(), residual);
            }
        }
        let mut report = Report::new(least, settings.tolerance, sweeps);
        report.history = history;
        Ok(report)
    }
}

impl Sor {
    /// p ← project(p − ρ u) for each group in turn. One ρ for all of a group's rows keeps friction
    /// against the slip.
    fn sweep(&self, problem: &Problem, solution: &mut Solution) {
        for group in problem.groups() {
            let trace: f64 = problem.diagonal(group).iter().sum();
            let step = if trace > 0.0 { self.factor / trace } else { 1.0 };
            let (u, old) =
                (problem.row_velocities(group, solution), &solution.impulses[group.rows()]);
            let change = &mut [0.0; MAX_GROUP_ROWS][..old.len()];
            (0..old.len()).for_each(|k| change[k] = old[k] - step * u[k]);
            group.law().project(change);
            (0..old.len()).for_each(|k| change[k] -= old[k]);
            problem.apply(group, change, solution);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let solver = Sor { factor: 1.5 };
    println!("{}", check_conformance(&solver));

    let mut simulation = Simulation::new(&scenes::build("incline-35")?);
    simulation.set_solver(Arc::new(solver));
    println!("a step: {}", simulation.step()?.status);

    for path in std::env::args_os().skip(1) {
        let (_, report) = ProblemFile::load(&path)?.solve(&solver, &Settings::default())?;
        println!("{}: {} at {:.1e}", path.display(), report.status, report.residual.value);
    }
    Ok(())
}
