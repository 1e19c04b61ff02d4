//! Euler angles in all twelve axis sequences, about moving or fixed axes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::{Quat, Vec3, quat_from_rotation_vector};

/// The axes of three successive rotations, and whether those axes move with the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EulerOrder {
    axes: [usize; 3],
    intrinsic: bool,
}

/// Text that does not name an [`EulerOrder`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an Euler order: use three of x, y and z, with no axis twice in a row")]
pub struct EulerOrderError(String);

impl EulerOrder {
    /// Rotations about the body's own moving axes, such as `"zyx"`: R = R₁ R₂ R₃. Case is ignored.
    pub fn intrinsic(axes: &str) -> Result<Self, EulerOrderError> {
        Ok(Self { axes: parse_axes(axes)?, intrinsic: true })
    }

    /// Rotations about the parent's fixed axes: R = R₃ R₂ R₁. Roll, pitch and yaw are `"xyz"`.
    pub fn extrinsic(axes: &str) -> Result<Self, EulerOrderError> {
        Ok(Self { axes: parse_axes(axes)?, intrinsic: false })
    }

    /// The rotation that three angles, in radians, describe.
    pub fn to_quat(self, angles: [f64; 3]) -> Quat {
        let [a, b, c] =
            [0, 1, 2].map(|i| quat_from_rotation_vector(&Vec3::ith(self.axes[i], angles[i])));
        if self.intrinsic { a * b * c } else { c * b * a }
    }

    /// The angles of a rotation. The outer two lie in [−π, π]. The middle one lies in [0, π] if the
    /// first and last axes are the same, and in [−π/2, π/2] otherwise.
    ///
    /// At gimbal lock only the sum or difference of the outer angles matters, and the last is zero.
    pub fn angles(self, q: &Quat) -> [f64; 3] {
        // Bernardes and Viollet, "Quaternion to Euler angles conversion" (2022), for fixed axes.
        let [first, j, last] = self.axes;
        let i = if self.intrinsic { last } else { first };
        let k = 3 - i - j;
        let parity = if (i + 1) % 3 == j { 1.0 } else { -1.0 };
        let (w, qi, qj, qk) = (q.w, q.coords[i], q.coords[j], q.coords[k] * parity);
        let proper = first == last;
        let [a, b, c, d] =
            if proper { [w, qi, qj, qk] } else { [w - qj, qi + qk, qj + w, qk - qi] };

        let middle = 2.0 * c.hypot(d).atan2(a.hypot(b));
        let (mut half_sum, mut half_difference) = (b.atan2(a), d.atan2(c));
        let zero_last = if self.intrinsic { 1.0 } else { -1.0 };
        const LOCK: f64 = 8.0 * f64::EPSILON;
        if middle < LOCK {
            half_difference = zero_last * half_sum;
        } else if middle > PI - LOCK {
            half_sum = zero_last * half_difference;
        }
        let inner = wrap(half_sum - half_difference);
        let outer = wrap(half_sum + half_difference);
        let (middle, outer) =
            if proper { (middle, outer) } else { (middle - FRAC_PI_2, outer * parity) };
        if self.intrinsic { [outer, middle, inner] } else { [inner, middle, outer] }
    }
}

fn parse_axes(text: &str) -> Result<[usize; 3], EulerOrderError> {
    let axes: Option<Vec<usize>> =
        text.chars().map(|c| "xyz".find(c.to_ascii_lowercase())).collect();
    match axes.as_deref() {
        Some(&[a, b, c]) if a != b && b != c => Ok([a, b, c]),
        _ => Err(EulerOrderError(text.to_owned())),
    }
}

fn wrap(angle: f64) -> f64 {
    if angle.abs() > PI { angle - TAU.copysign(angle) } else { angle }
}
