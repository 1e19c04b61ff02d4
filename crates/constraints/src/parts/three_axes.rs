//! The angles of a gimbal: an axis a of body 0, an axis c of body 1, and a middle axis b that keeps
//! its angle to both. It has no rows.
//!
//! ```text
//! ω₁ − ω₀ = q̇₀ a + q̇₁ b + q̇₂ c
//! J = the dual basis (b × c, c × a, a × b) / a · (b × c)
//! ```

use linkwork_math::{Vec3, rotate_about};

use super::angle::{angle_about, nearest_turn};
use super::{Frames, last_coordinate, set_turn};
use crate::{Context, Jacobian};

/// Below this volume of (a, b, c), the gimbal is locked and the outer angles cannot be told apart.
const LOCKED: f64 = 1e-8;
/// Below this volume, one step may pass through the lock onto the other branch.
const NEAR_LOCK: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreeAxes {
    /// In body 0.
    a: Vec3,
    /// In each body, at zero angles.
    b: [Vec3; 2],
    /// In body 1.
    c: Vec3,
    a_dot_b: f64,
    b_dot_c: f64,
    /// The angle about b from a to c, at zero angles.
    rest: f64,
}

impl ThreeAxes {
    /// From the unit axes in the joint's frame.
    pub fn new(frames: &Frames, [a, b, c]: &[Vec3; 3]) -> Self {
        Self {
            a: frames.directions(a)[0],
            b: frames.directions(b),
            c: frames.directions(c)[1],
            a_dot_b: a.dot(b),
            b_dot_c: b.dot(c),
            rest: angle_about(b, a, c),
        }
    }

    /// Writes the three coordinates from `first` on.
    #[inline]
    pub fn angles(&self, context: &Context, first: usize, values: &mut [f64]) {
        let last = [0, 1, 2].map(|i| last_coordinate(context, first + i));
        let angles = self.angles_of(context, &self.axes(context, &last), &last);
        values[first..first + 3].copy_from_slice(&angles);
    }

    #[inline]
    pub fn angle_jacobian(&self, context: &Context, first: usize, jacobian: &mut Jacobian) {
        let last = [0, 1, 2].map(|i| last_coordinate(context, first + i));
        let [a, b, c] = self.axes(context, &last);
        let volume = a.dot(&b.cross(&c));
        let rows = if volume.abs() > LOCKED {
            [b.cross(&c), c.cross(&a), a.cross(&b)].map(|row| row * (1.0 / volume))
        } else {
            // The outer angles share the rate about their common axis.
            [a * 0.5, b, c * 0.5]
        };
        for (i, row) in rows.iter().enumerate() {
            set_turn(jacobian, first + i, row);
        }
    }

    /// a, b and c in the world. Two middle axes fit, mirrored in the plane of a and c; the one on
    /// the branch of the `last` angles is chosen.
    #[inline]
    fn axes(&self, context: &Context, last: &[f64; 3]) -> [Vec3; 3] {
        let (a, c) = (context.body(0).direction(&self.a), context.body(1).direction(&self.c));
        let normal = a.cross(&c);
        let squared = normal.norm_squared();
        if squared < LOCKED * LOCKED {
            return [a, rotate_about(&a, last[0], &context.body(0).direction(&self.b[0])), c];
        }
        let lean = c * self.a_dot_b - a * self.b_dot_c;
        let volume = (squared - lean.norm_squared()).max(0.0).sqrt();
        let branch = |side: f64| [a, (lean.cross(&normal) + normal * side) * (1.0 / squared), c];
        if volume > NEAR_LOCK {
            return branch(volume.copysign(nearest_turn(last[1] + self.rest, 0.0)));
        }
        let distance = |axes: &[Vec3; 3]| -> f64 {
            let angles = self.angles_of(context, axes, last);
            angles.iter().zip(last).map(|(angle, last)| (angle - last).powi(2)).sum()
        };
        let (one, other) = (branch(volume), branch(-volume));
        if distance(&one) <= distance(&other) { one } else { other }
    }

    #[inline(always)]
    fn angles_of(&self, context: &Context, [a, b, c]: &[Vec3; 3], last: &[f64; 3]) -> [f64; 3] {
        [
            nearest_turn(angle_about(a, &context.body(0).direction(&self.b[0]), b), last[0]),
            nearest_turn(angle_about(b, a, c) - self.rest, last[1]),
            nearest_turn(angle_about(c, b, &context.body(1).direction(&self.b[1])), last[2]),
        ]
    }
}
