//! Solving with the factors of a [`TileMatrix`].

use super::simd::{Lanes, Simd, ZERO_TILE};
use super::{Pattern, TileMatrix};

impl TileMatrix {
    /// Overwrites a right-hand side with the solution.
    #[inline(always)]
    pub fn solve(&self, s: impl Simd, x: &mut [Lanes]) {
        self.forward::<false>(s, x);
        self.backward(s, x);
    }

    /// x ← L⁻¹ x. `SPARSE` skips zeros.
    #[inline(always)]
    pub fn forward<const SPARSE: bool>(&self, s: impl Simd, x: &mut [Lanes]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        let (lower, size) = (&self.lower[..rows.len()], x.len());
        let (pivots, ends, mut slot) = (&self.pivots[..size], &column_start[1..][..size], 0);
        for column in 0..size {
            let (b, pivot, end) = (x[column], &pivots[column], ends[column] as usize);
            if SPARSE && b.is_zero() {
                slot = end;
                continue;
            }
            let y = s.add_scaled(s.add_scaled(b, pivot.lower[0], b[0]), pivot.lower[1], b[1]);
            x[column] = y;
            slot += 1;
            while slot < end {
                let target = &mut x[rows[slot] as usize];
                *target = s.sub(*target, s.times(&lower[slot], [y[0], y[1], y[2]]));
                slot += 1;
            }
        }
    }

    /// The diagonal of D⁻¹ in one tile.
    #[inline(always)]
    pub fn inverse_pivots(&self, tile: usize) -> Lanes {
        self.pivots[tile].inverse
    }

    /// x ← U⁻¹ D⁻¹ x.
    #[inline(always)]
    pub fn backward(&self, s: impl Simd, x: &mut [Lanes]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        let upper = &(if self.upper.is_empty() { &self.lower } else { &self.upper })[..rows.len()];
        let (size, mut slot) = (x.len(), rows.len().wrapping_sub(1));
        let (pivots, diagonals) = (&self.pivots[..size], &column_start[..size]);
        for column in (0..size).rev() {
            let (pivot, mut sums) = (&pivots[column], ZERO_TILE);
            while slot > diagonals[column] as usize {
                let (known, tile) = (x[rows[slot] as usize], &upper[slot]);
                let terms = [s.mul(tile[0], known), s.mul(tile[1], known), s.mul(tile[2], known)];
                s.add_tile(&mut sums, &terms);
                slot -= 1;
            }
            slot = slot.wrapping_sub(1);
            let y = s.sub(s.mul(x[column], pivot.inverse), s.column_sums(&sums));
            x[column] = s.add_scaled(s.add_scaled(y, pivot.upper[0], y[1]), pivot.upper[1], y[2]);
        }
    }
}
