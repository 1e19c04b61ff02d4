//! The problem that a sweep solved, in full rows. It is posed only when someone asks for it.

use linkwork_assembly::Form;
use linkwork_constraints::BodyPose;
use linkwork_math::Twist;

use super::forest::Forest;
use super::placed_tree::PlacedTree;
use crate::state::Cause;
use crate::step::data::Data;
use crate::step::euler::Euler;
use crate::step::rows::joint::Aim;
use crate::step::source::Source;
use crate::step::system::System;
use crate::{Error, Inertia};

/// What a step overwrote of the island, and the motion that it found.
#[derive(Default)]
pub(super) struct Record {
    time: f64,
    h: f64,
    poses: Vec<BodyPose>,
    velocities: Vec<Twist>,
    values: Vec<f64>,
    /// Each coordinate's rate, each actuator's activation and each contact's gap.
    numbers: Vec<f64>,
    /// The forces of the closures' rows, without the projection's.
    closure_forces: Vec<f64>,
    /// Of the moving bodies, and of the coordinates that have rows.
    pub mean_velocities: Vec<Twist>,
    pub mean_rates: Vec<f64>,
}

impl Record {
    /// Notes the start of a step that has just been solved.
    pub fn save(&mut self, data: &Data, placed: &mut PlacedTree, h: f64) {
        (self.time, self.h) = (data.now.time, h);
        self.velocities.clone_from(&data.now.velocities);
        self.numbers.clear();
        self.numbers.extend(data.now.coordinates.iter().map(|state| state.rate));
        self.numbers.extend(data.now.actuators.iter().map(|state| state.activation));
        self.numbers.extend(data.contacts.iter().map(|contact| contact.gap));
        placed.velocities(data, &mut self.mean_velocities);
        self.mean_rates.clear();
        self.mean_rates.extend(placed.coordinate_rates(&[]));
    }

    /// Gives the island its new poses and values, and keeps the old ones.
    pub fn swap_positions(&mut self, data: &mut Data, poses: &[BodyPose], values: &mut Vec<f64>) {
        std::mem::swap(&mut self.poses, &mut data.now.poses);
        poses.clone_into(&mut data.now.poses);
        std::mem::swap(&mut self.values, &mut data.now.values);
        values.clone_into(&mut data.now.values);
    }

    pub fn save_closures(&mut self, data: &Data, forest: &Forest, forces: &[f64]) {
        self.closure_forces.clear();
        self.closure_forces.extend(closure_rows(data, forest).map(|row| forces[row]));
    }

    /// The island at the start of the step, with the forces of that step.
    fn rewind(&self, after: &Data) -> Data {
        let mut data = Data::new(&after.model, &after.solver, &after.options);
        (data.plan, data.surfaces) = (after.plan.clone(), after.surfaces.clone());
        (data.now, data.contacts, data.guarded) =
            (after.now.clone(), after.contacts.clone(), after.guarded.clone());
        self.undo(&mut data);
        data
    }

    /// Puts the island back to the start of the step. Its forces stay.
    pub fn undo(&self, data: &mut Data) {
        let now = &mut data.now;
        now.time = self.time;
        now.poses.clone_from(&self.poses);
        now.velocities.clone_from(&self.velocities);
        now.values.clone_from(&self.values);
        let numbers = (now.coordinates.iter_mut().map(|state| &mut state.rate))
            .chain(now.actuators.iter_mut().map(|state| &mut state.activation))
            .chain(data.contacts.iter_mut().map(|contact| &mut contact.gap));
        numbers.zip(&self.numbers).for_each(|(to, from)| *to = *from);
    }

    /// A body's pose and velocity at the start of the step.
    pub fn start_of(&self, body: usize) -> (&BodyPose, &Twist) {
        (&self.poses[body], &self.velocities[body])
    }

    /// The bodies' velocities at the start of the step.
    pub fn start_velocities(&self) -> &[Twist] {
        &self.velocities
    }

    /// A coordinate's rate at the start of the step.
    pub fn start_rate(&self, coordinate: usize) -> f64 {
        self.numbers[coordinate]
    }

    /// The last step's problem, linearised about its solution. `after` is the island as that step left it.
    pub fn full_rows(&self, placed: &PlacedTree, after: &Data) -> Result<(Data, System), Error> {
        let h = self.h;
        let (mut data, mut euler) = (self.rewind(after), Euler::new(after.solver.as_ref()));
        euler.make_room(&data);
        euler.predict(&mut data, h, Inertia::Physical)?;

        // v* = v − M⁻¹ (what the rows gave), which has the sweep's gyroscopic term.
        let mut step_forces = vec![0.0; data.plan.units.len()];
        closure_rows(&data, &placed.forest)
            .zip(&self.closure_forces)
            .for_each(|(row, f)| step_forces[row] = *f);
        for (body, velocity) in self.mean_velocities.iter().enumerate() {
            let impulses =
                placed.sweep.step_impulses(&placed.forest.tree, body, self.poses[body].center());
            let (Some([gained, borne]), Form::Bodies(bodies)) =
                (impulses, euler.attempt.system.problem.form())
            else {
                continue;
            };
            let free = *velocity - bodies.masses()[body].response(&gained.into()).into();
            euler.attempt.system.problem.free_velocities_mut()[6 * body..][..6]
                .copy_from_slice(&<[f64; 6]>::from(free));
            euler.attempt.trial.velocities[body] = *velocity;
            placed.forest.bear(&data, &self.poses, body, &(borne * (1.0 / h)), &mut step_forces);
        }
        euler.assemble(&data, h, Aim::Closed)?;
        let before = std::mem::replace(&mut data.now.velocities, self.mean_velocities.clone());
        data.now.velocities.extend(&before[data.plan.moving()..]);
        euler.measure_rates(&mut data);
        let mut system = euler.attempt.system;
        system.release();
        self.refer_to_mean_rates(&data, &mut system);
        self.refer_to_instant(placed, &data, &mut system);

        // The joints' forces include the projection's, which acts along their rows and so is a change of v*.
        let mut shifted = system.problem.cold_start();
        for (row, place) in system.locked_rows.iter().flat_map(|(own, rows)| own.zip(rows)) {
            shifted.impulses[place] = h * (step_forces[row] - data.now.row_forces[row]);
        }
        system.problem.update_velocities(&mut shifted);
        system.problem.free_velocities_mut().copy_from_slice(&shifted.velocities);
        system.take_last_forces(&data, h);
        system.solution.velocities =
            self.mean_velocities.iter().flat_map(|&own| <[f64; 6]>::from(own)).collect();
        Ok((data, system))
    }

    /// A contact within a tree acts on the velocities of the instant, and not on the mean ones.
    fn refer_to_instant(&self, placed: &PlacedTree, data: &Data, system: &mut System) {
        let instant = placed.instant_velocities(&self.poses, &self.velocities);
        for (index, source) in system.sources.iter().enumerate() {
            let Source::Contact(k) = *source else { continue };
            let (contact, rows) =
                (&data.contacts[k as usize], system.problem.groups()[index].rows());
            let bodies = contact.bodies.map(|body| body as usize);
            if placed.forest.tree.joins(bodies) {
                let [a, b] = [0, 1].map(|k| {
                    (data.now.velocities[bodies[k]] - instant[bodies[k]]).shifted(&contact.arms[k])
                });
                let excess = contact.rows.components(&(b - a).linear, &(b - a).angular);
                system.problem.bias_mut()[rows]
                    .iter_mut()
                    .zip(excess)
                    .for_each(|(bias, more)| *bias += more);
            }
        }
    }

    /// The laws act on the coordinates' mean rates. Those differ by the step's curvature from the J v that
    /// the rows have, and that `data` has as its rates.
    fn refer_to_mean_rates(&self, data: &Data, system: &mut System) {
        for (index, source) in system.sources.iter().enumerate() {
            let (skipped, first) = match *source {
                Source::Joint { joint, locked, .. } => {
                    (locked as usize, data.plan.joints[joint as usize].coordinates.start())
                }
                Source::Coordinate(k, Cause::Passive | Cause::Drive | Cause::Friction) => {
                    (0, k as usize)
                }
                Source::Actuator(k) => (0, data.plan.actuators[k as usize].coordinate),
                _ => continue,
            };
            for (row, k) in system.problem.groups()[index].rows().skip(skipped).zip(first..) {
                system.problem.bias_mut()[row] += data.now.coordinates[k].rate - self.mean_rates[k];
            }
        }
    }
}

fn closure_rows<'a>(data: &'a Data, forest: &'a Forest) -> impl Iterator<Item = usize> + 'a {
    forest.closures.iter().flat_map(|&joint| data.plan.joints[joint].rows.range())
}
