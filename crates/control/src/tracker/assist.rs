//! The bounded wrench that helps the root.

use linkwork_integration::Totals;
use linkwork_math::{Pose, Quat, Vec3, Wrench, rotation_vector};

use super::twist;
use crate::Character;

/// How fast the assist closes an error, rad/s. Long steps lower it, since it is explicit.
const FREQUENCY: f64 = 8.0;

/// The whole character's motion as the clip has it.
pub(super) struct Momentum {
    pub mass: f64,
    pub center: Vec3,
    pub linear: Vec3,
    /// About `center`.
    pub angular: Vec3,
}

impl Momentum {
    /// At the poses `from`, on the way to reach `to` after `h`.
    pub(super) fn between(character: &Character, from: &[Pose], to: &[Pose], h: f64) -> Self {
        let (mut mass, mut moment, mut total) = (0.0, Vec3::zeros(), Wrench::ZERO);
        for (segment, (from, to)) in character.segments.iter().zip(from.iter().zip(to)) {
            let (body, velocity) = (&segment.mass, twist(from, to, h));
            let arm = from.rotation * body.center;
            let (center, linear) =
                (from.translation.vector + arm, velocity.shifted(&arm).linear * body.mass);
            let spin =
                from.rotation * (body.inertia * (from.rotation.inverse() * velocity.angular));
            total += Wrench::new(linear, spin + center.cross(&linear));
            (mass, moment) = (mass + body.mass, moment + center * body.mass);
        }
        let center = moment / mass;
        Self { mass, center, linear: total.force, angular: total.shifted(&center).torque }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Assist {
    pub max_force: f64,
    pub max_torque: f64,
    stature: f64,
}

impl Assist {
    /// At most half the character's weight, and a torque a little above what one hip can resist.
    pub(super) fn new(character: &Character) -> Self {
        let (mass, stature) = (character.model().total_mass(), character.stature());
        let max_force = 0.5 * mass * character.model().gravity().norm();
        Self { max_force, max_torque: 0.6 * stature * max_force, stature }
    }

    /// PD feedback. It damps the whole body's momentum and not the root's velocity,
    /// since only outside forces change that, so it is stable however light the root is.
    pub(super) fn wrench(&self, actual: &Totals, wanted: &Momentum, turn: &Quat, h: f64) -> Wrench {
        let frequency = FREQUENCY.min(0.25 / h);
        let (kp, kd) = (frequency * frequency, 2.0 * frequency);
        // A character that has fallen behind must not be dragged over, so the level pull is small
        // and staying up has the first claim on the force.
        let miss = wanted.center - actual.center;
        let level = miss.xy().cap_magnitude(0.01 * self.stature);
        let force =
            level.push(miss.z) * (kp * actual.mass) + (wanted.linear - actual.linear_momentum) * kd;
        let lift = force.z.clamp(-self.max_force, self.max_force);
        let spare = (self.max_force * self.max_force - lift * lift).sqrt();
        // Three times a body's inertia about a level axis, since tilting is what trips it.
        let inertia = 0.15 * actual.mass * self.stature * self.stature;
        let torque = rotation_vector(turn) * (kp * inertia)
            + (wanted.angular - actual.angular_momentum) * kd;
        Wrench::new(
            force.xy().cap_magnitude(spare).push(lift),
            torque.cap_magnitude(self.max_torque),
        )
    }
}
