//! Newton steps on the bodies of a pile, with its contacts and joints in batches of four.
//!
//! With M⁻¹ = S Sᵀ and G = J S, the unknown is y = S⁻¹ Δv, the change since the solve began.
//! A step on the linearised laws Δp = a − K G Δy solves (E + Gᵀ K G) Δy = Gᵀ (p − p₀ + a) − y.
//! The matrix is in single precision. The right-hand side is not, so each step also removes the
//! round-off of the one before.

use std::ops::Range;

use linkwork_assembly::{BodySystem, Group};

use super::links::{Gain, Links};
use crate::Team;
use crate::buffers::refill;
use crate::linear::pair::Pair;
use crate::linear::paired::{Entries, PairedMatrix};
use crate::mass_root::MassRoot;
use crate::simd::{Lanes, Simd, Single, ZERO};

/// The normal row and the two friction rows of a batch, with one contact in each lane.
pub(crate) type Rows = [Lanes; 3];

/// K of a batch, by rows. The last column is for the first row of the batch before.
pub(crate) type Gains = [[Lanes; 4]; 3];

/// The batches are cut into parts that threads can share: at most this many, and none shorter than
/// this. The cuts depend on the problem alone, and so do all sums.
const MOST_PARTS: usize = 16;
const SHORTEST_PART: usize = 192;

/// One side of a batch. Where that cannot move it has zeros, on a spare body.
#[derive(Clone, Copy)]
struct Side {
    columns: [Rows; 6],
    bodies: [u32; 4],
}

#[derive(Default)]
pub(crate) struct ContactSpace {
    roots: Vec<MassRoot>,
    batches: Vec<[Side; 2]>,
    links: Links,
    matrix: PairedMatrix,
    is_analysed: bool,
    /// Each part's Gᵀ (p − p₀ + a), then Δy and y, of each body and of the spare one.
    momenta: Vec<[f64; 6]>,
    motion: Vec<[f64; 6]>,
    changes: Vec<[f64; 6]>,
}

/// Consecutive batches, which are numbered from its first.
pub(crate) struct Part<'a> {
    batches: &'a [[Side; 2]],
    gains: &'a mut [Gain],
    momenta: &'a mut [[f64; 6]],
    motion: &'a [[f64; 6]],
}

impl ContactSpace {
    /// Lays out the lanes of a problem. Each is up to three rows of a group with at most two bodies.
    pub fn load<'a>(
        &mut self,
        system: &BodySystem,
        lanes: impl ExactSizeIterator<Item = (&'a Group, Range<usize>)>,
    ) {
        self.roots.clear();
        self.roots.extend(system.masses().iter().map(MassRoot::new));
        let (spare, count) = (self.roots.len() as u32, lanes.len());
        let side = Side { columns: [[ZERO; 3]; 6], bodies: [spare; 4] };
        refill(&mut self.batches, count.div_ceil(4), [side; 2]);
        self.links.reset(4 * self.batches.len(), spare);
        for (index, (group, own)) in lanes.enumerate() {
            for (at, (body, rows)) in system.blocks(group).enumerate().filter(|_| !own.is_empty()) {
                let (side, lane) = (&mut self.batches[index / 4][at], index % 4);
                side.bodies[lane] = body as u32;
                for (row, entries) in rows[own.clone()].iter().enumerate() {
                    let scaled = self.roots[body].scale_row(entries);
                    (0..6).for_each(|k| side.columns[k][row][lane] = scaled[k]);
                    self.links.set_row(index, at, body, row, scaled);
                }
            }
        }
        self.is_analysed = false;
    }

    /// Takes the present velocities as those from which y is measured.
    pub fn restart(&mut self) {
        let (size, parts) = (self.roots.len() + 1, self.batches.len().div_ceil(self.part_length()));
        refill(&mut self.motion, size, [0.0; 6]);
        refill(&mut self.changes, size, [0.0; 6]);
        self.momenta.resize(parts * size, [0.0; 6]);
    }

    /// Asks for room in the factors for a contact, when they are next laid out.
    pub fn couple(&mut self, contact: usize) {
        self.links.gains[contact / 4].is_coupled[contact % 4] = true;
    }

    /// The batches in each part but the last. It is even, so a contact stays with its turning.
    pub fn part_length(&self) -> usize {
        self.batches.len().div_ceil(MOST_PARTS).max(SHORTEST_PART).next_multiple_of(2)
    }

    pub fn parts(&mut self) -> impl DoubleEndedIterator<Item = Part<'_>> + ExactSizeIterator {
        let (length, motion) = (self.part_length(), &self.motion[..]);
        let own = self.links.gains.chunks_mut(length).zip(self.momenta.chunks_mut(motion.len()));
        let parts = self.batches.chunks(length).zip(own);
        parts.map(move |(batches, (gains, momenta))| Part { batches, gains, momenta, motion })
    }

    /// The multiplications of one factorisation, of which two count as one in double precision.
    pub fn operations(&self) -> u64 {
        self.matrix.pattern.operations(6)
    }

    /// Solves for Δy, once every part has its system. Unless the factors `have_room` for it, they are
    /// laid out again.
    pub fn solve(&mut self, team: Option<&dyn Team>, have_room: bool) {
        let Self { links, matrix, momenta, motion, changes, .. } = self;
        if !(std::mem::replace(&mut self.is_analysed, true) && have_room) {
            links.analyse(matrix);
        }
        matrix.solve(team, &System { links, momenta, changes });
        for (column, &body) in links.bodies.iter().enumerate() {
            motion[body as usize] = matrix.solution(column).map(f64::from);
        }
    }

    /// y += `length` Δy.
    pub fn advance(&mut self, length: f64) {
        let steps = self.changes.as_flattened_mut().iter_mut().zip(self.motion.as_flattened());
        steps.for_each(|(y, dy)| *y += length * dy);
    }
}

impl Part<'_> {
    /// Starts the system of a step.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.momenta.fill([0.0; 6]);
    }

    /// Adds Gᵀ p of one batch to the right-hand side.
    #[inline(always)]
    pub fn push(&mut self, s: impl Simd, batch: usize, p: &Rows) {
        for side in &self.batches[batch] {
            let mut sums = [ZERO; 6];
            for (sum, g) in sums.iter_mut().zip(&side.columns) {
                *sum = s.add_product(s.add_product(s.mul(g[0], p[0]), g[1], p[1]), g[2], p[2]);
            }
            for (lane, &body) in side.bodies.iter().enumerate() {
                let momentum = &mut self.momenta[body as usize];
                *momentum = std::array::from_fn(|k| momentum[k] + sums[k][lane]);
            }
        }
    }

    /// Sets K of one batch. Returns whether the factors have room for it.
    #[inline(always)]
    pub fn stiffen(&mut self, batch: usize, gains: &Gains) -> bool {
        self.gains[batch].set(gains)
    }

    /// G Δy of one batch.
    #[inline(always)]
    pub fn speeds(&self, s: impl Simd, batch: usize) -> Rows {
        let mut speeds = [ZERO; 3];
        for side in &self.batches[batch] {
            let of = |lane: usize| &self.motion[side.bodies[lane] as usize];
            let (a, b, c, d) = (of(0), of(1), of(2), of(3));
            for (k, column) in side.columns.iter().enumerate() {
                s.add_products(&mut speeds, column, Lanes([a[k], b[k], c[k], d[k]]));
            }
        }
        speeds
    }
}

struct System<'a> {
    links: &'a Links,
    momenta: &'a [[f64; 6]],
    changes: &'a [[f64; 6]],
}

impl Entries for System<'_> {
    #[inline(always)]
    fn fill(&self, s: impl Single, column: usize, pairs: &mut [Pair]) -> [f32; 6] {
        self.links.fill(s, column, pairs);
        let body = self.links.bodies[column] as usize;
        let mut sum = self.changes[body].map(|y| -y);
        for part in self.momenta[body..].iter().step_by(self.changes.len()) {
            sum = std::array::from_fn(|k| sum[k] + part[k]);
        }
        sum.map(|x| x as f32)
    }
}
