//! The whole angle between two frames.

use linkwork_math::{Pose, Vec3};

use crate::parts::{Frames, Spherical, set_turn, unit_or_perpendicular, units};
use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// Measures the angle of the rotation from one frame to another, from 0 to π. It has no rows.
///
/// An upper limit on it is MJCF's limit on a ball joint.
#[derive(Clone, Debug)]
pub struct RotationAngle {
    frames: Frames,
}

impl RotationAngle {
    /// From the joint's frame in the parent and in the child.
    pub fn new(frame_0: Pose, frame_1: Pose) -> Self {
        Self { frames: Frames([frame_0, frame_1]) }
    }
}

// q = |log(Q₀⁻¹ Q₁)|
// q̇ = n · (ω₁ − ω₀), with n the rotation's axis, or any direction where there is none
impl Constraint for RotationAngle {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()
    }

    fn coordinates(&self) -> &[Unit] {
        units(0, 1)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        values[0] = Spherical(self.frames.rotations()).rotation_vector(context).norm();
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let ball = Spherical(self.frames.rotations());
        let axis = unit_or_perpendicular(&ball.rotation_vector(context), &Vec3::z());
        set_turn(jacobian, 0, &(ball.orientation(context, 0) * axis));
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("rotation-angle", [])
    }
}
