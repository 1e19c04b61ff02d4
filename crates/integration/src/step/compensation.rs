//! Taking back the momentum and the energy that easing an overlap, or a violent step, has added.

use linkwork_constraints::Unit;
use linkwork_math::{MassProperties, Mat3, Twist, Vec3, Wrench};
use linkwork_solvers::Status;

use crate::Error;
use crate::step::data::Data;

/// The largest share of its kinetic energy that an island pays for one step's easing. A larger bill
/// comes from a start in overlap, which should not brake the bodies.
const MOST_PAID: f64 = 0.01;
/// A gain of this share of the kinetic energy is an ordinary step's error, which later steps undo. The
/// lag of springs may raise it to the second.
const ORDINARY_ERROR: [f64; 2] = [5e-4, 3e-3];
/// A step that is committed with this share of its energy gained is reported.
pub(super) const GROSS_GAIN: f64 = 0.02;

/// An island's sums.
pub(crate) struct Sums {
    /// The moving bodies as one.
    pub whole: MassProperties,
    /// That body's velocity, if it had their momentum.
    rigid: Twist,
    angular_momentum: Vec3,
    pub kinetic: f64,
    potential: f64,
    /// The power of gravity.
    power: f64,
    /// Σ ½ m v² ω² / 4. Times h², it is what velocities gain when they turn from tangents into chords. It
    /// is zero if Euler's rule has left them as chords.
    bending: f64,
}

impl Sums {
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
    let (before, is_free) = (sum_up(data), floats_free(data));
    ease(data)?;
    if is_free {
        let eased = sum_up(data);
        let spin = eased.spin_for(&(before.angular_momentum - eased.angular_momentum));
        for (velocity, pose) in data.now.velocities.iter_mut().zip(&data.now.poses) {
            *velocity +=
                Twist::new(Vec3::zeros(), spin).shifted(&(pose.center() - eased.whole.center));
        }
    }

    let after = sum_up(data);
    let gain = (after.kinetic - before.kinetic) + (after.potential - before.potential);
    brake(
        data,
        &after,
        is_free,
        |available| if gain <= MOST_PAID * available { gain } else { 0.0 },
    );
    Ok(())
}

/// Takes back the energy that a passive island has gained since it had the sums `before`, in Euler steps
/// that add up to `h`. Their velocities lag the poses by h / 2.
pub(crate) fn take_back_gain(data: &mut Data, before: &Sums, h: f64) {
    if !is_passive(data) {
        return;
    }
    let (after, is_free) = (sum_up(data), floats_free(data));
    let energy = |sums: &Sums| sums.kinetic + sums.potential + 0.5 * h * sums.power;
    let gain = energy(&after) - energy(before);
    // A change in the length of the steps changes that lag.
    let of_lag = h * h * (after.whole.mass * data.model.gravity().norm_squared() + before.bending);
    let springs = data.plan.coordinates.iter().zip(&data.now.coordinates);
    let of_springs = springs.map(|(q, state)| q.properties.stiffness * (h * state.rate).powi(2));
    let [least, most] =
        ORDINARY_ERROR.map(|share| share * before.kinetic * h / data.options.timestep);
    if gain > of_springs.sum::<f64>().max(least).min(most) + of_lag {
        let taken = brake(data, &after, is_free, |available| gain.min(available));
        // What went into the rigid motion of a free island cannot be taken back, so the step is unsound.
        if gain - taken > GROSS_GAIN * before.kinetic + of_lag {
            data.flag(Status::IterationLimit);
        }
    }
}

/// Slows the island by the energy that `amount` chooses from what is available. A free island's rigid
/// motion carries its momentum, so only the rest is. Returns that energy.
fn brake(data: &mut Data, now: &Sums, is_free: bool, amount: impl FnOnce(f64) -> f64) -> f64 {
    let kept = if is_free { now.rigid } else { Twist::ZERO };
    let available = now.kinetic - now.whole.kinetic_energy(&kept);
    let taken = amount(available);
    if taken > 0.0 {
        let scale = (1.0 - taken / available).sqrt();
        for body in 0..data.plan.moving() {
            let kept = kept.shifted(&(data.now.poses[body].center() - now.whole.center));
            data.now.velocities[body] = kept + (data.now.velocities[body] - kept) * scale;
        }
        data.now.coordinates.iter_mut().for_each(|state| state.rate *= scale);
    }
    taken
}

/// Whether nothing works on the island, or stores energy that its sums lack.
fn is_passive(data: &Data) -> bool {
    let (plan, now) = (&data.plan, &data.now);
    let is_idle = now.coordinates.iter().all(|q| q.effort == 0.0 && q.drive.is_none())
        && now.actuators.iter().all(|actuator| actuator.force == 0.0)
        && now.applied.iter().all(|wrench| *wrench == Wrench::ZERO)
        && plan.loads.is_empty();
    let is_hard = plan.locks.is_empty()
        && plan.coordinates.iter().all(|q| !q.has_soft_limits)
        && data.surfaces.iter().all(|surface| surface.spring.is_none() && surface.pull == 0.0);
    let is_steady = !data.is_disturbed()
        && !plan.units.contains(&Unit::Velocity)
        && !plan.joints.iter().flat_map(|joint| &joint.constraint).any(|own| own.depends_on_time());
    is_idle && is_hard && is_steady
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

pub(crate) fn sum_up(data: &Data) -> Sums {
    let parts = || {
        data.plan.inertials().zip(&data.now.poses).map(|(inertial, pose)| {
            let inertia = inertial.body_mass(&inertial.world_axes(pose)).inertia;
            MassProperties::new(inertial.mass, *pose.center(), inertia)
        })
    };
    let (whole, rigid, angular_momentum) = (parts().sum(), Twist::ZERO, Vec3::zeros());
    let mut sums = Sums {
        whole,
        rigid,
        angular_momentum,
        kinetic: 0.0,
        potential: 0.0,
        power: 0.0,
        bending: 0.0,
    };
    for (body, (part, inertial)) in parts().zip(data.plan.inertials()).enumerate() {
        let (velocity, arm) = (&data.now.velocities[body], part.center - sums.whole.center);
        sums.rigid.linear += velocity.linear * (part.mass / sums.whole.mass);
        sums.angular_momentum +=
            part.inertia * velocity.angular + arm.cross(&velocity.linear) * part.mass;
        sums.kinetic += part.kinetic_energy(velocity);
        sums.power += part.mass * inertial.gravity.dot(&velocity.linear);
        if data.now.torques[body] == Default::default() {
            sums.bending += 0.125
                * part.mass
                * velocity.linear.norm_squared()
                * velocity.angular.norm_squared();
        }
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
