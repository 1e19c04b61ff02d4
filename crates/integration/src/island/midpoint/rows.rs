//! The rows of one pass of the midpoint rule. Each asks for the rate that it has at the trial, less
//! what the trial misses.

use linkwork_assembly::Law;
use linkwork_constraints::BodyPose;

use crate::island::Island;
use crate::island::assemble::STOPS;
use crate::island::joint_rows::Purpose;
use crate::island::system::Source;
use crate::model::Tracking;
use crate::state::Part;
use crate::{Coordinate, Error};

const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// What a step does to one coordinate, if it ends at the trial.
#[derive(Clone, Copy)]
struct Travel {
    /// The displacement over h.
    mean_rate: f64,
    /// The spring's force, whose work is exactly the energy that it gives up.
    spring: f64,
    /// The mean distance to a drive's target.
    drive_error: f64,
}

impl Island {
    pub(super) fn add_midpoint_rows(&mut self, h: f64) -> Result<(), Error> {
        for index in 0..self.plan.joints.len() {
            self.add_joint_rows(index, h, Purpose::Midpoint)?;
            let joint = &self.plan.joints[index];
            if joint.tracking >= Tracking::Rows {
                let coordinates = joint.coordinates.range();
                self.measure_travel(index, h);
                let count = coordinates.len();
                for (k, coordinate) in coordinates.enumerate() {
                    let [mean_rate, spring, drive_error] =
                        [0, 1, 2].map(|part| self.midpoint.numbers[part * count + k]);
                    self.add_smooth_forces(
                        coordinate,
                        Travel { mean_rate, spring, drive_error },
                        h,
                    )?;
                    self.add_friction_and_stops(coordinate, h)?;
                }
            }
        }
        (0..self.plan.actuators.len())
            .try_for_each(|local| self.add_midpoint_actuator(local, h))?;
        let poses = std::mem::take(&mut self.midpoint.poses);
        self.join_contact_arms(&poses);
        self.midpoint.poses = poses;
        self.add_contact_rows(h)?;
        self.system.prepare(self.solver.as_ref())
    }

    /// Leaves in the midpoint's numbers each part of [`Travel`] in turn, for a joint's coordinates.
    fn measure_travel(&mut self, index: usize, h: f64) {
        let joint = &self.plan.joints[index];
        let (range, count) = (joint.coordinates.range(), joint.coordinates.len());
        let (planned, states) =
            (&self.plan.coordinates[range.clone()], &self.now.coordinates[range.clone()]);
        let (start, end) = (&self.now.values[range.clone()], &self.trial.values[range]);
        let displacement = |from: &[f64], to: &[f64], out: &mut [f64]| match &joint.constraint {
            Some(constraint) => constraint.displacement(from, to, out),
            None => out[0] = to[0] - from[0],
        };
        self.midpoint.numbers.resize(5 * count, 0.0);
        let mut parts = self.midpoint.numbers.chunks_exact_mut(count.max(1));
        let [moves, springs, errors, targets, later] =
            [(); 5].map(|()| parts.next().unwrap_or_default());

        displacement(start, end, moves);
        spring_forces(|k| &planned[k].properties, start, end, moves, springs);
        moves.iter_mut().for_each(|distance| *distance /= h);
        if states.iter().any(|state| state.drive.is_some()) {
            for k in 0..count {
                let target =
                    states[k].drive.map(|drive| drive.target - planned[k].properties.offset);
                targets[k] = target.unwrap_or(start[k]);
            }
            displacement(start, targets, errors);
            displacement(end, targets, later);
            errors
                .iter_mut()
                .zip(later)
                .for_each(|(error, later)| *error = 0.5 * (*error + *later));
        }
    }

    /// Adds the effort, armature, damping, spring and drive of a coordinate.
    fn add_smooth_forces(
        &mut self,
        coordinate: usize,
        travel: Travel,
        h: f64,
    ) -> Result<(), Error> {
        let (q, state) =
            (&self.plan.coordinates[coordinate].properties, self.now.coordinates[coordinate]);
        let source = |part| Source::Coordinate(coordinate as u32, part);
        if q.is_passive() {
            // The armature is a rotor of its own, whose end rate is 2 q̇_mean − q̇.
            let inertia = 2.0 * q.armature / h;
            let force = travel.spring
                - q.damping * travel.mean_rate
                - inertia * (travel.mean_rate - state.rate);
            let is_slack = q.rest[0] < q.rest[1] && travel.spring == 0.0;
            let slope = inertia + q.damping + if is_slack { 0.0 } else { 0.5 * h * q.stiffness };
            self.add_trial_force(source(Part::Passive), coordinate, force, slope, UNLIMITED, h)?;
        }
        self.add_explicit_force(coordinate, h * state.effort);
        if let Some(drive) = state.drive {
            let force = drive.force_at_rest(travel.drive_error) - drive.damping * travel.mean_rate;
            let (slope, range) =
                (drive.damping + 0.5 * h * drive.stiffness, [-drive.max_force, drive.max_force]);
            let explicit =
                self.add_trial_force(source(Part::Drive), coordinate, force, slope, range, h)?;
            let last = &mut self.now.coordinates[coordinate].forces[Part::Drive as usize];
            *last = explicit.unwrap_or(*last);
        }
        Ok(())
    }

    fn add_friction_and_stops(&mut self, coordinate: usize, h: f64) -> Result<(), Error> {
        let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
        let source = |part| Source::Coordinate(coordinate as u32, part);
        let grip = h * self.plan.coordinates[coordinate].properties.friction;
        if grip > 0.0 {
            let (law, bias) =
                (Law::Bounded { lower: -grip, upper: grip }, -self.known_rates::<1>(&rows)[0]);
            self.system.push_row(source(Part::Friction), law, bias, 0.0, &rows)?;
        }
        for (stop, part) in STOPS {
            if self.is_in_reach(coordinate, stop, h) {
                let rate = self.guessed_rates::<1>(&rows)[0];
                let bias = rate - stop.inward() * self.trial_clearance(coordinate, stop) / h;
                self.system.push_row(source(part), stop.law(), bias, 0.0, &rows)?;
            }
        }
        Ok(())
    }

    fn add_midpoint_actuator(&mut self, local: usize, h: f64) -> Result<(), Error> {
        let (planned, state) = (&self.plan.actuators[local], &self.now.actuators[local]);
        let (actuator, coordinate) =
            (&self.model.parts().actuators.items[planned.index], planned.coordinate);
        let offset = self.plan.coordinates[coordinate].properties.offset;
        let q = 0.5 * (self.now.values[coordinate] + self.trial.values[coordinate]) + offset;
        let (first, last) = actuator.activate(state.control, state.activation, h);
        let (gear, activation) = (actuator.gear, 0.5 * (first + last));
        let [constant, by_length, by_speed] =
            [0, 1, 2].map(|k| actuator.gain[k] * activation + actuator.bias[k]);
        let force =
            gear * (constant + gear * (by_length * q + by_speed * self.trial_rate(coordinate)));
        let slope = -gear * gear * (by_speed.min(0.0) + 0.5 * h * by_length.min(0.0));
        let [a, b] = actuator.force_range.map(|bound| if gear == 0.0 { 0.0 } else { gear * bound });
        let (source, range) = (Source::Actuator(local as u32), [a.min(b), a.max(b)]);
        let explicit = self.add_trial_force(source, coordinate, force, slope, range, h)?;
        let last = &mut self.now.actuators[local].force;
        *last = explicit.unwrap_or(*last);
        Ok(())
    }

    /// J̄ v̄ of a coordinate.
    fn trial_rate(&self, coordinate: usize) -> f64 {
        let row = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
        row.rates::<1>(&self.trial.velocities)[0]
    }

    /// Adds a force that is `force` at the trial, and falls by `slope` as the mean rate grows.
    fn add_trial_force(
        &mut self,
        source: Source,
        coordinate: usize,
        force: f64,
        slope: f64,
        range: [f64; 2],
        h: f64,
    ) -> Result<Option<f64>, Error> {
        self.add_force(
            source,
            coordinate,
            force + slope * self.trial_rate(coordinate),
            slope,
            range,
            h,
        )
    }

    /// Sets each coordinate's rate to the one that makes the mean of the step come out.
    pub(super) fn reflect_rates(&mut self, h: f64) {
        for tracked in 0..self.plan.tracked.len() {
            let index = self.plan.tracked[tracked];
            if self.plan.joints[index].tracking >= Tracking::Rows {
                self.measure_travel(index, h);
                let states = &mut self.now.coordinates[self.plan.joints[index].coordinates.range()];
                for (state, mean) in states.iter_mut().zip(&self.midpoint.numbers) {
                    state.rate = 2.0 * mean - state.rate;
                }
            }
        }
    }

    /// Makes the arms of each contact between moving bodies meet when the bodies are at `poses`, so
    /// that its impulse keeps angular momentum.
    pub(super) fn join_contact_arms(&mut self, poses: &[BodyPose]) {
        for contact in
            self.contacts.iter_mut().filter(|contact| !contact.bodies.contains(&u32::MAX))
        {
            let [a, b] =
                [0, 1].map(|k| poses[contact.bodies[k] as usize].center() + contact.arms[k]);
            contact.arms[0] += (b - a) * 0.5;
            contact.arms[1] -= (b - a) * 0.5;
        }
    }
}

/// Writes the force of each of a joint's springs as it moves from `start` to `end` by `moves`.
fn spring_forces<'a>(
    spring: impl Fn(usize) -> &'a Coordinate,
    start: &[f64],
    end: &[f64],
    moves: &[f64],
    forces: &mut [f64],
) {
    for (k, force) in forces.iter_mut().enumerate() {
        let (from, to) = (spring(k).stretch(start[k]), spring(k).stretch(end[k]));
        let crosses_slack = spring(k).rest[0] < spring(k).rest[1] && from * to <= 0.0 && from != to;
        let taut_share = if crosses_slack { (to - from) / (end[k] - start[k]) } else { 1.0 };
        *force = -0.5 * spring(k).stiffness * (from + to) * taut_share;
    }
    // A rotation vector changes by more than the turn that it measures. If its springs are alike and
    // rest at zero, they have a potential, and a small force along the turn makes up their work.
    let curved = || (0..moves.len()).filter(|&k| moves[k] != end[k] - start[k]);
    let Some(first) = curved().next().map(&spring) else { return };
    let squared: f64 = curved().map(|k| moves[k] * moves[k]).sum();
    if squared > 1e-12
        && curved().all(|k| spring(k).stiffness == first.stiffness && spring(k).rest == [0.0; 2])
    {
        let missing: f64 = curved().map(|k| forces[k] * (end[k] - start[k] - moves[k])).sum();
        curved().for_each(|k| forces[k] += moves[k] * (missing / squared));
    }
}
