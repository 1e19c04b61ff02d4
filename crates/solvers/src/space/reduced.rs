//! Newton steps on a few inequality rows, with the joints eliminated.
//!
//! S = W_ii − W_ie W_ee⁻¹ W_ei is what those rows feel through the articulated bodies. It is small
//! and dense, so a change of active set costs no sparse factorisation.

use linkwork_assembly::{BodySystem, Group, Problem, Solution};

use super::{Gain, Joints, Point, Space};
use crate::linear::simd::{Lanes, Simd, ZERO, vectorized};
use crate::linear::{DenseLu, refill, span};

#[derive(Default)]
pub(crate) struct ReducedSpace {
    /// S, with rows `stride` apart.
    matrix: Vec<f64>,
    stride: usize,
    compliance: Vec<f64>,
    /// The joints' half solve of each row.
    halves: Vec<Lanes>,
    scaled: Vec<Lanes>,
    /// Each row's entries of J, by body.
    entries: Vec<(usize, [f64; 6])>,
    entry_start: Vec<u32>,
    /// The free response of each body to the row being added; zero between rows.
    responses: Vec<[f64; 6]>,
    /// The rows that are not open, which are the unknowns of `factors`.
    closed: Vec<usize>,
    weights: Vec<f64>,
    factors: DenseLu,
    unknowns: Vec<f64>,
}

impl ReducedSpace {
    /// Empties the space and makes room for `capacity` rows.
    pub fn reset(&mut self, capacity: usize, bodies: usize) {
        self.stride = capacity;
        self.matrix.resize(capacity * capacity, 0.0);
        self.responses.resize(bodies, [0.0; 6]);
        self.compliance.clear();
        self.halves.clear();
        self.entries.clear();
        refill(&mut self.entry_start, 1, 0);
    }

    pub fn len(&self) -> usize {
        self.compliance.len()
    }

    /// The diagonal of S + C.
    pub fn diagonal(&self, row: usize) -> f64 {
        self.matrix[row * self.stride + row] + self.compliance[row]
    }

    /// Appends a group's rows. The joints must be factored.
    pub fn push(&mut self, problem: &Problem, system: &BodySystem, joints: &Joints, group: &Group) {
        for (index, &compliance) in problem.compliance()[group.rows()].iter().enumerate() {
            self.entries.extend(system.blocks(group).map(|(body, block)| (body, block[index])));
            self.entry_start.push(self.entries.len() as u32);
            vectorized!(|s| self.couple_last_row(s, system, joints));
            self.compliance.push(compliance);
        }
    }

    #[inline(always)]
    fn couple_last_row(&mut self, s: impl Simd, system: &BodySystem, joints: &Joints) {
        let (row, tiles) = (self.len(), joints.size());
        self.halves.resize((row + 1) * tiles, ZERO);
        self.scaled.resize(tiles, ZERO);
        let (own, half) =
            (&self.entries[span(&self.entry_start, row)], &mut self.halves[row * tiles..]);
        for (body, entry) in own {
            self.responses[*body] = joints.add_load(s, system, (*body, entry), half);
        }
        joints.half_solve::<true>(s, half, &mut self.scaled);
        for other in 0..=row {
            let mut value = dot(s, &self.halves[other * tiles..], &self.scaled);
            for (body, j) in &self.entries[span(&self.entry_start, other)] {
                let v = &self.responses[*body];
                value += (j[0] * v[0] + j[2] * v[2] + j[4] * v[4])
                    + (j[1] * v[1] + j[3] * v[3] + j[5] * v[5]);
            }
            self.matrix[row * self.stride + other] = value;
            self.matrix[other * self.stride + row] = value;
        }
        own.iter().for_each(|(body, _)| self.responses[*body] = [0.0; 6]);
    }

    /// Starts to cancel the errors that the joints last measured, and adds to `u` what that will do.
    pub fn close_joints(&mut self, joints: &mut Joints, u: &mut [f64]) {
        let tiles = joints.size();
        self.scaled.resize(tiles, ZERO);
        vectorized!(|s| {
            joints.begin_correction(s, &mut self.scaled);
            for (row, u) in u.iter_mut().enumerate() {
                *u += dot(s, &self.halves[row * tiles..], &self.scaled);
            }
        });
    }

    /// Finishes that, with the joints also bearing a `change` of these rows' impulses.
    pub fn load_joints(
        &self,
        joints: &mut Joints,
        change: &[f64],
        problem: &Problem,
        system: &BodySystem,
        solution: &mut Solution,
    ) {
        let tiles = joints.size();
        vectorized!(|s| {
            for (row, &impulse) in change.iter().enumerate() {
                if impulse != 0.0 {
                    joints.add_to_correction(s, &self.halves[row * tiles..], impulse);
                }
            }
        });
        joints.end_correction(problem, system, solution);
    }

    /// u += S e_row · change.
    #[inline(always)]
    fn respond(&self, row: usize, change: f64, u: &mut [f64]) {
        if change != 0.0 {
            u.iter_mut().zip(&self.matrix[row * self.stride..]).for_each(|(u, s)| *u += s * change);
        }
    }
}

#[inline(always)]
fn dot(s: impl Simd, a: &[Lanes], b: &[Lanes]) -> f64 {
    let ((pairs, last), mut sums) = (b.as_chunks::<2>(), [ZERO; 2]);
    for (a, b) in a.as_chunks::<2>().0.iter().zip(pairs) {
        sums = [s.add(sums[0], s.mul(a[0], b[0])), s.add(sums[1], s.mul(a[1], b[1]))];
    }
    if let [last] = last {
        sums[0] = s.add(sums[0], s.mul(a[b.len() - 1], *last));
    }
    s.add(sums[0], sums[1]).sum()
}

impl Space for ReducedSpace {
    fn factor(&mut self, gains: &[Gain]) {
        self.closed.clear();
        self.closed.extend((0..gains.len()).filter(|&row| !gains[row].is_open()));
        self.factors.clear(self.closed.len());
        self.weights.clear();
        let mut normal_index = 0;
        for (index, &row) in self.closed.iter().enumerate() {
            let gain = &gains[row];
            let own = &self.matrix[row * self.stride..][..gains.len()];
            let partner = &self.matrix[gain.partner as usize * self.stride..][..gains.len()];
            // Scaled to a unit diagonal, so that pivoting compares like with like.
            let weight = 1.0 / (1.0 + gain.own * own[row].abs());
            let (a, b) = (weight * gain.own, weight * gain.cross);
            for (at, &column) in self.closed.iter().enumerate() {
                *self.factors.entry(index, at) = a * own[column] + b * partner[column];
            }
            *self.factors.entry(index, index) += weight;
            if gain.normal as usize == row {
                normal_index = index;
            }
            *self.factors.entry(index, normal_index) -= weight * gain.lead;
            self.weights.push(weight);
        }
        self.factors.factor();
    }

    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point) {
        vectorized!(|_s| {
            step.u.fill(0.0);
            for row in (0..gains.len()).filter(|&row| gains[row].is_open()) {
                step.p[row] = rhs[row];
                self.respond(row, rhs[row], &mut step.u);
            }
            self.unknowns.clear();
            for (&row, weight) in self.closed.iter().zip(&self.weights) {
                let Gain { own, cross, partner, .. } = gains[row];
                let known = own * step.u[row] + cross * step.u[partner as usize];
                self.unknowns.push(weight * (rhs[row] - known));
            }
            self.factors.solve(&mut self.unknowns);
            for (&row, &change) in self.closed.iter().zip(&self.unknowns) {
                step.p[row] = change;
                self.respond(row, change, &mut step.u);
            }
            let soft = self.compliance.iter().zip(&step.p);
            step.u.iter_mut().zip(soft).for_each(|(u, (c, p))| *u += c * p);
        });
    }
}
