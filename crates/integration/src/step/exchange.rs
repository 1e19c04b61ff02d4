//! Copying an island's variables out of the state, and back.

use linkwork_constraints::BodyPose;
use linkwork_math::Twist;

use super::data::Data;
use crate::model::{FNV_START, Tracking, fnv};
use crate::state::{ActuatorState, CoordinateState, Variables};
use crate::torque::Torque;
use crate::{Contact, State};

fn pick<T: Copy>(into: &mut Vec<T>, from: &[T], indices: impl Iterator<Item = usize>) {
    into.clear();
    into.extend(indices.map(|index| from[index]));
}

/// Starts a step from `state`, with no contacts yet.
pub(crate) fn gather(data: &mut Data, state: &State) {
    let (plan, now, all) = (&data.plan, &mut data.now, &state.variables);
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
    pick(&mut now.actuators, &all.actuators, plan.actuators.iter().map(|actuator| actuator.index));
    now.row_forces.clear();
    for (_, rows) in plan.model_rows.iter() {
        now.row_forces.extend_from_slice(&all.row_forces[rows]);
    }
    let refusals = plan.mechanisms.iter().map(|&own| state.refusals[own as usize]);
    data.refusals = refusals.max().unwrap_or(0);
    data.begin_step();
}

/// Gives an island what `integrator` remembered of its bodies, if that still holds for all of them.
#[inline]
pub(crate) fn gather_memory(data: &mut Data, state: &State, integrator: &str) {
    let (memory, is_untouched) = (&state.memory, state.flags.rates_known && !state.flags.struck);
    if memory.bodies.is_empty()
        || !is_untouched
        || memory.owner != fnv(FNV_START, integrator.as_bytes())
    {
        return;
    }
    for &body in &data.plan.bodies[..data.plan.moving()] {
        let Some(numbers) = &memory.bodies[body as usize] else { return data.memory.clear() };
        data.memory.extend(numbers);
    }
    data.memory.extend(data.plan.coordinates.iter().map(|q| memory.coordinates[q.index]));
}

/// Replaces the state's memory with what `integrator` remembers of these islands.
#[inline]
pub(crate) fn scatter_memory<'a>(
    islands: impl Iterator<Item = &'a Data>,
    state: &mut State,
    integrator: &str,
) {
    let (memory, all) = (&mut state.memory, &state.variables);
    memory.bodies.clear();
    memory.coordinates.clear();
    for data in islands.filter(|data| !data.memory.is_empty()) {
        memory.owner = fnv(FNV_START, integrator.as_bytes());
        memory.bodies.resize(all.poses.len(), None);
        memory.coordinates.resize(all.values.len(), [0.0; 2]);
        let (of_bodies, of_coordinates) = data.memory.split_at(6 * data.plan.moving());
        for (body, numbers) in data.moving_bodies().zip(of_bodies.as_chunks::<6>().0) {
            memory.bodies[body] = Some(*numbers);
        }
        for (q, numbers) in data.plan.coordinates.iter().zip(of_coordinates) {
            memory.coordinates[q.index] = *numbers;
        }
    }
}

/// Writes what a step changed in one part of the state.
#[inline]
pub(crate) fn scatter(data: &Data, output: &mut Output) {
    let (plan, now) = (&data.plan, &data.now);
    match output {
        Output::Positions(poses, values) => {
            data.moving_bodies().zip(&now.poses).for_each(|(body, pose)| poses[body] = *pose);
            for (coordinate, value) in plan.coordinates.iter().zip(&now.values) {
                values[coordinate.index] = *value;
            }
        }
        Output::Coordinates(coordinates) => {
            for (coordinate, local) in plan.coordinates.iter().zip(&now.coordinates) {
                if plan.joints[coordinate.joint].tracking >= Tracking::Rows {
                    coordinates[coordinate.index] = *local;
                }
            }
        }
        Output::Motion { velocities, torques, row_forces, actuators, contacts } => {
            for (local, body) in data.moving_bodies().enumerate() {
                (velocities[body], torques[body]) = (now.velocities[local], now.torques[local]);
            }
            for (own, rows) in plan.model_rows.iter() {
                row_forces[rows].copy_from_slice(&now.row_forces[own]);
            }
            for (actuator, local) in plan.actuators.iter().zip(&now.actuators) {
                actuators[actuator.index] = *local;
            }
            for contact in &data.contacts {
                if let Some(recorded) = contacts.get_mut(contact.index) {
                    recorded.wrench = contact.wrench;
                }
            }
        }
    }
}

#[inline]
pub(crate) fn scatter_refusals(data: &Data, state: &mut State) {
    data.plan.mechanisms.iter().for_each(|&own| state.refusals[own as usize] = data.refusals);
}

/// A part of what a step writes, which one thread can take.
pub(crate) enum Output<'a> {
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

impl<'a> Output<'a> {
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
