//! Coordinates for actuators that push on bodies directly: jets, Cartesian servos, cranks.

use linkwork_math::{Pose, Vec3, rotation_vector};

use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// One coordinate of the motion of a frame B on the second body relative to a frame A on the
/// first. It locks nothing. A unit force on it is a force at B's origin and a torque, with their
/// reactions on the first body.
#[derive(Clone, Debug, PartialEq)]
pub struct Transmission {
    frames: [Pose; 2],
    law: Law,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Law {
    Thrust { force: Vec3, torque: Vec3, in_second: [bool; 2] },
    Offset { linear: Vec3, angular: Vec3 },
    Crank { rod: f64 },
}

impl Transmission {
    /// A jet or a rotor. `in_second` says, for the force and for the torque, whether it turns with
    /// B or else with A. The coordinate has a rate, and its value is always zero.
    pub fn thrust(frames: [Pose; 2], force: Vec3, torque: Vec3, in_second: [bool; 2]) -> Self {
        Self { frames, law: Law::Thrust { force, torque, in_second } }
    }

    /// The coordinate `linear` · p + `angular` · θ, where p is B's position and θ its rotation
    /// vector in A. The rate of θ is taken as the relative angular velocity.
    pub fn offset(frames: [Pose; 2], linear: Vec3, angular: Vec3) -> Self {
        Self { frames, law: Law::Offset { linear, angular } }
    }

    /// The travel along A's z of a slider that a rod of this length joins to a pin at B.
    pub fn slider_crank(frames: [Pose; 2], rod: f64) -> Self {
        Self { frames, law: Law::Crank { rod } }
    }

    fn world_frames(&self, context: &Context) -> [Pose; 2] {
        [0, 1].map(|k| context.body(k).pose() * self.frames[k])
    }
}

/// l = z − √(rod² − x² − y²) and its gradient. Out of the rod's reach, l = z.
fn crank(rod: f64, pin: &Vec3) -> (f64, Vec3) {
    match (rod * rod - pin.x * pin.x - pin.y * pin.y).sqrt() {
        reach if reach > 0.0 => (pin.z - reach, Vec3::new(pin.x / reach, pin.y / reach, 1.0)),
        _ => (pin.z, Vec3::z()),
    }
}

impl Constraint for Transmission {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn validate(&self) -> Result<(), String> {
        let is_finite = self.save().is_some_and(|s| s.parameters.iter().all(|x| x.is_finite()));
        if is_finite { Ok(()) } else { Err("its frames and axes must be finite".into()) }
    }

    fn coordinates(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        let [a, b] = self.world_frames(context);
        let relative = a.inv_mul(&b);
        values[0] = match self.law {
            Law::Thrust { .. } => 0.0,
            Law::Offset { linear, angular } => {
                linear.dot(&relative.translation.vector)
                    + angular.dot(&rotation_vector(&relative.rotation))
            }
            Law::Crank { rod } => crank(rod, &relative.translation.vector).0,
        };
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let frames @ [a, b] = self.world_frames(context);
        let (force, torque) = match self.law {
            Law::Thrust { force, torque, in_second } => {
                let [force_axes, torque_axes] = in_second.map(|k| frames[usize::from(k)].rotation);
                (force_axes * force, torque_axes * torque)
            }
            Law::Offset { linear, angular } => (a.rotation * linear, a.rotation * angular),
            Law::Crank { rod } => {
                (a.rotation * crank(rod, &a.inv_mul(&b).translation.vector).1, Vec3::zeros())
            }
        };
        for (body, sign) in [(0, -1.0), (1, 1.0)] {
            let arm = b.translation.vector - context.body(body).center();
            jacobian.set(0, body, &(force * sign), &((arm.cross(&force) + torque) * sign));
        }
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn has_exact_rates(&self) -> bool {
        matches!(self.law, Law::Crank { .. })
    }

    fn save(&self) -> Option<Saved> {
        let mut parameters = Vec::new();
        for frame in &self.frames {
            parameters.extend(frame.translation.vector.iter().chain(&frame.rotation.coords));
        }
        let kind = match self.law {
            Law::Thrust { force, torque, in_second } => {
                parameters.extend(force.iter().chain(&torque).chain(&in_second.map(f64::from)));
                "thrust"
            }
            Law::Offset { linear, angular } => {
                parameters.extend(linear.iter().chain(&angular));
                "offset"
            }
            Law::Crank { rod } => {
                parameters.push(rod);
                "slider-crank"
            }
        };
        Some(Saved::new(kind, parameters))
    }
}
