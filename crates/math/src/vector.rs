//! Small vector helpers that nalgebra lacks.

use crate::{Mat3, Vec3};

/// The matrix `[r]` for which `[r] x = r × x`.
#[inline]
pub fn cross_matrix(r: &Vec3) -> Mat3 {
    Mat3::new(0.0, -r.z, r.y, r.z, 0.0, -r.x, -r.y, r.x, 0.0)
}

/// Two unit vectors `[s, t]` with `s × t = unit`. For z they are x and y.
///
/// They vary smoothly with `unit` except across the plane z = 0.
#[inline]
pub fn perpendiculars(unit: &Vec3) -> [Vec3; 2] {
    // Duff et al., "Building an Orthonormal Basis, Revisited" (2017): no branch and no square root.
    let sign = if unit.z < 0.0 { -1.0 } else { 1.0 };
    let a = -1.0 / (sign + unit.z);
    let b = unit.x * unit.y * a;
    [
        Vec3::new(1.0 + sign * unit.x * unit.x * a, sign * b, -sign * unit.x),
        Vec3::new(b, sign + unit.y * unit.y * a, -unit.y),
    ]
}
