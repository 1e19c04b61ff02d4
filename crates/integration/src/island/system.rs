//! A problem under construction, with where each of its groups came from.

use std::ops::Range;

use linkwork_assembly::{Law, Problem, Solution};
use linkwork_math::Twist;
use linkwork_solvers::{SolveError, Solver, Workspace};

use super::Island;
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

    /// J v of each row, over the bodies in `bodies`.
    #[inline]
    pub fn rates(&self, velocities: &[Twist], bodies: Range<usize>) -> [f64; 6] {
        let mut rates = [0.0; 6];
        for (body, block) in self.blocks().filter(|(body, _)| bodies.contains(body)) {
            let v = <[f64; 6]>::from(velocities[body]);
            for (rate, j) in rates.iter_mut().zip(block) {
                *rate += (j[0] * v[0] + j[2] * v[2] + j[4] * v[4])
                    + (j[1] * v[1] + j[3] * v[3] + j[5] * v[5]);
            }
        }
        rates
    }
}

pub(super) struct System {
    pub problem: Problem,
    pub solution: Solution,
    /// One for each group.
    pub sources: Vec<Source>,
    pub workspace: Box<dyn Workspace>,
}

impl System {
    pub fn new(solver: &dyn Solver) -> Self {
        let (problem, solution, sources) = Default::default();
        Self { problem, solution, sources, workspace: solver.workspace() }
    }

    pub fn clear(&mut self) {
        self.problem.clear();
        self.sources.clear();
    }

    /// Adds a group over the moving bodies among those of `rows`.
    #[inline]
    pub fn push(
        &mut self,
        source: Source,
        law: Law,
        bias: &[f64],
        compliance: &[f64],
        rows: &Rows,
    ) -> Result<(), Error> {
        let moving = self.problem.free_velocities().len() / 6;
        self.problem.add_group(
            law,
            bias,
            compliance,
            rows.blocks().filter(|(body, _)| *body < moving),
        )?;
        self.sources.push(source);
        Ok(())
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
            self.workspace.prepare(&self.problem)?;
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
            parts.joints.handle(joint.index).coordinate(local - joint.coordinates.start)
        };
        match source {
            Source::Joint { joint, locked, .. } => {
                let joint = &self.plan.joints[joint as usize];
                match row.checked_sub(locked as usize) {
                    Some(k) => Role::Passive(coordinate(joint.coordinates.start + k)),
                    None => Role::Joint(parts.joints.handle(joint.index)),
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
