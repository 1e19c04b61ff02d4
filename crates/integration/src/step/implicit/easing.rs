//! Easing overlaps apart without adding momentum or energy.

use linkwork_math::{MassProperties, Mat3, Twist, Vec3};

use crate::Error;
use crate::step::data::Data;

/// The largest share of its kinetic energy that an island pays for one step's easing. A larger bill
/// comes from a start in overlap, which should not brake the bodies.
const MOST_PAID: f64 = 0.01;

/// An island's sums.
struct Balance {
    /// The moving bodies as one.
    whole: MassProperties,
    /// That body's velocity, if it had their momentum.
    rigid: Twist,
    angular_momentum: Vec3,
    kinetic: f64,
    potential: f64,
}

impl Balance {
    fn spin_for(&self, angular_momentum: &Vec3) -> Vec3 {
        self.whole.inertia.try_inverse().unwrap_or_else(Mat3::zeros) * angular_momentum
    }
}

/// Runs `ease`, which moves the bodies, and then makes up for what that did to their angular
/// momentum and energy.
pub(crate) fn compensated(
    data: &mut Data,
    ease: impl FnOnce(&mut Data) -> Result<(), Error>,
) -> Result<(), Error> {
    let (before, is_free) = (balance(data), floats_free(data));
    ease(data)?;
    if is_free {
        let eased = balance(data);
        let spin = eased.spin_for(&(before.angular_momentum - eased.angular_momentum));
        for (velocity, pose) in data.now.velocities.iter_mut().zip(&data.now.poses) {
            *velocity +=
                Twist::new(Vec3::zeros(), spin).shifted(&(pose.center() - eased.whole.center));
        }
    }

    // A free island's rigid motion carries its momentum, so only the rest can pay.
    let after = balance(data);
    let kept = if is_free { after.rigid } else { Twist::ZERO };
    let available = after.kinetic - after.whole.kinetic_energy(&kept);
    let gain = (after.kinetic - before.kinetic) + (after.potential - before.potential);
    if gain > 0.0 && gain <= MOST_PAID * available {
        let scale = (1.0 - gain / available).sqrt();
        for body in 0..data.plan.moving() {
            let kept = kept.shifted(&(data.now.poses[body].center() - after.whole.center));
            data.now.velocities[body] = kept + (data.now.velocities[body] - kept) * scale;
        }
        data.now.coordinates.iter_mut().for_each(|state| state.rate *= scale);
    }
    Ok(())
}

/// Whether nothing that cannot move holds or touches the island.
fn floats_free(data: &Data) -> bool {
    let moving = data.plan.moving();
    let is_inner =
        |bodies: &[u32]| bodies.len() > 1 && bodies.iter().all(|&body| (body as usize) < moving);
    data.plan.bodies.len() == moving
        && data.plan.joints.iter().all(|joint| is_inner(&data.plan.slots[joint.slots.range()]))
        && data.contacts.iter().all(|contact| is_inner(&contact.bodies))
}

fn balance(data: &Data) -> Balance {
    let parts = || {
        data.plan.inertials().zip(&data.now.poses).map(|(inertial, pose)| {
            let inertia = inertial.body_mass(&inertial.world_axes(pose)).inertia;
            MassProperties::new(inertial.mass, *pose.center(), inertia)
        })
    };
    let (whole, rigid, angular_momentum) = (parts().sum(), Twist::ZERO, Vec3::zeros());
    let mut sums = Balance { whole, rigid, angular_momentum, kinetic: 0.0, potential: 0.0 };
    for (body, (part, inertial)) in parts().zip(data.plan.inertials()).enumerate() {
        let (velocity, arm) = (&data.now.velocities[body], part.center - sums.whole.center);
        sums.rigid.linear += velocity.linear * (part.mass / sums.whole.mass);
        sums.angular_momentum +=
            part.inertia * velocity.angular + arm.cross(&velocity.linear) * part.mass;
        sums.kinetic += part.kinetic_energy(velocity);
        sums.potential -= part.mass * inertial.gravity.dot(&part.center);
    }
    sums.rigid.angular = sums.spin_for(&sums.angular_momentum);
    for (k, planned) in data.plan.coordinates.iter().enumerate() {
        let q = &planned.properties;
        sums.kinetic += 0.5 * q.armature * data.now.coordinates[k].rate.powi(2);
        sums.potential += 0.5 * q.stiffness * q.stretch(data.now.values[k]).powi(2);
    }
    sums
}
