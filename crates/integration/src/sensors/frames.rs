//! The pose, velocity and acceleration of a frame.

use linkwork_math::{Pose, Twist, Vec3};

use super::{Reader, wxyz};
use crate::last_step::BodyStep;
use crate::{BodyId, Error, Sensor, SensorKind, Simulation, Target};

impl Simulation {
    /// Where a body, a frame or a collider is in the world. [`Target::None`] is the world itself.
    pub fn pose_of(&self, target: impl Into<Target>) -> Result<Pose, Error> {
        match target.into() {
            Target::Frame(frame) => self.frame_pose(frame),
            target => self.mount(target).and_then(|(body, pose)| Ok(self.pose(body)? * pose)),
        }
    }

    /// The velocity of the origin of a body, a frame or a collider, and its angular velocity, in
    /// world axes.
    pub fn velocity_of(&self, target: impl Into<Target>) -> Result<Twist, Error> {
        match target.into() {
            Target::Frame(frame) => self.frame_velocity(frame),
            target => {
                let (body, pose) = self.mount(target)?;
                let arm = self.pose(body)?.rotation * pose.translation.vector;
                Ok(self.velocity(body)?.shifted(&arm))
            }
        }
    }

    /// The body that carries a target, and where the target now is in that body's frame.
    fn mount(&self, target: Target) -> Result<(BodyId, Pose), Error> {
        match target {
            Target::None => Ok((BodyId::WORLD, Pose::identity())),
            Target::Body(body) => Ok((body, Pose::identity())),
            Target::Collider(id) => self.model().collider(id).map(|item| (item.body, item.pose)),
            Target::Frame(id) => match self.model().frame(id)? {
                frame if frame.path.is_empty() => Ok((frame.body, frame.pose)),
                frame => Ok((frame.body, self.pose(frame.body)?.inv_mul(&self.frame_pose(id)?))),
            },
            _ => Err(Error::invalid("target", "only a body, a frame or a collider has a pose")),
        }
    }
}

/// The last step of a target's body, and where the target was when it began.
pub(super) fn in_last_step<'a>(
    reader: &Reader<'a>,
    target: Target,
) -> Result<(&'a BodyStep, Pose), Error> {
    let (body, pose) = reader.simulation.mount(target)?;
    let step = &reader.simulation.state().last_step[reader.model.parts().bodies.index(body)?];
    Ok((step, step.pose(&reader.model.body(body)?.mass.center) * pose))
}

pub(super) fn read(reader: &Reader, sensor: &Sensor, out: &mut Vec<f64>) -> Result<(), Error> {
    use SensorKind::*;
    let (simulation, Sensor { kind, target, reference, .. }) = (reader.simulation, sensor);
    if kind.needs_last_step() {
        let (step, pose) = in_last_step(reader, *target)?;
        let proper = step.acceleration_at(&pose.translation.vector) - reader.model.gravity();
        out.extend(&match kind {
            Accelerometer => pose.rotation.inverse() * proper,
            FrameAcceleration => proper,
            _ => step.acceleration.angular,
        });
        return Ok(());
    }
    let (pose, from) = (simulation.pose_of(*target)?, simulation.pose_of(*reference)?);
    let seen = from.inv_mul(&pose);
    let relative_velocity = || {
        let arm = pose.translation.vector - from.translation.vector;
        let carried = simulation.velocity_of(*reference)?.shifted(&arm);
        Ok::<_, Error>(simulation.velocity_of(*target)? - carried)
    };
    let vector = match kind {
        Gyro => pose.rotation.inverse() * simulation.velocity_of(*target)?.angular,
        Velocimeter => pose.rotation.inverse() * simulation.velocity_of(*target)?.linear,
        Magnetometer => pose.rotation.inverse() * reader.model.magnetic_field(),
        FrameVelocity => from.rotation.inverse() * relative_velocity()?.linear,
        FrameAngularVelocity => from.rotation.inverse() * relative_velocity()?.angular,
        FrameXAxis => seen.rotation * Vec3::x(),
        FrameYAxis => seen.rotation * Vec3::y(),
        FrameZAxis => seen.rotation * Vec3::z(),
        FrameOrientation => {
            out.extend(wxyz(&seen.rotation));
            return Ok(());
        }
        _ => seen.translation.vector,
    };
    out.extend(&vector);
    Ok(())
}
