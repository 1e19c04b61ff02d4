//! A spring and a damper between two frames, each a 6 × 6 matrix.

use linkwork_constraints::Deflection;
use linkwork_math::Pose;
use nalgebra::{Matrix6, Vector6};

use crate::error::{about, finite, require};
use crate::{BodyId, Error, Joint};

/// The share of a matrix's largest entry that may be round-off.
const ROUNDING: f64 = 1e-12;

impl Joint {
    /// A bushing between a frame on each body. With δ the position and the rotation vector of the second
    /// frame in the first, it stores the energy ½ δᵀ K δ and dissipates the power δ̇ᵀ D δ̇. Both matrices
    /// must be symmetric, with no negative eigenvalue.
    ///
    /// If both are diagonal, its six coordinates are δ. Otherwise it has twelve: δ along each
    /// eigenvector of K, and then of D.
    pub fn bushing(
        name: impl Into<String>,
        bodies: [BodyId; 2],
        frames: [Pose; 2],
        stiffness: &Matrix6<f64>,
        damping: &Matrix6<f64>,
    ) -> Result<Self, Error> {
        let name = name.into();
        let springs = principal_axes(&name, "the stiffness", stiffness)?;
        let dampers = principal_axes(&name, "the damping", damping)?;
        let mut axes: Vec<[f64; 6]> = springs.0.into();
        if dampers.0 != springs.0 {
            axes.extend(dampers.0);
        }
        let first_damper = axes.len() - 6;
        let mut joint = Self::new(name, &bodies, Deflection::new(frames[0], frames[1], axes));
        for k in 0..6 {
            joint.coordinates[k].stiffness = springs.1[k];
            joint.coordinates[first_damper + k].damping = dampers.1[k];
        }
        Ok(joint)
    }
}

/// A matrix's eigenvectors and eigenvalues.
fn principal_axes(
    name: &str,
    what: &str,
    matrix: &Matrix6<f64>,
) -> Result<([[f64; 6]; 6], Vector6<f64>), Error> {
    about("bushing", name, finite(what, matrix))?;
    let noise = ROUNDING * matrix.amax();
    let is_symmetric = (matrix - matrix.transpose()).amax() <= noise;
    about("bushing", name, require(is_symmetric, &format!("{what} must be symmetric")))?;
    let (axes, values) = if *matrix == Matrix6::from_diagonal(&matrix.diagonal()) {
        (Matrix6::identity(), matrix.diagonal())
    } else {
        let eigen = matrix.symmetric_eigen();
        (eigen.eigenvectors, eigen.eigenvalues)
    };
    let cause =
        format!("{what} must not be negative in any direction, but is {} in one", values.min());
    about("bushing", name, require(values.min() >= -noise, &cause))?;
    Ok((axes.into(), values.map(|value| value.max(0.0))))
}
