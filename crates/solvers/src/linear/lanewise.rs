//! Arithmetic on four numbers at once, written plainly and left to the compiler to vectorise.

use std::ops::{Add, Div, Mul, Sub};

use super::simd::Lanes;

macro_rules! operators {
    ($($name:ident $method:ident $op:tt),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, b: Self) -> Self {
                Self([self[0] $op b[0], self[1] $op b[1], self[2] $op b[2], self[3] $op b[3]])
            }
        }
    )*};
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl Lanes {
    #[inline(always)]
    pub fn splat(x: f64) -> Self {
        Self([x; 4])
    }

    /// `then` in the lanes that exceed `limit`, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_above(self, limit: Self, then: Self, otherwise: Self) -> Self {
        let pick = |k: usize| {
            let (then, otherwise) = (then[k], otherwise[k]);
            if self[k] > limit[k] { then } else { otherwise }
        };
        Self([pick(0), pick(1), pick(2), pick(3)])
    }

    /// The greater in each lane, or `other` where either is NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.if_above(other, self, other)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self([self[0].abs(), self[1].abs(), self[2].abs(), self[3].abs()])
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self([self[0].sqrt(), self[1].sqrt(), self[2].sqrt(), self[3].sqrt()])
    }

    /// The sum of all four lanes.
    #[inline(always)]
    pub fn total(self) -> f64 {
        (self[0] + self[2]) + (self[1] + self[3])
    }

    #[inline(always)]
    pub fn greatest(self) -> f64 {
        self[0].max(self[2]).max(self[1].max(self[3]))
    }
}
