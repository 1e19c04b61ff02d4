//! The factors of a small square matrix, from its last row to its first.
//!
//! With freedoms numbered from the roots, that order keeps the zeros between unrelated branches.

use crate::lanes::{Simd, Wide, with_simd};
use crate::pivot::Pivot;

/// Entries are handled this many at a time.
const WIDTH: usize = 4;
type Chunk = [f64; WIDTH];

#[derive(Default)]
pub(crate) struct Dense {
    size: usize,
    /// The chunks of one column.
    stride: usize,
    /// By columns. Once factored, the part from the diagonal down is the lower triangular factor.
    entries: Vec<Chunk>,
    /// The upper factor's part above the diagonal, with zeros after it.
    multipliers: Vec<Chunk>,
    inverses: Vec<f64>,
    vector: Vec<Chunk>,
}

impl Dense {
    /// Makes it a matrix of zeros.
    pub fn reset(&mut self, size: usize) {
        (self.size, self.stride) = (size, size.div_ceil(WIDTH));
        self.entries.clear();
        self.entries.resize(size * self.stride, [0.0; WIDTH]);
        self.multipliers.resize(size * self.stride, [0.0; WIDTH]);
        self.inverses.resize(size, 0.0);
        self.vector.resize(self.stride, [0.0; WIDTH]);
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: u32) -> &mut [f64] {
        self.entries[column as usize * self.stride..][..self.stride].as_flattened_mut()
    }

    /// Adds `gain` x xᵀ for a sparse x.
    #[inline(always)]
    pub fn add_square(&mut self, entries: impl Iterator<Item = (u32, f64)> + Clone, gain: f64) {
        self.vector.fill([0.0; WIDTH]);
        entries.clone().for_each(|(k, entry)| self.vector.as_flattened_mut()[k as usize] += entry);
        with_simd!(|simd| for (k, entry) in entries.filter(|entry| entry.1 != 0.0) {
            subtract(
                simd,
                &mut self.entries[k as usize * self.stride..],
                &self.vector,
                -gain * entry,
            );
        })
    }

    /// Eliminates without exchanging rows. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn factor<S: Simd>(&mut self, simd: S) -> bool {
        let (stride, mut is_definite) = (self.stride, true);
        for k in (0..self.size).rev() {
            let (earlier, own) = self.entries.split_at_mut(k * stride);
            let pivot = own[k / WIDTH][k % WIDTH];
            (self.inverses[k], is_definite) = (1.0 / pivot, is_definite & (pivot > 0.0));
            let multipliers = &mut self.multipliers[k * stride..][..k.div_ceil(WIDTH)];
            let mut rows = Wide(simd, [0.0, 1.0, 2.0, 3.0]);
            for (to, from) in multipliers.iter_mut().zip(&*own) {
                let is_above = rows.less(simd.splat(k as f64));
                *to = (Wide(simd, *from) * simd.splat(1.0 / pivot)).and(is_above).1;
                rows = rows + simd.splat(WIDTH as f64);
            }
            for j in 0..k {
                let column = &mut earlier[j * stride..][..stride];
                let entry = column[k / WIDTH][k % WIDTH];
                if entry != 0.0 {
                    subtract(simd, column, multipliers, entry);
                }
            }
        }
        is_definite
    }

    /// Solves in place for the entries of `values` at `indices`.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, indices: &[u32], values: &mut [f64]) {
        let (stride, right) = (self.stride, &mut self.vector[..]);
        for (to, &index) in right.as_flattened_mut().iter_mut().zip(indices) {
            *to = values[index as usize];
        }
        for k in (1..self.size).rev() {
            let value = right[k / WIDTH][k % WIDTH];
            subtract(simd, right, &self.multipliers[k * stride..][..k.div_ceil(WIDTH)], value);
        }
        for (k, &index) in indices.iter().enumerate() {
            let (chunk, value) = (k / WIDTH, right[k / WIDTH][k % WIDTH] * self.inverses[k]);
            values[index as usize] = value;
            subtract(simd, &mut right[chunk..], &self.entries[k * stride..][chunk..stride], value);
        }
    }

    /// The same for six right-hand sides at once: the rows of those pivots.
    #[inline(always)]
    pub fn solve_rows<S: Simd>(&self, simd: S, indices: &[u32], pivots: &mut [Pivot]) {
        let (entries, multipliers) = (self.entries.as_flattened(), self.multipliers.as_flattened());
        let height = WIDTH * self.stride;
        for is_lower in [false, true] {
            for step in 0..self.size {
                let k = if is_lower { step } else { self.size - 1 - step };
                let (factor, known) =
                    if is_lower { (entries, 0..k) } else { (multipliers, k + 1..self.size) };
                let mut row = pivots[indices[k] as usize].row.load(simd);
                for j in known {
                    row = row.minus(
                        pivots[indices[j] as usize].row.load(simd),
                        simd.splat(factor[j * height + k]),
                    );
                }
                let scale = simd.splat(if is_lower { self.inverses[k] } else { 1.0 });
                pivots[indices[k] as usize].row = row.scaled(scale).store();
            }
        }
    }
}

#[inline(always)]
fn subtract<S: Simd>(simd: S, from: &mut [Chunk], part: &[Chunk], scale: f64) {
    for (from, part) in from.iter_mut().zip(part) {
        *from = Wide(simd, *from).minus(Wide(simd, *part), simd.splat(scale)).1;
    }
}
