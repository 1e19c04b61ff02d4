//! Chooses the space for a problem, and moves solutions into and out of it.

use linkwork_assembly::{BodySystem, Form, Law, MAX_GROUP_ROWS, Problem, Residual, Solution};

use super::iteration::{Iteration, Progress};
use crate::iterate::{expect_fit, not_prepared};
use crate::linear::refill;
use crate::space::{BodySpace, ImpulseSpace, Joints, ReducedSpace};
use crate::{Report, Settings, SolveError, Status, Workspace};

/// The default limit on Newton steps.
const ITERATIONS: usize = 500;
/// The most inequality rows in the dense space, with joints and without.
const REDUCED_ROWS: [usize; 2] = [96, 18];
/// A row that joints lock has no response of its own, so it keeps this share of its free one.
const LOCKED_SHARE: f64 = 1e-4;

/// What has been built since the last `prepare`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Nothing,
    Reduced,
    Full,
}

/// The workspace of the three solvers that factor.
#[derive(Default)]
pub(crate) struct NewtonWorkspace {
    /// The rows, groups and velocities of the problem last prepared.
    shape: Option<[usize; 3]>,
    stage: Stage,
    progress: Progress,
    joints: Joints,
    contacts: Option<Box<Contacts>>,
}

/// All that a problem of rigid bodies and equalities can do without.
#[derive(Default)]
struct Contacts {
    iteration: Iteration,
    reduced: ReducedSpace,
    bodies: BodySpace,
    impulses: ImpulseSpace,
    /// The groups of the reduced space in its order, and whether each group is one of them.
    members: Vec<usize>,
    is_member: Vec<bool>,
    best: Solution,
}

fn shape(problem: &Problem) -> [usize; 3] {
    [problem.row_count(), problem.groups().len(), problem.free_velocities().len()]
}

impl Workspace for NewtonWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        (self.shape, self.stage) = (Some(shape(problem)), Stage::Nothing);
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
        check_call(problem, settings, solution)?;
        let settings = &Settings { target: settings.target.min(settings.tolerance), ..*settings };
        self.progress =
            Progress { limit: settings.iterations.unwrap_or(ITERATIONS), ..Progress::default() };
        let residual = match problem.form() {
            Form::Bodies(system) if !problem.has_inequalities() => {
                self.solve_joints(problem, system, settings, solution)
            }
            _ => self.solve_laws(problem, settings, solution),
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
}

fn check_call(
    problem: &Problem,
    settings: &Settings,
    solution: &Solution,
) -> Result<(), SolveError> {
    expect_fit(problem, solution)?;
    if settings.tolerance.is_nan() || settings.tolerance < 0.0 {
        return Err(SolveError::Usage(format!("the tolerance is {}", settings.tolerance)));
    }
    Ok(())
}

impl NewtonWorkspace {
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
                joints.undo(system, solution);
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
    ) -> Residual {
        let start = problem.residual(solution);
        if start.value <= settings.target || !start.value.is_finite() || self.progress.exhausted() {
            return start;
        }
        let Self { joints, progress, stage, contacts, .. } = self;
        let contacts = contacts.get_or_insert_default();
        let mut call = Call { problem, settings, progress, stage };
        if let Form::Bodies(system) = problem.form()
            && *call.stage != Stage::Full
            && let Some(residual) =
                contacts.solve_reduced(&mut call, system, joints, start, solution)
        {
            return residual;
        }
        contacts.solve_full(&mut call, solution);
        problem.residual(solution)
    }
}

struct Call<'a> {
    problem: &'a Problem,
    settings: &'a Settings,
    progress: &'a mut Progress,
    stage: &'a mut Stage,
}

fn copy_solution(to: &mut Solution, from: &Solution) {
    to.impulses.clone_from(&from.impulses);
    to.velocities.clone_from(&from.velocities);
}

impl Contacts {
    /// Alternates between the joints and the inequalities that matter, which feel the joints
    /// exactly. Returns `None`, with the best solution so far, if there are too many of those.
    fn solve_reduced(
        &mut self,
        call: &mut Call,
        system: &BodySystem,
        joints: &mut Joints,
        mut best: Residual,
        solution: &mut Solution,
    ) -> Option<Residual> {
        let (problem, settings) = (call.problem, call.settings);
        let jointed = problem.groups().iter().any(|group| matches!(group.law(), Law::Equality));
        let capacity = REDUCED_ROWS[usize::from(!jointed)].min(problem.row_count());
        if std::mem::replace(call.stage, Stage::Reduced) == Stage::Nothing {
            self.reduced.reset(capacity, system.masses().len());
            self.iteration.laws.clear();
            self.members.clear();
            refill(&mut self.is_member, problem.groups().len(), false);
        }
        copy_solution(&mut self.best, solution);
        let mut last = f64::INFINITY;
        for round in 0.. {
            if jointed && joints.measure(problem, system, solution).value > 0.1 * settings.target {
                joints.correct(problem, system, solution);
            }
            let residual = problem.residual(solution);
            if round == 0 {
                call.progress.record(settings, residual.value);
            }
            if residual.value <= settings.target {
                return Some(residual);
            }
            if residual.value < best.value {
                best = residual;
                copy_solution(&mut self.best, solution);
            }
            let known = self.members.len();
            if !self.enlist(call, capacity, solution) {
                copy_solution(solution, &self.best);
                return None;
            }
            let stuck = known == self.members.len()
                && (residual.value > 0.2 * last
                    || residual.value <= settings.tolerance && round > 0);
            if stuck || call.progress.exhausted() || !residual.value.is_finite() {
                break;
            }
            last = residual.value;
            self.extend_reduced(problem, system, joints, known);
            self.iterate_reduced(call, solution);
        }
        copy_solution(solution, &self.best);
        Some(best)
    }

    /// Lists the groups that carry an impulse or want one. Returns whether they fit.
    fn enlist(&mut self, call: &Call, capacity: usize, solution: &Solution) -> bool {
        let mut rows = self.reduced.len();
        for (index, group) in call.problem.groups().iter().enumerate() {
            if self.is_member[index] || matches!(group.law(), Law::Equality) {
                continue;
            }
            let (len, impulses) = (group.rows().len(), &solution.impulses[group.rows()]);
            let unilateral = matches!(group.law(), Law::Cone { .. })
                || (*group.law() == Law::UNILATERAL && len == 1);
            if unilateral
                && impulses.iter().all(|&p| p == 0.0)
                && call.problem.row_velocities(group, solution)[0] >= -0.5 * call.settings.target
            {
                continue;
            }
            rows += len;
            if rows > capacity {
                return false;
            }
            self.is_member[index] = true;
            self.members.push(index);
        }
        true
    }

    fn extend_reduced(
        &mut self,
        problem: &Problem,
        system: &BodySystem,
        joints: &mut Joints,
        known: usize,
    ) {
        joints.factor(problem, system);
        for group in self.members[known..].iter().map(|&index| &problem.groups()[index]) {
            let (first, measure) = (self.reduced.len(), problem.diagonal(group));
            self.reduced.push(problem, system, joints, group);
            let mut scale = [0.0; MAX_GROUP_ROWS];
            for k in 0..group.rows().len() {
                scale[k] = self.reduced.diagonal(first + k).max(LOCKED_SHARE * measure[k]);
            }
            self.iteration.laws.push(
                group.law(),
                &problem.compliance()[group.rows()],
                &scale,
                &measure,
            );
            self.iteration.factored = false;
        }
    }

    fn iterate_reduced(&mut self, call: &mut Call, solution: &mut Solution) {
        let groups = self.members.iter().map(|&index| &call.problem.groups()[index]);
        self.iteration.load(call.problem, groups.clone(), solution);
        self.iteration.point.v.clear();
        self.iteration.run(&mut self.reduced, call.settings, call.progress);
        let mut impulses = self.iteration.point.p.iter();
        for group in groups {
            let mut change = [0.0; MAX_GROUP_ROWS];
            let old = &solution.impulses[group.rows()];
            change
                .iter_mut()
                .zip(old)
                .zip(&mut impulses)
                .for_each(|((dp, old), new)| *dp = new - old);
            if change != [0.0; MAX_GROUP_ROWS] {
                call.problem.apply(group, &change[..group.rows().len()], solution);
            }
        }
    }

    /// Iterates on all the rows at once.
    fn solve_full(&mut self, call: &mut Call, solution: &mut Solution) {
        let Self { iteration, bodies, impulses, .. } = self;
        let problem = call.problem;
        if std::mem::replace(call.stage, Stage::Full) != Stage::Full {
            iteration.laws.clear();
            iteration.factored = false;
            for group in problem.groups() {
                let diagonal = problem.diagonal(group);
                iteration.laws.push(
                    group.law(),
                    &problem.compliance()[group.rows()],
                    &diagonal,
                    &diagonal,
                );
            }
            match problem.form() {
                Form::Bodies(system) => bodies.load(problem, system),
                _ => impulses.load(problem),
            }
        }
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
    }
}
