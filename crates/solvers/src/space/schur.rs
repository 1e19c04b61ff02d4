//! Newton steps on a few inequality rows, with the joints eliminated.
//!
//! S = W_ii − W_ie W_ee⁻¹ W_ei is what those rows feel through the articulated bodies. It is small
//! and dense, so a change of active set costs no sparse factorisation.

use linkwork_assembly::{BodySystem, Group, Problem, Solution};

use super::rows::times_four;
use super::{Gain, Joints, Point, Space};
use crate::buffers::{refill, span};
use crate::error::SolveError;
use crate::linear::{DenseLu, Square};
use crate::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};

/// The vectors with a one in each lane.
const UNITS: [Lanes; 4] = [
    Lanes([1.0, 0.0, 0.0, 0.0]),
    Lanes([0.0, 1.0, 0.0, 0.0]),
    Lanes([0.0, 0.0, 1.0, 0.0]),
    Lanes([0.0, 0.0, 0.0, 1.0]),
];

/// Rows are handled in *bundles* of four, one in each lane.
#[derive(Default)]
pub(crate) struct SchurSpace {
    /// S by blocks, each as its four rows, with rows of blocks `stride` apart.
    matrix: Vec<Square>,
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
    unknowns: Vec<[f64; 4]>,
    impulses: Vec<[f64; 4]>,
    scratch: Vec<Lanes>,
}

impl SchurSpace {
    /// Empties the space and makes room for `capacity` rows.
    pub fn reset(&mut self, capacity: usize, bodies: usize) {
        (self.stride, self.coupled) = (capacity.div_ceil(4), 0);
        self.matrix.resize(self.stride * self.stride, [ZERO; 4]);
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
        self.own_response(row) + self.compliance[row]
    }

    /// The diagonal of S.
    #[inline(always)]
    fn own_response(&self, row: usize) -> f64 {
        self.matrix[row / 4 * (self.stride + 1)][row % 4][row % 4]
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
                    .push((tile, s.scale_columns(part, &joints.matrix().inverse_pivots(s, tile))));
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
        self.matrix[bundle * self.stride + other] = s.transposed_four(block);
        self.matrix[other * self.stride + bundle] = block;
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
            self.scratch.resize(self.scratch.len().max(correction.len()), ZERO);
            for (tile, (scaled, part)) in self.scratch.iter_mut().zip(&*correction).enumerate() {
                *scaled = s.mul(*part, matrix.inverse_pivots(s, tile));
            }
            for (bundle, u) in u.chunks_mut(4).enumerate() {
                let mut sums = ZERO_TILE;
                for (half, x) in self.halves[bundle * correction.len()..]
                    .iter()
                    .zip(&self.scratch[..correction.len()])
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
        self.impulses.clear();
        self.impulses.extend(change.chunks(4).map(|part| Lanes::padded(part).0));
        let correction = joints.correction().0;
        vectorized!(|s| {
            let tiles = correction.len();
            for (tile, part) in correction.iter_mut().enumerate() {
                let mut sums = ZERO_TILE;
                for (bundle, impulses) in self.impulses.iter().enumerate() {
                    s.add_products(
                        &mut sums,
                        &self.halves[bundle * tiles + tile],
                        Lanes(*impulses),
                    );
                }
                *part = s.add(*part, s.column_sums(&sums));
            }
        });
        joints.end_correction(problem, system, solution);
    }

    /// Sets the scratch memory to S times the impulses.
    #[inline(always)]
    fn respond(&mut self, s: impl Simd) {
        for (bundle, response) in self.scratch[..self.impulses.len()].iter_mut().enumerate() {
            let mut sums = [ZERO; 4];
            for (block, impulses) in self.matrix[bundle * self.stride..].iter().zip(&self.impulses)
            {
                for k in 0..4 {
                    sums[k] = s.add_product(sums[k], block[k], Lanes(*impulses));
                }
            }
            let [a, b, c, d] = s.transposed_four(sums);
            *response = s.add(s.add(a, b), s.add(c, d));
        }
    }

    /// Gives the factors G S of four closed rows, from 4 `chunk` on.
    #[inline(always)]
    fn set_equations(&mut self, s: impl Simd, gains: &[Gain], chunk: usize) {
        let count = self.bundles();
        let source = |row: usize| (&self.matrix[row / 4 * self.stride..][..count], row % 4);
        let mut terms = [[(source(0), 0.0); 2]; 4];
        for (terms, &(row, weight)) in terms.iter_mut().zip(&self.closed[4 * chunk..]) {
            let Gain { own, cross, partner, .. } = gains[row];
            *terms = [(source(row), weight * own), (source(partner as usize), weight * cross)];
        }
        for (bundle, columns) in self.scratch.as_chunks_mut().0[..count].iter_mut().enumerate() {
            let mut rows = [ZERO; 4];
            for (row, [((own, i), a), ((partner, j), b)]) in rows.iter_mut().zip(terms) {
                *row = s.add_scaled(s.scale(own[bundle][i], a), partner[bundle][j], b);
            }
            *columns = s.transposed_four(rows);
        }
        for (panel, closed) in self.closed.chunks(4).enumerate() {
            let column = |k: usize| closed.get(k).map_or(ZERO, |&(row, _)| self.scratch[row]);
            *self.factors.block(chunk, panel) = [column(0), column(1), column(2), column(3)];
        }
    }
}

impl Space for SchurSpace {
    fn factor(&mut self, gains: &[Gain]) -> Result<u64, SolveError> {
        self.closed.clear();
        for (row, gain) in gains.iter().enumerate().filter(|(_, gain)| !gain.is_open()) {
            // Scaled to a unit diagonal.
            self.closed.push((row, 1.0 / (1.0 + gain.own * self.own_response(row).abs())));
        }
        self.factors.resize(self.closed.len());
        self.scratch.resize(self.scratch.len().max(4 * self.bundles()), ZERO);
        vectorized!(|s| {
            for chunk in 0..self.factors.width() {
                self.set_equations(s, gains, chunk);
            }
            let mut normal_index = 0;
            for (index, &(row, weight)) in self.closed.iter().enumerate() {
                *self.factors.entry(index, index) += weight;
                if gains[row].normal as usize == row {
                    normal_index = index;
                } else if gains[row].lead != 0.0 {
                    *self.factors.entry(index, normal_index) -= weight * gains[row].lead;
                }
            }
            self.factors.factor(s);
        });
        refill(&mut self.unknowns, self.factors.width(), [0.0; 4]);
        self.impulses.resize(self.bundles(), [0.0; 4]);
        Ok((self.closed.len() as u64).pow(3) / 3 + 3 * (self.len() as u64).pow(2))
    }

    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point) {
        let count = self.len();
        let (p, u) = (&mut step.p[..count], &mut step.u[..count]);
        vectorized!(|s| {
            self.impulses.iter_mut().zip(rhs.chunks(4)).for_each(|(p, a)| *p = Lanes::padded(a).0);
            let (impulses, unknowns) =
                (self.impulses.as_flattened_mut(), self.unknowns.as_flattened_mut());
            for (unknown, &(row, weight)) in unknowns.iter_mut().zip(&self.closed) {
                *unknown = weight * std::mem::take(&mut impulses[row]);
            }
            // What is left is the known change of the open rows.
            if impulses.iter().any(|&opened| opened != 0.0) {
                self.respond(s);
                let speed = |row: usize| self.scratch[row / 4][row % 4];
                for (unknown, &(row, weight)) in
                    self.unknowns.as_flattened_mut().iter_mut().zip(&self.closed)
                {
                    let Gain { own, cross, partner, .. } = gains[row];
                    *unknown -= weight * (own * speed(row) + cross * speed(partner as usize));
                }
            }
            self.factors.solve(s, &mut self.unknowns);
            let impulses = self.impulses.as_flattened_mut();
            for (&(row, _), change) in self.closed.iter().zip(self.unknowns.as_flattened_mut()) {
                impulses[row] = *change;
            }
            self.respond(s);
            let (impulses, speeds) = (&self.impulses.as_flattened()[..count], &self.scratch[..]);
            for (row, compliance) in self.compliance[..count].iter().enumerate() {
                (p[row], u[row]) =
                    (impulses[row], speeds[row / 4][row % 4] + compliance * impulses[row]);
            }
        });
    }
}
