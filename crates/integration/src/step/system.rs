//! A problem, with its solution and where each of its groups came from.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use linkwork_assembly::{Form, Law, Problem, Solution, with_row_count};
use linkwork_solvers::{Report, Settings, SolveError, Solver, Status, Workspace};

use super::data::Data;
use super::jacobians::Rows;
use super::local_contact::LocalContact;
use super::source::Source;
use crate::span::{Runs, Span};
use crate::state::Cause;
use crate::{Error, GaveWay, Role};

pub(crate) struct System {
    pub problem: Problem,
    pub solution: Solution,
    /// One for each group.
    pub sources: Vec<Source>,
    /// The forces that went into v* and have no row.
    pub explicit: Vec<(Source, f64)>,
    /// Where the island's locked rows lie among the problem's.
    pub locked_rows: Runs,
    pub last_solve: Report,
    /// Never locked. It only lets threads read an island together.
    workspace: Mutex<Box<dyn Workspace>>,
}

fn unlocked(workspace: &mut Mutex<Box<dyn Workspace>>) -> &mut dyn Workspace {
    workspace.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut()
}

impl System {
    pub fn new(solver: &dyn Solver) -> Self {
        let (problem, solution, sources, explicit, locked_rows, last_solve) = Default::default();
        let workspace = Mutex::new(solver.workspace());
        Self { problem, solution, sources, explicit, locked_rows, last_solve, workspace }
    }

    pub fn clear(&mut self) {
        self.problem.clear();
        self.sources.clear();
        self.explicit.clear();
        self.locked_rows.clear();
    }

    /// Adds the first `N` of `rows` as a group, over those of their bodies that move.
    #[inline(always)]
    pub fn push<const N: usize>(
        &mut self,
        source: Source,
        law: Law,
        bias: [f64; N],
        compliance: [f64; N],
        rows: &Rows,
    ) -> Result<(), Error> {
        if let Source::Joint { first_row, locked, .. } = source {
            let own = Span::new(first_row as usize, locked as usize);
            self.locked_rows.push(own, self.problem.row_count());
        }
        let moving = self.problem.free_velocities().len() / 6;
        let blocks = rows.sized_blocks::<N>().filter(|(body, _)| *body < moving);

        self.problem.add_sized_group(law, bias, compliance, blocks)?;
        self.sources.push(source);
        Ok(())
    }

    /// Adds a group of one row.
    pub fn push_row(
        &mut self,
        source: Source,
        law: Law,
        bias: f64,
        compliance: f64,
        row: &Rows,
    ) -> Result<(), Error> {
        self.push(source, law, [bias], [compliance], row)
    }

    /// Adds the first `count` rows of the island's contact `local`.
    #[inline(always)]
    pub fn push_contact(
        &mut self,
        local: usize,
        contact: &LocalContact,
        count: usize,
        law: Law,
        [bias, compliance]: [&[f64; 6]; 2],
    ) -> Result<(), Error> {
        with_row_count!(count, |N| {
            let mut blocks = [[[0.0; 6]; N]; 2];
            contact.rows.jacobian(0, &contact.arms[0], &mut blocks[0]);
            contact.rows.jacobian(1, &contact.arms[1], &mut blocks[1]);
            let blocks = contact.bodies.iter().zip(&blocks).filter(|own| *own.0 != u32::MAX);
            let blocks = blocks.map(|(&body, block)| (body as usize, block));
            let first = |all: &[f64; 6]| std::array::from_fn::<_, N, _>(|k| all[k]);
            self.problem.add_sized_group(law, first(bias), first(compliance), blocks)?
        });
        self.sources.push(Source::Contact(local as u32));
        Ok(())
    }

    /// v* += M⁻¹ Jᵀ p for an impulse along one row.
    #[inline(always)]
    pub fn add_impulse(&mut self, row: &Rows, impulse: f64) {
        for (body, [entries]) in row.sized_blocks::<1>() {
            let Form::Bodies(bodies) = self.problem.form() else { return };
            let Some(mass) = bodies.masses().get(body) else { continue };
            let response = mass.response(entries);
            let velocity = &mut self.problem.free_velocities_mut()[6 * body..6 * body + 6];
            (0..6).for_each(|k| velocity[k] += impulse * response[k]);
        }
    }

    /// Readies the solver for the groups just added.
    pub fn prepare(&mut self, solver: &dyn Solver) -> Result<(), Error> {
        let mut laws = self.problem.groups().iter().map(|group| group.law());
        if self.problem.has_inequalities() && !laws.all(|law| solver.supports(law)) {
            let what = "this model's contacts, limits or bounded forces";
            return Err(SolveError::unsupported(solver.name(), what).into());
        }
        if !self.sources.is_empty() {
            unlocked(&mut self.workspace).prepare(&self.problem)?;
        }
        Ok(())
    }

    /// Says that no solve follows before the next [`prepare`](Self::prepare).
    pub fn release(&mut self) {
        unlocked(&mut self.workspace).release();
    }

    /// Starts the solution from no impulses.
    pub fn cold_start(&mut self) {
        self.solution.impulses.clear();
        self.problem.update_velocities(&mut self.solution);
    }

    /// Starts the solution from h times the forces last recorded.
    pub fn warm_start(&mut self, data: &Data, h: f64) {
        if data.solver.is_direct() && !self.problem.has_inequalities() {
            self.solution.impulses.clear();
            self.solution.impulses.resize(self.problem.row_count(), 0.0);
            self.solution.velocities.clear();
            return self.solution.velocities.extend_from_slice(self.problem.free_velocities());
        }
        self.take_last_forces(data, h);
        self.problem.update_velocities(&mut self.solution);
    }

    /// Sets the solution's impulses to h times the forces last recorded.
    pub fn take_last_forces(&mut self, data: &Data, h: f64) {
        let (now, problem, impulses) = (&data.now, &self.problem, &mut self.solution.impulses);
        impulses.clear();
        impulses.resize(problem.row_count(), 0.0);
        for (group, &source) in problem.groups().iter().zip(&self.sources) {
            let impulses = &mut impulses[group.rows()];
            match source {
                Source::Joint { joint, first_row, locked } => {
                    let locked = &now.row_forces[first_row as usize..][..locked as usize];
                    let states =
                        &now.coordinates[data.plan.joints[joint as usize].coordinates.range()];
                    let passive = states.iter().map(|state| &state.forces[Cause::Passive as usize]);
                    let forces = locked.iter().chain(passive);
                    impulses.iter_mut().zip(forces).for_each(|(p, f)| *p = h * f);
                }
                Source::Contact(k) => {
                    let forces = data.contacts[k as usize].last_forces();
                    impulses.iter_mut().zip(forces).for_each(|(p, f)| *p = h * f);
                }
                _ => impulses[0] = h * data.last_force(source),
            }
            group.law().project(impulses);
        }
    }

    /// Solves from the present solution, and counts the work in the step's report.
    #[inline]
    pub fn solve(&mut self, data: &mut Data, settings: &Settings) -> Result<Status, Error> {
        if self.sources.is_empty() {
            self.last_solve = Report::default();
            return Ok(self.status(data));
        }
        let Self { problem, solution, workspace, .. } = self;
        let mut settings = *settings;
        (settings.budget, settings.gives_way) = (Some(data.budget_left()), true);
        let report =
            unlocked(workspace).solve_with(data.team.as_deref(), problem, &settings, solution)?;
        let sizes = (solution.impulses.len(), solution.velocities.len());
        if sizes != (problem.row_count(), problem.free_velocities().len()) {
            let solver = format!("solver {:?}", data.solver.name());
            return Err(Error::invalid(solver, "changed the size of the solution"));
        }
        data.report.solves += 1;
        data.report.iterations += report.iterations;
        data.report.factorizations += report.factorizations;
        data.report.operations += report.operations;
        self.last_solve = report;
        Ok(self.status(data))
    }

    /// The last solve's status, judged by the step's tolerance and not the tighter one asked for.
    fn status(&self, data: &Data) -> Status {
        match self.last_solve.residual.value <= data.tolerance() {
            true => Status::Converged,
            false => self.last_solve.status.max(Status::IterationLimit),
        }
    }

    /// Puts the last solve's status and residual into the step's report.
    pub fn record_outcome(&self, data: &mut Data) {
        data.flag(self.status(data));
        let residual = self.last_solve.residual;
        let source = residual.worst_group.and_then(|group| self.sources.get(group));
        if residual.value > data.report.residual {
            data.report.worst_row = source.map(|&source| data.role(source, 0));
            data.report.residual = residual.value;
        }
        if let Some(&source) = source
            && self.last_solve.gave_way
            && residual.value > data.tolerance()
        {
            let (row, distance) = (data.role(source, 0), residual.value * data.options.timestep);
            data.report.include_give(GaveWay { row, distance });
        }
    }

    /// Replaces the island's forces with the solution's, λ = p / h.
    pub fn record_forces(&self, data: &mut Data, h: f64) {
        data.clear_forces();
        self.explicit.iter().for_each(|&(source, force)| data.record_force(source, force));
        self.add_forces(data, h);
    }

    /// Adds the solution's forces to those of locked and passive rows, and sets those of its others.
    pub fn add_forces(&self, data: &mut Data, h: f64) {
        let rate = 1.0 / h;
        for (own, rows) in self.locked_rows.iter() {
            let impulses = &self.solution.impulses[rows];
            data.now.row_forces[own].iter_mut().zip(impulses).for_each(|(f, p)| *f += p * rate);
        }
        if self.problem.row_count() == data.now.row_forces.len() && data.plan.locks.is_empty() {
            return;
        }
        for (group, &source) in self.problem.groups().iter().zip(&self.sources) {
            let impulses = &self.solution.impulses[group.rows()];
            match source {
                Source::Joint { joint, locked, .. } => {
                    let coordinates = data.plan.joints[joint as usize].coordinates.range();
                    for (k, impulse) in coordinates.zip(&impulses[locked as usize..]) {
                        data.record_force(
                            Source::Coordinate(k as u32, Cause::Passive),
                            impulse * rate,
                        );
                    }
                }
                Source::Contact(k) => data.contacts[k as usize].record(impulses, h),
                _ => data.record_force(source, impulses[0] * rate),
            }
        }
    }

    /// Each joint group's locked rows in the island, with their impulses.
    pub fn locked_impulses(&self) -> impl Iterator<Item = (Range<usize>, &[f64])> {
        self.problem.groups().iter().zip(&self.sources).filter_map(|(group, source)| {
            let Source::Joint { first_row, locked, .. } = *source else { return None };
            let impulses = &self.solution.impulses[group.rows().start..][..locked as usize];
            Some((first_row as usize..(first_row + locked) as usize, impulses))
        })
    }

    /// The role of every row.
    pub fn roles(&self, data: &Data) -> impl Iterator<Item = Role> {
        let groups = self.problem.groups().iter().zip(&self.sources);
        groups.flat_map(move |(group, &source)| {
            (0..group.rows().len()).map(move |row| data.role(source, row))
        })
    }
}
