//! The matrices of the present state, and the problem of the last step.

use linkwork_assembly::{Form, Problem, Solution};
use linkwork_math::{Mat3, Twist, Vec3, Wrench, cross_matrix};
use nalgebra_sparse::{CooMatrix, CscMatrix};

use super::Simulation;
use crate::error::finite;
use crate::step::data::Data;
use crate::step::system::System;
use crate::{BodyId, Error, Role};

/// A problem, with what its rows and columns stand for. The problem exports M, J and J M⁻¹ Jᵀ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Linearization {
    /// The problem.
    pub problem: Problem,
    /// The last step's solution, or a cold start.
    pub solution: Solution,
    /// The role of each row.
    pub rows: Vec<Role>,
    /// The moving bodies: the k-th has columns 6k to 6k + 5, for (v, ω) of its centre of mass.
    pub bodies: Vec<BodyId>,
}

/// How freely a mechanism can move in its present pose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mobility {
    /// The number of independent velocities.
    pub freedoms: usize,
    /// The number of rows that joints lock.
    pub rows: usize,
    /// How many of those follow from the others.
    pub redundant_rows: usize,
}

impl Simulation {
    /// M and J at the present pose, with the rows that joints lock and those of armature.
    pub fn linearize(&self) -> Result<Linearization, Error> {
        let mut linearization = self.project(|projection, data| {
            projection.pose_velocities(data)?;
            self.merge(&[(data, &projection.system)])
        })?;
        linearization.solution = linearization.problem.cold_start();
        Ok(linearization)
    }

    /// The problem that the last step ended on, all islands together, with its solution. There is
    /// none before the first step, after a failed one, or after
    /// the state, the model or the settings were replaced.
    pub fn last_problem(&self) -> Result<Linearization, Error> {
        if !self.partition.has_step {
            return Err(Error::invalid(
                "last problem",
                "no step was taken since the state or the settings were set",
            ));
        }
        let awake = self.partition.slots.iter().filter(|slot| !slot.is_asleep);
        let swept = awake.clone().map(|slot| slot.island.swept_problem());
        let swept = swept.collect::<Result<Vec<_>, _>>()?;
        let posed = awake.zip(&swept).map(|(slot, swept)| match swept {
            Some((data, system)) => (data, system),
            None => (&slot.island.data, slot.island.system()),
        });
        self.merge(&posed.collect::<Vec<_>>())
    }

    /// Joins islands' problems, with the bodies in the model's order.
    fn merge(&self, islands: &[(&Data, &System)]) -> Result<Linearization, Error> {
        let systems = islands.iter().filter_map(|&(data, posed)| match posed.problem.form() {
            Form::Bodies(system) => Some((data, posed, system)),
            _ => None,
        });
        let mut bodies = Vec::new();
        for (data, posed, system) in systems.clone() {
            let free = posed.problem.free_velocities().as_chunks::<6>().0;
            let solved = posed.solution.velocities.as_chunks::<6>().0;
            let entries = data.moving_bodies().zip(system.masses()).zip(free).enumerate();
            bodies.extend(entries.map(|(k, ((body, mass), free))| {
                (body, mass, free, solved.get(k).unwrap_or(free))
            }));
        }
        bodies.sort_by_key(|entry| entry.0);

        let (mut all, mut column_of) =
            (Linearization::default(), vec![0; self.state.variables.poses.len()]);
        for (body, mass, free, solved) in bodies {
            column_of[body] = all.problem.add_body(*mass, Twist::from(*free))?;
            all.bodies.push(self.model().parts().bodies.handle(body));
            all.solution.velocities.extend(solved);
        }
        for (data, posed, system) in systems {
            let (problem, columns): (_, Vec<usize>) =
                (&posed.problem, data.moving_bodies().map(|body| column_of[body]).collect());
            for group in problem.groups() {
                let blocks = system.blocks(group).map(|(body, block)| (columns[body], block));
                all.problem.add_group(
                    *group.law(),
                    &problem.bias()[group.rows()],
                    &problem.compliance()[group.rows()],
                    blocks,
                )?;
            }
            all.rows.extend(posed.roles(data));
            all.solution.impulses.extend(&posed.solution.impulses);
        }
        Ok(all)
    }

    /// The freedoms and the redundant rows at the present pose.
    pub fn mobility(&self) -> Result<Mobility, Error> {
        self.project(|projection, data| {
            let velocities = 6 * data.moving_bodies().len();
            projection.pose_velocities(data)?;
            let rank = projection.system.problem.equality_rank();
            let (freedoms, rows) =
                (velocities.saturating_sub(rank.independent), rank.independent + rank.redundant);
            Ok(Mobility { freedoms, rows, redundant_rows: rank.redundant })
        })
    }

    /// The 3 × 6n matrix [E, −[r\]] that gives the velocity of a body's point at `point` in the world,
    /// with the columns of [`linearize`](Self::linearize).
    pub fn point_jacobian(&self, body: BodyId, point: Vec3) -> Result<CscMatrix<f64>, Error> {
        let (index, arm) = self.arm_to(body, &point)?;
        let mechanism_of = &self.model().layout().mechanism_of;
        let mut matrix = CooMatrix::new(3, 6 * mechanism_of.iter().flatten().count());
        if mechanism_of[index].is_some() {
            let first = 6 * mechanism_of[..index].iter().flatten().count();
            matrix.push_matrix(0, first, &Mat3::identity());
            matrix.push_matrix(0, first + 3, &-cross_matrix(&arm));
        }
        Ok(CscMatrix::from(&matrix))
    }

    /// The change of a body's velocity at `point` for a unit impulse there, with the joints and
    /// armature taking their share. Contacts and limits take none. All in the world.
    pub fn inverse_mass_at(&self, body: BodyId, point: Vec3) -> Result<Mat3, Error> {
        let (index, arm) = self.arm_to(body, &point)?;
        self.project(|projection, data| {
            let mut matrix = Mat3::zeros();
            let Some(local) = data.moving_bodies().position(|other| other == index) else {
                return Ok(matrix);
            };
            for axis in 0..3 {
                projection.pose_velocities(data)?;
                projection.strike(local, &Wrench::from_force_at(Vec3::ith(axis, 1.0), &arm));
                let velocity =
                    projection.solve_for_velocities(data)?.nth(local).unwrap_or_default();
                matrix.set_column(axis, &velocity.shifted(&arm).linear);
            }
            Ok(matrix)
        })
    }

    fn arm_to(&self, body: BodyId, point: &Vec3) -> Result<(usize, Vec3), Error> {
        finite("the point", point).map_err(|cause| Error::invalid("point", cause))?;
        let index = self.body_index(body)?;
        Ok((index, point - self.state.variables.poses[index].center()))
    }
}
