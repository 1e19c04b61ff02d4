//! Two rows that keep an axis a of body 0 along an axis b of body 1, and the angle about it.
//!
//! ```text
//! φᵢ = g sᵢ · b, with s₁, s₂ ⊥ a fixed in body 0, θ the angle from a to b, and g = θ / sin θ
//! φ̇ᵢ = nᵢ · (ω₀ − ω₁), with nᵢ = g sᵢ × b + (sᵢ · b) (dg / d cos θ) a × b
//! J = [0, nᵢ, 0, −nᵢ]
//! ```
//!
//! The factor g makes |φ| = θ, so that a joint turned inside out does not read as closed.

use std::f64::consts::PI;

use linkwork_math::{Mat3, Quat, Vec3, perpendiculars};

use super::angle::nearest_turn;
use super::{Frames, set_turn};
use crate::{Context, Jacobian};

#[derive(Clone, Copy, Debug)]
pub(crate) struct OneAxis {
    /// The columns s₁, s₂ and a, in body 0.
    triad: Mat3,
    /// b, in body 1.
    axis: Vec3,
    /// The orientation of body 0 in body 1 at a zero angle.
    rest: Quat,
}

impl OneAxis {
    /// From the unit axis in the joint's frame.
    pub fn new(frames: &Frames, axis: &Vec3) -> Self {
        let ([a, b], [q0, q1]) = (frames.directions(axis), frames.rotations());
        let [s1, s2] = perpendiculars(&a);
        Self { triad: Mat3::from_columns(&[s1, s2, a]), axis: b, rest: q1 * q0.inverse() }
    }

    /// a and b in the world.
    #[inline(always)]
    pub fn axes(&self, context: &Context) -> [Vec3; 2] {
        let a = context.body(0).direction(&self.triad.column(2).into());
        [a, context.body(1).direction(&self.axis)]
    }

    #[inline(always)]
    pub fn error(&self, context: &Context, error: &mut [f64]) {
        let b = context.body(1).direction(&self.axis);
        let b = self.triad.tr_mul(&context.body(0).rotation().tr_mul(&b));
        let tilt = tilt_scale(&b).map_or([PI, 0.0], |(g, _)| [g * b.x, g * b.y]);
        error[..2].copy_from_slice(&tilt);
    }

    #[inline(always)]
    pub fn jacobian(&self, context: &Context, first: usize, jacobian: &mut Jacobian) {
        let triad = context.body(0).rotation() * self.triad;
        let b = triad.tr_mul(&context.body(1).direction(&self.axis));
        let (g, slope) = tilt_scale(&b).unwrap_or((1.0, 0.0));
        let bend = Vec3::new(-b.y, b.x, 0.0) * slope;
        set_turn(jacobian, first, &(triad * (Vec3::new(0.0, b.z, -b.y) * g - bend * b.x)));
        set_turn(jacobian, first + 1, &(triad * (Vec3::new(-b.z, 0.0, b.x) * g - bend * b.y)));
    }

    /// Writes the forces that carry a torque on body 1.
    #[inline(always)]
    pub fn bear(&self, context: &Context, torque: &Vec3, forces: &mut [f64]) {
        let local = self.triad.tr_mul(&context.body(0).rotation().tr_mul(torque));
        forces[..2].copy_from_slice(&[local.y, -local.x]);
    }

    /// The twist of body 1 about the axis, within half a turn of `last`.
    #[inline]
    pub fn angle(&self, context: &Context, last: f64) -> f64 {
        let (q0, q1) = (context.body(0).orientation(), context.body(1).orientation());
        let turn = q0.inverse() * q1 * self.rest;
        let (cos, sin) = (turn.w, turn.imag().dot(&self.triad.column(2)));
        // The tangent of the half angle has no quadrant to find, and is infinite at half a turn.
        let angle = if sin == 0.0 { 0.0 } else { 2.0 * (sin / cos).atan() };
        nearest_turn(angle, last)
    }

    /// q̇ = (a + b) · (ω₁ − ω₀) / (1 + a · b).
    #[inline]
    pub fn angle_jacobian(&self, context: &Context, row: usize, jacobian: &mut Jacobian) {
        let [a, b] = self.axes(context);
        let squared = (a + b).norm_squared();
        set_turn(jacobian, row, &if squared > 1e-16 { (a + b) * (2.0 / squared) } else { b });
    }
}

/// g and dg / d cos θ, for b in the triad's axes. There are none if b is opposite to a.
#[inline(always)]
fn tilt_scale(b: &Vec3) -> Option<(f64, f64)> {
    let x = b.x * b.x + b.y * b.y;
    if x < 1e-4 && b.z > 0.0 {
        let g = (1.0 + x * (1.0 / 6.0)) + (x * x) * (3.0 / 40.0 + x * (5.0 / 112.0));
        return Some((g, -1.0 / 3.0 - x * (2.0 / 15.0)));
    }
    if x < 1e-20 {
        return None;
    }
    let g = x.sqrt().atan2(b.z) / x.sqrt();
    Some((g, (g * b.z - 1.0) / x))
}
