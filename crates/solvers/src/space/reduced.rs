//! Newton steps on a few inequality rows, with the joints eliminated.
//!
//! S = W_ii − W_ie W_ee⁻¹ W_ei is what those rows feel through the articulated bodies. It is small
//! and dense, so a change of active set costs no sparse factorisation.

use linkwork_assembly::{BodySystem, Group, Problem, Solution};

use super::rows::times_four;
use super::{Gain, Joints, Point, Space};
use crate::linear::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};
use crate::linear::{Tableau, UNITS, refill, span};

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
    /// The rows that are not open, and what each row's equation is multiplied by.
    tableau: Tableau,
    weights: Vec<f64>,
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
        for lane in 0..4 {
            let column = [block[0][lane], block[1][lane], block[2][lane], block[3][lane]];
            self.matrix[(4 * bundle + lane) * self.stride + other] = Lanes(column);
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

impl Space for ReducedSpace {
    fn factor(&mut self, gains: &[Gain]) {
        let width = self.bundles();
        self.tableau.clear(width);
        refill(&mut self.weights, gains.len(), 1.0);
        vectorized!(|s| {
            for (row, gain) in gains.iter().enumerate() {
                if gain.is_open() {
                    continue;
                }
                let own = &self.matrix[row * self.stride..][..width];
                let partner = &self.matrix[gain.partner as usize * self.stride..][..width];
                // Scaled to a unit diagonal, so that pivoting compares like with like.
                let weight = 1.0 / (1.0 + gain.own * own[row / 4][row % 4].abs());
                let equation = self.tableau.push(row, own.iter().copied());
                for (lanes, partner) in equation.iter_mut().zip(partner) {
                    let own = s.scale(*lanes, weight * gain.own);
                    *lanes = s.add_scaled(own, *partner, weight * gain.cross);
                }
                for (at, entry) in [(row, weight), (gain.normal as usize, -weight * gain.lead)] {
                    equation[at / 4] = s.add_scaled(equation[at / 4], UNITS[at % 4], entry);
                }
                self.weights[row] = weight;
            }
            self.tableau.exchange(s);
        });
    }

    fn solve(&mut self, _: &[Gain], rhs: &[f64], step: &mut Point) {
        let count = self.len();
        let (p, weights, rhs) = (&mut step.p[..count], &self.weights[..count], &rhs[..count]);
        (0..count).for_each(|row| p[row] = weights[row] * rhs[row]);
        vectorized!(|s| {
            self.tableau.solve(s, p, &mut self.scratch);
            for (bundle, u) in step.u.chunks_mut(4).enumerate() {
                let mut sum = ZERO;
                for (row, &change) in p.iter().enumerate() {
                    sum = s.add_scaled(sum, self.matrix[row * self.stride + bundle], change);
                }
                u.iter_mut().zip(sum.0).for_each(|(u, sum)| *u = sum);
            }
        });
        let soft = self.compliance.iter().zip(&step.p);
        step.u.iter_mut().zip(soft).for_each(|(u, (c, p))| *u += c * p);
    }

    fn loses_digits(&self) -> bool {
        true
    }
}
