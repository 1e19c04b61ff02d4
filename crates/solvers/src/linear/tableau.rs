//! Gauss–Jordan exchanges, for the small dense matrices of reduced problems.
//!
//! A tableau stands for y = A x. An exchange solves one row for one column's x, after which that
//! row gives the x and that column takes the row's y. Solving is then a product with no chain of
//! dependent operations, which pays where one matrix serves several right-hand sides.

use super::simd::{Lanes, Simd, ZERO};

/// Some rows of a matrix, each padded to whole [`Lanes`].
#[derive(Default)]
pub(crate) struct Tableau {
    width: usize,
    entries: Vec<Lanes>,
    /// For each row, the column that it is solved for.
    columns: Vec<usize>,
    /// For each row, the equation that it was at first.
    equations: Vec<usize>,
}

impl Tableau {
    /// Empties it, for rows of `width` [`Lanes`].
    pub fn clear(&mut self, width: usize) {
        self.width = width;
        self.entries.clear();
        self.columns.clear();
        self.equations.clear();
    }

    /// Adds the equation `index`, and makes the x of that column an unknown.
    #[inline(always)]
    pub fn push(&mut self, index: usize, row: impl Iterator<Item = Lanes>) -> &mut [Lanes] {
        let start = self.entries.len();
        for lanes in row.take(self.width) {
            self.entries.push(lanes);
        }
        self.columns.push(index);
        self.equations.push(index);
        &mut self.entries[start..]
    }

    /// Solves the equations for the unknowns. One that no equation fixes becomes zero.
    #[inline(always)]
    pub fn exchange(&mut self, s: impl Simd) {
        let (width, count) = (self.width, self.columns.len());
        for step in 0..count {
            let (chunk, lane) = (self.columns[step] / 4, self.columns[step] % 4);
            let (above, rest) = self.entries.split_at_mut(step * width);
            let (own, below) = rest.split_at_mut(width);
            // A pivot within a factor of ten of the largest is stable enough, and saves the swap.
            let (mut chosen, mut largest) = (0, 10.0 * own[chunk][lane].abs());
            for offset in 1..count - step {
                let size = below[(offset - 1) * width + chunk][lane].abs();
                if size > largest {
                    (chosen, largest) = (offset, size);
                }
            }
            if chosen > 0 {
                own.swap_with_slice(&mut below[(chosen - 1) * width..][..width]);
                self.equations.swap(step, step + chosen);
            }
            let inverse = if own[chunk][lane] == 0.0 { 0.0 } else { 1.0 / own[chunk][lane] };
            // Whole vectors are written, since reading one back after a change to one lane is slow.
            let others = s.sub(Lanes([1.0; 4]), UNITS[lane]);
            own[chunk] = s.sub(s.mul(own[chunk], others), UNITS[lane]);
            for lanes in own.iter_mut() {
                *lanes = s.scale(*lanes, -inverse);
            }
            for mut rows in [above, below] {
                while let Some(row) = rows.split_off_mut(..width) {
                    let factor = row[chunk][lane];
                    row[chunk] = s.mul(row[chunk], others);
                    for (target, source) in row.iter_mut().zip(&*own) {
                        *target = s.add_scaled(*target, *source, factor);
                    }
                }
            }
        }
    }

    /// `x` enters with the right-hand side of each equation at its index and the known x elsewhere,
    /// and leaves with the unknowns in place of the former. `scratch` is overwritten.
    #[inline(always)]
    pub fn solve(&self, s: impl Simd, x: &mut [f64], scratch: &mut Vec<Lanes>) {
        scratch.clear();
        scratch.extend(x.chunks(4).map(Lanes::padded));
        for (&column, &equation) in self.columns.iter().zip(&self.equations) {
            if column != equation {
                scratch[column / 4][column % 4] = x[equation];
            }
        }
        for (row, &column) in self.columns.iter().enumerate() {
            let mut sum = ZERO;
            for (a, b) in self.entries[row * self.width..].iter().zip(&*scratch) {
                sum = s.add_product(sum, *a, *b);
            }
            x[column] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
        }
    }
}

/// The vectors with a one in each lane.
pub(crate) const UNITS: [Lanes; 4] = [
    Lanes([1.0, 0.0, 0.0, 0.0]),
    Lanes([0.0, 1.0, 0.0, 0.0]),
    Lanes([0.0, 0.0, 1.0, 0.0]),
    Lanes([0.0, 0.0, 0.0, 1.0]),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::simd::vectorized;

    #[test]
    fn it_recovers_the_unknowns_of_a_matrix_with_a_zero_diagonal() {
        let mut rng = fastrand::Rng::with_seed(3);
        for size in 2..20_usize {
            let entry = |k: usize| if k / size == k % size { 0.0 } else { rng.f64() - 0.5 };
            let matrix: Vec<f64> = (0..size * size).map(entry).collect();
            let expected: Vec<f64> = (0..size).map(|_| rng.f64()).collect();
            let (mut tableau, mut x) = (Tableau::default(), expected.clone());
            tableau.clear(size.div_ceil(4));
            for (index, row) in matrix.chunks(size).enumerate().filter(|(index, _)| index % 3 < 2) {
                tableau.push(index, row.chunks(4).map(Lanes::padded));
                x[index] = row.iter().zip(&expected).map(|(a, x)| a * x).sum();
            }
            vectorized!(|s| {
                tableau.exchange(s);
                tableau.solve(s, &mut x, &mut Vec::new());
            });
            assert!(x.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-11), "{size}: {x:?}");
        }
    }
}
