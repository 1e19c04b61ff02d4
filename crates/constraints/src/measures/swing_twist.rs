//! The two angles that limit a shoulder or a hip.

use linkwork_math::{Pose, Vec3};

use crate::parts::{
    Frames, OneAxis, check_direction, last_coordinate, set_turn, unit_or_perpendicular, units,
};
use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// Measures a rotation as a swing of an axis and a twist about it. It has no rows.
///
/// Coordinate 0 is the angle between the parent's and the child's axis, from 0 to π; an upper limit
/// on it is a cone. Coordinate 1 is the twist, and counts turns.
#[derive(Clone, Debug)]
pub struct SwingTwist {
    turn: OneAxis,
    frames: Frames,
    axis: Vec3,
}

impl SwingTwist {
    /// From the joint's frame in the parent and in the child, and the twist axis in that frame.
    pub fn new(frame_0: Pose, frame_1: Pose, twist_axis: Vec3) -> Self {
        let frames = Frames([frame_0, frame_1]);
        Self { turn: OneAxis::new(&frames, &twist_axis.normalize()), frames, axis: twist_axis }
    }
}

// swing = the angle from a to b, the axis as each body carries it
// rate = n · (ω₁ − ω₀), with n along a × b, or any perpendicular where they are parallel
impl Constraint for SwingTwist {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()?;
        check_direction("the twist axis", &self.axis)
    }

    fn coordinates(&self) -> &[Unit] {
        units(0, 2)
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        let [a, b] = self.turn.axes(context);
        values[0] = a.cross(&b).norm().atan2(a.dot(&b));
        values[1] = self.turn.angle(context, last_coordinate(context, 1));
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let [a, b] = self.turn.axes(context);
        set_turn(jacobian, 0, &unit_or_perpendicular(&a.cross(&b), &a));
        self.turn.angle_jacobian(context, 1, jacobian);
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("swing-twist", &self.axis)
    }
}
