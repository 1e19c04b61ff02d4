//! L U with row pivoting, for the small dense matrices of reduced problems.

use super::refill;
use super::simd::{Lanes, Simd, ZERO, vectorized};

/// A square matrix by rows, which its factors overwrite.
#[derive(Default)]
pub(crate) struct DenseLu {
    size: usize,
    /// Each row padded to whole [`Lanes`]. Factoring leaves U on and above the diagonal.
    entries: Vec<Lanes>,
    /// The multipliers of each elimination step, in the order that they were made.
    multipliers: Vec<f64>,
    /// The row that each step swapped in, and the inverse of its pivot.
    pivots: Vec<(usize, f64)>,
}

impl DenseLu {
    pub fn clear(&mut self, size: usize) {
        self.size = size;
        refill(&mut self.entries, size * size.div_ceil(4), ZERO);
    }

    #[inline]
    pub fn entry(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.entries[row * self.size.div_ceil(4) + column / 4][column % 4]
    }

    pub fn factor(&mut self) {
        self.pivots.clear();
        self.multipliers.resize(self.size * self.size / 2, 0.0);
        vectorized!(|s| self.factor_with(s));
    }

    #[inline(always)]
    fn factor_with(&mut self, s: impl Simd) {
        let width = self.size.div_ceil(4);
        let mut multipliers = self.multipliers.iter_mut();
        for step in 0..self.size {
            let (chunk, lane) = (step / 4, step % 4);
            let (top, below) = self.entries[step * width..].split_at_mut(width);
            // A pivot within a factor of ten of the largest is stable enough, and saves the swap.
            let (mut chosen, mut largest) = (0, 10.0 * top[chunk][lane].abs());
            for offset in 1..self.size - step {
                let size = below[(offset - 1) * width + chunk][lane].abs();
                if size > largest {
                    (chosen, largest) = (offset, size);
                }
            }
            if chosen > 0 {
                top.swap_with_slice(&mut below[(chosen - 1) * width..][..width]);
            }
            let inverse = if top[chunk][lane] == 0.0 { 0.0 } else { 1.0 / top[chunk][lane] };
            self.pivots.push((step + chosen, inverse));
            for (offset, multiplier) in (0..self.size - step - 1).zip(&mut multipliers) {
                let row = &mut below[offset * width + chunk..(offset + 1) * width];
                *multiplier = -row[0][lane] * inverse;
                for (target, source) in row.iter_mut().zip(&top[chunk..]) {
                    *target = s.add_scaled(*target, *source, *multiplier);
                }
            }
        }
    }

    /// Overwrites a right-hand side with the solution.
    pub fn solve(&self, x: &mut [f64]) {
        let (width, mut multipliers) = (self.size.div_ceil(4), &self.multipliers[..]);
        for (step, &(chosen, _)) in self.pivots.iter().enumerate() {
            x.swap(step, chosen);
            let (known, column);
            (known, (column, multipliers)) = (x[step], multipliers.split_at(self.size - step - 1));
            x[step + 1..].iter_mut().zip(column).for_each(|(x, m)| *x += m * known);
        }
        for (step, &(_, inverse)) in self.pivots.iter().enumerate().rev() {
            let known = x[step] * inverse;
            x[step] = known;
            for (row, x) in x[..step].iter_mut().enumerate() {
                *x -= self.entries[row * width + step / 4][step % 4] * known;
            }
        }
    }
}
