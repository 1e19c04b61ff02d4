//! One row that keeps the angle between an axis a of body 0 and an axis b of body 1, and the
//! angles about each.
//!
//! ```text
//! φ = (a · b − cos α) / sin α, with α the angle to keep
//! φ̇ = n · (ω₀ − ω₁), with n = a × b / sin α
//! J = [0, n, 0, −n]
//! ```

use linkwork_math::Vec3;

use super::angle::{angle_about, nearest_turn};
use super::{Frames, last_coordinate, set_turn};
use crate::{Context, Jacobian};

#[derive(Clone, Copy, Debug)]
pub(crate) struct TwoAxes {
    /// The first axis in each body, at zero angles.
    a: [Vec3; 2],
    /// The second axis in each body, at zero angles.
    b: [Vec3; 2],
    cos: f64,
    cosec: f64,
}

impl TwoAxes {
    /// From the unit axes in the joint's frame.
    pub fn new(frames: &Frames, a: &Vec3, b: &Vec3) -> Self {
        let (cos, cosec) = (a.dot(b), 1.0 / a.cross(b).norm());
        Self { a: frames.directions(a), b: frames.directions(b), cos, cosec }
    }

    /// a and b in the world.
    #[inline(always)]
    pub fn axes(&self, context: &Context) -> [Vec3; 2] {
        [context.body(0).direction(&self.a[0]), context.body(1).direction(&self.b[1])]
    }

    #[inline(always)]
    pub fn error(&self, context: &Context) -> f64 {
        let [a, b] = self.axes(context);
        (a.dot(&b) - self.cos) * self.cosec
    }

    #[inline(always)]
    pub fn jacobian(&self, context: &Context, row: usize, jacobian: &mut Jacobian) {
        let [a, b] = self.axes(context);
        set_turn(jacobian, row, &(b.cross(&a) * self.cosec));
    }

    /// The force that carries a torque on body 1.
    #[inline(always)]
    pub fn bear(&self, context: &Context, torque: &Vec3) -> f64 {
        let [a, b] = self.axes(context);
        b.cross(&a).dot(torque) * self.cosec
    }

    /// Writes coordinates `first` and `first + 1`: how far b has turned about a, and body 1 about b.
    #[inline]
    pub fn angles(&self, context: &Context, first: usize, values: &mut [f64]) {
        let [a, b] = self.axes(context);
        let about_a = angle_about(&a, &context.body(0).direction(&self.b[0]), &b);
        let about_b = angle_about(&b, &a, &context.body(1).direction(&self.a[1]));
        values[first] = nearest_turn(about_a, last_coordinate(context, first));
        values[first + 1] = nearest_turn(about_b, last_coordinate(context, first + 1));
    }

    /// The rows are the dual basis of a and b in their plane.
    #[inline]
    pub fn angle_jacobian(&self, context: &Context, first: usize, jacobian: &mut Jacobian) {
        let [a, b] = self.axes(context);
        let cos = a.dot(&b);
        let scale = 1.0 / (1.0 - cos * cos).max(f64::EPSILON);
        set_turn(jacobian, first, &((a - b * cos) * scale));
        set_turn(jacobian, first + 1, &((b - a * cos) * scale));
    }
}
