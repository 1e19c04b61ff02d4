//! The workspace of `auto`, `newton` and `cholesky`: an exact solve, and a soft one if that fails.

use linkwork_assembly::{Problem, Residual, Solution};

use super::call::Call;
use super::exact::Exact;
use super::soft::Softened;
use crate::best::{copy, expect_fit, not_prepared};
use crate::factorization::Backend;
use crate::solver::{expect_laws, is_coulomb_or_simpler};
use crate::{Report, Settings, SolveError, Status, Team, Workspace};

/// A solve that ends within this factor of its tolerance is not worth softening.
const NEARLY: f64 = 10.0;
/// An unconverged iterate is kept if its residual is this much below the soft answer's, or if it is
/// below at all and its impulses are not this much greater.
const MARGIN: f64 = 10.0;
/// With greater impulses than that it is a jam, and is not kept if it throws a body this much faster.
const THROWN: f64 = 2.0;

pub(crate) struct NewtonWorkspace {
    name: &'static str,
    /// The rows, groups and velocities of the problem last prepared.
    shape: Option<[usize; 3]>,
    exact: Exact,
    softened: Option<Box<Softened>>,
    /// Whether that problem has given way. Its later right-hand sides then do so at once.
    is_soft: bool,
}

fn shape(problem: &Problem) -> [usize; 3] {
    [problem.row_count(), problem.groups().len(), problem.free_velocities().len()]
}

impl NewtonWorkspace {
    pub(crate) fn new(backend: &Backend) -> Self {
        let exact = Exact::new(backend, false);
        Self { name: "newton", shape: None, exact, softened: None, is_soft: false }
    }

    /// A workspace that sweeps a pile before it factors.
    pub(crate) fn sweeping(backend: &Backend) -> Self {
        Self { name: "auto", exact: Exact::new(backend, true), ..Self::new(backend) }
    }

    /// Replaces an unconverged solution, whose residual is given, by the soft one if that is sounder.
    #[cold]
    fn give_way(
        &mut self,
        call: &mut Call,
        solution: &mut Solution,
        hard: Residual,
    ) -> Result<Residual, SolveError> {
        let (softened, problem) = (self.softened.get_or_insert_default(), call.problem);
        if !softened.prepare(problem, &mut self.exact)? {
            return Ok(hard);
        }
        let mut candidate = problem.cold_start();
        softened.solve(call, &mut self.exact, &mut candidate)?;
        let soft = problem.residual(&candidate);
        let is_moderate =
            softened.size(&solution.impulses) <= MARGIN * softened.size(&candidate.impulses);
        let fastest = |own: &Solution| own.velocities.iter().fold(0.0, |most, v| v.abs().max(most));
        let is_calm = fastest(solution) <= THROWN * fastest(&candidate);
        if is_moderate && hard.value < soft.value || is_calm && MARGIN * hard.value < soft.value {
            self.exact.prepare(problem);
            return Ok(hard);
        }
        copy(&candidate, solution);
        self.is_soft = true;
        Ok(soft)
    }
}

impl Workspace for NewtonWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        if problem.has_inequalities() {
            expect_laws(self.name, problem, is_coulomb_or_simpler)?;
        }
        (self.shape, self.is_soft) = (Some(shape(problem)), false);
        self.exact.prepare(problem);
        Ok(())
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        self.solve_with(None, problem, settings, solution)
    }

    fn solve_with(
        &mut self,
        team: Option<&dyn Team>,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        if self.shape != Some(shape(problem)) {
            return Err(not_prepared());
        }
        expect_fit(problem, solution)?;
        settings.validate()?;
        if self.is_soft && !settings.gives_way {
            self.prepare(problem)?;
        }
        let (mut call, mut is_cut_short) = (Call::new(problem, settings, team), false);
        let residual = if let (Some(softened), true) = (&mut self.softened, self.is_soft) {
            softened.solve(&mut call, &mut self.exact, solution)?;
            problem.residual(solution)
        } else {
            let hard = self.exact.solve(&mut call, solution)?;
            is_cut_short = call.is_exhausted();
            // A caller who limits the iterations gets no more than those.
            let is_limited = settings.iterations.is_some() && call.is_out_of_iterations();
            let has_failed = hard.value > NEARLY * settings.tolerance && hard.value.is_finite();
            if has_failed && settings.gives_way && !is_limited {
                self.give_way(&mut call, solution, hard)?
            } else {
                hard
            }
        };
        let mut report = Report::new(residual, settings.tolerance, call.iterations);
        if report.status == Status::IterationLimit && !is_cut_short {
            report.status = Status::Stalled;
        }
        (report.factorizations, report.operations) = (call.factorizations, call.operations);
        (report.gave_way, report.history) = (self.is_soft && !report.converged(), call.history);
        Ok(report)
    }

    fn release(&mut self) {
        self.exact.release();
    }
}
