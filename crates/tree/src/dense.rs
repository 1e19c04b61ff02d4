//! The factors of a small square matrix, from its last row to its first.
//!
//! With freedoms numbered from the roots, that order keeps the zeros between unrelated branches.
//! Pivots are taken in *panels* of four, so that a column is read and written once for all of them.

use crate::lanes::{Lanes, Simd, Wide};
use crate::pivot::Pivot;
use crate::spatial::Six;

/// Four rows of the four columns of a panel.
type Tile = [Lanes; 4];

#[derive(Default)]
pub(crate) struct Dense {
    /// The number of panels, which is also that of a column's chunks. An identity fills the last.
    stride: usize,
    /// By columns. Once factored, the part from the diagonal down is the lower triangular factor.
    entries: Vec<[f64; 4]>,
    /// The entries as they were [kept](Self::keep).
    kept: Vec<[f64; 4]>,
    /// By panels: the upper factor's part above the diagonal, with zeros after it.
    multipliers: Vec<Tile>,
    inverses: Vec<[f64; 4]>,
    /// Scratch memory for one column, and for six.
    vector: Vec<[f64; 4]>,
    vectors: Vec<[Lanes; 6]>,
}

impl Dense {
    /// Makes it a matrix of zeros.
    pub fn reset(&mut self, size: usize) {
        let stride = size.div_ceil(4);
        if std::mem::replace(&mut self.stride, stride) != stride {
            self.entries.resize(4 * stride * stride, [0.0; 4]);
            self.multipliers.resize(stride * stride, Tile::default());
            self.inverses.resize(stride, [0.0; 4]);
            self.vector.resize(stride, [0.0; 4]);
            self.vectors.resize(stride, [Lanes::ZERO; 6]);
        }
        self.entries.fill([0.0; 4]);
        for k in size..4 * stride {
            self.entries[k * stride + k / 4] = std::array::from_fn(|lane| f64::from(lane == k % 4));
        }
    }

    /// Saves the entries, for [`recall`](Self::recall).
    pub fn keep(&mut self) {
        self.kept.clone_from(&self.entries);
    }

    pub fn recall(&mut self) {
        self.entries.clone_from(&self.kept);
    }

    #[inline(always)]
    pub fn add(&mut self, row: u32, column: u32, entry: f64) {
        self.entries.as_flattened_mut()[4 * self.stride * column as usize + row as usize] += entry;
    }

    /// Adds `gain` x xᵀ for a sparse x.
    #[inline(always)]
    pub fn add_square<S: Simd>(
        &mut self,
        simd: S,
        x: impl Iterator<Item = (u32, f64)> + Clone,
        gain: f64,
    ) {
        let (entries, vector) = (&mut self.entries[..], &mut self.vector[..]);
        vector.fill([0.0; 4]);
        x.clone().for_each(|(k, entry)| vector.as_flattened_mut()[k as usize] += entry);
        for (k, entry) in x {
            let column = &mut entries[k as usize * vector.len()..];
            for (sum, part) in column.iter_mut().zip(&*vector) {
                *sum = Wide(simd, *sum).plus(Wide(simd, *part), simd.splat(gain * entry)).1;
            }
        }
    }

    /// Adds Xᵀ Y for two matrices of six rows, which have only the columns listed, each with its number.
    #[inline(always)]
    pub fn add_product<S: Simd>(&mut self, simd: S, columns: &[(u32, [Six; 2])]) {
        let (entries, rows) = (&mut self.entries[..], &mut self.vectors[..]);
        rows.fill([Lanes::ZERO; 6]);
        for (k, [x, _]) in columns {
            let chunk = &mut rows[*k as usize / 4];
            (0..6).for_each(|row| chunk[row].0[*k as usize % 4] = x.0[row / 3].0[row % 3]);
        }
        for (k, [_, y]) in columns {
            for (sum, chunk) in entries[*k as usize * rows.len()..].iter_mut().zip(&*rows) {
                let mut total = Wide(simd, *sum);
                for row in 0..6 {
                    total = total.plus(simd.load(&chunk[row]), y.entry(simd, row));
                }
                *sum = total.1;
            }
        }
    }

    /// Eliminates without exchanging rows. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn factor<S: Simd>(&mut self, simd: S) -> bool {
        let (stride, mut is_definite) = (self.stride, true);
        for (panel, inverses) in self.inverses.iter_mut().enumerate().rev() {
            let (earlier, own) = self.entries.split_at_mut(4 * panel * stride);
            let tiles = &mut self.multipliers[panel * stride..][..=panel];
            let column = |k: usize| &own[k * stride..][..=panel];
            let columns = [column(0), column(1), column(2), column(3)];
            // The tile on the diagonal, and then the same operations on those above it.
            let mut square = columns.map(|column| Wide(simd, column[panel]));
            for k in [3, 2, 1, 0] {
                let inverse = simd.splat(1.0).div(square[k].lane(k));
                let multipliers = square[k].keep([0 < k, 1 < k, 2 < k, false]) * inverse;
                for j in 0..k {
                    square[j] = square[j].minus(multipliers, square[j].lane(k));
                }
                (tiles[panel][k], inverses[k]) = (multipliers.lanes(), inverse.first());
                is_definite &= inverses[k] > 0.0;
            }
            for (chunk, tile) in tiles[..panel].iter_mut().enumerate() {
                let mut above = columns.map(|column| Wide(simd, column[chunk]));
                for k in [3, 2, 1, 0] {
                    let multipliers = above[k] * simd.splat(inverses[k]);
                    for j in 0..k {
                        above[j] = above[j].minus(multipliers, square[j].lane(k));
                    }
                    tile[k] = multipliers.lanes();
                }
            }
            (0..4).for_each(|k| own[k * stride + panel] = square[k].1);
            for column in earlier.chunks_exact_mut(stride) {
                eliminate(simd, &mut column[..=panel], tiles);
            }
        }
        is_definite
    }

    /// Solves in place for the entries of `values` at `indices`.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, indices: &[u32], values: &mut [f64]) {
        let (stride, right) = (self.stride, &mut self.vector[..self.stride]);
        for (chunk, indices) in right.iter_mut().zip(indices.chunks(4)) {
            *chunk = std::array::from_fn(|k| indices.get(k).map_or(0.0, |&j| values[j as usize]));
        }
        for (panel, tiles) in self.multipliers.chunks_exact(stride).enumerate().rev() {
            eliminate(simd, &mut right[..=panel], &tiles[..=panel]);
        }
        for (panel, columns) in self.entries.chunks_exact(4 * stride).enumerate() {
            let column = |k: usize| &columns[k * stride..][panel..stride];
            let (columns, right) =
                ([column(0), column(1), column(2), column(3)], &mut right[panel..]);
            let (mut rest, mut x) = (Wide(simd, right[0]), [simd.splat(0.0); 4]);
            for k in 0..4 {
                x[k] = rest.lane(k) * simd.splat(self.inverses[panel][k]);
                rest = rest.minus(Wide(simd, columns[k][0]), x[k]);
            }
            for chunk in 1..right.len() {
                let mut rest = Wide(simd, right[chunk]);
                for k in 0..4 {
                    rest = rest.minus(Wide(simd, columns[k][chunk]), x[k]);
                }
                right[chunk] = rest.1;
            }
            right[0] = x.map(Wide::first);
        }
        for (x, &index) in right.as_flattened().iter().zip(indices) {
            values[index as usize] = *x;
        }
    }

    /// The same for six right-hand sides at once: the rows of those pivots.
    #[inline(always)]
    pub fn solve_rows<S: Simd>(&self, simd: S, indices: &[u32], pivots: &mut [Pivot]) {
        let (entries, stride) = (self.entries.as_flattened(), self.stride);
        // Each row that is finished is taken from those that wait for it.
        for (j, &known) in indices.iter().enumerate().rev() {
            let (row, tiles) =
                (pivots[known as usize].row.load(simd), &self.multipliers[j / 4 * stride..]);
            for (tile, indices) in tiles.iter().zip(indices[..j].chunks(4)) {
                for (&multiplier, &index) in tile[j % 4].0.iter().zip(indices) {
                    let own = &mut pivots[index as usize].row;
                    *own = own.load(simd).minus(row, simd.splat(multiplier)).store();
                }
            }
        }
        for ((j, &known), inverse) in indices.iter().enumerate().zip(self.inverses.as_flattened()) {
            let row = pivots[known as usize].row.load(simd).scaled(simd.splat(*inverse));
            pivots[known as usize].row = row.store();
            for (&entry, &index) in entries[4 * stride * j..].iter().zip(indices).skip(j + 1) {
                let own = &mut pivots[index as usize].row;
                *own = own.load(simd).minus(row, simd.splat(entry)).store();
            }
        }
    }
}

/// Applies a panel's four row operations to a column. Both end with the panel's own rows.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, column: &mut [[f64; 4]], tiles: &[Tile]) {
    let ([above @ .., own], [tiles @ .., last]) = (column, tiles) else { return };
    let (mut rest, mut x) = (Wide(simd, *own), [simd.splat(0.0); 4]);
    for k in [3, 2, 1] {
        x[k] = rest.lane(k);
        rest = rest.minus(simd.load(&last[k]), x[k]);
    }
    (*own, x[0]) = (rest.1, rest.lane(0));
    for (entries, tile) in above.iter_mut().zip(tiles) {
        let mut rest = Wide(simd, *entries);
        for k in [3, 2, 1, 0] {
            rest = rest.minus(simd.load(&tile[k]), x[k]);
        }
        *entries = rest.1;
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::lanes::Portable;

    #[test]
    fn it_agrees_with_a_pivoting_solve_at_every_size() {
        let (mut rng, mut dense) = (fastrand::Rng::with_seed(3), Dense::default());
        for size in (1..14).chain([5, 24, 2]) {
            let entry = |i, j| rng.f64() - 0.5 + if i == j { size as f64 } else { 0.0 };
            let matrix = DMatrix::from_fn(size, size, entry);
            let right = DMatrix::from_fn(size, 6, |_, _| rng.f64());
            dense.reset(size);
            for (k, entry) in matrix.iter().enumerate() {
                dense.add((k % size) as u32, (k / size) as u32, *entry);
            }
            assert!(dense.factor(Portable));

            let mut values: Vec<f64> = right.column(0).iter().copied().collect();
            let mut pivots = vec![Pivot::default(); size];
            for (k, entry) in right.iter().enumerate() {
                pivots[k % size].row.0[k / size / 3].0[k / size % 3] = *entry;
            }
            let indices: Vec<u32> = (0..size as u32).collect();
            dense.solve(Portable, &indices, &mut values);
            dense.solve_rows(Portable, &indices, &mut pivots);
            let expected = matrix.lu().solve(&right).unwrap();
            let rows = DMatrix::from_fn(size, 6, |i, j| pivots[i].row.0[j / 3].0[j % 3]);
            assert!((rows - &expected).amax() < 1e-14, "{size}");
            assert!(values.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-14), "{size}");
        }
    }
}
