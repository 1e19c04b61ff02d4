//! Twists, wrenches and inertias in world axes about one origin, padded for vector instructions.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use linkwork_math::{Mat3, Twist, Vec3, Wrench};

/// Runs `work` on the widest instructions at hand. Nothing is fused or reordered, so the bits are the
/// same on any. What it calls must be inlined into it.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// A twist or a wrench: the linear part, a zero, the angular part, a zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub(crate) struct Six([f64; 8]);

impl Six {
    pub const ZERO: Self = Self([0.0; 8]);

    #[inline(always)]
    pub fn new(linear: &Vec3, angular: &Vec3) -> Self {
        let ([[a, b, c]], [[x, y, z]]) = (linear.data.0, angular.data.0);
        Self([a, b, c, 0.0, x, y, z, 0.0])
    }

    /// A twist that is given at `point`.
    #[inline(always)]
    pub fn from_twist(twist: &Twist, point: &Vec3) -> Self {
        Self::new(&(twist.linear + point.cross(&twist.angular)), &twist.angular)
    }

    /// A wrench that is given about `point`.
    #[inline(always)]
    pub fn from_wrench(wrench: &Wrench, point: &Vec3) -> Self {
        Self::new(&wrench.force, &(wrench.torque + point.cross(&wrench.force)))
    }

    #[inline(always)]
    pub fn twist_at(&self, point: &Vec3) -> Twist {
        Twist::new(self.linear(), self.angular()).shifted(point)
    }

    #[inline(always)]
    pub fn wrench_about(&self, point: &Vec3) -> Wrench {
        Wrench::new(self.linear(), self.angular()).shifted(point)
    }

    #[inline(always)]
    pub fn linear(&self) -> Vec3 {
        Vec3::new(self.0[0], self.0[1], self.0[2])
    }

    #[inline(always)]
    pub fn angular(&self) -> Vec3 {
        Vec3::new(self.0[4], self.0[5], self.0[6])
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f64 {
        let (a, b) = (&self.0, &other.0);
        let t = [
            a[0] * b[0] + a[4] * b[4],
            a[1] * b[1] + a[5] * b[5],
            a[2] * b[2] + a[6] * b[6],
            a[3] * b[3] + a[7] * b[7],
        ];
        (t[0] + t[2]) + (t[1] + t[3])
    }

    /// The larger size in each lane. A NaN in `other` is kept.
    #[inline(always)]
    pub fn widened(self, other: &Self) -> Self {
        self.with(other, |a, b| if a > b.abs() { a } else { b.abs() })
    }

    /// The largest entry, or NaN if one is.
    #[inline(always)]
    pub fn largest(&self) -> f64 {
        self.0.iter().fold(0.0, |most, &x| worse(most, x))
    }

    #[inline(always)]
    fn with(mut self, other: &Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        for k in 0..8 {
            self.0[k] = operation(self.0[k], other.0[k]);
        }
        self
    }
}

/// The larger of two errors. A NaN counts as infinite.
#[inline(always)]
pub(crate) fn worse(most: f64, next: f64) -> f64 {
    match next {
        _ if next <= most => most,
        _ if next.is_nan() => f64::INFINITY,
        _ => next,
    }
}

impl Add for Six {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.with(&other, |a, b| a + b)
    }
}

impl Sub for Six {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.with(&other, |a, b| a - b)
    }
}

impl Mul<f64> for Six {
    type Output = Self;
    #[inline(always)]
    fn mul(self, scale: f64) -> Self {
        self.with(&self, |a, _| a * scale)
    }
}

impl Neg for Six {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.with(&self, |a, _| -a)
    }
}

impl AddAssign for Six {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Six {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

/// Where the six entries lie in a [`Six`].
const LANES: [usize; 6] = [0, 1, 2, 4, 5, 6];

/// A map from twists to wrenches, by columns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Matrix([Six; 6]);

impl Matrix {
    pub const ZERO: Self = Self([Six::ZERO; 6]);

    /// The inertia of a body with this `inertia` about its centre of mass, which is at `center`.
    #[inline(always)]
    pub fn rigid(mass: f64, center: &Vec3, inertia: &Mat3) -> Self {
        let ([[a, b, c]], [[x, y, z]]) = (center.data.0, (center * mass).data.0);
        let [[xx, xy, xz], [_, yy, yz], [_, _, zz]] = inertia.data.0;
        let (xy, xz, yz) = (xy - x * b, xz - x * c, yz - y * c);
        let (xx, yy, zz) = (xx + (y * b + z * c), yy + (x * a + z * c), zz + (x * a + y * b));
        Self([
            Six([mass, 0.0, 0.0, 0.0, 0.0, z, -y, 0.0]),
            Six([0.0, mass, 0.0, 0.0, -z, 0.0, x, 0.0]),
            Six([0.0, 0.0, mass, 0.0, y, -x, 0.0, 0.0]),
            Six([0.0, -z, y, 0.0, xx, xy, xz, 0.0]),
            Six([z, 0.0, -x, 0.0, xy, yy, yz, 0.0]),
            Six([-y, x, 0.0, 0.0, xz, yz, zz, 0.0]),
        ])
    }

    /// A x.
    #[inline(always)]
    pub fn times(&self, x: &Six) -> Six {
        let ([a, b, c, d, e, f], x) = (&self.0, &x.0);
        (*a * x[0] + *b * x[1]) + (*c * x[2] + *d * x[4]) + (*e * x[5] + *f * x[6])
    }

    /// Aᵀ x.
    #[inline(always)]
    pub fn transpose_times(&self, x: &Six) -> Six {
        let mut product = Six::ZERO;
        for k in 0..6 {
            product.0[LANES[k]] = self.0[k].dot(x);
        }
        product
    }

    /// A += B.
    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        for k in 0..6 {
            self.0[k] += other.0[k];
        }
    }

    /// A += u wᵀ.
    #[inline(always)]
    pub fn add_outer(&mut self, u: &Six, w: &Six) {
        for k in 0..6 {
            self.0[k] += *u * w.0[LANES[k]];
        }
    }

    /// A += B − u wᵀ.
    #[inline(always)]
    pub fn add_reduced(&mut self, other: &Self, u: &Six, w: &Six) {
        for k in 0..6 {
            self.0[k] += other.0[k] - *u * w.0[LANES[k]];
        }
    }

    /// Adds `block` to the part that takes angular velocity to torque.
    #[inline(always)]
    pub fn add_rotational(&mut self, block: &Mat3) {
        for k in 0..3 {
            self.0[3 + k] += Six::new(&Vec3::zeros(), &block.data.0[k].into());
        }
    }
}
