//! L U with column pivoting, for the small dense matrices of reduced problems.

use super::simd::{Lanes, Simd, ZERO};

/// A pivot this large needs no search for a better one, since the diagonal is scaled to about one.
const SAFE_PIVOT: f64 = 0.05;
/// Ones in the lanes after each lane.
const AFTER: [Lanes; 4] =
    [Lanes([0.0, 1.0, 1.0, 1.0]), Lanes([0.0, 0.0, 1.0, 1.0]), Lanes([0.0, 0.0, 0.0, 1.0]), ZERO];

/// A square matrix by columns, each padded to whole [`Lanes`].
#[derive(Default)]
pub(crate) struct DenseLu {
    size: usize,
    /// Factoring leaves U on and above the diagonal.
    entries: Vec<Lanes>,
    /// L below its unit diagonal, from the vector that holds that diagonal on.
    lower: Vec<Lanes>,
    /// The column that each step swapped in, and the inverse of its pivot.
    pivots: Vec<(usize, f64)>,
    scratch: Vec<Lanes>,
}

impl DenseLu {
    /// Makes room for a matrix, all of which must then be [set](Self::set_rows).
    pub fn resize(&mut self, size: usize) {
        self.size = size;
        self.entries.resize(size * size.div_ceil(4), ZERO);
    }

    /// Sets the four rows from 4 `chunk` on, a column at a time.
    #[inline(always)]
    pub fn set_rows(&mut self, chunk: usize, columns: impl Iterator<Item = Lanes>) {
        let (entries, width) = (&mut self.entries[..], self.size.div_ceil(4));
        for (column, lanes) in columns.enumerate() {
            entries[column * width + chunk] = lanes;
        }
    }

    #[inline(always)]
    pub fn entry(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.entries[column * self.size.div_ceil(4) + row / 4][row % 4]
    }

    #[inline(always)]
    pub fn factor(&mut self, s: impl Simd) {
        let width = self.size.div_ceil(4);
        self.pivots.clear();
        self.lower.resize(self.entries.len(), ZERO);
        for step in 0..self.size {
            let (chunk, lane) = (step / 4, step % 4);
            let (own, mut later) = self.entries[step * width..].split_at_mut(width);
            // A pivot within a factor of ten of the largest is stable enough, and saves the swap.
            let (mut chosen, mut largest) = (0, 10.0 * own[chunk][lane].abs());
            let rivals = if own[chunk][lane].abs() < SAFE_PIVOT { self.size - step } else { 0 };
            for offset in 1..rivals {
                let size = later[(offset - 1) * width + chunk][lane].abs();
                if size > largest {
                    (chosen, largest) = (offset, size);
                }
            }
            if chosen > 0 {
                own.swap_with_slice(&mut later[(chosen - 1) * width..][..width]);
            }
            let inverse = if own[chunk][lane] == 0.0 { 0.0 } else { 1.0 / own[chunk][lane] };
            self.pivots.push((step + chosen, inverse));
            let lower = &mut self.lower[step * width + chunk..(step + 1) * width];
            for (lower, own) in lower.iter_mut().zip(&own[chunk..]) {
                *lower = s.scale(*own, inverse);
            }
            lower[0] = s.mul(lower[0], AFTER[lane]);
            while let Some(column) = later.split_off_mut(..width) {
                let column = &mut column[chunk..];
                subtract(s, column, lower, column[0][lane]);
            }
        }
    }

    /// Overwrites a right-hand side with the solution.
    #[inline(always)]
    pub fn solve(&mut self, s: impl Simd, x: &mut [f64]) {
        let (width, lower, upper) = (self.size.div_ceil(4), &self.lower[..], &self.entries[..]);
        self.scratch.resize(width, ZERO);
        let rest = &mut self.scratch[..];
        rest.iter_mut().zip(x.chunks(4)).for_each(|(rest, x)| *rest = Lanes::padded(x));
        for step in 0..self.size {
            let rest = &mut rest[step / 4..];
            subtract(s, rest, &lower[step * width + step / 4..], rest[0][step % 4]);
        }
        for (step, &(_, inverse)) in self.pivots.iter().enumerate().rev() {
            // This spoils the lanes from `step` on, which are not read again.
            x[step] = rest[step / 4][step % 4] * inverse;
            subtract(s, &mut rest[..step.div_ceil(4)], &upper[step * width..], x[step]);
        }
        for (step, &(chosen, _)) in self.pivots.iter().enumerate().rev() {
            if chosen != step {
                x.swap(step, chosen);
            }
        }
    }
}

/// target −= source · factor.
#[inline(always)]
fn subtract(s: impl Simd, target: &mut [Lanes], source: &[Lanes], factor: f64) {
    for (target, source) in target.iter_mut().zip(source) {
        *target = s.sub_product(*target, *source, Lanes([factor; 4]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::simd::vectorized;

    #[test]
    fn it_solves_matrices_with_a_zero_diagonal() {
        let (mut rng, mut factors) = (fastrand::Rng::with_seed(3), DenseLu::default());
        for size in (2..20).rev() {
            let expected: Vec<f64> = (0..size).map(|_| rng.f64()).collect();
            let mut x = vec![0.0; size];
            factors.resize(size);
            (0..size.div_ceil(4))
                .for_each(|chunk| factors.set_rows(chunk, (0..size).map(|_| ZERO)));
            for row in 0..size {
                for column in (0..size).filter(|&column| column != row) {
                    *factors.entry(row, column) = rng.f64() - 0.5;
                    x[row] += *factors.entry(row, column) * expected[column];
                }
            }
            vectorized!(|s| {
                factors.factor(s);
                factors.solve(s, &mut x);
            });
            assert!(x.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-11), "{size}: {x:?}");
        }
    }
}
