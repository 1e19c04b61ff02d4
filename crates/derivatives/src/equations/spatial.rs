//! Twists and wrenches as six numbers about one origin, linear part first, and the slopes of a rotation.

use linkwork_integration::math::{Mat3, Twist, Vec3, cross_matrix};
use nalgebra::{Matrix6, Vector6};

pub(super) type Six = Vector6<f64>;

#[inline(always)]
pub(super) fn six(linear: Vec3, angular: Vec3) -> Six {
    Six::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

#[inline(always)]
pub(super) fn parts(six: &Six) -> (Vec3, Vec3) {
    (Vec3::new(six[0], six[1], six[2]), Vec3::new(six[3], six[4], six[5]))
}

#[inline(always)]
pub(super) fn twist(six: &Six) -> Twist {
    let (linear, angular) = parts(six);
    Twist::new(linear, angular)
}

/// A product with a matrix, and one with its transpose. nalgebra's own are not unrolled at this size.
#[inline(always)]
pub(super) fn times(matrix: &Matrix6<f64>, six: &Six) -> Six {
    let mut sum = [0.0; 6];
    for (column, factor) in matrix.data.0.iter().zip(&six.data.0[0]) {
        sum = std::array::from_fn(|k| sum[k] + column[k] * factor);
    }
    sum.into()
}

#[inline(always)]
pub(super) fn transpose_times(matrix: &Matrix6<f64>, six: &Six) -> Six {
    matrix.data.0.each_ref().map(|column| dot(&Six::from(*column), six)).into()
}

#[inline(always)]
pub(super) fn dot(a: &Six, b: &Six) -> f64 {
    let ([a], [b]) = (&a.data.0, &b.data.0);
    (a[0] * b[0] + a[2] * b[2] + a[4] * b[4]) + (a[1] * b[1] + a[3] * b[3] + a[5] * b[5])
}

/// a × b: the rate of a twist b that the twist a carries along.
#[inline(always)]
pub(super) fn carry_twist(a: &Six, b: &Six) -> Six {
    let ((v, w), (linear, angular)) = (parts(a), parts(b));
    six(w.cross(&linear) + v.cross(&angular), w.cross(&angular))
}

/// a ×* f: the same for a wrench. It obeys (a × b) · f = a · (b ×* f).
#[inline(always)]
pub(super) fn carry_wrench(a: &Six, f: &Six) -> Six {
    let ((v, w), (force, torque)) = (parts(a), parts(f));
    six(w.cross(&force), w.cross(&torque) + v.cross(&force))
}

/// The map that takes a twist to the wrench of the force `mass` · (the velocity at `from`), acting at
/// `to`, with the torque `turning` · (the angular velocity).
#[inline(always)]
pub(super) fn inertia(mass: f64, [from, to]: [&Vec3; 2], turning: &Mat3) -> Matrix6<f64> {
    let (mut matrix, lever) = (Matrix6::zeros(), cross_matrix(&(from * -mass)));
    (0..3).for_each(|k| matrix[(k, k)] = mass);
    matrix.fixed_view_mut::<3, 3>(0, 3).copy_from(&lever);
    matrix.fixed_view_mut::<3, 3>(3, 0).copy_from(&cross_matrix(&(to * mass)));
    matrix.fixed_view_mut::<3, 3>(3, 3).copy_from(&(turning + cross_matrix(to) * lever));
    matrix
}

/// The rate of a rotation vector θ for a unit angular velocity in fixed axes. For one in the turned
/// axes, give −θ.
#[inline]
pub(super) fn log_slope(turn: &Vec3) -> Mat3 {
    let (squared, cross) = (turn.norm_squared(), cross_matrix(turn));
    let second = if squared < 1e-2 {
        1.0 / 12.0 + squared * (1.0 / 720.0 + squared / 30240.0)
    } else {
        let half = 0.5 * squared.sqrt();
        (1.0 - half / half.tan()) / squared
    };
    Mat3::identity() - cross * 0.5 + cross * cross * second
}
