//! The universal joint.

use linkwork_math::{Pose, Vec3, Wrench, quat_from_rotation_vector};

use crate::parts::{Frames, Point, TwoAxes, add_torque_stiffness, check_direction, units};
use crate::{Axis, Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// Two hinges through one point, joined by a cross: one axis is fixed in the parent and the other
/// in the child. Its coordinates are the angles about each, and count turns.
#[derive(Clone, Debug)]
pub struct Universal {
    point: Point,
    cross: TwoAxes,
    frames: Frames,
    axes: [Vec3; 2],
}

impl Universal {
    /// From the joint's frame in the parent and in the child, and the parent's and the child's axis
    /// in that frame. The axes are usually perpendicular, and must not be parallel.
    pub fn new(frame_0: Pose, frame_1: Pose, axis_0: Vec3, axis_1: Vec3) -> Self {
        let frames = Frames([frame_0, frame_1]);
        let cross = TwoAxes::new(&frames, &axis_0.normalize(), &axis_1.normalize());
        Self { point: Point(frames.origins()), cross, frames, axes: [axis_0, axis_1] }
    }

    /// The parent's and the child's unit axis, in the joint's frame.
    pub fn axes(&self) -> [Vec3; 2] {
        self.axes.map(|axis| axis.normalize())
    }
}

// φ = (p₀ − p₁, a · b), with a the parent's axis and b the child's, here perpendicular
// φ̇ = (ṗ₀ − ṗ₁, n · (ω₀ − ω₁)), with n = a × b
// J = [E, −[r₀], −E, [r₁]] over [0, n, 0, −n]
impl Constraint for Universal {
    fn rows(&self) -> &[Unit] {
        units(3, 1)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        self.point.error(context, error);
        error[3] = self.cross.error(context);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.point.jacobian(context, jacobian);
        self.cross.jacobian(context, 3, jacobian);
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()?;
        check_direction("axis 0", &self.axes[0])?;
        check_direction("axis 1", &self.axes[1])?;
        let [a, b] = self.axes();
        if a.cross(&b).norm() < 1e-6 {
            return Err("the two axes are parallel; use a hinge".into());
        }
        Ok(())
    }

    fn coordinates(&self) -> &[Unit] {
        units(0, 2)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.cross.angles(context, 0, values);
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.cross.angle_jacobian(context, 0, jacobian);
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        let (&[q0, q1], [a, b]) = (coordinates, self.axes()) else { return None };
        let turn = quat_from_rotation_vector(&(a * q0)) * quat_from_rotation_vector(&(b * q1));
        Some(self.frames.turned(turn))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer::new(self.frames.0, self.axes.map(|axis| Axis::hinge(Vec3::zeros(), axis))))
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        let torque = self.point.bear(context, load, forces);
        forces[3] = self.cross.bear(context, &torque);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.point.stiffness(context, &forces[..3], stiffness);
        add_torque_stiffness(&forces[3..4], stiffness);
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("universal", self.axes.iter().flatten())
    }
}
