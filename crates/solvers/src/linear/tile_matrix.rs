//! Left-looking L D U (or L D Lᵀ) of a sparse matrix of 3 × 3 tiles, in a fixed order.

use std::cell::Cell;

use super::pivot::Pivot;
use super::{Graph, Pattern};
use crate::buffers::{refill, span};
use crate::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};

/// A structurally symmetric matrix, which its factors overwrite.
#[derive(Default)]
pub(crate) struct TileMatrix {
    pub pattern: Pattern,
    /// Tile (i, j) for each slot. Factoring leaves a [`Pivot`] in each diagonal one.
    pub lower: Vec<Tile>,
    /// The transpose of tile (j, i) for each slot off the diagonal. Empty if symmetric.
    pub upper: Vec<Tile>,
    /// The size of each row's diagonal: negative for a constraint, which may be redundant, and
    /// positive for a body. A row of padding is all zero.
    pub scales: Vec<Lanes>,
    /// Whether any pivot of the last factorisation was near to round-off.
    pub has_weak_pivots: bool,
    /// Whether no row is redundant, so that round-off need not be estimated.
    pub has_full_rank: bool,
    /// L⁻¹ times a random vector, whose entries estimate how far round-off has been amplified.
    probes: Vec<Lanes>,
    /// For each row, its position in the column being factored.
    positions: Vec<u32>,
}

impl TileMatrix {
    /// Orders a graph and lays out its factor.
    pub fn analyse(&mut self, graph: &mut Graph) {
        self.pattern.analyse(graph);
    }

    /// Zeroes the matrix, ready for assembly.
    pub fn clear(&mut self, symmetric: bool) {
        let (slots, size) = (self.pattern.rows.len(), self.pattern.size());
        self.lower.resize(slots, ZERO_TILE);
        self.lower.as_flattened_mut().fill(ZERO);
        refill(&mut self.upper, if symmetric { 0 } else { slots }, ZERO_TILE);
        self.scales.resize(size, ZERO);
    }

    /// Adds to one entry. A symmetric matrix has none in the tiles above its diagonal.
    pub fn add_entry(&mut self, (i, row): (u32, usize), (j, column): (u32, usize), value: f64) {
        if i >= j {
            self.lower[self.pattern.slot(i, j)][column][row] += value;
        } else {
            self.upper[self.pattern.slot(j, i)][row][column] += value;
        }
    }

    /// Adds this share of its scale to the diagonal of every constraint.
    pub fn shift_constraints(&mut self, share: f64) {
        for (tile, scale) in (0..).zip(&self.scales) {
            let diagonal = &mut self.lower[self.pattern.diagonal(tile)];
            (0..3).for_each(|k| diagonal[k][k] += share * scale[k].min(0.0));
        }
    }

    fn reserve(&mut self) {
        let size = self.pattern.size();
        self.probes.resize(size, ZERO);
        self.positions.resize(size, 0);
    }

    pub fn factor(&mut self) {
        self.reserve();
        if self.upper.is_empty() {
            vectorized!(|s| self.factor_with::<true>(s));
        } else {
            vectorized!(|s| self.factor_with::<false>(s));
        }
    }

    #[inline(always)]
    fn factor_with<const SYMMETRIC: bool>(&mut self, s: impl Simd) {
        let (size, pattern) = (self.pattern.size(), &self.pattern);
        let (starts, rows) = (&pattern.column_start[..size + 1], &pattern.rows[..]);
        let (left, left_start) = (&pattern.left[..], &pattern.left_start[..size + 1]);
        let probes = &mut self.probes[..size];
        let (scales, positions) = (&self.scales[..size], &mut self.positions[..size]);
        let (all_lower, all_upper) = (&mut self.lower[..rows.len()], &mut self.upper[..]);
        let is_weak = Cell::new(false);
        for column in 0..size {
            let slots = span(starts, column);
            let own_rows = &rows[slots.clone()];
            for (position, &row) in own_rows.iter().enumerate() {
                positions[row as usize] = position as u32;
            }
            let (lower, lower_target) = all_lower[..slots.end].split_at_mut(slots.start);
            let upper_slots = if SYMMETRIC { 0..0 } else { slots };
            let (upper, upper_target) =
                all_upper[..upper_slots.end].split_at_mut(upper_slots.start);

            // Subtracts L D U of the earlier columns from this column and its row.
            let mut probe =
                if self.has_full_rank { ZERO } else { random_probe(s, column, &scales[column]) };
            for &(earlier, slot) in &left[span(left_start, column)] {
                let (known, d) = (
                    probes[earlier as usize],
                    &Pivot(lower[starts[earlier as usize] as usize]).d(),
                );
                let below = slot as usize..starts[earlier as usize + 1] as usize;
                let (tiles, rows) = (&lower[below.clone()], &rows[below.clone()]);
                probe = s.sub_times(probe, &tiles[0], [known[0], known[1], known[2]]);
                let factor =
                    s.scale_columns(if SYMMETRIC { &tiles[0] } else { &upper[below.start] }, d);
                for (tile, &row) in tiles.iter().zip(rows) {
                    s.sub_outer(&mut lower_target[positions[row as usize] as usize], tile, &factor);
                }
                if !SYMMETRIC {
                    let factor = s.scale_columns(&tiles[0], d);
                    for (tile, &row) in upper[below].iter().zip(rows).skip(1) {
                        s.sub_outer(
                            &mut upper_target[positions[row as usize] as usize],
                            tile,
                            &factor,
                        );
                    }
                }
            }

            let Some((diagonal, below)) = lower_target.split_first_mut() else { continue };
            let holds_bodies = |z, noise| {
                is_weak.set(true);
                body_coupling(below, &own_rows[1..], scales, z) > noise
            };
            let pivot = Pivot::new(diagonal, SYMMETRIC, &scales[column], &mut probe, holds_bodies);
            for tile in below {
                *tile = pivot.reduce_lower(s, tile);
            }
            for tile in upper_target.iter_mut().skip(1) {
                *tile = pivot.reduce_upper(s, tile);
            }
            (*diagonal, probes[column]) = (pivot.0, probe);
        }
        self.has_weak_pivots = is_weak.get();
    }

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

/// What the bodies among the tiles below a diagonal would add to the pivot of the combination `z` of
/// its rows.
#[cold]
fn body_coupling(tiles: &[Tile], rows: &[u32], scales: &[Lanes], z: [f64; 3]) -> f64 {
    let mut total = 0.0;
    for (tile, scale) in tiles.iter().zip(rows.iter().map(|&row| &scales[row as usize])) {
        for row in (0..3).filter(|&row| scale[row] > 0.0) {
            let entry = tile[0][row] * z[0] + tile[1][row] * z[1] + tile[2][row] * z[2];
            total += entry * entry / scale[row];
        }
    }
    total
}

/// Fixed irregular numbers of the size of the square root of each constraint's diagonal.
#[inline(always)]
fn random_probe(s: impl Simd, column: usize, scale: &Lanes) -> Lanes {
    const SIGNS: [[f64; 4]; 5] = [
        [0.83, -1.21, 0.57, 0.0],
        [-1.37, -0.64, 1.09, 0.0],
        [0.71, 0.97, -1.43, 0.0],
        [-0.52, 1.31, 0.89, 0.0],
        [1.17, -0.77, -1.03, 0.0],
    ];
    let root = |x: f64| if x < 0.0 { (-x).sqrt() } else { 0.0 };
    let choice = (u64::from((column as u32).wrapping_mul(0x9e37_79b9)) * SIGNS.len() as u64) >> 32;
    s.mul(Lanes::new(root(scale[0]), root(scale[1]), root(scale[2])), Lanes(SIGNS[choice as usize]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Portable;

    /// A random diagonally dominant matrix, and a right-hand side.
    fn random_system(symmetric: bool) -> (TileMatrix, Vec<Lanes>) {
        let (mut rng, mut graph) = (fastrand::Rng::with_seed(1), Graph::default());
        (0..60).for_each(|node| _ = graph.add_node(1 + node % 2, false));
        (0..150).for_each(|_| graph.connect(rng.u32(..60), rng.u32(..60)));
        let mut matrix = TileMatrix::default();
        matrix.analyse(&mut graph);
        matrix.clear(symmetric);
        let mut lanes = || Lanes::new(rng.f64() - 0.5, rng.f64() - 0.5, rng.f64() - 0.5);
        for tile in matrix.lower.iter_mut().chain(&mut matrix.upper) {
            *tile = [lanes(), lanes(), lanes()];
        }
        let size = matrix.pattern.size();
        for tile in 0..size as u32 {
            (0..3).for_each(|k| matrix.lower[matrix.pattern.diagonal(tile)][k][k] = 100.0);
        }
        matrix.scales.fill(Lanes::new(100.0, 100.0, 100.0));
        matrix.reserve();
        (matrix, (0..size).map(|_| lanes()).collect())
    }

    fn solved(symmetric: bool, factor: impl Fn(&mut TileMatrix)) -> Vec<Lanes> {
        let (mut matrix, mut x) = random_system(symmetric);
        factor(&mut matrix);
        vectorized!(|s| matrix.solve(s, &mut x));
        x
    }

    #[test]
    fn the_instruction_sets_agree() {
        let (mut matrix, mut x) = random_system(false);
        matrix.factor_with::<false>(Portable);
        matrix.solve(Portable, &mut x);
        for (a, b) in x.iter().zip(solved(false, TileMatrix::factor)) {
            assert!((0..3).all(|k| (a[k] - b[k]).abs() < 1e-16 && a[k] != 0.0));
        }
    }
}
