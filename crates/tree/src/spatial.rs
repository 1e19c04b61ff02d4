//! Twists, wrenches and inertias in world axes about one origin, padded for vector instructions.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use linkwork_math::{Mat3, Twist, Vec3, Wrench};

use crate::lanes::Lanes;

/// A twist or a wrench: the linear part, a zero, the angular part, a zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Six(pub [Lanes; 2]);

impl Six {
    pub const ZERO: Self = Self([Lanes::ZERO; 2]);

    #[inline(always)]
    pub fn new(linear: &Vec3, angular: &Vec3) -> Self {
        Self([Lanes::of(linear), Lanes::of(angular)])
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
        self.0[0].vector()
    }

    #[inline(always)]
    pub fn angular(&self) -> Vec3 {
        self.0[1].vector()
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f64 {
        let [Lanes(a), Lanes(b)] = self.with(other, |a, b| a * b).0;
        ((a[0] + b[0]) + (a[2] + b[2])) + ((a[1] + b[1]) + (a[3] + b[3]))
    }

    #[inline(always)]
    fn with(mut self, other: &Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        for k in 0..8 {
            self.0[k / 4].0[k % 4] = operation(self.0[k / 4].0[k % 4], other.0[k / 4].0[k % 4]);
        }
        self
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

/// A map from twists to wrenches, by columns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Matrix(pub [Six; 6]);

impl Matrix {
    pub const ZERO: Self = Self([Six::ZERO; 6]);

    /// Adds `block` to the part that takes angular velocity to torque.
    pub fn add_rotational(&mut self, block: &Mat3) {
        for k in 0..3 {
            self.0[3 + k] += Six::new(&Vec3::zeros(), &block.data.0[k].into());
        }
    }
}
