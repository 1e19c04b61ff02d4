//! Six-component velocities and forces, linear part first.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use crate::Vec3;

/// The velocity of a rigid body: that of one of its points, and its angular velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Twist {
    /// Velocity of the reference point, m/s.
    pub linear: Vec3,
    /// Angular velocity, rad/s.
    pub angular: Vec3,
}

/// A force, and a torque about a reference point. Also an impulse or a momentum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wrench {
    /// Force, N.
    pub force: Vec3,
    /// Torque about the reference point, N m.
    pub torque: Vec3,
}

impl Twist {
    /// The same motion, seen at the point `offset` from the reference point: v + ω × r.
    #[inline]
    pub fn shifted(&self, offset: &Vec3) -> Self {
        Self::new(self.linear + self.angular.cross(offset), self.angular)
    }
}

impl Wrench {
    /// A force that acts at `offset` from the reference point: τ = r × f.
    #[inline]
    pub fn from_force_at(force: Vec3, offset: &Vec3) -> Self {
        Self::new(force, offset.cross(&force))
    }

    /// The same load, about the point `offset` from the reference point: τ − r × f.
    #[inline]
    pub fn shifted(&self, offset: &Vec3) -> Self {
        Self::new(self.force, self.torque - offset.cross(&self.force))
    }

    /// The torque about the line along the unit `axis` through the point `offset` from the
    /// reference point. A motor there supplies this part, and its bearing takes the rest.
    #[inline]
    pub fn torque_about_axis(&self, offset: &Vec3, axis: &Vec3) -> f64 {
        self.shifted(offset).torque.dot(axis)
    }

    /// The power f · v + τ · ω on a twist with the same reference point.
    #[inline]
    pub fn power(&self, twist: &Twist) -> f64 {
        self.force.dot(&twist.linear) + self.torque.dot(&twist.angular)
    }
}

macro_rules! vector_space {
    ($name:ident, $first:ident, $second:ident) => {
        impl $name {
            /// All six components zero.
            pub const ZERO: Self = Self::new(Vec3::new(0.0, 0.0, 0.0), Vec3::new(0.0, 0.0, 0.0));

            /// From the linear and the angular part.
            #[inline]
            pub const fn new($first: Vec3, $second: Vec3) -> Self {
                Self { $first, $second }
            }

            /// Whether every component is finite.
            #[inline]
            pub fn is_finite(&self) -> bool {
                <[f64; 6]>::from(*self).iter().all(|x| x.is_finite())
            }
        }

        impl From<[f64; 6]> for $name {
            #[inline]
            fn from(x: [f64; 6]) -> Self {
                Self::new(Vec3::new(x[0], x[1], x[2]), Vec3::new(x[3], x[4], x[5]))
            }
        }

        impl From<$name> for [f64; 6] {
            #[inline]
            fn from($name { $first: a, $second: b }: $name) -> Self {
                [a.x, a.y, a.z, b.x, b.y, b.z]
            }
        }

        impl Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self::new(self.$first + other.$first, self.$second + other.$second)
            }
        }

        impl Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self::new(self.$first - other.$first, self.$second - other.$second)
            }
        }

        impl Neg for $name {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self {
                Self::new(-self.$first, -self.$second)
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;
            #[inline]
            fn mul(self, scale: f64) -> Self {
                Self::new(self.$first * scale, self.$second * scale)
            }
        }

        impl AddAssign for $name {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl SubAssign for $name {
            #[inline]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }
    };
}

vector_space!(Twist, linear, angular);
vector_space!(Wrench, force, torque);
