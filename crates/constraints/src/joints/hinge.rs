//! The hinge.

use linkwork_math::{Pose, Vec3, Wrench, quat_from_rotation_vector};

use crate::parts::{
    Frames, OneAxis, Point, add_torque_stiffness, check_direction, last_coordinate, units,
};
use crate::{Axis, Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// Leaves one rotation free. Its coordinate is the child's angle about the axis, and counts turns.
#[derive(Clone, Debug)]
pub struct Hinge {
    point: Point,
    turn: OneAxis,
    frames: Frames,
    axis: Vec3,
}

impl Hinge {
    /// From the joint's frame in the parent and in the child, and the axis in that frame.
    pub fn new(frame_0: Pose, frame_1: Pose, axis: Vec3) -> Self {
        let frames = Frames([frame_0, frame_1]);
        let turn = OneAxis::new(&frames, &axis.normalize());
        Self { point: Point(frames.origins()), turn, frames, axis }
    }

    /// The unit axis, in the joint's frame.
    pub fn axis(&self) -> Vec3 {
        self.axis.normalize()
    }
}

// φ = (p₀ − p₁, the tilt between the two bodies' axes)
// φ̇ = (ṗ₀ − ṗ₁, nᵢ · (ω₀ − ω₁)), with n₁ and n₂ perpendicular to the axis
// J = [E, −[r₀], −E, [r₁]] over [0, nᵢ, 0, −nᵢ]
impl Constraint for Hinge {
    fn rows(&self) -> &[Unit] {
        units(3, 2)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        self.point.error(context, error);
        self.turn.error(context, &mut error[3..]);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.point.jacobian(context, jacobian);
        self.turn.jacobian(context, 3, jacobian);
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()?;
        check_direction("the axis", &self.axis)
    }

    fn coordinates(&self) -> &[Unit] {
        units(0, 1)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        values[0] = self.turn.angle(context, last_coordinate(context, 0));
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.turn.angle_jacobian(context, 0, jacobian);
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        let &[angle] = coordinates else { return None };
        Some(self.frames.turned(quat_from_rotation_vector(&(self.axis() * angle))))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer::new(self.frames.0, [Axis::hinge(Vec3::zeros(), self.axis)]))
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        let torque = self.point.bear(context, load, forces);
        self.turn.bear(context, &torque, &mut forces[3..]);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.point.stiffness(context, &forces[..3], stiffness);
        add_torque_stiffness(&forces[3..5], stiffness);
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("hinge", &self.axis)
    }
}
