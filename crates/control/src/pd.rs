//! Proportional-derivative control of a joint's position, and motors that hold its rate.

use linkwork_integration::constraints::{Drive, Unit};
use linkwork_integration::{CoordinateId, Error, JointId, Simulation};
use linkwork_math::{Quat, Vec3, quat_from_rotation_vector, rotation_vector};

use crate::Efforts;

/// The gains of τ = kp (q* − q) + kd (q̇* − q̇), and a limit on τ.
///
/// The `drive` methods are implicit: q and q̇ are those at the end of each step, so any gains are
/// stable, and they last until they are set again. The `explicit` methods use the present state,
/// must be called before every step, and are stable only while h² kp + 2 h kd < 4 I.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pd {
    /// kp, in N m/rad or N/m.
    pub stiffness: f64,
    /// kd, in N m s/rad or N s/m.
    pub damping: f64,
    /// The greatest torque or force; on a ball joint, about each of the child's axes.
    pub max_force: f64,
}

impl Pd {
    /// Gains with no limit on the force.
    pub const fn new(stiffness: f64, damping: f64) -> Self {
        Self { stiffness, damping, max_force: f64::INFINITY }
    }

    /// The same gains with a limit on the force.
    #[must_use]
    pub const fn with_max_force(self, max_force: f64) -> Self {
        Self { max_force, ..self }
    }

    /// Drives a hinge or a slide towards `target`, moving at `rate`.
    pub fn drive(
        &self,
        simulation: &mut Simulation,
        coordinate: impl Into<CoordinateId>,
        target: f64,
        rate: f64,
    ) -> Result<(), Error> {
        simulation.set_drive(coordinate, Some(self.towards(target, rate)?))
    }

    /// Drives a ball joint the shortest way to `target`, the orientation of the child's joint frame
    /// in the parent's. `rate` is the relative angular velocity in the child's joint frame.
    pub fn drive_ball(
        &self,
        simulation: &mut Simulation,
        joint: JointId,
        target: &Quat,
        rate: &Vec3,
    ) -> Result<(), Error> {
        let (coordinates, target) = (ball_coordinates(simulation, joint)?, rotation_vector(target));
        let [x, y, z] = [0, 1, 2].map(|k| self.towards(target[k], rate[k]));
        let mut drives = coordinates.into_iter().zip([x?, y?, z?]);
        drives.try_for_each(|(coordinate, drive)| simulation.set_drive(coordinate, Some(drive)))
    }

    /// Drives every coordinate of the model's tree to stay where it is now.
    pub fn hold(&self, simulation: &mut Simulation) -> Result<(), Error> {
        simulation.model().tree_coordinates().into_iter().try_for_each(|coordinate| {
            let value = simulation.coordinate(coordinate)?;
            self.drive(simulation, coordinate, value, 0.0)
        })
    }

    /// The explicit form of [`drive`](Self::drive).
    pub fn explicit(
        &self,
        simulation: &Simulation,
        coordinate: impl Into<CoordinateId>,
        target: f64,
        rate: f64,
    ) -> Result<Efforts, Error> {
        let coordinate = coordinate.into();
        let error = target - simulation.coordinate(coordinate)?;
        Ok(Efforts::from_iter([self.effort(simulation, coordinate, error, rate)?]))
    }

    /// The explicit form of [`drive_ball`](Self::drive_ball).
    pub fn explicit_ball(
        &self,
        simulation: &Simulation,
        joint: JointId,
        target: &Quat,
        rate: &Vec3,
    ) -> Result<Efforts, Error> {
        let coordinates = ball_coordinates(simulation, joint)?;
        let [x, y, z] = coordinates.map(|coordinate| simulation.coordinate(coordinate));
        let now = quat_from_rotation_vector(&Vec3::new(x?, y?, z?));
        let error = rotation_vector(&(now.inverse() * target));
        (0..3).map(|k| self.effort(simulation, coordinates[k], error[k], rate[k])).collect()
    }

    fn effort(
        &self,
        simulation: &Simulation,
        coordinate: CoordinateId,
        error: f64,
        rate: f64,
    ) -> Result<(CoordinateId, f64), Error> {
        let at_rest = self.towards(error, rate)?.force_at_rest(error);
        let force = at_rest - self.damping * simulation.rate(coordinate)?;
        Ok((coordinate, force.clamp(-self.max_force, self.max_force)))
    }

    fn towards(&self, target: f64, rate: f64) -> Result<Drive, Error> {
        let mut drive = Drive::position(target, self.stiffness, self.damping);
        (drive.target_rate, drive.max_force) = (rate, self.max_force);
        drive.validate().map(|()| drive).map_err(|cause| Error::invalid("PD controller", cause))
    }
}

/// The three coordinates of a ball joint, or of the ball that ends a compound one.
fn ball_coordinates(simulation: &Simulation, id: JointId) -> Result<[CoordinateId; 3], Error> {
    let joint = simulation.model().joint(id)?;
    // Three hinges count turns, and a rotation vector does not.
    let ends_in_ball = joint.coordinate_units().ends_with(&[Unit::Angle; 3])
        && joint.constraint().is_some_and(|constraint| !constraint.counts_turns());
    if !ends_in_ball {
        return Err(Error::invalid(format!("joint {:?}", joint.name), "is not a ball joint"));
    }
    Ok([3, 2, 1].map(|from_end| id.coordinate(joint.coordinates.len() - from_end)))
}

/// A motor that holds a coordinate at a rate with whatever force that takes, up to a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VelocityMotor {
    /// In rad/s or m/s.
    pub rate: f64,
    /// The greatest torque or force; may be infinite.
    pub max_force: f64,
}

impl VelocityMotor {
    /// A damper so stiff that 1,000 N m slows the motor by 10⁻⁶ rad/s.
    const DAMPING: f64 = 1e9;

    /// From the rate and the limit.
    pub const fn new(rate: f64, max_force: f64) -> Self {
        Self { rate, max_force }
    }

    /// Starts the motor, in place of any other drive on the coordinate.
    pub fn drive(
        &self,
        simulation: &mut Simulation,
        coordinate: impl Into<CoordinateId>,
    ) -> Result<(), Error> {
        let drive = Drive::velocity(self.rate, Self::DAMPING).with_max_force(self.max_force);
        simulation.set_drive(coordinate, Some(drive))
    }
}
