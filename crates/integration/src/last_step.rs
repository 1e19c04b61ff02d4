//! What sensors of force and acceleration need to know of the last step.

use linkwork_constraints::BodyPose;
use linkwork_math::{Pose, Quat, Twist, Vec3, Wrench};

use crate::{Body, State};

/// One body during the last step, in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BodyStep {
    /// Its centre of mass and its orientation when the step began, which is where the forces acted.
    pub center: Vec3,
    pub orientation: Quat,
    /// The mean of its angular velocities before and after.
    pub spin: Vec3,
    /// Δv / h of its centre of mass, and Δω / h.
    pub acceleration: Twist,
    /// The load that the user applied, about its centre of mass.
    pub applied: Wrench,
}

impl State {
    /// Notes where a step starts from, just before its results replace that.
    #[inline]
    pub(crate) fn begin_record(&mut self) {
        self.last_step.clear();
        self.kept_readings.clear();
        if self.model.records_steps() {
            let all = &self.variables;
            let body = |(index, pose): (usize, &BodyPose)| BodyStep {
                center: *pose.center(),
                orientation: *pose.orientation(),
                spin: all.velocities[index].angular,
                acceleration: -all.velocities[index],
                applied: all.applied.get(index).copied().unwrap_or_default(),
            };
            self.last_step.extend(all.poses.iter().enumerate().map(body));
        }
    }

    /// Completes the record of a step of length `h`, once the velocities are the new ones.
    #[inline]
    pub(crate) fn finish_record(&mut self, h: f64) {
        for (body, velocity) in self.last_step.iter_mut().zip(&self.variables.velocities) {
            body.spin = (body.spin + velocity.angular) * 0.5;
            body.acceleration = (body.acceleration + *velocity) * h.recip();
        }
    }

    /// Takes over the record of a state from before an edit. A new body counts as having been at rest.
    pub(crate) fn carry_record(&mut self, old: &Self) {
        if old.last_step.is_empty() {
            return;
        }
        let carry = |((id, body), pose): ((_, &Body), &BodyPose)| {
            let Ok(index) = old.model.parts().bodies.index(id) else {
                let (center, orientation) = (*pose.center(), *pose.orientation());
                return BodyStep { center, orientation, ..BodyStep::default() };
            };
            let (step, was) = (old.last_step[index], &old.model.parts().bodies.items[index]);
            let arm = step.orientation * (body.mass.center - was.mass.center);
            let center = step.center + arm;
            let acceleration = Twist::new(step.acceleration_at(&center), step.acceleration.angular);
            BodyStep { center, acceleration, applied: step.applied.shifted(&arm), ..step }
        };
        self.last_step = self.model.bodies().zip(&self.variables.poses).map(carry).collect();
    }
}

impl BodyStep {
    /// The acceleration of the body's point at `point` of the world: a + α × r + ω × (ω × r).
    pub fn acceleration_at(&self, point: &Vec3) -> Vec3 {
        let arm = point - self.center;
        self.acceleration.shifted(&arm).linear + self.spin.cross(&self.spin.cross(&arm))
    }

    /// Where the body's frame was, given its centre of mass in that frame.
    pub fn pose(&self, center: &Vec3) -> Pose {
        Pose::from_parts((self.center - self.orientation * center).into(), self.orientation)
    }
}
