//! The fields of each kind of item, in the order that the format stores them.

use std::sync::Arc;

use linkwork_integration::collision::{Filter, Shape};
use linkwork_integration::constraints::{Constraint, RestoreError, Saved, restore};
use linkwork_integration::{
    Actuator, Adhesion, Anisotropy, Body, BodyId, Collider, Compliance, Coordinate, CoordinateId,
    Coupling, Dynamics, Force, Frame, FrameAxis, Impedance, Joint, JointId, Keyframe, Load,
    Material, Motion, Muscle, restore_force,
};
use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{MassProperties, Mat3, Pose, Quat, Twist, Vec3};

use super::codec::{Field, Reader, Writer, cannot_save, invalid, stored_as, unknown};
use crate::{Error, ErrorKind, Result};

stored_as!(Vec3: [f64; 3], |x| (*x).into(), |x| Ok(x.into()));
stored_as!(Mat3: [[f64; 3]; 3], |x| (*x).into(), |x| Ok(x.into()));
stored_as!(Twist: [f64; 6], |x| (*x).into(), |x| Ok(x.into()));
stored_as!(
    Pose: (Vec3, f64, Vec3),
    |x| (x.translation.vector, x.rotation.w, x.rotation.imag()),
    |(at, w, v)| Ok(Pose::from_parts(at.into(), Quat::new_unchecked(Quaternion::from_parts(w, v))))
);
stored_as!(CoordinateId: (JointId, usize), |x| (x.joint(), x.index()), |x| Ok(x.0.coordinate(x.1)));

/// Implements [`Field`] for a struct: first the fields that its constructor needs, then the rest, then
/// after `; since 2:` those that an older file lacks, which keep what the constructor gave them.
macro_rules! record {
    ($type:ty { $($first:ident: $kind:ty),* } => $new:expr; $($rest:ident),*
        $(; since $version:literal: $($added:ident),+)*) => {
        impl Field for $type {
            fn put(&self, out: &mut Writer) -> Result<()> {
                $(self.$first.put(out)?;)*
                $(self.$rest.put(out)?;)*
                $($(self.$added.put(out)?;)+)*
                Ok(())
            }

            fn take(input: &mut Reader) -> Result<Self> {
                $(let $first: $kind = Field::take(input)?;)*
                #[allow(unused_mut)]
                let mut item = $new;
                $(item.$rest = Field::take(input)?;)*
                $(if input.version >= $version {
                    $(item.$added = Field::take(input)?;)+
                })*
                Ok(item)
            }
        }
    };
}

pub(super) use record;

record!(MassProperties {} => Self::ZERO; mass, center, inertia);
record!(Body { name: String } => Self::fixed(name); motion, mass, pose, velocity, gravity_scale);
record!(Frame { name: String, body: BodyId, pose: Pose } => Self::new(name, body, pose);
    path, link_mass; since 2: parent, kind);
record!(FrameAxis { coordinate: CoordinateId, point: Vec3 } => Self::new(coordinate, point, Vec3::z());
    direction);
record!(Filter {} => Self::NONE; layers, mask);
record!(Material {} => Self::default();
    friction, torsional_friction, rolling_friction, restitution, max_rows, priority;
    since 2: static_friction, anisotropy, compliance, impedance, margin, adhesion, reach);
record!(Anisotropy {} => Self::new(Vec3::x(), 0.0); friction, axis, is_on_second);
record!(Compliance { stiffness: f64, damping: f64 } => Self::new(stiffness, damping););
record!(Impedance {} => Self::default();
    reference, curve, scale, is_step_limited, mixes_in_series, pyramid);
record!(Adhesion { body: BodyId } => Self::new(body); link);
record!(Collider { body: BodyId, shape: Shape } => Self::new(body, shape);
    name, pose, material, filter, color; since 2: link, reflects, surface_velocity);
record!(Coordinate {} => Self::default();
    name, offset, limits, armature, damping, stiffness, rest, friction;
    since 2: restitution, limit_compliance, limit_impedance);
record!(Coupling {} => Self::default(); terms, locked);
record!(Actuator { name: String, coordinate: CoordinateId } => Self::motor(name, coordinate, 1.0);
    gear, gain, bias, dynamics, control_range, activation_range, force_range, muscle;
    since 2: adhesion, is_idle);
record!(Muscle {} => Self::new(0.0, 0.0, 0.0); force, optimal_length, tendon_length, active_range,
    max_speed, passive_force, eccentric_force);
record!(Load { name: String, bodies: Vec<BodyId>, force: Arc<dyn Force> } =>
    Self::shared(name, &bodies, force););
record!(Keyframe {} => Self::default(); name, time, bodies, coordinates, actuators);
record!(Saved { kind: String, parameters: Vec<f64> } => Self::new(kind, parameters););

const MOTIONS: [Motion; 3] = [Motion::Moving, Motion::Kinematic, Motion::Fixed];

impl Field for Motion {
    fn put(&self, out: &mut Writer) -> Result<()> {
        MOTIONS.iter().position(|motion| motion == self).ok_or_else(|| cannot_save(self))?.put(out)
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let tag = usize::take(input)?;
        MOTIONS.get(tag).copied().ok_or_else(|| unknown("motion", tag))
    }
}

impl Field for Dynamics {
    fn put(&self, out: &mut Writer) -> Result<()> {
        match *self {
            Self::Instant => 0_usize.put(out),
            Self::Integrator => 1_usize.put(out),
            Self::Filter(time) => (2_usize, time).put(out),
            Self::Muscle { rise, fall, blend } => (3_usize, [rise, fall, blend]).put(out),
            _ => Err(cannot_save(self)),
        }
    }

    fn take(input: &mut Reader) -> Result<Self> {
        match usize::take(input)? {
            0 => Ok(Self::Instant),
            1 => Ok(Self::Integrator),
            2 => Field::take(input).map(Self::Filter),
            3 => Field::take(input).map(|[rise, fall, blend]: [f64; 3]| Self::Muscle {
                rise,
                fall,
                blend,
            }),
            tag => Err(unknown("actuator dynamics", tag)),
        }
    }
}

impl Field for Joint {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.name.put(out)?;
        match (self.constraint(), self.as_coupling()) {
            (Some(constraint), _) => (0_usize, self.bodies().to_vec(), constraint.clone()).put(out),
            (_, Some(coupling)) => (1_usize, coupling.clone()).put(out),
            _ => Err(cannot_save(self)),
        }?;
        self.coordinates.put(out)?;
        (self.bodies_collide, self.closes_loop).put(out)?;
        (self.compliance, self.impedance, [self.is_target, self.is_active]).put(out)?;
        self.is_simple.put(out)
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let name = String::take(input)?;
        let mut joint = match usize::take(input)? {
            0 => Self::shared(name, &Vec::take(input)?, Field::take(input)?),
            1 => Self::coupling(name, Field::take(input)?),
            tag => return Err(unknown("joint", tag)),
        };
        (joint.coordinates, joint.bodies_collide, joint.closes_loop) = Field::take(input)?;
        if input.version >= 2 {
            (joint.compliance, joint.impedance, [joint.is_target, joint.is_active]) =
                Field::take(input)?;
            joint.is_simple = Field::take(input)?;
        }
        Ok(joint)
    }
}

impl Field for Arc<dyn Constraint> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.save().ok_or_else(|| cannot_save(self))?.put(out)
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let saved = Saved::take(input)?;
        if let Some(own) = input.restorer.constraint(&saved) {
            return Ok(own);
        }
        match restore(&saved) {
            Err(RestoreError::UnknownKind(_)) => Err(not_built_in(&saved)),
            built_in => built_in.map(Self::from).map_err(invalid),
        }
    }
}

impl Field for Arc<dyn Force> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.save().ok_or_else(|| cannot_save(self))?.put(out)
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let saved = Saved::take(input)?;
        if let Some(own) = input.restorer.force(&saved) {
            return Ok(own);
        }
        restore_force(&saved).map_err(invalid)?.ok_or_else(|| not_built_in(&saved))
    }
}

fn not_built_in(saved: &Saved) -> Error {
    let kind = crate::text::quoted(&saved.kind);
    Error::new(ErrorKind::Unsupported, format!("{kind} is not built in, and no restorer knows it"))
}
