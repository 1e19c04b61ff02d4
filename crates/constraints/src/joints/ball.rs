//! The ball joint.

use linkwork_math::{Pose, Vec3, Wrench};

use crate::parts::{Frames, Point, Spherical, units};
use crate::{Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// Holds two points together and leaves rotation free.
///
/// Its three rows are the first anchor minus the second, in world axes. Its three coordinates are
/// the rotation vector of frame 1 in frame 0, and their rates are the relative angular velocity in
/// frame 1's axes.
#[derive(Clone, Debug)]
pub struct Ball {
    frames: Frames,
}

impl Ball {
    /// From the joint's frame in the parent and in the child.
    pub fn new(frame_0: Pose, frame_1: Pose) -> Self {
        Self { frames: Frames([frame_0, frame_1]) }
    }

    #[inline(always)]
    fn point(&self) -> Point {
        Point(self.frames.origins())
    }
}

// φ = p₀ − p₁
// φ̇ = v₀ + ω₀ × r₀ − v₁ − ω₁ × r₁
// J = [E, −[r₀], −E, [r₁]]
impl Constraint for Ball {
    fn rows(&self) -> &[Unit] {
        units(3, 0)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        self.point().error(context, error);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.point().jacobian(context, jacobian);
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()
    }

    fn coordinates(&self) -> &[Unit] {
        units(0, 3)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        let turn = Spherical(self.frames.rotations()).rotation_vector(context);
        values[..3].copy_from_slice(turn.as_slice());
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        Spherical(self.frames.rotations()).rate_jacobian(context, 0, jacobian);
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn displacement(&self, from: &[f64], to: &[f64], displacement: &mut [f64]) {
        Spherical::displacement(from, to, displacement);
    }

    fn forces_along_rows(&self, values: &[f64], forces: &mut [f64]) {
        Spherical::forces_along_rows(values, forces);
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        (coordinates.len() == 3).then(|| self.frames.turned(Spherical::rotation(coordinates)))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer::new(self.frames.0, []).with_ball(Vec3::zeros()))
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        self.point().bear(context, load, forces);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.point().stiffness(context, &forces[..3], stiffness);
    }

    fn secant_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.point().secant_jacobian(context, jacobian);
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("ball", [])
    }
}
