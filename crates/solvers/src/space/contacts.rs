//! Newton steps on the bodies of a pile, with its contacts and joints in batches of four.
//!
//! With M⁻¹ = S Sᵀ and G = J S, the unknown is y = S⁻¹ Δv, the change since the solve began.
//! A step on the linearised laws Δp = a − K G Δy solves (E + Gᵀ K G) Δy = Gᵀ (p − p₀ + a) − y.
//! The matrix is in single precision. The right-hand side is not, so each step also removes the
//! round-off of the one before.

use std::ops::Range;

use linkwork_assembly::{BodySystem, Group};

use crate::buffers::refill;
use crate::linear::Graph;
use crate::linear::paired::{PairedMatrix, Spread, Twin, add_product, doubled};
use crate::mass_root::MassRoot;
use crate::simd::Single;
use crate::simd::{Lanes, Simd, ZERO, vectorized};

/// The normal row and the two friction rows of a batch, with one contact in each lane.
pub(crate) type Rows = [Lanes; 3];

/// K of a batch, by rows.
pub(crate) type Gains = [Rows; 3];

/// The slot of a contact whose bodies the factors do not couple.
const NO_SLOT: u32 = u32::MAX;
/// Entries of G below this share of their row's largest are lost in the matrix anyway, and their
/// products would be subnormal, which is slow.
const NEGLIGIBLE: f64 = 1e-9;

/// One side of a batch. Where that cannot move it has zeros, on a spare body.
#[derive(Clone, Copy)]
struct Side {
    columns: [Rows; 6],
    bodies: [u32; 4],
}

/// What one contact adds to the matrix.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Link {
    rows: [[Twin; 3]; 2],
    bodies: [u32; 2],
    diagonals: [u32; 2],
    slot: u32,
    /// Whether the next analysis is to couple the bodies.
    is_coupled: bool,
}

#[derive(Default)]
pub(crate) struct ContactSpace {
    roots: Vec<MassRoot>,
    batches: Vec<[Side; 2]>,
    links: Vec<Link>,
    graph: Graph,
    matrix: PairedMatrix,
    is_analysed: bool,
    /// In the order of elimination.
    unknowns: Vec<Twin>,
    /// The right-hand side, Δy and y of each body, and of the spare one.
    momenta: Vec<[f64; 6]>,
    motion: Vec<[f64; 6]>,
    changes: Vec<[f64; 6]>,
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
        let link = Link { bodies: [spare; 2], slot: NO_SLOT, ..Link::default() };
        refill(&mut self.links, 4 * self.batches.len(), link);
        for (index, ((group, own), link)) in lanes.zip(&mut self.links).enumerate() {
            for (at, (body, rows)) in system.blocks(group).enumerate().filter(|_| !own.is_empty()) {
                let (side, lane) = (&mut self.batches[index / 4][at], index % 4);
                (side.bodies[lane], link.bodies[at]) = (body as u32, body as u32);
                for (row, entries) in rows[own.clone()].iter().enumerate() {
                    let scaled = self.roots[body].scale_row(entries);
                    (0..6).for_each(|k| side.columns[k][row][lane] = scaled[k]);
                    link.rows[at][row] = doubled(rounded(scaled));
                }
            }
        }
        self.unknowns.resize(self.roots.len(), Twin::default());
        self.is_analysed = false;
    }

    /// Takes the present velocities as those from which y is measured.
    pub fn restart(&mut self) {
        refill(&mut self.motion, self.roots.len() + 1, [0.0; 6]);
        refill(&mut self.changes, self.roots.len() + 1, [0.0; 6]);
    }

    /// Asks for room in the factors for a contact, when they are next laid out.
    pub fn couple(&mut self, contact: usize) {
        self.links[contact].is_coupled = true;
    }

    /// Whether the factors had room for every contact added since [`begin`](Self::begin). If not,
    /// they will when the system is begun again.
    pub fn is_complete(&self) -> bool {
        self.is_analysed
    }

    /// Starts the system of a step.
    pub fn begin(&mut self) {
        if !std::mem::replace(&mut self.is_analysed, true) {
            self.analyse();
        }
        self.matrix.set_identity();
        self.momenta.clear();
        self.momenta.extend(self.changes.iter().map(|change| change.map(|y| -y)));
    }

    fn analyse(&mut self) {
        let spare = self.roots.len() as u32;
        self.graph.clear();
        (0..spare).for_each(|_| _ = self.graph.add_node(1, false));
        for link in self.links.iter().filter(|link| link.is_coupled && link.bodies[1] != spare) {
            self.graph.connect(link.bodies[0], link.bodies[1]);
        }
        self.matrix.analyse(&mut self.graph);
        let pattern = &self.matrix.pattern;
        for link in self.links.iter_mut().filter(|link| link.bodies[0] != spare) {
            let a = pattern.tile(link.bodies[0]);
            let b = if link.bodies[1] == spare { a } else { pattern.tile(link.bodies[1]) };
            link.diagonals = [pattern.diagonal(a) as u32, pattern.diagonal(b) as u32];
            link.slot = pattern.find(a.max(b), a.min(b)).map_or(NO_SLOT, |slot| slot as u32);
        }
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

    /// Adds Gᵀ K G of one batch to the matrix.
    #[inline(always)]
    pub fn stiffen(&mut self, s: impl Single, batch: usize, gains: &Gains) {
        let pairs = &mut self.matrix.pairs[..];
        for (lane, link) in self.links[4 * batch..][..4].iter_mut().enumerate() {
            if gains[0][0][lane] + gains[1][1][lane] + gains[2][2][lane] == 0.0 {
                continue;
            }
            link.is_coupled = true;
            if link.slot == NO_SLOT {
                // A contact between sides that cannot move needs no room.
                self.is_analysed &= link.bodies[0] == link.bodies[1];
                continue;
            }
            let mut gain = [[0.0; 3]; 3];
            for (i, j) in [(0, 0), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2)] {
                gain[i][j] = gains[i][j][lane] as f32;
            }
            let ([a, b], rows) = (link.diagonals, &link.rows);
            let (earlier, later) = (usize::from(b < a), usize::from(b >= a));
            let weighted = weigh(s, &gain, &rows[earlier]);
            pairs[a.min(b) as usize].add_outer(s, &rows[earlier], &weighted);
            if a != b {
                pairs[link.slot as usize].add_outer(s, &rows[later], &weighted);
                pairs[a.max(b) as usize].add_outer(s, &rows[later], &weigh(s, &gain, &rows[later]));
            }
        }
    }

    /// The multiplications of one factorisation, of which two count as one in double precision.
    pub fn operations(&self) -> u64 {
        self.matrix.pattern.operations(6)
    }

    /// Factors the matrix and solves for Δy.
    pub fn solve(&mut self) {
        let Self { matrix, unknowns, momenta, motion, .. } = self;
        vectorized!(|s| matrix.factor(s));
        vectorized!(|s| {
            for (body, momentum) in (0..unknowns.len() as u32).zip(momenta) {
                unknowns[matrix.pattern.tile(body) as usize] = doubled(momentum.map(|x| x as f32));
            }
            matrix.solve(s, unknowns);
            for (body, motion) in (0..unknowns.len() as u32).zip(motion) {
                let twin = unknowns[matrix.pattern.tile(body) as usize].as_flattened();
                *motion = std::array::from_fn(|k| f64::from(twin[2 * k]));
            }
        });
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

    /// y += `length` Δy.
    #[inline(always)]
    pub fn advance(&mut self, length: f64) {
        let steps = self.changes.as_flattened_mut().iter_mut().zip(self.motion.as_flattened());
        steps.for_each(|(y, dy)| *y += length * dy);
    }
}

fn rounded(row: [f64; 6]) -> [f32; 6] {
    let least =
        NEGLIGIBLE * row.iter().fold(0.0, |most, g| if g.abs() > most { g.abs() } else { most });
    row.map(|g| if g.abs() < least { 0.0 } else { g as f32 })
}

/// The rows of K G and of Kᵀ G.
#[inline(always)]
fn weigh(s: impl Single, gain: &[[f32; 3]; 3], rows: &[Twin; 3]) -> [Spread; 3] {
    let mut weighted = [Spread::default(); 3];
    for i in 0..3 {
        let mut sum = Twin::default();
        for j in 0..3 {
            add_product(s, &mut sum, &rows[j], [gain[i][j], gain[j][i], gain[i][j], gain[j][i]]);
        }
        weighted[i] = Spread::new(s, &sum);
    }
    weighted
}
