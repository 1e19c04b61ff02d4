//! Newton steps on all the rows of a problem.

use linkwork_assembly::{Form, Problem, Residual, Solution};

use super::iteration::Iteration;
use super::workspace::Call;
use crate::pgs::Sweeper;
use crate::space::{BodySpace, ImpulseSpace};
use crate::{Settings, SolveError};

/// The sweeps that precede Newton steps on a pile, which together cost about three of those.
const SWEEPS: usize = 48;

/// Iterates on all the rows at once, with sparse factors.
#[derive(Default)]
pub(super) struct Full {
    iteration: Iteration,
    bodies: BodySpace,
    impulses: ImpulseSpace,
    sweeper: Sweeper,
}

impl Full {
    pub fn load(&mut self, problem: &Problem) {
        self.iteration.laws.clear();
        self.iteration.factored = false;
        for group in problem.groups() {
            let (diagonal, compliance) =
                (problem.diagonal(group), &problem.compliance()[group.rows()]);
            self.iteration.laws.push(group.law(), compliance, &diagonal, &diagonal);
        }
        match problem.form() {
            Form::Bodies(system) => self.bodies.load(problem, system),
            _ => self.impulses.load(problem),
        }
        self.sweeper.prepare(problem);
    }

    /// Sweeps settle what is local, such as a new contact. They count as one iteration.
    pub fn sweep(&mut self, call: &mut Call, solution: &mut Solution) -> Result<(), SolveError> {
        let settings = Settings { history: false, ..*call.settings };
        let report = self.sweeper.run(call.problem, &settings, solution, SWEEPS, false)?;
        call.progress.record(call.settings, report.residual.value);
        Ok(())
    }

    pub fn solve(&mut self, call: &mut Call, solution: &mut Solution) -> Residual {
        let (Self { iteration, bodies, impulses, .. }, problem) = (self, call.problem);
        iteration.load(problem, problem.groups().iter(), solution);
        iteration.point.v.clone_from(&solution.velocities);
        match problem.form() {
            Form::Bodies(system) => {
                iteration.run(&mut bodies.of(problem, system), call.settings, call.progress)
            }
            _ => iteration.run(&mut impulses.of(problem), call.settings, call.progress),
        };
        solution.impulses.copy_from_slice(&iteration.point.p);
        solution.velocities.copy_from_slice(&iteration.point.v);
        problem.residual(solution)
    }
}
