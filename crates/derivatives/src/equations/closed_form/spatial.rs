//! Twists and wrenches as six numbers about one origin, linear part first, and the slopes of a rotation.

use linkwork_integration::math::{Mat3, Twist, Vec3, cross_matrix};
use nalgebra::Vector6;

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

/// A map from twists to wrenches: a rigid body's inertia, or one whose force acts at another point.
#[derive(Clone, Copy, Default)]
pub(super) struct Inertia {
    pub mass: f64,
    /// The mass times the point whose velocity makes the force, and times the one where that acts.
    moments: [Vec3; 2],
    turning: Mat3,
}

impl Inertia {
    /// The force is `mass` · (the velocity at `from`), and acts at `to`. The torque about that is
    /// `turning` · (the angular velocity).
    #[inline(always)]
    pub fn new(mass: f64, [from, to]: [&Vec3; 2], turning: &Mat3) -> Self {
        let moments = [from * mass, to * mass];
        let offset = Mat3::from_diagonal_element(moments[0].dot(to)) - moments[0] * to.transpose();
        Self { mass, moments, turning: turning + offset }
    }

    #[inline(always)]
    pub fn transpose(&self) -> Self {
        let [from, to] = self.moments;
        Self { mass: self.mass, moments: [to, from], turning: self.turning.transpose() }
    }

    #[inline(always)]
    pub fn times(&self, twist: &Six) -> Six {
        let ((linear, angular), [from, to]) = (parts(twist), &self.moments);
        six(linear * self.mass + angular.cross(from), to.cross(&linear) + self.turning * angular)
    }
}

impl std::ops::AddAssign for Inertia {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.mass += other.mass;
        self.moments[0] += other.moments[0];
        self.moments[1] += other.moments[1];
        self.turning += other.turning;
    }
}

/// The rate of a rotation vector θ for a unit angular velocity in fixed axes. For one in the turned
/// axes, give −θ.
#[inline]
pub(super) fn log_slope(turn: &Vec3) -> Mat3 {
    let squared = turn.norm_squared();
    let second = if squared < 1e-2 {
        1.0 / 12.0 + squared * (1.0 / 720.0 + squared * (1.0 / 30240.0))
    } else {
        let half = 0.5 * squared.sqrt();
        (1.0 - half / half.tan()) / squared
    };
    Mat3::from_diagonal_element(1.0 - second * squared) - cross_matrix(&(turn * 0.5))
        + turn * second * turn.transpose()
}
