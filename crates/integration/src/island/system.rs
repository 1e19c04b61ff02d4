//! A problem under construction, with where each of its groups came from.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use linkwork_assembly::{Form, Law, Problem, Solution};
use linkwork_math::Twist;
use linkwork_solvers::{Report, Settings, SolveError, Solver, Workspace};

use super::Island;
use crate::span::{Runs, Span};
use crate::state::Part;
use crate::{Error, Role};

/// Where a group of rows came from, in the island's indices.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// `locked` rows of a joint from `first_row` on. Any further rows are the passive ones of all
    /// its coordinates, packed into the same group to save the solver a block.
    Joint {
        joint: u32,
        first_row: u32,
        locked: u32,
    },
    Coordinate(u32, Part),
    Actuator(u32),
    Contact(u32),
}

/// Some rows of one joint's Jacobian.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    /// The joint's bodies.
    pub slots: &'a [u32],
    /// `stride` rows for each of them.
    pub entries: &'a [[f64; 6]],
    pub stride: usize,
    pub rows: Range<usize>,
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &'a [[f64; 6]])> + use<'a> {
        let Self { slots, entries, stride, rows } = self.clone();
        let block = move |slot: usize| &entries[slot * stride + rows.start..][..rows.len()];
        slots.iter().enumerate().map(move |(slot, &body)| (body as usize, block(slot)))
    }

    /// The blocks of the first `N` rows.
    #[inline(always)]
    fn sized_blocks<const N: usize>(
        &self,
    ) -> impl Iterator<Item = (usize, &'a [[f64; 6]; N])> + use<'a, N> {
        let Self { slots, entries, stride, rows } = self.clone();
        let block = move |slot: usize| &entries[slot * stride + rows.start..][..N].as_chunks().0[0];
        slots.iter().enumerate().map(move |(slot, &body)| (body as usize, block(slot)))
    }

    /// J v of the first `N` rows, over the bodies that have a velocity in the list.
    #[inline(always)]
    pub fn rates<const N: usize>(&self, velocities: &[Twist]) -> [f64; N] {
        self.rates_from::<N>(velocities, 0)
    }

    /// The same without the bodies before `first`.
    #[inline(always)]
    pub fn rates_from<const N: usize>(&self, velocities: &[Twist], first: usize) -> [f64; N] {
        // Even and odd terms apart, which is the order of two-lane vector instructions.
        let mut sums = [[0.0; 2]; N];
        for (body, block) in self.sized_blocks::<N>() {
            let Some(&v) = velocities.get(body).filter(|_| body >= first) else { continue };
            let v = <[f64; 6]>::from(v);
            for (sum, j) in sums.iter_mut().zip(block) {
                for k in 0..2 {
                    sum[k] += j[k] * v[k] + j[k + 2] * v[k + 2] + j[k + 4] * v[k + 4];
                }
            }
        }
        std::array::from_fn(|row| sums[row][0] + sums[row][1])
    }
}

pub(super) struct System {
    pub problem: Problem,
    pub solution: Solution,
    /// One for each group.
    pub sources: Vec<Source>,
    /// Where the island's locked rows lie among the problem's.
    pub locked_rows: Runs,
    /// Never locked. It only lets threads read an island together.
    workspace: Mutex<Box<dyn Workspace>>,
}

impl System {
    pub fn new(solver: &dyn Solver) -> Self {
        let (problem, solution, sources, locked_rows) = Default::default();
        Self { problem, solution, sources, locked_rows, workspace: Mutex::new(solver.workspace()) }
    }

    /// The workspace, with what it works on.
    #[inline]
    fn parts(&mut self) -> (&mut dyn Workspace, &Problem, &mut Solution) {
        let workspace = self.workspace.get_mut().unwrap_or_else(PoisonError::into_inner);
        (workspace.as_mut(), &self.problem, &mut self.solution)
    }

    #[inline]
    pub fn solve(&mut self, settings: &Settings) -> Result<Report, SolveError> {
        let (workspace, problem, solution) = self.parts();
        workspace.solve(problem, settings, solution)
    }

    /// Says that no solve follows before the next [`prepare`](Self::prepare).
    pub fn release(&mut self) {
        self.parts().0.release();
    }

    pub fn clear(&mut self) {
        self.problem.clear();
        self.sources.clear();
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
            return Err(SolveError::unsupported(
                solver.name(),
                "this model's contacts, limits or bounded forces",
            )
            .into());
        }
        if !self.sources.is_empty() {
            let (workspace, problem, _) = self.parts();
            workspace.prepare(problem)?;
        }
        Ok(())
    }
}

impl Island {
    /// The role of row `row` of a group.
    pub(super) fn role(&self, source: Source, row: usize) -> Role {
        let parts = self.model.parts();
        let coordinate = |local: usize| {
            let joint = &self.plan.joints[self.plan.coordinates[local].joint];
            parts.joints.handle(joint.index as usize).coordinate(local - joint.coordinates.start())
        };
        match source {
            Source::Joint { joint, locked, .. } => {
                let joint = &self.plan.joints[joint as usize];
                match row.checked_sub(locked as usize) {
                    Some(k) => Role::Passive(coordinate(joint.coordinates.start() + k)),
                    None => Role::Joint(parts.joints.handle(joint.index as usize)),
                }
            }
            Source::Coordinate(local, part) => {
                let role = match part {
                    Part::Passive => Role::Passive,
                    Part::Drive => Role::Drive,
                    Part::Friction => Role::Friction,
                    Part::LowerStop | Part::UpperStop => Role::Limit,
                };
                role(coordinate(local as usize))
            }
            Source::Actuator(local) => {
                Role::Actuator(parts.actuators.handle(self.plan.actuators[local as usize].index))
            }
            Source::Contact(local) => Role::Contact(self.contacts[local as usize].colliders),
        }
    }

    /// The role of every row of the problem.
    pub(crate) fn roles(&self) -> impl Iterator<Item = Role> {
        let groups = self.system.problem.groups().iter().zip(&self.system.sources);
        groups.flat_map(move |(group, &source)| {
            (0..group.rows().len()).map(move |row| self.role(source, row))
        })
    }
}
