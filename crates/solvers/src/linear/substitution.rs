//! Solving with the factors of a [`TileMatrix`].

use super::pivot::Pivot;
use super::simd::{Lanes, Simd, Tile, ZERO_TILE};
use super::{Pattern, TileMatrix};

impl TileMatrix {
    /// Overwrites a right-hand side with the solution.
    #[inline(always)]
    pub fn solve(&self, s: impl Simd, x: &mut [Lanes]) {
        self.forward(s, x);
        self.backward(s, x);
    }

    /// x ← L⁻¹ x.
    #[inline(always)]
    pub fn forward(&self, s: impl Simd, x: &mut [Lanes]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        let (lower, size) = (&self.lower[..rows.len()], x.len());
        let (ends, mut slot) = (&column_start[1..][..size], 0);
        for column in 0..size {
            let (y, end) = (Pivot(lower[slot]).solve_lower(s, x[column]), ends[column] as usize);
            x[column] = y;
            slot += 1;
            while slot < end {
                let target = &mut x[rows[slot] as usize];
                *target = s.sub_times(*target, &lower[slot], [y[0], y[1], y[2]]);
                slot += 1;
            }
        }
    }

    /// The same for four right-hand sides, one in each lane. Only the tiles marked in `filled` may
    /// be other than zero, and it marks those that become so.
    #[inline(always)]
    pub fn forward_four(&self, s: impl Simd, x: &mut [Tile], filled: &mut [bool]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        let filled = &mut filled[..x.len()];
        for column in 0..x.len() {
            if !filled[column] {
                continue;
            }
            let diagonal = column_start[column] as usize;
            let ([a, b, c], [l10, l20, l21]) = (x[column], Pivot(self.lower[diagonal]).lower());
            let y = [a, s.add_scaled(b, a, l10), s.add_scaled(s.add_scaled(c, a, l20), b, l21)];
            x[column] = y;
            let below = diagonal + 1..column_start[column + 1] as usize;
            for (tile, &row) in self.lower[below.clone()].iter().zip(&rows[below]) {
                s.sub_outer(&mut x[row as usize], &y, tile);
                filled[row as usize] = true;
            }
        }
    }

    /// The diagonal of D⁻¹ in one tile.
    #[inline(always)]
    pub fn inverse_pivots(&self, s: impl Simd, tile: usize) -> Lanes {
        Pivot(self.lower[self.pattern.diagonal(tile as u32)]).inverse(s)
    }

    /// x ← U⁻¹ D⁻¹ x.
    #[inline(always)]
    pub fn backward(&self, s: impl Simd, x: &mut [Lanes]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        let upper = &(if self.upper.is_empty() { &self.lower } else { &self.upper })[..rows.len()];
        let (size, mut slot) = (x.len(), rows.len().wrapping_sub(1));
        let (lower, diagonals) = (&self.lower[..rows.len()], &column_start[..size]);
        for column in (0..size).rev() {
            let mut sums = ZERO_TILE;
            // The nearest row comes last, since it is the last to be known.
            while slot > diagonals[column] as usize {
                s.add_products(&mut sums, &upper[slot], x[rows[slot] as usize]);
                slot -= 1;
            }
            let pivot = Pivot(lower[slot]);
            x[column] = pivot
                .solve_upper(s, s.sub(s.mul(x[column], pivot.inverse(s)), s.column_sums(&sums)));
            slot = slot.wrapping_sub(1);
        }
    }
}
