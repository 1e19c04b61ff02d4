//! Chooses the space for a problem, and moves solutions into and out of it.

use linkwork_assembly::{BodySystem, Form, Law, Problem, Residual, Solution};

use super::call::Call;
use super::full::Full;
use super::working_set::WorkingSet;
use crate::best::{expect_fit, not_prepared};
use crate::factorization::Backend;
use crate::solver::{expect_laws, is_coulomb_or_simpler};
use crate::space::Joints;
use crate::{Report, Settings, SolveError, Status, Workspace};

/// What has been built since the last `prepare`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Nothing,
    WorkingSet,
    Full,
}

/// The workspace of the three solvers that factor. Each space is allocated when first needed.
#[derive(Default)]
pub(crate) struct NewtonWorkspace {
    /// The rows, groups and velocities of the problem last prepared.
    shape: Option<[usize; 3]>,
    jointed: bool,
    sweeps_first: bool,
    stage: Stage,
    backend: Backend,
    joints: Joints,
    working_set: Option<Box<WorkingSet>>,
    full: Option<Box<Full>>,
}

fn shape(problem: &Problem) -> [usize; 3] {
    [problem.row_count(), problem.groups().len(), problem.free_velocities().len()]
}

impl Workspace for NewtonWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        (self.shape, self.stage) = (Some(shape(problem)), Stage::Nothing);
        self.jointed = problem.groups().iter().any(|group| matches!(group.law(), Law::Equality));
        self.joints.invalidate();
        if problem.has_inequalities() {
            expect_laws(self.name(), problem, is_coulomb_or_simpler)?;
        }
        Ok(())
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        if self.shape != Some(shape(problem)) {
            return Err(not_prepared());
        }
        expect_fit(problem, solution)?;
        settings.validate()?;
        let mut call = Call::new(problem, settings, self.jointed);
        let residual = match problem.form() {
            Form::Bodies(system) if !problem.has_inequalities() => {
                self.solve_joints(&mut call, system, solution)?
            }
            _ => self.solve_laws(&mut call, solution)?,
        };
        let mut report = Report::new(residual, settings.tolerance, call.iterations);
        if report.status == Status::IterationLimit && !call.is_exhausted() {
            report.status = Status::Stalled;
        }
        report.factorizations =
            call.factorizations + std::mem::take(&mut self.joints.factorizations);
        report.history = call.history;
        Ok(report)
    }

    fn release(&mut self) {
        self.stage = Stage::Nothing;
        if let Some(working_set) = self.working_set.take() {
            working_set.lend();
        }
    }
}

impl NewtonWorkspace {
    pub(crate) fn new(backend: &Backend) -> Self {
        Self { backend: backend.clone(), joints: Joints::new(backend), ..Self::default() }
    }

    /// A workspace that sweeps a pile before it factors.
    pub(crate) fn sweeping(backend: &Backend) -> Self {
        Self { sweeps_first: true, ..Self::new(backend) }
    }

    fn name(&self) -> &'static str {
        if self.sweeps_first { "auto" } else { "newton" }
    }

    /// A direct solve, refined while that pays.
    fn solve_joints(
        &mut self,
        call: &mut Call,
        system: &BodySystem,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        let (joints, problem, settings) = (&mut self.joints, call.problem, call.settings);
        let mut residual = joints.measure(problem, system, solution);
        while residual.value > settings.target && residual.value.is_finite() && !call.is_exhausted()
        {
            let before = residual.value;
            joints.correct(problem, system, solution)?;
            residual = joints.measure(problem, system, solution);
            if residual.value > before && residual.value.is_finite() {
                joints.undo(problem, system, solution);
                residual = joints.measure(problem, system, solution);
            }
            call.record(problem.row_count(), residual.value);
            if residual.value > 0.5 * before {
                break;
            }
        }
        Ok(residual)
    }

    fn solve_laws(
        &mut self,
        call: &mut Call,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        let (problem, settings) = (call.problem, call.settings);
        let Self { joints, stage, jointed, backend, .. } = self;
        let system = match problem.form() {
            Form::Bodies(system) if *stage != Stage::Full => Some(system),
            _ => None,
        };
        // The joints are the cheaper to measure, and usually show that there is work to do.
        let mut start = system.filter(|_| *jointed).map(|system| {
            let working_set = self.working_set.as_mut().filter(|_| *stage == Stage::WorkingSet);
            let known = working_set
                .and_then(|working_set| working_set.remeasure(problem, joints, solution));
            known.unwrap_or_else(|| joints.measure(problem, system, solution).value)
        });
        start = start
            .filter(|&value| value > settings.target && value.is_finite() && !call.is_exhausted());
        let start = match start {
            Some(value) => value,
            None => {
                let whole = problem.residual(solution);
                if whole.value <= settings.target || !whole.value.is_finite() || call.is_exhausted()
                {
                    return Ok(whole);
                }
                whole.value
            }
        };
        // The Schur complement is formed from the tiles of the joints' factors.
        let is_tiled = if *jointed { joints.is_tiled() } else { backend.is_built_in() };
        if let Some(system) = system.filter(|_| is_tiled) {
            let working_set = self.working_set.get_or_insert_with(WorkingSet::borrow);
            if std::mem::replace(stage, Stage::WorkingSet) == Stage::Nothing {
                working_set.reset(call, system);
            }
            if let Some(residual) = working_set.solve(call, system, joints, solution)? {
                return Ok(residual);
            }
        }
        let full = self.full.get_or_insert_with(|| Box::new(Full::new(backend)));
        if std::mem::replace(stage, Stage::Full) != Stage::Full {
            full.prepare(problem);
        }
        if self.sweeps_first && !call.jointed && start > 100.0 * settings.tolerance {
            return full.settle(call, solution);
        }
        full.solve(call, solution)
    }
}
