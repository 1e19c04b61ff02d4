//! Newton steps on a few inequality rows, with the joints eliminated.
//!
//! S = W_ii − W_ie W_ee⁻¹ W_ei is what those rows feel through the articulated bodies. It is small
//! and dense, so a change of active set costs no sparse factorisation.

use linkwork_assembly::{BodySystem, Group, Problem, Solution};

use super::rows::times_four;
use super::{Gain, Joints, Point, Space};
use crate::linear::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};
use crate::linear::{DenseLu, refill, span};

/// The vectors with a one in each lane.
const UNITS: [Lanes; 4] = [
    Lanes([1.0, 0.0, 0.0, 0.0]),
    Lanes([0.0, 1.0, 0.0, 0.0]),
    Lanes([0.0, 0.0, 1.0, 0.0]),
    Lanes([0.0, 0.0, 0.0, 1.0]),
];

/// Rows are handled in *bundles* of four, one in each lane.
#[derive(Default)]
pub(crate) struct ReducedSpace {
    /// S, with rows `stride` bundles apart.
    matrix: Vec<Lanes>,
    stride: usize,
    /// The rows that `matrix` has. Those after them wait for [`couple`](Self::couple).
    coupled: usize,
    compliance: Vec<f64>,
    /// Each row's entries of J, by body.
    entries: Vec<(usize, [f64; 6])>,
    entry_start: Vec<u32>,
    /// With the joints' matrix L D Lᵀ, L⁻¹ of what each bundle does to the joints, tile by tile.
    halves: Vec<Tile>,
    /// Which of those tiles may be other than zero.
    filled: Vec<bool>,
    /// D⁻¹ times the filled ones of the bundle being coupled.
    scaled: Vec<(usize, Tile)>,
    /// The bodies of that bundle, and each body's free response to it; zero between bundles.
    loaded: Vec<usize>,
    responses: Vec<[Tile; 2]>,
    /// The rows that are not open, which are the unknowns of `factors`, each with what its equation
    /// is multiplied by.
    closed: Vec<(usize, f64)>,
    factors: DenseLu,
    unknowns: Vec<f64>,
    scratch: Vec<Lanes>,
}

impl ReducedSpace {
    /// Empties the space and makes room for `capacity` rows.
    pub fn reset(&mut self, capacity: usize, bodies: usize) {
        (self.stride, self.coupled) = (capacity.div_ceil(4), 0);
        self.matrix.resize(4 * self.stride * self.stride, ZERO);
        self.responses.resize(bodies, [ZERO_TILE; 2]);
        self.compliance.clear();
        self.entries.clear();
        refill(&mut self.entry_start, 1, 0);
    }

    pub fn len(&self) -> usize {
        self.compliance.len()
    }

    fn bundles(&self) -> usize {
        self.len().div_ceil(4)
    }

    /// The diagonal of S + C.
    pub fn diagonal(&self, row: usize) -> f64 {
        self.matrix[row * self.stride + row / 4][row % 4] + self.compliance[row]
    }

    /// Appends a group's rows. [`couple`](Self::couple) must follow before they are used.
    pub fn push(&mut self, problem: &Problem, system: &BodySystem, group: &Group) {
        for (index, &compliance) in problem.compliance()[group.rows()].iter().enumerate() {
            for (body, block) in system.blocks(group) {
                self.entries.push((body, block[index]));
            }
            self.entry_start.push(self.entries.len() as u32);
            self.compliance.push(compliance);
        }
    }

    /// Extends S by the new rows. The joints must be factored.
    pub fn couple(&mut self, system: &BodySystem, joints: &Joints) {
        let (first, tiles) = (self.coupled / 4, joints.size());
        self.halves.truncate(first * tiles);
        self.filled.truncate(first * tiles);
        self.halves.resize(self.bundles() * tiles, ZERO_TILE);
        self.filled.resize(self.bundles() * tiles, false);
        vectorized!(|s| {
            for bundle in first..self.bundles() {
                self.solve_half(s, system, joints, bundle);
                for other in 0..=bundle {
                    self.fill_block(s, tiles, other, bundle);
                }
                for body in self.loaded.drain(..) {
                    self.responses[body] = [ZERO_TILE; 2];
                }
            }
        });
        self.coupled = self.len();
    }

    /// The entries of one row of J, which are none for a row of padding.
    #[inline(always)]
    fn entries_of(&self, row: usize) -> std::ops::Range<usize> {
        if row < self.len() { span(&self.entry_start, row) } else { 0..0 }
    }

    /// Finds a bundle's responses and halves.
    #[inline(always)]
    fn solve_half(&mut self, s: impl Simd, system: &BodySystem, joints: &Joints, bundle: usize) {
        for (lane, unit) in UNITS.into_iter().enumerate() {
            for (body, row) in &self.entries[self.entries_of(4 * bundle + lane)] {
                for (load, &entry) in self.responses[*body].as_flattened_mut().iter_mut().zip(row) {
                    *load = s.add_scaled(*load, unit, entry);
                }
                if !self.loaded.contains(body) {
                    self.loaded.push(*body);
                }
            }
        }
        let own = bundle * joints.size()..(bundle + 1) * joints.size();
        let (half, filled) = (&mut self.halves[own.clone()], &mut self.filled[own]);
        for &body in &self.loaded {
            joints.add_loads(s, system, (body, &mut self.responses[body]), half, filled);
        }
        joints.matrix().forward_four(s, half, filled);
        self.scaled.clear();
        for (tile, part) in half.iter().enumerate() {
            if filled[tile] {
                self.scaled
                    .push((tile, s.scale_columns(part, &joints.matrix().inverse_pivots(tile))));
            }
        }
    }

    /// Sets the blocks of S between the bundle just solved and `other`.
    #[inline(always)]
    fn fill_block(&mut self, s: impl Simd, tiles: usize, other: usize, bundle: usize) {
        let mut block = [ZERO; 4];
        for (lane, sum) in block.iter_mut().enumerate() {
            for (body, row) in &self.entries[self.entries_of(4 * other + lane)] {
                *sum = s.add(*sum, times_four(s, row, &self.responses[*body]));
            }
        }
        let own = other * tiles..(other + 1) * tiles;
        let (half, filled) = (&self.halves[own.clone()], &self.filled[own]);
        for (tile, scaled) in &self.scaled {
            if filled[*tile] {
                let [x, y, z] = &half[*tile];
                for lane in 0..4 {
                    block[lane] = s.add_times(block[lane], scaled, [x[lane], y[lane], z[lane]]);
                }
            }
        }
        for (lane, column) in s.transposed_four(block).into_iter().enumerate() {
            self.matrix[(4 * bundle + lane) * self.stride + other] = column;
            self.matrix[(4 * other + lane) * self.stride + bundle] = block[lane];
        }
    }

    /// Starts to cancel the errors that the joints last measured, and adds to `u` what that will do.
    /// If they `hold` already, it takes those errors as zero.
    pub fn close_joints(&mut self, joints: &mut Joints, hold: bool, u: &mut [f64]) {
        if hold {
            return joints.begin_empty_correction();
        }
        vectorized!(|s| {
            joints.begin_correction(s);
            let (correction, matrix) = joints.correction();
            self.scratch.resize(correction.len(), ZERO);
            for (tile, (scaled, part)) in self.scratch.iter_mut().zip(&*correction).enumerate() {
                *scaled = s.mul(*part, matrix.inverse_pivots(tile));
            }
            for (bundle, u) in u.chunks_mut(4).enumerate() {
                let mut sums = ZERO_TILE;
                for (half, x) in self.halves[bundle * correction.len()..].iter().zip(&self.scratch)
                {
                    for k in 0..3 {
                        sums[k] = s.add_scaled(sums[k], half[k], x[k]);
                    }
                }
                let total = s.add(s.add(sums[0], sums[1]), sums[2]);
                u.iter_mut().zip(total.0).for_each(|(u, change)| *u += change);
            }
        });
    }

    /// Finishes that, with the joints also bearing a `change` of these rows' impulses.
    pub fn load_joints(
        &mut self,
        joints: &mut Joints,
        change: &[f64],
        problem: &Problem,
        system: &BodySystem,
        solution: &mut Solution,
    ) {
        self.scratch.clear();
        self.scratch.extend(change.chunks(4).map(Lanes::padded));
        let correction = joints.correction().0;
        vectorized!(|s| {
            let tiles = correction.len();
            for (tile, part) in correction.iter_mut().enumerate() {
                let mut sums = ZERO_TILE;
                for (bundle, impulses) in self.scratch.iter().enumerate() {
                    s.add_products(&mut sums, &self.halves[bundle * tiles + tile], *impulses);
                }
                *part = s.add(*part, s.column_sums(&sums));
            }
        });
        joints.end_correction(problem, system, solution);
    }
}

impl ReducedSpace {
    /// Sets the scratch memory to S p.
    #[inline(always)]
    fn respond(&mut self, s: impl Simd, p: &[f64]) {
        self.scratch.resize(self.bundles(), ZERO);
        let (matrix, stride) = (&self.matrix[..], self.stride);
        for (bundle, response) in self.scratch.iter_mut().enumerate() {
            // Two sums, so that one need not wait for the other.
            let (mut sum, mut other) = (ZERO, ZERO);
            for (row, &impulse) in p.iter().enumerate() {
                (sum, other) = (other, s.add_scaled(sum, matrix[row * stride + bundle], impulse));
            }
            *response = s.add(sum, other);
        }
    }

    /// Gives the factors G S of four closed rows, from 4 `chunk` on.
    #[inline(always)]
    fn set_equations(&mut self, s: impl Simd, gains: &[Gain], chunk: usize) {
        let columns = self.scratch.as_chunks_mut::<4>().0;
        let source = |row: usize| &self.matrix[row * self.stride..][..columns.len()];
        let mut terms = [[(source(0), 0.0); 2]; 4];
        for (terms, &(row, weight)) in terms.iter_mut().zip(&self.closed[4 * chunk..]) {
            let Gain { own, cross, partner, .. } = gains[row];
            *terms = [(source(row), weight * own), (source(partner as usize), weight * cross)];
        }
        for (bundle, columns) in columns.iter_mut().enumerate() {
            let mut rows = [ZERO; 4];
            for (row, [own, partner]) in rows.iter_mut().zip(terms) {
                *row = s.add_scaled(s.scale(own.0[bundle], own.1), partner.0[bundle], partner.1);
            }
            *columns = s.transposed_four(rows);
        }
        self.factors.set_rows(chunk, self.closed.iter().map(|&(column, _)| self.scratch[column]));
    }
}

impl Space for ReducedSpace {
    fn factor(&mut self, gains: &[Gain]) {
        self.closed.clear();
        for (row, gain) in gains.iter().enumerate().filter(|(_, gain)| !gain.is_open()) {
            // Scaled to a unit diagonal, so that pivoting compares like with like.
            let own = self.matrix[row * self.stride + row / 4][row % 4];
            self.closed.push((row, 1.0 / (1.0 + gain.own * own.abs())));
        }
        self.factors.resize(self.closed.len());
        self.scratch.resize(4 * self.bundles(), ZERO);
        vectorized!(|s| {
            for chunk in 0..self.closed.len().div_ceil(4) {
                self.set_equations(s, gains, chunk);
            }
            let mut normal_index = 0;
            for (index, &(row, weight)) in self.closed.iter().enumerate() {
                if gains[row].normal as usize == row {
                    normal_index = index;
                }
                *self.factors.entry(index, index) += weight;
                *self.factors.entry(index, normal_index) -= weight * gains[row].lead;
            }
            self.factors.factor(s);
        });
    }

    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point) {
        let p = &mut step.p[..];
        p.copy_from_slice(&rhs[..p.len()]);
        self.unknowns.clear();
        self.unknowns
            .extend(self.closed.iter().map(|&(row, weight)| weight * std::mem::take(&mut p[row])));
        vectorized!(|s| {
            if p.iter().any(|&opened| opened != 0.0) {
                self.respond(s, p);
                let speed = |row: usize| self.scratch[row / 4][row % 4];
                for (unknown, &(row, weight)) in self.unknowns.iter_mut().zip(&self.closed) {
                    let Gain { own, cross, partner, .. } = gains[row];
                    *unknown -= weight * (own * speed(row) + cross * speed(partner as usize));
                }
            }
            self.factors.solve(s, &mut self.unknowns);
            self.closed.iter().zip(&self.unknowns).for_each(|(&(row, _), &change)| p[row] = change);
            self.respond(s, p);
        });
        for (row, (u, (c, p))) in step.u.iter_mut().zip(self.compliance.iter().zip(p)).enumerate() {
            *u = self.scratch[row / 4][row % 4] + c * *p;
        }
    }
}
