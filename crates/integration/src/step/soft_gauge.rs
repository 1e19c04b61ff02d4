//! Measuring an island's soft locked rows at the start of a substep, which gives each its law.

use linkwork_constraints::{BodyPose, Jacobian};
use linkwork_math::Twist;

use super::data::{Data, Moment};
use super::jacobians::Rows;
use super::plan::{Lock, PlannedJoint};
use super::rows::joint::INTERVAL;
use super::rows::soft::{self, Deflection, Timing};
use super::soft_law::SoftLock;
use crate::model::Spring;

/// What the bodies' velocities stand for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Velocities {
    /// Those of this instant.
    Present,
    /// The mean ones of the last step, as Euler's rule leaves them on the full rows. J v would add part
    /// of the path's curvature to a row's rate, so that is measured over the last step too.
    Mean,
}

#[derive(Default)]
pub(crate) struct SoftGauge {
    /// φ now, a moment ago, and at the poses of the last step.
    errors: [Vec<f64>; 3],
    /// The velocities of the last step, and its poses.
    velocities: Vec<Twist>,
    poses: Vec<BodyPose>,
    entries: Vec<[f64; 6]>,
}

impl SoftGauge {
    /// Renews [`Data::soft_locks`] for a substep that starts now.
    #[inline]
    pub fn measure(&mut self, data: &mut Data, timing: Timing, velocities: Velocities) {
        if data.plan.locks.iter().any(|lock| matches!(lock, Lock::Soft(_))) {
            let mut locks = std::mem::take(&mut data.soft_locks);
            self.find_laws(data, timing, velocities, &mut locks);
            data.soft_locks = locks;
        }
    }

    fn find_laws(
        &mut self,
        data: &Data,
        timing: Timing,
        velocities: Velocities,
        locks: &mut Vec<SoftLock>,
    ) {
        let (plan, h) = (&data.plan, timing.rule.h);
        locks.resize(plan.units.len(), SoftLock::default());
        self.errors.iter_mut().for_each(|errors| errors.resize(plan.units.len(), 0.0));
        self.velocities.clone_from(&data.now.velocities);
        if velocities == Velocities::Mean {
            self.step_back(data, h);
        }
        for joint in plan.joints.iter().filter(|joint| !joint.is_hard) {
            let springs = || {
                joint.rows.range().filter_map(|row| match &plan.locks[row] {
                    Lock::Soft(spring) => Some((row, spring)),
                    _ => None,
                })
            };
            self.evaluate(data, joint, velocities);
            let squared = |(row, spring): (usize, &Spring)| match spring {
                Spring::Impedance(own) => (own.scale * self.errors[0][row]).powi(2),
                Spring::Compliance(_) => 0.0,
            };
            let size = springs().map(squared).sum::<f64>().sqrt();
            for (row, spring) in springs() {
                let (value, (rate, drift)) =
                    (self.errors[0][row], self.rate(data, joint, row, h, velocities));
                let inverse_mass = match joint.constraint {
                    Some(_) => {
                        soft::inverse_mass(data, &plan.slots[joint.slots.range()], plan.units[row])
                    }
                    None => soft::coordinate_inverse_mass(data, joint.coordinates.start()),
                };
                let start = Deflection { value, rate, size, inverse_mass };
                let law = soft::law(data, spring, start, timing);
                locks[row] = SoftLock { end: value + h * law.rate, start_rate: rate, drift, law };
            }
        }
    }

    /// Finds the last step's motion. Its commit added half a gyroscopic term to the angular velocities.
    fn step_back(&mut self, Data { plan, now, .. }: &Data, h: f64) {
        for ((velocity, pose), inertial) in
            self.velocities.iter_mut().zip(&now.poses).zip(plan.inertials())
        {
            let spin = inertial.in_principal_axes(pose, &velocity.angular);
            let torque = spin.cross(&inertial.moments.component_mul(&spin));
            velocity.angular += inertial.world_axes(pose)
                * torque.component_mul(&inertial.inverse_moments)
                * (0.5 * h);
        }
        self.poses.clone_from(&now.poses);
        BodyPose::move_all(&now.poses, &self.velocities, -h, &mut self.poses);
    }

    /// Evaluates a joint's errors and its Jacobian.
    fn evaluate(&mut self, data: &Data, joint: &PlannedJoint, velocities: Velocities) {
        let (Data { plan, now, .. }, [present, earlier, last]) = (data, &mut self.errors);
        let moment = data.moment(&now.poses, now.time);
        moment.measure_errors(plan, joint, &now.values, present);
        let Some(constraint) = &joint.constraint else { return };
        Moment { time: now.time - INTERVAL, ..moment }.measure_errors(
            plan,
            joint,
            &now.values,
            earlier,
        );
        if velocities == Velocities::Mean {
            Moment { poses: &self.poses, ..moment }.measure_errors(plan, joint, &now.values, last);
        }
        self.entries.resize(joint.rows.len() * joint.slots.len(), [0.0; 6]);
        constraint.jacobian(
            &moment.context(plan, joint),
            &mut Jacobian::new(&mut self.entries, joint.rows.len()),
        );
    }

    /// The rate of a row of the joint last evaluated, and its [drift](SoftLock::drift).
    fn rate(
        &self,
        data: &Data,
        joint: &PlannedJoint,
        row: usize,
        h: f64,
        velocities: Velocities,
    ) -> (f64, f64) {
        if joint.constraint.is_none() {
            return (data.now.coordinates[joint.coordinates.start()].rate, 0.0);
        }
        let (slots, k) = (&data.plan.slots[joint.slots.range()], row - joint.rows.start());
        let own = Rows { slots, entries: &self.entries, stride: joint.rows.len(), rows: k..k + 1 };
        let ([linear], [present, earlier, last]) =
            (own.rates(&self.velocities), self.errors.each_ref().map(|all| all[row]));
        let driven = (present - earlier) / INTERVAL;
        let curved =
            if velocities == Velocities::Mean { linear - (present - last) / h } else { 0.0 };
        (linear - curved + driven, curved + driven)
    }
}
