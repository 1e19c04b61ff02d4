//! The weld.

use linkwork_math::{Pose, Wrench};

use crate::parts::{Frames, Lock, Point, add_torque_stiffness, units};
use crate::{Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// Holds two frames together, and leaves nothing free.
#[derive(Clone, Debug)]
pub struct Fixed {
    point: Point,
    lock: Lock,
    frames: Frames,
}

impl Fixed {
    /// From the joint's frame in the parent and in the child.
    pub fn new(frame_0: Pose, frame_1: Pose) -> Self {
        let frames = Frames([frame_0, frame_1]);
        Self { point: Point(frames.origins()), lock: Lock::new(&frames), frames }
    }
}

// φ = (p₀ − p₁, the rotation vector from frame 1 to frame 0), in world axes
// φ̇ = (ṗ₀ − ṗ₁, ω₀ − ω₁)
// J = [E, −[r₀], −E, [r₁]] over [0, E, 0, −E]
impl Constraint for Fixed {
    fn rows(&self) -> &[Unit] {
        units(3, 3)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        self.point.error(context, error);
        self.lock.error(context, &mut error[3..]);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.point.jacobian(context, jacobian);
        self.lock.jacobian(context, 3, jacobian);
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        coordinates.is_empty().then(|| self.frames.relative_pose(Pose::identity()))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer::new(self.frames.0, []))
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        let torque = self.point.bear(context, load, forces);
        self.lock.bear(&torque, &mut forces[3..]);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.point.stiffness(context, &forces[..3], stiffness);
        add_torque_stiffness(&forces[3..6], stiffness);
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("fixed", [])
    }
}
