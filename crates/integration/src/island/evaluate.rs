//! Calling the constraints: Jacobians, errors and coordinates.

use linkwork_constraints::{BodyPose, Context, Jacobian};
use linkwork_math::Wrench;

use super::plan::{Plan, PlannedJoint};
use super::system::Rows;
use super::{Island, Trial};
use crate::model::{Tracking, polynomial};
use crate::state::Variables;
use crate::{Model, Options};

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
        Context::new(self.poses, &plan.slots[joint.slots.range()])
            .with_start_poses(&self.now.poses)
            .with_last_coordinates(&self.now.values[joint.coordinates.range()])
            .with_time(self.time, self.step)
    }
}

impl Plan {
    /// The row of one coordinate, among the coordinates' Jacobians.
    #[inline(always)]
    pub(super) fn coordinate_row<'a>(
        &'a self,
        entries: &'a [[f64; 6]],
        coordinate: usize,
    ) -> Rows<'a> {
        let joint = &self.joints[self.coordinates[coordinate].joint];
        let row = coordinate - joint.coordinates.start();
        let (slots, entries) =
            (&self.slots[joint.slots.range()], &entries[joint.coordinate_entries()]);
        Rows { slots, entries, stride: joint.coordinates.len(), rows: row..row + 1 }
    }

    /// Each term of a coupling: its coordinate in the island, and its value and slope at `values`.
    pub(super) fn terms<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        values: &'a [f64],
    ) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
        model.parts().joints.items[joint.index as usize].terms().iter().map(
            move |(id, coefficients)| {
                let (_, coordinate) = self.locate(model, *id);
                let q = values[coordinate] + self.coordinates[coordinate].properties.offset;
                let (value, slope) = polynomial(coefficients, q);
                (coordinate, value, slope)
            },
        )
    }

    /// Each term of a coupling: its coordinate in the island, and the slope of its chord between two
    /// sets of values, which is its tangent if they are equal.
    fn slopes<'a>(
        &'a self,
        model: &'a Model,
        joint: &PlannedJoint,
        ends: [&'a [f64]; 2],
    ) -> impl Iterator<Item = (usize, f64)> + 'a {
        model.parts().joints.items[joint.index as usize].terms().iter().map(
            move |(id, coefficients)| {
                let (_, coordinate) = self.locate(model, *id);
                let offset = self.coordinates[coordinate].properties.offset;
                let [a, b] = ends.map(|values| values[coordinate] + offset);
                let horner =
                    |(value, slope): (f64, f64), c: &f64| (value * a + c, slope * b + value);
                (coordinate, coefficients.iter().rfold((0.0, 0.0), horner).1)
            },
        )
    }
}

/// Where Jacobians are taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum At {
    Start,
    /// At the trial, which is this much later.
    Trial(f64),
    /// The two-pose Jacobians from the start to the trial, which is this much later.
    Between(f64),
}

impl At {
    /// The poses at which to evaluate.
    #[inline]
    fn moment<'a>(self, now: &'a Variables, trial: &'a Trial, options: &Options) -> Moment<'a> {
        match self {
            Self::Start => Moment::new(now, &now.poses, now.time, options),
            Self::Trial(_) => Moment::new(now, &trial.poses, trial.time, options),
            Self::Between(step) => Moment { now, poses: &trial.poses, time: trial.time, step },
        }
    }
}

impl Trial {
    /// A change δω turns a trial pose by h D δω, with D the derivative of exp at θ = h ω:
    /// `D = E + (1 − cos θ) / θ² [θ] + (θ − sin θ) / θ³ [θ]²`. With D in the rows, passes converge
    /// even on a wheel that turns by a radian a step.
    fn turn_rows_to_velocities(&self, h: f64, entries: &mut [[f64; 6]], slots: &[u32]) {
        for (block, &body) in entries.chunks_mut((entries.len() / slots.len()).max(1)).zip(slots) {
            let turn = self.velocities[body as usize].angular * h;
            let angle = turn.norm().max(1e-4);
            let (sin, cos) = angle.sin_cos();
            let (first, second) = ((1.0 - cos) / angle.powi(2), (angle - sin) / angle.powi(3));
            for row in block {
                let mut columns = Wrench::from(*row);
                let crossed = turn.cross(&columns.torque);
                columns.torque += turn.cross(&crossed) * second - crossed * first;
                *row = columns.into();
            }
        }
    }
}

impl Island {
    /// Chooses where the Jacobians are taken, and evaluates those of the coordinates. Locked rows
    /// are only needed once, so they wait for [`linearize_joint`](Self::linearize_joint).
    pub(super) fn linearize(&mut self, at: At) {
        self.at = at;
        let (plan, now, trial) = (&self.plan, &self.now, &self.trial);
        let (moment, is_secant) =
            (at.moment(now, trial, &self.options), matches!(at, At::Between(_)));
        let joints = || plan.tracked.iter().map(|&index| &plan.joints[index]);
        let joints = || joints().filter(|joint| joint.tracking >= Tracking::Rows);
        for joint in joints() {
            if let Some(constraint) = &joint.constraint {
                let entries = &mut self.coordinate_jacobians[joint.coordinate_entries()];
                let (context, mut jacobian) =
                    (moment.context(plan, joint), Jacobian::new(entries, joint.coordinates.len()));
                match is_secant {
                    true => constraint.secant_coordinate_jacobian(&context, &mut jacobian),
                    false => constraint.coordinate_jacobian(&context, &mut jacobian),
                }
                continue;
            }
            // A coupling's row is Σ slope · (its term's row), and its terms come before it.
            let (earlier, own) =
                self.coordinate_jacobians.split_at_mut(joint.coordinate_entries().start);
            let (slots, own) = (&plan.slots[joint.slots.range()], &mut own[..joint.slots.len()]);
            own.fill([0.0; 6]);
            let values = if at == At::Start { &now.values } else { &trial.values };
            let from = if is_secant { &now.values } else { values };
            for (coordinate, slope) in plan.slopes(&self.model, joint, [from, values]) {
                for (body, block) in plan.coordinate_row(earlier, coordinate).blocks() {
                    let slot = slots.iter().position(|&other| other as usize == body).unwrap_or(0);
                    own[slot].iter_mut().zip(block[0]).for_each(|(sum, j)| *sum += slope * j);
                }
            }
        }
        let At::Trial(h) = at else { return };
        for joint in joints() {
            let entries = &mut self.coordinate_jacobians[joint.coordinate_entries()];
            trial.turn_rows_to_velocities(h, entries, &plan.slots[joint.slots.range()]);
        }
    }

    /// Leaves a joint's locked rows in the scratch entries.
    #[inline(always)]
    pub(super) fn linearize_joint(&mut self, index: usize) {
        let (plan, joint) = (&self.plan, &self.plan.joints[index]);
        let count = joint.rows.len() * joint.slots.len();
        if self.scratch.entries.len() < count {
            self.scratch.entries.resize(count, [0.0; 6]);
        }
        let entries = &mut self.scratch.entries[..count];
        let Some(constraint) = &joint.constraint else {
            return entries.copy_from_slice(&self.coordinate_jacobians[joint.coordinate_entries()]);
        };
        let context = self.at.moment(&self.now, &self.trial, &self.options).context(plan, joint);
        let mut jacobian = Jacobian::new(entries, joint.rows.len());
        match self.at {
            At::Between(_) => constraint.secant_jacobian(&context, &mut jacobian),
            _ => constraint.jacobian(&context, &mut jacobian),
        }
        if let At::Trial(h) = self.at {
            self.trial.turn_rows_to_velocities(h, entries, &plan.slots[joint.slots.range()]);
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
                let values = &mut trial.values[joint.coordinates.range()];
                constraint.coordinate_values(&moment.context(plan, joint), values);
            } else {
                let sum = plan.terms(&self.model, joint, &trial.values).map(|term| term.1).sum();
                trial.values[joint.coordinates.start()] = sum;
            }
        }
    }

    /// Evaluates φ at the trial.
    pub(super) fn measure_errors(&mut self) {
        let (plan, trial) = (&self.plan, &mut self.trial);
        let moment = Moment::new(&self.now, &trial.poses, trial.time, &self.options);
        for joint in plan.joints.iter().filter(|joint| !joint.rows.is_empty()) {
            let errors = &mut trial.errors[joint.rows.range()];
            match &joint.constraint {
                Some(constraint) => constraint.error(&moment.context(plan, joint), errors),
                None => errors[0] = trial.values[joint.coordinates.start()],
            }
        }
    }

    /// Sets each coordinate's rate to J v, with the velocities at the start of the step.
    pub(super) fn record_rates(&mut self) {
        let (plan, now) = (&self.plan, &mut self.now);
        for joint in plan.tracked.iter().map(|&index| &plan.joints[index]) {
            for coordinate in joint.coordinates.range().filter(|_| joint.tracking >= Tracking::Rows)
            {
                let row = plan.coordinate_row(&self.coordinate_jacobians, coordinate);
                now.coordinates[coordinate].rate = row.rates::<1>(&now.velocities)[0];
            }
        }
    }
}
