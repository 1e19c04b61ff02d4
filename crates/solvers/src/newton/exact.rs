//! Solves a problem as it is posed, in the cheapest space that will hold it.

use linkwork_assembly::{BodySystem, Form, Law, Problem, Residual, Solution};

use super::call::Call;
use super::full::Full;
use super::working_set::WorkingSet;
use crate::SolveError;
use crate::factorization::Backend;
use crate::space::Joints;

/// What has been built since the last `prepare`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Nothing,
    WorkingSet,
    Full,
}

/// Each space is allocated when first needed.
#[derive(Default)]
pub(super) struct Exact {
    /// Whether the problem has equalities.
    jointed: bool,
    sweeps_first: bool,
    stage: Stage,
    backend: Backend,
    pub joints: Joints,
    working_set: Option<Box<WorkingSet>>,
    full: Option<Box<Full>>,
}

impl Exact {
    /// With `sweeps_first`, a poor start on many rows gets sweeps before any factors.
    pub fn new(backend: &Backend, sweeps_first: bool) -> Self {
        Self {
            backend: backend.clone(),
            joints: Joints::new(backend),
            sweeps_first,
            ..Self::default()
        }
    }

    pub fn prepare(&mut self, problem: &Problem) {
        self.stage = Stage::Nothing;
        self.jointed = problem.groups().iter().any(|group| matches!(group.law(), Law::Equality));
        self.joints.invalidate();
    }

    pub fn release(&mut self) {
        self.stage = Stage::Nothing;
        if let Some(working_set) = self.working_set.take() {
            working_set.lend();
        }
    }

    /// Leaves the best solution found for the problem last prepared.
    pub fn solve(
        &mut self,
        call: &mut Call,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        let residual = match call.problem.form() {
            Form::Bodies(system) if !call.problem.has_inequalities() => {
                self.solve_joints(call, system, solution)
            }
            _ => self.solve_laws(call, solution),
        };
        call.factorizations += std::mem::take(&mut self.joints.factorizations);
        call.operations += std::mem::take(&mut self.joints.operations);
        residual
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
        while residual.value > settings.target
            && residual.value.is_finite()
            && !call.is_out_of_iterations()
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
                working_set.reset(problem, system, jointed.then(|| joints.size()));
            }
            if let Some(residual) = working_set.solve(call, system, joints, solution)? {
                return Ok(residual);
            }
        }
        let full = self.full.get_or_insert_with(|| Box::new(Full::new(backend)));
        if std::mem::replace(stage, Stage::Full) != Stage::Full {
            let mut is_redundant = false;
            if let (Form::Bodies(system), true) = (problem.form(), *jointed && is_tiled) {
                joints.factor(problem, system)?;
                is_redundant = joints.may_be_redundant();
            }
            full.prepare(problem, is_redundant || (*jointed && !is_tiled));
        }
        if self.sweeps_first {
            full.settle(call, start, solution)
        } else {
            full.solve(call, solution)
        }
    }
}
