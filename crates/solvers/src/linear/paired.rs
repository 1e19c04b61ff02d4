//! Single-precision L D⁻¹ U of a sparse matrix of 6 × 6 blocks, where D is the diagonal of both
//! L and U.
//!
//! L and Uᵀ undergo the same updates, so they are stored interleaved, and fill every lane.

use super::{Graph, Pattern};
use crate::buffers::{refill, span};
use crate::simd::{Octet, Quad, Single};

/// Two vectors of six, its *members*, entry by entry.
pub(crate) type Twin = [Quad; 3];

/// Block (i, j) and the transpose of block (j, i). An octet holds two rows of two columns of both.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Pair([[Octet; 3]; 3]);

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
    #[inline(always)]
    fn column(&self, k: usize) -> Twin {
        let [a, b, c] = &self.0[k / 2];
        [a[k % 2], b[k % 2], c[k % 2]]
    }

    #[inline(always)]
    fn columns(&self) -> [Twin; 6] {
        let column = |k| self.column(k);
        [column(0), column(1), column(2), column(3), column(4), column(5)]
    }

    #[inline(always)]
    fn set_columns(&mut self, columns: &[Twin; 6]) {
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

/// A structurally symmetric matrix, which its factors overwrite.
#[derive(Default)]
pub(crate) struct PairedMatrix {
    pub pattern: Pattern,
    /// One for each slot.
    pub pairs: Vec<Pair>,
    /// −D⁻¹.
    scales: Vec<[f32; 6]>,
    /// For each row, its position in the column being factored.
    positions: Vec<u32>,
}

impl PairedMatrix {
    /// Orders a graph whose nodes have one tile each, and lays out its factor.
    pub fn analyse(&mut self, graph: &mut Graph) {
        self.pattern.analyse(graph);
        self.positions.resize(self.pattern.size(), 0);
        self.scales.resize(self.pattern.size(), [0.0; 6]);
    }

    #[inline(always)]
    pub fn set_identity(&mut self) {
        let mut identity = Pair::default();
        for k in 0..3 {
            identity.0[k][k] = [[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]];
        }
        refill(&mut self.pairs, self.pattern.rows.len(), Pair::default());
        for block in 0..self.pattern.size() as u32 {
            self.pairs[self.pattern.diagonal(block)] = identity;
        }
    }

    #[inline(always)]
    pub fn factor(&mut self, s: impl Single) {
        for column in 0..self.pattern.size() {
            self.update_column(s, column);
            self.finish_column(s, column);
        }
    }

    /// Subtracts L D⁻¹ U of the earlier columns from a column and its row.
    #[inline(always)]
    fn update_column(&mut self, s: impl Single, column: usize) {
        let Pattern { column_start, rows, left, left_start, .. } = &self.pattern;
        let (slots, positions) = (span(column_start, column), &mut self.positions[..]);
        for (position, &row) in rows[slots.clone()].iter().enumerate() {
            positions[row as usize] = position as u32;
        }
        let (done, targets) = self.pairs.split_at_mut(slots.start);
        for &(earlier, slot) in &left[span(left_start, column)] {
            let below = slot as usize..column_start[earlier as usize + 1] as usize;
            let (first, scales) = (&done[below.start], &self.scales[earlier as usize]);
            let mut factors = [Spread::default(); 6];
            for (k, factor) in factors.iter_mut().enumerate() {
                *factor = Spread::new(s, &multipliers(s, &first.column(k), scales[k]));
            }
            for (pair, &row) in done[below.clone()].iter().zip(&rows[below]) {
                targets[positions[row as usize] as usize].add_outer(s, &pair.columns(), &factors);
            }
        }
    }

    /// Eliminates within a column of blocks.
    #[inline(always)]
    fn finish_column(&mut self, s: impl Single, column: usize) {
        let slots = span(&self.pattern.column_start, column);
        let Some((pivot, below)) = self.pairs[slots].split_first_mut() else { return };
        let (mut columns, mut factors) = (pivot.columns(), [Twin::default(); 6]);
        for k in 0..6 {
            let scale = -1.0 / columns[k][k / 2][k % 2 * 2];
            (self.scales[column][k], factors[k]) = (scale, multipliers(s, &columns[k], scale));
            eliminate(s, &mut columns, k, &factors[k]);
        }
        pivot.set_columns(&columns);
        for pair in below {
            let mut columns = pair.columns();
            for k in 0..5 {
                eliminate(s, &mut columns, k, &factors[k]);
            }
            pair.set_columns(&columns);
        }
    }

    /// Overwrites a right-hand side with the solution, which is then in both members. Only the
    /// first member is read.
    #[inline(always)]
    pub fn solve(&self, s: impl Single, x: &mut [Twin]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        for (column, scales) in self.scales.iter().enumerate() {
            let (slots, mut known, mut rest) = (span(column_start, column), [0.0; 6], x[column]);
            for k in 0..6 {
                known[k] = scales[k] * rest[k / 2][k % 2 * 2];
                add_product(s, &mut rest, &self.pairs[slots.start].column(k), [known[k]; 4]);
            }
            for slot in slots.start + 1..slots.end {
                let (pair, mut sum) = (&self.pairs[slot], x[rows[slot] as usize]);
                for k in 0..6 {
                    add_product(s, &mut sum, &pair.column(k), [known[k]; 4]);
                }
                x[rows[slot] as usize] = sum;
            }
            x[column] = doubled(known);
        }
        self.backward(s, x);
    }

    /// Solves D⁻¹ U x = −b.
    #[inline(always)]
    fn backward(&self, s: impl Single, x: &mut [Twin]) {
        let Pattern { column_start, rows, .. } = &self.pattern;
        for (column, scales) in self.scales.iter().enumerate().rev() {
            let (slots, mut sums) = (span(column_start, column), [Octet::default(); 3]);
            for slot in (slots.start + 1..slots.end).rev() {
                let known = &x[rows[slot] as usize];
                for (sum, octets) in sums.iter_mut().zip(&self.pairs[slot].0) {
                    for (known, octet) in known.iter().zip(octets) {
                        *sum = s.fused_wide(*sum, known, *octet);
                    }
                }
            }
            let mut solved = [0.0; 6];
            for k in (0..6).rev() {
                let (row, sum) = (self.pairs[slots.start].column(k), sums[k / 2][k % 2]);
                let mut total = sum[1] + sum[3];
                for j in (k + 1..6).rev() {
                    total += row[j / 2][j % 2 * 2 + 1] * solved[j];
                }
                solved[k] = scales[k] * total - x[column][k / 2][k % 2 * 2];
            }
            x[column] = doubled(solved);
        }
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

/// How much of a finished column each later one gets: L takes its shares from U, and U from L.
#[inline(always)]
fn multipliers(s: impl Single, column: &Twin, scale: f32) -> Twin {
    let mut shares = *column;
    for share in &mut shares {
        *share = s.product(s.exchanged(*share), [scale; 4]);
    }
    shares
}

/// Adds column k of a block to its later ones.
#[inline(always)]
fn eliminate(s: impl Single, columns: &mut [Twin; 6], k: usize, shares: &Twin) {
    let source = columns[k];
    for later in 1..6 {
        if later > k {
            let share = s.spread(shares[later / 2])[later % 2];
            add_product(s, &mut columns[later], &source, share);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::simd::{Portable, vectorized};

    const BLOCKS: u32 = 40;

    /// A random asymmetric matrix with a strong diagonal, and its dense copy.
    fn random_matrix(rng: &mut fastrand::Rng) -> (PairedMatrix, DMatrix<f64>) {
        let edges: Vec<_> = (0..100).map(|_| (rng.u32(..BLOCKS), rng.u32(..BLOCKS))).collect();
        let (mut graph, mut matrix) = (Graph::default(), PairedMatrix::default());
        (0..BLOCKS).for_each(|_| _ = graph.add_node(1, false));
        edges.iter().for_each(|&(a, b)| graph.connect(a, b));
        matrix.analyse(&mut graph);
        matrix.set_identity();
        let mut dense = DMatrix::identity(6 * BLOCKS as usize, 6 * BLOCKS as usize);
        for (a, b) in edges {
            let (a, b) = (matrix.pattern.tile(a), matrix.pattern.tile(b));
            for (i, j) in [(a, b), (b, a), (a, a)] {
                let [x, y] = [(); 2].map(|()| [(); 6].map(|()| 0.6 * (rng.f32() - 0.5)));
                for (row, column) in (0..36).map(|k| (k / 6, k % 6)) {
                    let at = (6 * i as usize + row, 6 * j as usize + column);
                    dense[at] += f64::from(x[row]) * f64::from(y[column]);
                }
                // x yᵀ goes to the first member of the lower triangle, and y xᵀ to the second.
                let mut left = doubled([0.0; 6]);
                let mut right = left;
                for k in 0..6 {
                    let (first, second) = (f32::from(i >= j), f32::from(i <= j));
                    left[k / 2][k % 2 * 2..][..2].copy_from_slice(&[first * x[k], second * y[k]]);
                    right[k / 2][k % 2 * 2..][..2].copy_from_slice(&[y[k], x[k]]);
                }
                let slot = matrix.pattern.find(i.max(j), i.min(j)).unwrap();
                matrix.pairs[slot].add_outer(Portable, &[left], &[Spread::new(Portable, &right)]);
            }
        }
        (matrix, dense)
    }

    #[test]
    fn every_instruction_set_agrees_with_a_dense_solve() {
        let mut rng = fastrand::Rng::with_seed(1);
        for is_portable in [true, false] {
            let (mut matrix, dense) = random_matrix(&mut rng);
            let rhs: Vec<[f32; 6]> = (0..BLOCKS).map(|_| [(); 6].map(|()| rng.f32())).collect();
            let mut x: Vec<Twin> = rhs.iter().copied().map(doubled).collect();
            if is_portable {
                matrix.factor(Portable);
                matrix.solve(Portable, &mut x);
            } else {
                vectorized!(|s| matrix.factor(s));
                vectorized!(|s| matrix.solve(s, &mut x));
            }
            let expected = dense.lu().solve(&DVector::from_row_slice(rhs.as_flattened()).cast());
            for (k, found) in x.as_flattened().as_flattened().iter().enumerate() {
                assert!((f64::from(*found) - expected.as_ref().unwrap()[k / 2]).abs() < 1e-5);
            }
        }
    }
}
