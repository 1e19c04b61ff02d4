//! Solves a few inequalities in the dense space where the joints are eliminated.

use std::cell::Cell;

use linkwork_assembly::{
    BodySystem, Group, Law, MAX_GROUP_ROWS, Problem, Residual, Solution, with_row_count,
};

use super::call::Call;
use super::iteration::Iteration;
use super::response::LOCKED_SHARE;
use crate::best::copy;
use crate::buffers::refill;
use crate::error::SolveError;
use crate::space::{Joints, SchurSpace};

/// The most rows for which the dense space pays: without joints, with any, and on a robot that has
/// as many rows in its joints. Dry friction and a bounded servo alone make two for each of those.
const MOST_ROWS: [usize; 3] = [18, 96, 256];
/// The most tiles of joints that count as a robot. Forming the dense matrix costs in proportion.
const ROBOT_TILES: usize = 200;

/// The groups that carry an impulse or have wanted one are *members*. The rest are only checked.
#[derive(Default)]
pub(super) struct WorkingSet {
    iteration: Iteration,
    space: SchurSpace,
    capacity: usize,
    jointed: bool,
    members: Vec<usize>,
    is_member: Vec<bool>,
    start: Solution,
    best: Solution,
    /// The bias at which the joints last measured `best`, if nothing has happened since; else empty.
    bias: Vec<f64>,
}

thread_local! {
    /// The memory that this thread used last. It is large, and holds nothing of lasting value.
    static SPARE: Cell<Option<Box<WorkingSet>>> = const { Cell::new(None) };
}

impl WorkingSet {
    /// This thread's spare memory, or new memory.
    pub fn borrow() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    /// Makes this the thread's spare memory.
    pub fn lend(self: Box<Self>) {
        _ = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    /// Starts on a new problem, with no members. If it has joints, they make this many tiles.
    pub fn reset(&mut self, problem: &Problem, system: &BodySystem, joint_tiles: Option<usize>) {
        self.jointed = joint_tiles.is_some();
        let most = match joint_tiles {
            None => MOST_ROWS[0],
            Some(tiles) if tiles > ROBOT_TILES => MOST_ROWS[1],
            Some(tiles) => (3 * tiles).clamp(MOST_ROWS[1], MOST_ROWS[2]),
        };
        self.capacity = most.min(problem.row_count());
        self.space.reset(self.capacity, system.masses().len());
        self.iteration.iterate.laws.clear();
        self.members.clear();
        self.bias.clear();
        refill(&mut self.is_member, problem.groups().len(), false);
    }

    /// Measures the joints by the change of bias alone, if this is the solution last returned.
    pub fn remeasure(
        &mut self,
        problem: &Problem,
        joints: &mut Joints,
        solution: &Solution,
    ) -> Option<f64> {
        let is_known = !self.bias.is_empty() && self.best == *solution;
        let value = is_known.then(|| joints.remeasure(problem.bias(), &self.bias));
        self.bias.clear();
        value
    }

    /// Solves the members with the joints, which have just been measured, until no other group
    /// objects. Returns `None`, leaving the best solution so far, if too many do.
    pub fn solve(
        &mut self,
        call: &mut Call,
        system: &BodySystem,
        joints: &mut Joints,
        solution: &mut Solution,
    ) -> Result<Option<Residual>, SolveError> {
        let (problem, settings) = (call.problem, call.settings);
        copy(solution, &mut self.start);
        let is_first = self.members.is_empty();
        if is_first && self.jointed {
            // Only once the joints hold is it clear which inequalities matter.
            joints.correct(problem, system, solution)?;
        }
        let (mut best, mut is_gaining, mut aim) = (f64::INFINITY, true, settings.target);
        for round in 0.. {
            let (known, steps) = (self.members.len(), call.iterations);
            if (is_first || round > 0) && !self.enlist(call, solution) {
                self.restore_best(call, best, solution);
                return Ok(None);
            }
            if known == self.members.len() && !is_gaining {
                break;
            }
            if !self.members.is_empty() || round > 0 {
                joints.factor(problem, system)?;
                self.extend(call, system, joints, known);
                let hold = is_first && round == 0;
                aim = self.iterate(call, system, joints, hold, solution)? + settings.target;
            }
            let mut residual = problem.inequality_residual(solution);
            if self.jointed {
                let of_joints = joints.measure(problem, system, solution);
                residual = if of_joints.value > residual.value { of_joints } else { residual };
            }
            if steps == call.iterations {
                call.record(problem.row_count(), residual.value);
            }
            if residual.value <= aim.min(settings.tolerance) {
                if self.jointed {
                    copy(solution, &mut self.best);
                    self.bias.extend_from_slice(problem.bias());
                }
                return Ok(Some(residual));
            }
            is_gaining = residual.value < 0.2 * best;
            if residual.value < best {
                best = residual.value;
                copy(solution, &mut self.best);
            }
            if call.is_exhausted() || !residual.value.is_finite() {
                break;
            }
        }
        Ok(Some(self.restore_best(call, best, solution)))
    }

    /// Restores the best iterate, whose residual is given, or the start if that was better.
    fn restore_best(&self, call: &Call, best: f64, solution: &mut Solution) -> Residual {
        let is_better = best < call.problem.residual(&self.start).value;
        copy(if is_better { &self.best } else { &self.start }, solution);
        call.problem.residual(solution)
    }

    /// Lists the groups that have become members. Returns whether they fit.
    fn enlist(&mut self, call: &Call, solution: &Solution) -> bool {
        let mut rows = self.space.len();
        for (index, group) in call.problem.groups().iter().enumerate() {
            let is_known = self.is_member[index] || matches!(group.law(), Law::Equality);
            if is_known || is_idle(call, group, solution) {
                continue;
            }
            rows += group.rows().len();
            if rows > self.capacity {
                return false;
            }
            self.is_member[index] = true;
            self.members.push(index);
        }
        true
    }

    /// Adds the members after the first `known` to the space.
    fn extend(&mut self, call: &Call, system: &BodySystem, joints: &Joints, known: usize) {
        let problem = call.problem;
        if known == self.members.len() {
            return;
        }
        let groups = self.members[known..].iter().map(|&index| &problem.groups()[index]);
        let mut first = self.space.len();
        groups.clone().for_each(|group| self.space.push(problem, system, group));
        self.space.couple(system, joints);
        self.iteration.iterate.factored = false;
        for group in groups {
            let (measure, mut scale) = (problem.diagonal(group), [0.0; MAX_GROUP_ROWS]);
            for k in 0..group.rows().len() {
                scale[k] = self.space.diagonal(first + k).max(LOCKED_SHARE * measure[k]);
            }
            self.iteration.iterate.laws.push(
                group.law(),
                &problem.compliance()[group.rows()],
                &scale,
                &measure,
            );
            first += group.rows().len();
        }
    }

    /// Solves the members and the joints, which either `hold` or have just been measured. Returns
    /// the members' residual.
    fn iterate(
        &mut self,
        call: &mut Call,
        system: &BodySystem,
        joints: &mut Joints,
        hold: bool,
        solution: &mut Solution,
    ) -> Result<f64, SolveError> {
        let groups = self.members.iter().map(|&index| &call.problem.groups()[index]);
        self.iteration.iterate.load(call.problem, groups.clone(), solution);
        if self.jointed {
            self.space.close_joints(joints, hold, &mut self.iteration.iterate.point.u);
        }
        let residual = self.iteration.run(&mut self.space, call)?;
        let mut rest = &mut self.iteration.iterate.point.p[..];
        for group in groups {
            with_row_count!(group.rows().len(), |N| {
                let Some((change, later)) = rest.split_first_chunk_mut::<N>() else { break };
                let old = &solution.impulses[group.rows().start..][..N];
                (0..N).for_each(|k| change[k] -= old[k]);
                if *change != [0.0; N] {
                    call.problem.apply(group, change, solution);
                }
                rest = later;
            });
        }
        if self.jointed {
            self.space.load_joints(
                joints,
                &self.iteration.iterate.point.p,
                call.problem,
                system,
                solution,
            );
        }
        Ok(residual)
    }
}

/// Whether a group has no impulse and wants none.
fn is_idle(call: &Call, group: &Group, solution: &Solution) -> bool {
    let impulses = &solution.impulses[group.rows()];
    if impulses.iter().any(|&p| p != 0.0) {
        return false;
    }
    let (u, slack) = (call.problem.row_velocities(group, solution), 0.5 * call.settings.target);
    match *group.law() {
        Law::Bounded { lower, upper } => u[..impulses.len()]
            .iter()
            .all(|&u| (lower == 0.0 && u >= -slack) || (upper == 0.0 && u <= slack)),
        Law::Cone { .. } => u[0] >= -slack,
        _ => false,
    }
}
