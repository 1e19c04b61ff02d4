//! Calling the constraints: Jacobians, errors and coordinates.

use linkwork_constraints::{BodyPose, Context, Jacobian, Unit};

use super::Island;
use super::plan::{Plan, PlannedJoint};
use super::system::Rows;
use crate::model::{Tracking, polynomial};
use crate::state::Variables;
use crate::{Gap, Model, Options};

/// Poses at which constraints are evaluated, during a step that starts at `now`.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub now: &'a Variables,
    pub poses: &'a [BodyPose],
    pub time: f64,
    pub step: f64,
}

impl<'a> Moment<'a> {
    #[inline]
    pub fn new(now: &'a Variables, poses: &'a [BodyPose], time: f64, options: &Options) -> Self {
        Self { now, poses, time, step: options.timestep }
    }

    #[inline]
    pub fn context(&self, plan: &'a Plan, joint: &PlannedJoint) -> Context<'a> {
        Context::new(self.poses, &plan.slots[joint.slots.clone()])
            .with_start_poses(&self.now.poses)
            .with_last_coordinates(&self.now.values[joint.coordinates.clone()])
            .with_time(self.time, self.step)
    }
}

impl Plan {
    /// The row of one coordinate, among the coordinates' Jacobians.
    #[inline]
    pub(super) fn coordinate_row<'a>(
        &'a self,
        entries: &'a [[f64; 6]],
        coordinate: usize,
    ) -> Rows<'a> {
        let joint = &self.joints[self.coordinates[coordinate].joint];
        let row = coordinate - joint.coordinates.start;
        let (slots, entries) =
            (&self.slots[joint.slots.clone()], &entries[joint.coordinate_entries()]);
        Rows { slots, entries, stride: joint.coordinates.len(), rows: row..row + 1 }
    }

    /// Each term of a coupling: its coordinate in the island, and its value and slope at `values`.
    pub(super) fn terms<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        values: &'a [f64],
    ) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
        model.parts().joints.items[joint.index].terms().iter().map(move |(id, coefficients)| {
            let (_, coordinate) = self.locate(model, *id);
            let q = values[coordinate] + self.coordinates[coordinate].properties.offset;
            let (value, slope) = polynomial(coefficients, q);
            (coordinate, value, slope)
        })
    }

    /// Each term of a coupling: its coordinate in the island, and the slope of its chord between two
    /// sets of values, which is its tangent if they are equal.
    fn slopes<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        ends: [&'a [f64]; 2],
    ) -> impl Iterator<Item = (usize, f64)> + 'a {
        model.parts().joints.items[joint.index].terms().iter().map(move |(id, coefficients)| {
            let (_, coordinate) = self.locate(model, *id);
            let offset = self.coordinates[coordinate].properties.offset;
            let [a, b] = ends.map(|values| values[coordinate] + offset);
            let horner = |(value, slope): (f64, f64), c: &f64| (value * a + c, slope * b + value);
            (coordinate, coefficients.iter().rfold((0.0, 0.0), horner).1)
        })
    }
}

/// Where Jacobians are taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum At {
    Start,
    Trial,
    /// The two-pose Jacobians from the start to the trial, which is this much later.
    Between(f64),
}

impl Island {
    /// Evaluates every Jacobian at the start of the step.
    pub fn linearize(&mut self) {
        self.linearize_at(At::Start);
    }

    pub(super) fn linearize_at(&mut self, at: At) {
        let (plan, now, trial) = (&self.plan, &self.now, &self.trial);
        let (poses, values, time) = if at != At::Start {
            (&trial.poses, &trial.values, trial.time)
        } else {
            (&now.poses, &now.values, now.time)
        };
        let (is_secant, step) =
            if let At::Between(h) = at { (true, h) } else { (false, self.options.timestep) };
        let moment = Moment { now, poses, time, step };
        for joint in &plan.joints {
            let has_rows = joint.tracking >= Tracking::Rows;
            if let Some(constraint) = &joint.constraint {
                let context = moment.context(plan, joint);
                let entries = &mut self.jacobians[joint.entries()];
                let mut jacobian = Jacobian::new(entries, joint.rows.len());
                match is_secant {
                    true => constraint.secant_jacobian(&context, &mut jacobian),
                    false => constraint.jacobian(&context, &mut jacobian),
                }
                if has_rows {
                    let entries = &mut self.coordinate_jacobians[joint.coordinate_entries()];
                    let mut jacobian = Jacobian::new(entries, joint.coordinates.len());
                    match is_secant {
                        true => constraint.secant_coordinate_jacobian(&context, &mut jacobian),
                        false => constraint.coordinate_jacobian(&context, &mut jacobian),
                    }
                }
            } else if has_rows {
                // A coupling's row is Σ slope · (its term's row), and its terms come before it.
                let (earlier, own) =
                    self.coordinate_jacobians.split_at_mut(joint.first_coordinate_entry);
                let (slots, own) =
                    (&plan.slots[joint.slots.clone()], &mut own[..joint.slots.len()]);
                own.fill([0.0; 6]);
                let from = if is_secant { &now.values } else { values };
                for (coordinate, slope) in plan.slopes(&self.model, joint, [from, values]) {
                    for (body, block) in plan.coordinate_row(earlier, coordinate).blocks() {
                        let slot =
                            slots.iter().position(|&other| other as usize == body).unwrap_or(0);
                        own[slot].iter_mut().zip(block[0]).for_each(|(sum, j)| *sum += slope * j);
                    }
                }
                if !joint.rows.is_empty() {
                    self.jacobians[joint.entries()].copy_from_slice(own);
                }
            }
        }
    }

    /// Makes the start of the step the trial, with the velocities that it has.
    pub(super) fn reset_trial(&mut self) {
        self.trial.time = self.now.time;
        self.trial.poses.clone_from(&self.now.poses);
        self.trial.velocities.clone_from(&self.now.velocities);
        self.trial.values.clone_from(&self.now.values);
    }

    /// Evaluates at the trial the coordinates of the joints that `wanted` picks. It is told whether
    /// each pass already does so for that joint.
    pub(super) fn measure_coordinates(&mut self, wanted: impl Fn(bool) -> bool) {
        let (plan, trial) = (&self.plan, &mut self.trial);
        let moment = Moment::new(&self.now, &trial.poses, trial.time, &self.options);
        for &index in &plan.tracked {
            let joint = &plan.joints[index];
            if !wanted(joint.tracking == Tracking::EveryPass || self.is_near_stop[index]) {
                continue;
            }
            if let Some(constraint) = &joint.constraint {
                let values = &mut trial.values[joint.coordinates.clone()];
                constraint.coordinate_values(&moment.context(plan, joint), values);
            } else {
                let sum = plan.terms(&self.model, joint, &trial.values).map(|term| term.1).sum();
                trial.values[joint.coordinates.start] = sum;
            }
        }
    }

    /// Evaluates φ at the trial.
    pub(super) fn measure_joints(&mut self) -> Gap {
        let (plan, trial) = (&self.plan, &mut self.trial);
        let moment = Moment::new(&self.now, &trial.poses, trial.time, &self.options);
        for joint in plan.joints.iter().filter(|joint| !joint.rows.is_empty()) {
            let errors = &mut trial.errors[joint.rows.clone()];
            match &joint.constraint {
                Some(constraint) => constraint.error(&moment.context(plan, joint), errors),
                None => errors[0] = trial.values[joint.coordinates.start],
            }
        }
        self.trial.gap = self.gap_of(|row| self.trial.errors[row]);
        self.trial.gap
    }

    /// The gap that these errors of the locked rows amount to. It is infinite if one is NaN.
    #[inline]
    pub(super) fn gap_of(&self, error: impl Fn(usize) -> f64) -> Gap {
        let (mut linear, mut angular, mut worst, mut total) = (0.0, 0.0, None, 0.0);
        for joint in &self.plan.joints {
            let (mut length, mut angle) = (0.0, 0.0);
            for row in joint.rows.clone() {
                match self.plan.units[row] {
                    Unit::Length => length += error(row) * error(row),
                    Unit::Angle => angle += error(row) * error(row),
                    _ => {}
                }
            }
            total += length + angle;
            if length > linear || angle > angular {
                if f64::max(length, angle) > f64::max(linear, angular) {
                    worst = Some(joint.index);
                }
                (linear, angular) = (length.max(linear), angle.max(angular));
            }
        }
        let linear: f64 = if total.is_nan() { f64::INFINITY } else { linear };
        let joint = worst.map(|index| self.model.parts().joints.handle(index));
        Gap { linear: linear.sqrt(), angular: f64::sqrt(angular), joint }
    }

    /// Sets each coordinate's rate to J v, with the velocities at the start of the step.
    pub(super) fn record_rates(&mut self) {
        let (plan, now) = (&self.plan, &mut self.now);
        for joint in plan.tracked.iter().map(|&index| &plan.joints[index]) {
            for coordinate in joint.coordinates.clone().filter(|_| joint.tracking >= Tracking::Rows)
            {
                let row = plan.coordinate_row(&self.coordinate_jacobians, coordinate);
                now.coordinates[coordinate].rate = row.rates(&now.velocities, 0..usize::MAX)[0];
            }
        }
    }
}
