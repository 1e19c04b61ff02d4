//! Chooses the space for a problem, and moves solutions into and out of it.

use linkwork_assembly::{BodySystem, Form, Law, Problem, Residual, Solution};

use super::condensed::Condensed;
use super::full::Full;
use super::iteration::Progress;
use crate::iterate::{expect_fit, not_prepared};
use crate::space::Joints;
use crate::{Report, Settings, SolveError, Status, Workspace};

/// The default limit on iterations.
const ITERATIONS: usize = 1000;

/// What has been built since the last `prepare`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Nothing,
    Condensed,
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
    progress: Progress,
    joints: Joints,
    condensed: Option<Box<Condensed>>,
    full: Option<Box<Full>>,
}

/// What the stages of one solve share.
pub(super) struct Call<'a> {
    pub problem: &'a Problem,
    pub settings: &'a Settings,
    pub progress: &'a mut Progress,
    /// Whether the problem has equalities.
    pub jointed: bool,
}

fn shape(problem: &Problem) -> [usize; 3] {
    [problem.row_count(), problem.groups().len(), problem.free_velocities().len()]
}

impl Workspace for NewtonWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        (self.shape, self.stage) = (Some(shape(problem)), Stage::Nothing);
        self.jointed = problem.groups().iter().any(|group| matches!(group.law(), Law::Equality));
        self.joints.invalidate();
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
        let settings = &Settings { target: settings.target.min(settings.tolerance), ..*settings };
        self.progress =
            Progress { limit: settings.iterations.unwrap_or(ITERATIONS), ..Progress::default() };
        let residual = match problem.form() {
            Form::Bodies(system) if !problem.has_inequalities() => {
                self.solve_joints(problem, system, settings, solution)
            }
            _ => self.solve_laws(problem, settings, solution)?,
        };
        let mut report = Report::new(residual, settings.tolerance, self.progress.iterations);
        if report.status == Status::IterationLimit && !self.progress.exhausted() {
            report.status = Status::Stalled;
        }
        report.factorizations =
            self.progress.factorizations + std::mem::take(&mut self.joints.factorizations);
        report.history = std::mem::take(&mut self.progress.history);
        Ok(report)
    }

    fn release(&mut self) {
        self.stage = Stage::Nothing;
        if let Some(condensed) = self.condensed.take() {
            condensed.lend();
        }
    }
}

impl NewtonWorkspace {
    /// A workspace that sweeps a pile without joints before it factors.
    pub(crate) fn sweeping() -> Self {
        Self { sweeps_first: true, ..Self::default() }
    }

    /// A direct solve, refined while that pays.
    fn solve_joints(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Residual {
        let Self { joints, progress, .. } = self;
        let mut residual = joints.measure(problem, system, solution);
        while residual.value > settings.target
            && residual.value.is_finite()
            && !progress.exhausted()
        {
            let before = residual.value;
            joints.correct(problem, system, solution);
            residual = joints.measure(problem, system, solution);
            if residual.value > before && residual.value.is_finite() {
                joints.undo(problem, system, solution);
                residual = joints.measure(problem, system, solution);
            }
            progress.record(settings, residual.value);
            if residual.value > 0.5 * before {
                break;
            }
        }
        residual
    }

    fn solve_laws(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        let Self { joints, progress, stage, jointed, .. } = self;
        let system = match problem.form() {
            Form::Bodies(system) if *stage != Stage::Full => Some(system),
            _ => None,
        };
        // The joints are the cheaper to measure, and usually show that there is work to do.
        let mut start = system.filter(|_| *jointed).map(|system| {
            let condensed = self.condensed.as_mut().filter(|_| *stage == Stage::Condensed);
            let known =
                condensed.and_then(|condensed| condensed.remeasure(problem, joints, solution));
            known.unwrap_or_else(|| joints.measure(problem, system, solution).value)
        });
        start = start
            .filter(|&value| value > settings.target && value.is_finite() && !progress.exhausted());
        let start = match start {
            Some(value) => value,
            None => {
                let whole = problem.residual(solution);
                if whole.value <= settings.target
                    || !whole.value.is_finite()
                    || progress.exhausted()
                {
                    return Ok(whole);
                }
                whole.value
            }
        };
        let mut call = Call { problem, settings, progress, jointed: *jointed };
        if let Some(system) = system {
            let condensed = self.condensed.get_or_insert_with(Condensed::borrow);
            if std::mem::replace(stage, Stage::Condensed) == Stage::Nothing {
                condensed.reset(&call, system);
            }
            if let Some(residual) = condensed.solve(&mut call, system, joints, solution) {
                return Ok(residual);
            }
        }
        let full = self.full.get_or_insert_default();
        if std::mem::replace(stage, Stage::Full) != Stage::Full {
            full.prepare(problem);
        }
        if self.sweeps_first && !call.jointed && start > 100.0 * settings.tolerance {
            return full.settle(&mut call, solution);
        }
        Ok(full.solve(&mut call, solution))
    }
}
