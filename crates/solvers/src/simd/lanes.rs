//! Four numbers side by side. The arithmetic here is plain, and left to the compiler to vectorise.

use std::ops::{Add, Div, Index, IndexMut, Mul, Sub};

/// Three numbers and a zero, or any four numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub(crate) struct Lanes(pub [f64; 4]);

/// A 3 × 3 matrix, by columns.
pub(crate) type Tile = [Lanes; 3];

pub(crate) const ZERO: Lanes = Lanes([0.0; 4]);
pub(crate) const ZERO_TILE: Tile = [ZERO; 3];

impl Lanes {
    #[inline(always)]
    pub fn new(x: f64, y: f64, z: f64) -> Self {
        Self([x, y, z, 0.0])
    }

    /// Up to three numbers, padded with zeros.
    #[inline(always)]
    pub fn load(values: &[f64]) -> Self {
        match *values {
            [x, y, z, ..] => Self::new(x, y, z),
            [x, y] => Self::new(x, y, 0.0),
            [x] => Self::new(x, 0.0, 0.0),
            [] => ZERO,
        }
    }

    /// Up to four numbers, padded with zeros.
    #[inline(always)]
    pub fn padded(values: &[f64]) -> Self {
        values.first_chunk().map_or_else(|| Self::load(values), |four| Self(*four))
    }

    /// The inverse of [`load`](Self::load).
    #[inline(always)]
    pub fn store(self, values: &mut [f64]) {
        match values {
            [x, y, z, ..] => (*x, *y, *z) = (self[0], self[1], self[2]),
            [x, y] => (*x, *y) = (self[0], self[1]),
            [x] => *x = self[0],
            [] => {}
        }
    }

    /// Whether the first three lanes are zero.
    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        (self[0].to_bits() | self[1].to_bits() | self[2].to_bits()) << 1 == 0
    }

    /// The sum of the first three lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        self[0] + self[1] + self[2]
    }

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

impl Index<usize> for Lanes {
    type Output = f64;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f64 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f64 {
        &mut self.0[lane]
    }
}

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
