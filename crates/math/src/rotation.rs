//! Rotation vectors, axis and angle, interpolation, and swing and twist.

use nalgebra::Quaternion;

use crate::wide::{SMALL_TURN, small_turn};
use crate::{Mat3, Quat, Vec3, cross_matrix};

/// The rotation by `|v|` about `v`: q = cos(α/2) + n sin(α/2).
#[inline]
pub fn quat_from_rotation_vector(v: &Vec3) -> Quat {
    let squared = v.norm_squared();
    if squared < SMALL_TURN {
        return Quat::new_unchecked(small_turn([v.x, v.y, v.z]).into());
    }
    let half = 0.5 * squared.sqrt();
    Quat::new_unchecked(Quaternion::from_parts(half.cos(), v * (0.5 * half.sin() / half)))
}

/// Axis times angle, the shortest way round: its length is at most π.
#[inline]
pub fn rotation_vector(q: &Quat) -> Vec3 {
    let (cos, vector) = if q.w < 0.0 { (-q.w, -q.imag()) } else { (q.w, q.imag()) };
    let sin_squared = vector.norm_squared();
    if sin_squared < 1e-8 {
        // atan(t) / t = 1 − t²/3 to round-off.
        return vector * (2.0 / cos * (1.0 - sin_squared / (3.0 * cos * cos)));
    }
    let sin = sin_squared.sqrt();
    vector * (2.0 * sin.atan2(cos) / sin)
}

/// The Cayley map `(E − [v]/2)⁻¹ (E + [v]/2)`: the rotation by `2 atan(|v|/2)` about `v`.
///
/// It moves every x to x′ with `x′ − x = v × (x + x′)/2` exactly.
#[inline]
pub fn cayley(v: &Vec3) -> Quat {
    Quat::new_normalize(Quaternion::from_parts(1.0, v * 0.5))
}

/// Turns `x` about a unit axis n: x′ = x∥ + cos α x⊥ + sin α (n × x).
pub fn rotate_about(axis: &Vec3, angle: f64, x: &Vec3) -> Vec3 {
    let parallel = axis * axis.dot(x);
    parallel + (x - parallel) * angle.cos() + axis.cross(x) * angle.sin()
}

/// The matrix of [`rotate_about`]: `n nᵀ + cos α (E − n nᵀ) + sin α [n]`.
pub fn axis_angle_matrix(axis: &Vec3, angle: f64) -> Mat3 {
    let parallel = axis * axis.transpose();
    parallel + (Mat3::identity() - parallel) * angle.cos() + cross_matrix(axis) * angle.sin()
}

/// Turns from `from` (t = 0) to `to` (t = 1) at a constant rate, the shortest way.
///
/// It is defined for every pair of rotations, and extrapolates outside [0, 1].
pub fn slerp(from: &Quat, to: &Quat, t: f64) -> Quat {
    from * quat_from_rotation_vector(&(rotation_vector(&(from.inverse() * to)) * t))
}

/// Splits `q = swing · twist`, where the twist is about the unit `axis` and the swing is about a
/// direction perpendicular to it. Returns the swing and the twist's angle, in [−π, π].
///
/// A swing of half a turn leaves the twist undetermined; it is then zero.
pub fn swing_twist(q: &Quat, axis: &Vec3) -> (Quat, f64) {
    let sign = if q.w < 0.0 { -1.0 } else { 1.0 };
    let (cos, sin) = (sign * q.w, sign * q.imag().dot(axis));
    let norm = cos.hypot(sin);
    if norm < 4.0 * f64::EPSILON {
        return (*q, 0.0);
    }
    let twist = Quat::new_unchecked(Quaternion::from_parts(cos / norm, axis * (sin / norm)));
    (q * twist.inverse(), 2.0 * sin.atan2(cos))
}
