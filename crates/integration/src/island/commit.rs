//! Between forces and impulses: the warm start, and accepting the trial.

use linkwork_math::Twist;

use super::system::Source;
use super::{Island, Stage};
use crate::Error;
use crate::state::Part;

impl Island {
    /// Starts the solution from h times the last step's forces.
    pub(super) fn warm_start(&mut self, h: f64) {
        let (now, system) = (&self.now, &mut self.system);
        let (problem, impulses) = (&system.problem, &mut system.solution.impulses);
        impulses.clear();
        impulses.resize(problem.row_count(), 0.0);
        if self.solver.is_direct() && !problem.has_inequalities() {
            system.solution.velocities.clear();
            system.solution.velocities.extend_from_slice(problem.free_velocities());
            return;
        }
        for (group, source) in problem.groups().iter().zip(&system.sources) {
            let impulses = &mut impulses[group.rows()];
            match *source {
                Source::Joint { joint, first_row, locked } => {
                    let locked = &now.row_forces[first_row as usize..][..locked as usize];
                    let coordinates =
                        &now.coordinates[self.plan.joints[joint as usize].coordinates.range()];
                    let passive =
                        coordinates.iter().map(|state| &state.forces[Part::Passive as usize]);
                    impulses
                        .iter_mut()
                        .zip(locked.iter().chain(passive))
                        .for_each(|(p, f)| *p = h * f);
                }
                Source::Coordinate(k, part) => {
                    impulses[0] = h * now.coordinates[k as usize].forces[part as usize]
                }
                Source::Actuator(k) => impulses[0] = h * now.actuators[k as usize].force,
                Source::Contact(k) => {
                    let contact = &self.contacts[k as usize];
                    let forces =
                        contact.rows.components(&contact.wrench.force, &contact.wrench.torque);
                    impulses.iter_mut().zip(forces).for_each(|(p, f)| *p = h * f);
                }
            }
            group.law().project(impulses);
        }
        problem.update_velocities(&mut system.solution);
    }

    /// Accepts the trial poses and the solution's velocities, and keeps the forces λ = p / h.
    pub fn commit(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "commit")?;
        if !self.trial.has_all_values {
            self.measure_coordinates(|in_every_pass| !in_every_pass);
        }
        for contact in &mut self.contacts {
            contact.gap += h * contact.separation(&self.trial.velocities);
        }
        let solved = self.system.solution.velocities.as_chunks::<6>().0;
        for (body, (inertial, velocity)) in self.plan.inertials().zip(solved).enumerate() {
            let (velocity, pose) = (Twist::from(*velocity), &self.trial.poses[body]);
            if !(velocity.linear.sum()
                + velocity.angular.sum()
                + pose.center().sum()
                + pose.orientation().w)
                .is_finite()
            {
                return Err(self.non_finite(body));
            }
            let spin = inertial.in_principal_axes(&self.now.poses[body], &velocity.angular);
            self.now.torques[body]
                .record((inertial.moments.component_mul(&spin) - self.momenta[body]) * (1.0 / h));
            self.now.velocities[body] = velocity;
        }
        self.record_rates();
        self.record_forces(h);
        for (planned, state) in self.plan.actuators.iter().zip(&mut self.now.actuators) {
            let actuator = &self.model.parts().actuators.items[planned.index];
            (_, state.activation) = actuator.activate(state.control, state.activation, h);
        }
        self.record_outcome();
        self.add_part(h);
        self.accept_trial();
        self.hold_loose_gaps();
        self.now.time += h;
        (self.stage, self.corrections) = (Stage::Start, 0);
        Ok(())
    }

    /// Makes the trial's poses and coordinates the island's own.
    pub(super) fn accept_trial(&mut self) {
        std::mem::swap(&mut self.now.poses, &mut self.trial.poses);
        self.now.values.clone_from(&self.trial.values);
        self.report.gap = self.trial.gap;
    }

    /// Replaces the forces with the solution's.
    pub(super) fn record_forces(&mut self, h: f64) {
        for state in &mut self.now.coordinates {
            // A drive with no row has left its force here; every other part has a row or no force.
            let drive =
                if state.drive.is_some() { state.forces[Part::Drive as usize] } else { 0.0 };
            (state.forces, state.last_effort) = ([0.0; 5], state.effort);
            state.forces[Part::Drive as usize] = drive;
        }
        self.now.row_forces.fill(0.0);
        self.add_forces(h);
    }

    /// Adds the solution's forces to those of locked and passive rows, and sets those of its others.
    pub(super) fn add_forces(&mut self, h: f64) {
        let (now, system, rate) = (&mut self.now, &self.system, 1.0 / h);
        for (own, rows) in system.locked_rows.iter() {
            let impulses = &system.solution.impulses[rows];
            now.row_forces[own].iter_mut().zip(impulses).for_each(|(f, p)| *f += p * rate);
        }
        if system.problem.row_count() == now.row_forces.len() {
            return;
        }
        for (group, source) in system.problem.groups().iter().zip(&system.sources) {
            let impulses = &system.solution.impulses[group.rows()];
            match *source {
                Source::Joint { joint, locked, .. } => {
                    let coordinates = self.plan.joints[joint as usize].coordinates.range();
                    for (k, impulse) in coordinates.zip(&impulses[locked as usize..]) {
                        now.coordinates[k].forces[Part::Passive as usize] += impulse * rate;
                    }
                }
                Source::Coordinate(k, Part::Passive) => {
                    now.coordinates[k as usize].forces[Part::Passive as usize] += impulses[0] * rate
                }
                Source::Coordinate(k, part) => {
                    now.coordinates[k as usize].forces[part as usize] = impulses[0] * rate
                }
                Source::Actuator(k) => now.actuators[k as usize].force = impulses[0] * rate,
                Source::Contact(k) => {
                    let contact = &mut self.contacts[k as usize];
                    contact.wrench = contact.rows.wrench(impulses) * rate;
                }
            }
        }
    }

    pub(super) fn record_outcome(&mut self) {
        self.flag(self.solve_status());

        let residual = self.last_solve.residual;
        if residual.value > self.report.residual {
            let source = residual.worst_group.and_then(|group| self.system.sources.get(group));
            self.report.worst_row = source.map(|&source| self.role(source, 0));
            self.report.residual = residual.value;
        }
    }
}
