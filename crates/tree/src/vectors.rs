//! Four three-vectors in registers, one in each lane. Their products need no shuffles.

use std::ops::Add;

use crate::lanes::{Lanes, Simd, Wide};
use crate::wide::Screw;

/// The x, the y and the z of all four.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<S>([Wide<S>; 3]);

impl<S: Simd> Vectors<S> {
    /// From four vectors or quaternions. Also returns their last entries.
    #[inline(always)]
    pub fn of(simd: S, [a, b, c, d]: [&Lanes; 4]) -> (Self, Wide<S>) {
        let [x, y, z, w] =
            Wide::transpose([simd.load(a), simd.load(b), simd.load(c), simd.load(d)]);
        (Self([x, y, z]), w)
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[Lanes; 3]) -> Self {
        Self([simd.load(x), simd.load(y), simd.load(z)])
    }

    #[inline(always)]
    pub fn store(self) -> [Lanes; 3] {
        let [x, y, z] = self.0;
        [x.lanes(), y.lanes(), z.lanes()]
    }

    /// Each vector by itself.
    #[inline(always)]
    fn each(self) -> [Wide<S>; 4] {
        let [x, y, z] = self.0;
        Wide::transpose([x, y, z, x.0.splat(0.0)])
    }

    #[inline(always)]
    pub fn scaled(self, scale: Wide<S>) -> Self {
        let [x, y, z] = self.0;
        Self([x * scale, y * scale, z * scale])
    }

    /// self + other · scale.
    #[inline(always)]
    pub fn plus(self, other: Self, scale: Wide<S>) -> Self {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        Self([x.plus(a, scale), y.plus(b, scale), z.plus(c, scale)])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        (x * a).plus(y, b).plus(z, c)
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        Self([(y * c).minus(z, b), (z * a).minus(x, c), (x * b).minus(y, a)])
    }

    /// The product with the matrices that have these columns.
    #[inline(always)]
    pub fn combine(self, [a, b, c]: &[[Lanes; 3]; 3]) -> Self {
        let ([x, y, z], simd) = (self.0, self.0[0].0);
        Self::load(simd, a).scaled(x).plus(Self::load(simd, b), y).plus(Self::load(simd, c), z)
    }
}

impl<S: Simd> Add for Vectors<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        Self([x + a, y + b, z + c])
    }
}

impl<S: Simd> Screw<S> {
    /// The four that have these parts.
    #[inline(always)]
    pub fn four(linear: Vectors<S>, angular: Vectors<S>) -> [Self; 4] {
        let (linear, angular) = (linear.each(), angular.each());
        std::array::from_fn(|k| Self { linear: linear[k], angular: angular[k] })
    }
}
