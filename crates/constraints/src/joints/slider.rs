//! The slider.

use linkwork_math::{Pose, Vec3, Wrench};

use crate::parts::{Frames, Guide, Lock, add_torque_stiffness, check_direction, units};
use crate::{Axis, Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// Leaves one translation free. Its coordinate is the child's travel along the axis.
#[derive(Clone, Debug)]
pub struct Slider {
    guide: Guide,
    lock: Lock,
    frames: Frames,
    axis: Vec3,
}

impl Slider {
    /// From the joint's frame in the parent and in the child, and the axis in that frame.
    pub fn new(frame_0: Pose, frame_1: Pose, axis: Vec3) -> Self {
        let frames = Frames([frame_0, frame_1]);
        let guide = Guide::new(frames.origins(), &[frame_0.rotation * axis.normalize()]);
        Self { guide, lock: Lock::new(&frames), frames, axis }
    }

    /// The unit axis, in the joint's frame.
    pub fn axis(&self) -> Vec3 {
        self.axis.normalize()
    }
}

// φ = (nᵢ · (p₁ − p₀), the rotation between the frames), with n₁ and n₂ perpendicular to the axis
// φ̇ = (nᵢ · (ṗ₁ − v₀ − ω₀ × r), ω₀ − ω₁), with r from body 0's centre to p₁
// J = [−nᵢ, −r × nᵢ, nᵢ, r₁ × nᵢ] over [0, E, 0, −E]
impl Constraint for Slider {
    fn rows(&self) -> &[Unit] {
        units(2, 3)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        self.guide.error(context, error);
        self.lock.error(context, &mut error[2..]);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.guide.jacobian(context, jacobian);
        self.lock.jacobian(context, 2, jacobian);
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()?;
        check_direction("the axis", &self.axis)
    }

    fn coordinates(&self) -> &[Unit] {
        units(1, 0)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.guide.travel(context, values);
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.guide.travel_jacobian(context, jacobian);
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        let &[travel] = coordinates else { return None };
        Some(self.frames.relative_pose((self.axis() * travel).into()))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer::new(self.frames.0, [Axis::slide(self.axis)]))
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        let torque = self.guide.bear(context, load, forces);
        self.lock.bear(&torque, &mut forces[2..]);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.guide.stiffness(context, &forces[..2], stiffness);
        add_torque_stiffness(&forces[2..5], stiffness);
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("slider", &self.axis)
    }
}
