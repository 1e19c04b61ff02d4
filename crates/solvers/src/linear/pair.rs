//! Two 6 × 6 blocks in single precision, stored interleaved so that they fill every lane.

use crate::simd::{Octet, Quad, Single};

/// Two vectors of six, its *members*, entry by entry.
pub(crate) type Twin = [Quad; 3];

/// Block (i, j) and the transpose of block (j, i). An octet holds two rows of two columns of both.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Pair(pub(super) [[Octet; 3]; 3]);

/// A twin with each entry repeated to fill a quad.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Spread([Octet; 3]);

impl Spread {
    #[inline(always)]
    pub fn new(s: impl Single, twin: &Twin) -> Self {
        Self([s.spread(twin[0]), s.spread(twin[1]), s.spread(twin[2])])
    }
}

impl Pair {
    pub const IDENTITY: Self = {
        let (zero, one) = ([[0.0; 4]; 2], [[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]]);
        Self([[one, zero, zero], [zero, one, zero], [zero, zero, one]])
    };

    #[inline(always)]
    pub(super) fn column(&self, k: usize) -> Twin {
        let [a, b, c] = &self.0[k / 2];
        [a[k % 2], b[k % 2], c[k % 2]]
    }

    #[inline(always)]
    pub(super) fn columns(&self) -> [Twin; 6] {
        let column = |k| self.column(k);
        [column(0), column(1), column(2), column(3), column(4), column(5)]
    }

    #[inline(always)]
    pub(super) fn set_columns(&mut self, columns: &[Twin; 6]) {
        for (k, column) in columns.iter().enumerate() {
            (0..3).for_each(|rows| self.0[k / 2][rows][k % 2] = column[rows]);
        }
    }

    /// Adds A Bᵀ in each member, given the columns of A and of B.
    #[inline(always)]
    pub fn add_outer<const N: usize>(&mut self, s: impl Single, a: &[Twin; N], b: &[Spread; N]) {
        let mut sums = self.0;
        for (a, b) in a.iter().zip(b) {
            for (sums, b) in sums.iter_mut().zip(&b.0) {
                for (sum, a) in sums.iter_mut().zip(a) {
                    *sum = s.fused_wide(*sum, a, *b);
                }
            }
        }
        self.0 = sums;
    }
}

/// A vector as both members of a twin.
#[inline(always)]
pub(crate) fn doubled(x: [f32; 6]) -> Twin {
    [[x[0], x[0], x[1], x[1]], [x[2], x[2], x[3], x[3]], [x[4], x[4], x[5], x[5]]]
}

/// sum += a x, lane by lane.
#[inline(always)]
pub(crate) fn add_product(s: impl Single, sum: &mut Twin, a: &Twin, x: Quad) {
    *sum = [s.fused(sum[0], a[0], x), s.fused(sum[1], a[1], x), s.fused(sum[2], a[2], x)];
}
