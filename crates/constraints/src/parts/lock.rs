//! Three rows that allow no relative rotation.
//!
//! ```text
//! φ = log(Q₀ Q₁⁻¹), with Qₖ the orientation of frame k in the world
//! φ̇ = A ω₀ − Aᵀ ω₁, with A = E − [φ]/2 + κ [φ]², which is E when closed
//! J = [0, A, 0, −Aᵀ]
//! ```

use linkwork_math::{Mat3, Quat, Vec3, cross_matrix, rotation_vector};

use super::Frames;
use crate::{Context, Jacobian};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lock {
    /// The orientation of body 1 in body 0.
    relative: Quat,
}

impl Lock {
    pub fn new(frames: &Frames) -> Self {
        let [q0, q1] = frames.rotations();
        Self { relative: q0 * q1.inverse() }
    }

    #[inline(always)]
    fn misalignment(&self, context: &Context) -> Vec3 {
        let (q0, q1) = (context.body(0).orientation(), context.body(1).orientation());
        rotation_vector(&(q0 * self.relative * q1.inverse()))
    }

    #[inline]
    pub fn error(&self, context: &Context, error: &mut [f64]) {
        error[..3].copy_from_slice(self.misalignment(context).as_slice());
    }

    /// Writes the forces that carry a torque on body 1.
    #[inline]
    pub fn bear(&self, torque: &Vec3, forces: &mut [f64]) {
        forces[..3].copy_from_slice((-torque).as_slice());
    }

    #[inline]
    pub fn jacobian(&self, context: &Context, first: usize, jacobian: &mut Jacobian) {
        let phi = self.misalignment(context);
        let squared = phi.norm_squared();
        let kappa = if squared < 1e-4 {
            1.0 / 12.0 + squared / 720.0
        } else {
            let half = 0.5 * squared.sqrt();
            (1.0 - half / half.tan()) / squared
        };
        let a = Mat3::from_diagonal_element(1.0 - kappa * squared) + phi * kappa * phi.transpose()
            - cross_matrix(&(phi * 0.5));
        for i in 0..3 {
            jacobian.set(first + i, 0, &Vec3::zeros(), &a.row(i).transpose());
            jacobian.set(first + i, 1, &Vec3::zeros(), &-a.column(i));
        }
    }
}
