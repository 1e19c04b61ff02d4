//! What the lanes of a [pile](super::contacts) add to its matrix: Gᵀ K G, in single precision.

use super::Gains;
use crate::buffers::{bucket, refill, span};
use crate::linear::Graph;
use crate::linear::pair::{Pair, Spread, Twin, add_product, doubled};
use crate::linear::paired::PairedMatrix;
use crate::simd::{Quad, Single};

/// Entries of G below this share of their row's largest are lost in the matrix anyway, and their
/// products would be subnormal, which is slow.
const NEGLIGIBLE: f64 = 1e-9;

/// The factors of this many bodies outgrow the cache, and may be shared by threads.
const MANY_BODIES: u32 = 400;

/// The entries of K that may not be zero: those of a lane's own rows, then its leads.
const ENTRIES: [[usize; 2]; 10] =
    [[0, 0], [1, 0], [1, 1], [1, 2], [2, 0], [2, 1], [2, 2], [0, 3], [1, 3], [2, 3]];

/// K of four lanes.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(super) struct Gain {
    entries: [Quad; 10],
    /// Whether any entry is not zero, and whether a lead is. The leads multiply the first row of the
    /// lane four places earlier.
    is_closed: [bool; 4],
    follows: [bool; 4],
    /// Whether the next analysis is to couple its bodies, and whether the last one did.
    pub is_coupled: [bool; 4],
    has_room: [bool; 4],
}

impl Gain {
    /// Returns whether the factors have room for it.
    #[inline(always)]
    pub fn set(&mut self, gains: &Gains) -> bool {
        for (entry, [i, j]) in self.entries.iter_mut().zip(ENTRIES) {
            *entry = std::array::from_fn(|lane| gains[i][j][lane] as f32);
        }
        let leads = gains[0][3].abs() + gains[1][3].abs() + gains[2][3].abs();
        let all = gains[0][0] + gains[1][1] + gains[2][2] + leads;
        let mut has_room = true;
        for lane in 0..4 {
            (self.is_closed[lane], self.follows[lane]) = (all[lane] != 0.0, leads[lane] > 0.0);
            self.is_coupled[lane] |= self.is_closed[lane];
            has_room &= self.has_room[lane] | !self.is_closed[lane];
        }
        has_room
    }
}

/// One side of a lane, in the column of its body.
#[derive(Clone, Copy, Default)]
struct End {
    /// Twice the lane, plus the side.
    index: u32,
    /// Where the other side's body is in the column, or zero if it is earlier or cannot move.
    position: u32,
}

#[derive(Default)]
pub(super) struct Links {
    pub gains: Vec<Gain>,
    // By lane, and then by side. A side that cannot move has the spare body.
    rows: Vec<[[Twin; 3]; 2]>,
    sides: Vec<[u32; 2]>,
    spare: u32,
    graph: Graph,
    /// The body of each column.
    pub bodies: Vec<u32>,
    /// The ends of each column, and the same unsorted.
    ends: Vec<End>,
    end_start: Vec<u32>,
    unsorted: Vec<(u32, End)>,
}

impl Links {
    /// Makes it this many lanes that move nothing.
    pub fn reset(&mut self, lanes: usize, spare: u32) {
        refill(&mut self.gains, lanes.div_ceil(4), Gain::default());
        refill(&mut self.rows, lanes, Default::default());
        refill(&mut self.sides, lanes, [spare; 2]);
        self.spare = spare;
    }

    /// Sets a row of G on one side of a lane.
    #[inline]
    pub fn set_row(
        &mut self,
        lane: usize,
        side: usize,
        body: usize,
        row: usize,
        entries: [f64; 6],
    ) {
        self.sides[lane][side] = body as u32;
        self.rows[lane][side][row] = doubled(rounded(entries));
    }

    /// Lays out the factors, with room for the lanes that are to be coupled.
    pub fn analyse(&mut self, matrix: &mut PairedMatrix) {
        let spare = self.spare;
        self.graph.clear();
        self.graph.is_gathered = spare >= MANY_BODIES;
        (0..spare).for_each(|_| _ = self.graph.add_node(1, false));
        for (lane, &[a, b]) in self.sides.iter().enumerate() {
            if self.gains[lane / 4].is_coupled[lane % 4] && b != spare {
                self.graph.connect(a, b);
            }
        }
        matrix.analyse(&mut self.graph);
        let pattern = &matrix.pattern;
        self.bodies.resize(spare as usize, 0);
        (0..spare).for_each(|body| self.bodies[pattern.tile(body) as usize] = body);
        self.unsorted.clear();
        for (lane, sides) in (0..).zip(&self.sides) {
            let has_room = &mut self.gains[lane as usize / 4].has_room[lane as usize % 4];
            *has_room = true;
            let end = |side: bool, position| End { index: 2 * lane + u32::from(side), position };
            match sides.map(|body| (body != spare).then(|| pattern.tile(body))) {
                [Some(a), Some(b)] => {
                    let (earlier, later) = (a.min(b), a.max(b));
                    let slot = pattern.find(later, earlier);
                    *has_room = slot.is_some();
                    if let Some(slot) = slot {
                        let position = (slot - pattern.diagonal(earlier)) as u32;
                        self.unsorted
                            .extend([(earlier, end(b < a, position)), (later, end(b >= a, 0))]);
                    }
                }
                [Some(a), None] => self.unsorted.push((a, end(false, 0))),
                _ => {}
            }
        }
        bucket(spare as usize, self.unsorted.iter().copied(), &mut self.end_start, &mut self.ends);
    }

    /// Adds Gᵀ K G to the slots of one column.
    #[inline(always)]
    pub fn fill(&self, s: impl Single, column: usize, pairs: &mut [Pair]) {
        for &End { index, position } in &self.ends[span(&self.end_start, column)] {
            let (lane, side) = (index as usize / 2, index as usize % 2);
            let (gain, at) = (&self.gains[lane / 4], lane % 4);
            if gain.is_closed[at] {
                let rows = &self.rows[lane];
                let weighted = weigh(s, gain, at, &rows[side]);
                pairs[0].add_outer(s, &rows[side], &weighted);
                if position > 0 {
                    pairs[position as usize].add_outer(s, &rows[1 - side], &weighted);
                }
                if gain.follows[at] {
                    let own = self.lead(s, lane, side);
                    let opposite = [s.exchanged(own[0]), s.exchanged(own[1]), s.exchanged(own[2])];
                    let opposite = [Spread::new(s, &opposite)];
                    pairs[0].add_outer(s, &[own], &opposite);
                    if position > 0 {
                        let other = self.lead(s, lane, 1 - side);
                        pairs[position as usize].add_outer(s, &[other], &opposite);
                    }
                }
            }
        }
    }

    /// The two vectors of one side whose outer product a lane adds for following a load: Gᵀ times its
    /// leads, and the load's row of G.
    #[inline(always)]
    fn lead(&self, s: impl Single, lane: usize, side: usize) -> Twin {
        let mut sum = Twin::default();
        add_product(s, &mut sum, &self.rows[lane - 4][side][0], [0.0, 1.0, 0.0, 1.0]);
        for (row, lead) in self.rows[lane][side].iter().zip(&self.gains[lane / 4].entries[7..]) {
            add_product(s, &mut sum, row, [lead[lane % 4], 0.0, lead[lane % 4], 0.0]);
        }
        sum
    }
}

fn rounded(row: [f64; 6]) -> [f32; 6] {
    let least =
        NEGLIGIBLE * row.iter().fold(0.0, |most, g| if g.abs() > most { g.abs() } else { most });
    row.map(|g| if g.abs() < least { 0.0 } else { g as f32 })
}

/// The rows of K G and of Kᵀ G.
#[inline(always)]
fn weigh(s: impl Single, gain: &Gain, at: usize, rows: &[Twin; 3]) -> [Spread; 3] {
    let [a, b, c, d, e, f, g] = std::array::from_fn(|k| gain.entries[k][at]);
    let mut weighted = [Spread::default(); 3];
    let gain = [[a, 0.0, 0.0], [b, c, d], [e, f, g]];
    for i in 0..3 {
        let mut sum = Twin::default();
        for j in 0..3 {
            add_product(s, &mut sum, &rows[j], [gain[i][j], gain[j][i], gain[i][j], gain[j][i]]);
        }
        weighted[i] = Spread::new(s, &sum);
    }
    weighted
}
