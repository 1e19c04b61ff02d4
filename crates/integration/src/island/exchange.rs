//! Copying an island's variables out of the state, and back.

use linkwork_constraints::BodyPose;
use linkwork_math::Twist;

use super::evaluate::At;
use super::{Island, Stage};
use crate::model::Tracking;
use crate::state::{ActuatorState, CoordinateState, Variables};
use crate::torque::Torque;
use crate::{Contact, Error, State, StepReport};

/// A joint more open than this is closed over several steps, since closing it at once would throw
/// its bodies. Only a step that did not converge leaves one.
const LOOSE_GAP: f64 = 1e-6;
/// The share of a loose gap that a step leaves in place.
const LOOSE_SHARE: f64 = 0.8;
/// The greatest speed at which a loose gap is closed, m/s or rad/s.
const LOOSE_SPEED: f64 = 1.0;

fn pick<T: Copy>(into: &mut Vec<T>, from: &[T], indices: impl Iterator<Item = usize>) {
    into.clear();
    into.extend(indices.map(|index| from[index]));
}

fn make_room<T>(list: &mut Vec<T>, length: usize) {
    list.clear();
    list.reserve(length);
}

impl Island {
    /// Makes these mechanisms the island's members.
    pub(crate) fn set_members(&mut self, mechanisms: &[u32], state: &State) -> Result<(), Error> {
        if self.plan.mechanisms != mechanisms {
            self.plan.rebuild(&self.model, mechanisms, &state.driven)?;
            self.coordinate_jacobians.resize(self.plan.coordinate_entry_count, [0.0; 6]);
            self.trial.errors.resize(self.plan.units.len(), 0.0);
            self.is_near_stop.clear();
            self.is_near_stop.resize(self.plan.joints.len(), false);
            // Only some steps use these, and those must not allocate either.
            let (bodies, rows) =
                (self.plan.moving(), self.plan.units.len() + self.plan.coordinates.len());
            if rows > 0 {
                make_room(&mut self.held, rows);
                make_room(&mut self.scratch.masses, bodies);
                make_room(&mut self.scratch.numbers, 2 * rows);
                make_room(
                    &mut self.scratch.impulses,
                    rows + 6 * self.plan.coordinates.len() + self.plan.actuators.len(),
                );
                make_room(&mut self.scratch.solution.velocities, 6 * bodies);
                make_room(&mut self.scratch.solution.impulses, 2 * rows);
            }
        }
        Ok(())
    }

    /// The model's indices of the moving bodies.
    pub(crate) fn moving_bodies(&self) -> impl ExactSizeIterator<Item = usize> {
        self.plan.bodies[..self.plan.moving()].iter().map(|&body| body as usize)
    }

    /// The poses and velocities of the moving bodies.
    pub(crate) fn motion(&self) -> (&[BodyPose], &[Twist]) {
        (&self.now.poses[..self.plan.moving()], &self.now.velocities[..self.plan.moving()])
    }

    /// Starts a step from `state`, with no contacts yet.
    pub(crate) fn gather(&mut self, state: &State) {
        let (plan, now, all) = (&self.plan, &mut self.now, &state.variables);
        let bodies = || plan.bodies.iter().map(|&body| body as usize);
        let coordinates = || plan.coordinates.iter().map(|coordinate| coordinate.index);
        now.time = all.time;
        pick(&mut now.poses, &all.poses, bodies());
        pick(&mut now.velocities, &all.velocities, bodies());
        pick(&mut now.torques, &all.torques, bodies().take(plan.moving()));
        pick(&mut now.applied, &all.applied, bodies().take(plan.moving().min(all.applied.len())));
        pick(&mut now.values, &all.values, coordinates());
        now.coordinates.clear();
        now.coordinates.extend(coordinates().map(|index| all.coordinate(index)));
        pick(
            &mut now.actuators,
            &all.actuators,
            plan.actuators.iter().map(|actuator| actuator.index),
        );
        now.row_forces.clear();
        for (_, rows) in plan.model_rows.iter() {
            now.row_forces.extend_from_slice(&all.row_forces[rows]);
        }

        self.elapsed = 0.0;
        self.contacts.clear();
        self.held.clear();
        self.guarded.clear();
        self.guarded.resize(plan.coordinates.len(), false);
        (self.stage, self.corrections, self.report) = (Stage::Start, 0, StepReport::default());
        if state.flags.loose || self.trial.poses.len() != self.now.poses.len() {
            self.reset_trial();
        } else {
            // Every stage sets the moving bodies' trial before it reads it.
            let moving = self.plan.moving();
            self.trial.poses[moving..].copy_from_slice(&self.now.poses[moving..]);
            self.trial.values.clone_from(&self.now.values);
        }
        if !state.flags.rates_known && self.plan.coordinate_entry_count > 0 {
            self.linearize(At::Start);
            self.record_rates();
        }
        if state.flags.loose {
            self.measure_joints();
            self.hold_loose_gaps();
        }
    }

    /// Lets the next step keep most of the errors last measured, if they amount to a loose gap.
    pub(super) fn hold_loose_gaps(&mut self) {
        self.held.clear();
        if Self::is_loose(&self.trial.gap) {
            let closable = LOOSE_SPEED * self.options.timestep / self.trial.gap.largest();
            let share = LOOSE_SHARE.max(1.0 - closable);
            self.held.extend(self.trial.errors.iter().map(|error| share * error));
        }
    }

    pub(crate) fn is_loose(gap: &crate::Gap) -> bool {
        gap.largest() > LOOSE_GAP
    }

    /// Writes the poses of the moving bodies, and the coordinates.
    pub(crate) fn scatter_positions(&self, state: &mut State) {
        let all = &mut state.variables;
        self.scatter(&mut Share::Positions(&mut all.poses, &mut all.values));
    }

    /// Writes the rates of the coordinates that have rows.
    pub(crate) fn scatter_coordinates(&self, state: &mut State) {
        self.scatter(&mut Share::Coordinates(&mut state.variables.coordinates));
    }

    /// Writes what a step changed in one share of the state.
    #[inline]
    pub(crate) fn scatter(&self, share: &mut Share) {
        let (plan, now) = (&self.plan, &self.now);
        match share {
            Share::Positions(poses, values) => {
                self.moving_bodies().zip(&now.poses).for_each(|(body, pose)| poses[body] = *pose);
                for (coordinate, value) in plan.coordinates.iter().zip(&now.values) {
                    values[coordinate.index] = *value;
                }
            }
            Share::Coordinates(coordinates) => {
                for (coordinate, local) in plan.coordinates.iter().zip(&now.coordinates) {
                    if plan.joints[coordinate.joint].tracking >= Tracking::Rows {
                        coordinates[coordinate.index] = *local;
                    }
                }
            }
            Share::Motion { velocities, torques, row_forces, actuators, contacts } => {
                for (local, body) in self.moving_bodies().enumerate() {
                    (velocities[body], torques[body]) = (now.velocities[local], now.torques[local]);
                }
                for (own, rows) in plan.model_rows.iter() {
                    row_forces[rows].copy_from_slice(&now.row_forces[own]);
                }
                for (actuator, local) in plan.actuators.iter().zip(&now.actuators) {
                    actuators[actuator.index] = *local;
                }
                for contact in &self.contacts {
                    contacts[contact.index].wrench = contact.wrench;
                }
            }
        }
    }
}

/// A part of what a step writes, which one thread can take.
pub(crate) enum Share<'a> {
    Positions(&'a mut [BodyPose], &'a mut [f64]),
    Coordinates(&'a mut [CoordinateState]),
    Motion {
        velocities: &'a mut [Twist],
        torques: &'a mut [Torque],
        row_forces: &'a mut [f64],
        actuators: &'a mut [ActuatorState],
        contacts: &'a mut [Contact],
    },
}

impl<'a> Share<'a> {
    pub fn all(state: &'a mut State, contacts: &'a mut [Contact]) -> [Self; 3] {
        let Variables {
            poses,
            values,
            coordinates,
            velocities,
            torques,
            row_forces,
            actuators,
            ..
        } = &mut state.variables;
        [
            Self::Coordinates(coordinates),
            Self::Motion { velocities, torques, row_forces, actuators, contacts },
            Self::Positions(poses, values),
        ]
    }
}
