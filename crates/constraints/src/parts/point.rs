//! Three rows that hold two anchors together.
//!
//! ```text
//! φ = p₀ − p₁
//! φ̇ = v₀ + ω₀ × r₀ − v₁ − ω₁ × r₁
//! J = [E, −[r₀], −E, [r₁]]
//! ```

use linkwork_math::{Vec3, Wrench};

use super::magnitude;
use crate::{Context, Jacobian, Stiffness};

/// The anchor in each body's frame. It writes rows 0 to 2.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point(pub [Vec3; 2]);

impl Point {
    #[inline(always)]
    pub fn arms(&self, context: &Context) -> [Vec3; 2] {
        [context.body(0).arm(&self.0[0]), context.body(1).arm(&self.0[1])]
    }

    /// p₀ − p₁. The centres are subtracted first, which loses less far from the origin.
    #[inline(always)]
    pub fn separation(&self, context: &Context) -> Vec3 {
        let [r0, r1] = self.arms(context);
        (context.body(0).center() - context.body(1).center()) + (r0 - r1)
    }

    #[inline(always)]
    pub fn error(&self, context: &Context, error: &mut [f64]) {
        error[..3].copy_from_slice(self.separation(context).as_slice());
    }

    #[inline(always)]
    pub fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        Self::rows_at(&self.arms(context), jacobian);
    }

    /// With mean arms, the same rows give the change of φ between two poses exactly.
    #[inline]
    pub fn secant_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        Self::rows_at(&[0, 1].map(|body| context.mean_arm(body, &self.0[body])), jacobian);
    }

    /// J for the given arms.
    #[inline(always)]
    fn rows_at([r0, r1]: &[Vec3; 2], jacobian: &mut Jacobian) {
        jacobian.block_mut(0)[..3].copy_from_slice(&[
            [1.0, 0.0, 0.0, 0.0, r0.z, -r0.y],
            [0.0, 1.0, 0.0, -r0.z, 0.0, r0.x],
            [0.0, 0.0, 1.0, r0.y, -r0.x, 0.0],
        ]);
        jacobian.block_mut(1)[..3].copy_from_slice(&[
            [-1.0, 0.0, 0.0, 0.0, -r1.z, r1.y],
            [0.0, -1.0, 0.0, r1.z, 0.0, -r1.x],
            [0.0, 0.0, -1.0, -r1.y, r1.x, 0.0],
        ]);
    }

    /// Writes the forces that carry a load on body 1, and returns its torque about p₁.
    #[inline(always)]
    pub fn bear(&self, context: &Context, load: &Wrench, forces: &mut [f64]) -> Vec3 {
        forces[..3].copy_from_slice((-load.force).as_slice());
        load.shifted(&context.body(1).arm(&self.0[1])).torque
    }

    /// The stiffness of a force that acts at both anchors, with components `forces`.
    #[inline(always)]
    pub fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        let ([r0, r1], force) = (self.arms(context), magnitude(forces));
        stiffness.add_force(0, force, &r0);
        stiffness.add_force(1, force, &r1);
    }
}
