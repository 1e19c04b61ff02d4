//! The three coordinates of a free rotation. It has no rows.
//!
//! ```text
//! q = log(Q₀⁻¹ Q₁), with Qₖ the orientation of frame k in the world
//! rate = Q₁⁻¹ (ω₁ − ω₀), the relative angular velocity in frame 1's axes
//! ```

use linkwork_math::{Quat, Vec3, quat_from_rotation_vector, rotation_vector};

use super::set_turn;
use crate::{Context, Jacobian};

/// The orientation of the joint's frame in each body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spherical(pub [Quat; 2]);

impl Spherical {
    /// Qₖ.
    #[inline(always)]
    pub fn orientation(&self, context: &Context, body: usize) -> Quat {
        context.body(body).orientation() * self.0[body]
    }

    #[inline(always)]
    pub fn rotation_vector(&self, context: &Context) -> Vec3 {
        rotation_vector(&(self.orientation(context, 0).inverse() * self.orientation(context, 1)))
    }

    #[inline]
    pub fn rate_jacobian(&self, context: &Context, first: usize, jacobian: &mut Jacobian) {
        let axes = self.orientation(context, 1).to_rotation_matrix().into_inner();
        for i in 0..3 {
            set_turn(jacobian, first + i, &axes.column(i).into());
        }
    }

    /// The rotation that the first three `coordinates` stand for.
    #[inline]
    pub fn rotation(coordinates: &[f64]) -> Quat {
        quat_from_rotation_vector(&Vec3::from_column_slice(&coordinates[..3]))
    }

    /// f ← Bᵀ f, where q̇ = B · rate: `B = E + [q] / 2 + (1 − (θ / 2) cot(θ / 2)) [q]² / θ²`, with θ = |q|.
    pub fn forces_along_rows(values: &[f64], forces: &mut [f64]) {
        let (q, force) =
            (Vec3::from_column_slice(&values[..3]), Vec3::from_column_slice(&forces[..3]));
        let (half, crossed) = (0.5 * q.norm().max(1e-3), q.cross(&force));
        let second = (1.0 - half / half.tan()) / (4.0 * half * half);
        forces[..3]
            .copy_from_slice((force - crossed * 0.5 + q.cross(&crossed) * second).as_slice());
    }

    /// log(from⁻¹ to).
    #[inline]
    pub fn displacement(from: &[f64], to: &[f64], displacement: &mut [f64]) {
        let turn = rotation_vector(&(Self::rotation(from).inverse() * Self::rotation(to)));
        displacement[..3].copy_from_slice(turn.as_slice());
    }
}
