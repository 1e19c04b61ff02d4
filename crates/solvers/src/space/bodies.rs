//! Newton steps in body space: each closed inequality adds Jᵀ G J to M. The matrix has the pattern
//! of the body graph, however many contacts a pair of bodies has.

use linkwork_assembly::{BodySystem, Problem};

use super::layout::{Layout, NO_TILE};
use super::rows::Wrench;
use super::strips::{Strip, Strips};
use super::{Gain, Point, Space};
use crate::buffers::refill;
use crate::error::SolveError;
use crate::factorization::{Backend, Redundancy};
use crate::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE, vectorized};

#[derive(Default)]
pub(crate) struct BodySpace {
    jacobian: Strips,
    layout: Layout,
    /// Whether the layout is that of these strips and of `pairs`.
    analysed: bool,
    /// The strips that have been closed since the problem was loaded. Others add no fill.
    coupled: Vec<bool>,
    pairs: Vec<(u32, u32)>,
    next_pairs: Vec<(u32, u32)>,
    unknowns: Vec<Lanes>,
    /// Δv of the kept bodies.
    motion: Vec<[f64; 6]>,
    /// One a body, and zero between uses.
    wrenches: Vec<Wrench>,
    /// The halves of (Jᵀ, Jᵀ Gᵀ) on each body of one strip, with their tiles.
    halves: Vec<(u32, Tile, Tile)>,
}

impl BodySpace {
    pub fn new(backend: &Backend) -> Self {
        Self { layout: Layout::new(backend), ..Self::default() }
    }

    /// Takes a new problem, whose joints may be redundant.
    pub fn load(&mut self, problem: &Problem, system: &BodySystem, is_redundant: bool) {
        self.layout.linear.redundancy =
            if is_redundant { Redundancy::Shifted } else { Redundancy::Absent };
        self.analysed &= !self.jacobian.load(problem, system, true);
        self.wrenches.resize(system.masses().len(), Wrench::default());
        refill(&mut self.coupled, self.jacobian.strips.len(), false);
        self.motion.resize(system.masses().len(), [0.0; 6]);
    }

    /// The space of the problem last loaded.
    pub fn of<'a>(&'a mut self, problem: &'a Problem, system: &'a BodySystem) -> impl Space {
        Loaded { space: self, problem, system }
    }

    fn analyse(&mut self, gains: &[Gain]) {
        self.next_pairs.clear();
        for (strip, coupled) in self.jacobian.strips.iter().zip(&mut self.coupled) {
            *coupled |= is_closed(strip, gains);
            let blocks = if *coupled { &self.jacobian.blocks[strip.blocks()] } else { &[] };
            for (index, a) in blocks.iter().enumerate() {
                for pair in blocks[..index].iter().map(|b| (a.body, b.body)) {
                    if self.next_pairs.last() != Some(&pair) {
                        self.next_pairs.push(pair);
                    }
                }
            }
        }
        if !std::mem::replace(&mut self.analysed, true) || self.next_pairs != self.pairs {
            self.pairs.clone_from(&self.next_pairs);
            self.layout.analyse(&self.jacobian, &self.pairs);
        }
    }

    /// Adds Jᵀ G J of one strip.
    #[inline(always)]
    fn stiffen(&mut self, s: impl Simd, system: &BodySystem, index: usize, gains: &[Gain]) {
        let strip = &self.jacobian.strips[index];
        let (own, lead) = gain_tile(strip, gains);
        let blocks = strip.blocks();
        self.halves.clear();
        for at in blocks.clone() {
            let block = &self.jacobian.blocks[at];
            for half in 0..2 {
                let rows = block.rows(system).half_transposed(half);
                let mut weighted = s.outer(&rows, &own);
                if !lead.is_zero() {
                    // Spin and rolling follow the normal, which is in the strip before.
                    let normal = self.jacobian.blocks[at - blocks.len()]
                        .rows(system)
                        .half_transposed(half)[0];
                    s.add_tile(&mut weighted, &s.scale_columns(&[normal; 3], &lead));
                }
                let tile = self.layout.body_tiles[block.body as usize] + half as u32;
                self.halves.push((tile, rows, weighted));
            }
        }
        let matrix = &mut self.layout.linear.matrix;
        for (column, column_rows, column_weighted) in &self.halves {
            let mut previous = (NO_TILE - 1, 0);
            for (row, rows, weighted) in &self.halves {
                if row < column {
                    continue;
                }
                let slot = match row {
                    _ if row == column => matrix.pattern.diagonal(*row),
                    _ if *row == previous.0 + 1 => previous.1 + 1,
                    _ => matrix.pattern.slot(*row, *column),
                };
                previous = (*row, slot);
                s.add_tile(&mut matrix.lower[slot], &s.outer(rows, column_weighted));
                if row != column && !matrix.upper.is_empty() {
                    s.add_tile(&mut matrix.upper[slot], &s.outer(weighted, column_rows));
                }
            }
        }
    }

    /// Sets the matrix's right-hand side: u of the joints, and Jᵀ a of the inequalities.
    #[inline(always)]
    fn load_unknowns(&mut self, s: impl Simd, system: &BodySystem, gains: &[Gain], rhs: &[f64]) {
        refill(&mut self.unknowns, self.layout.linear.matrix.pattern.size(), ZERO);
        for (index, &tile) in self.layout.strip_tiles.iter().enumerate() {
            let strip = self.jacobian.strips[index];
            if strip.equality {
                self.unknowns[tile as usize] = Lanes::load(&rhs[strip.rows()]);
                continue;
            }
            let mut impulse = ZERO;
            for (lane, row) in strip.rows().enumerate() {
                impulse[lane] = rhs[row] + gains[row].lead * rhs[gains[row].normal as usize];
            }
            if !impulse.is_zero() {
                self.jacobian.push(s, system, &strip, &impulse, &mut self.wrenches);
            }
        }
        for (wrench, &tile) in self.wrenches.iter_mut().zip(&self.layout.body_tiles) {
            if tile != NO_TILE {
                self.unknowns[tile as usize..][..2]
                    .copy_from_slice(&std::mem::take(wrench).halves());
            }
        }
    }

    /// Reads Δp from the solved unknowns, and adds Jᵀ Δp to the wrenches.
    #[inline(always)]
    fn read_impulses(
        &mut self,
        s: impl Simd,
        system: &BodySystem,
        gains: &[Gain],
        rhs: &[f64],
        change: &mut [f64],
    ) {
        for (motion, &tile) in self.motion.iter_mut().zip(&self.layout.body_tiles) {
            if tile != NO_TILE {
                let (v, w) = (self.unknowns[tile as usize], self.unknowns[tile as usize + 1]);
                *motion = [v[0], v[1], v[2], w[0], w[1], w[2]];
            }
        }
        for (index, &tile) in self.layout.strip_tiles.iter().enumerate() {
            let strip = self.jacobian.strips[index];
            let rows = strip.rows();
            if strip.equality {
                self.unknowns[tile as usize].store(&mut change[rows.clone()]);
            } else if self.coupled[index] {
                let speed = self.jacobian.times(s, system, &strip, &self.motion);
                for (lane, row) in rows.clone().enumerate() {
                    let Gain { own, cross, lead, partner, normal } = gains[row];
                    change[row] =
                        rhs[row] - own * speed[lane] - cross * speed[partner as usize - rows.start];
                    change[row] += lead * change[normal as usize];
                }
            } else {
                Lanes::load(&rhs[rows.clone()]).store(&mut change[rows.clone()]);
            }
            let impulse = Lanes::load(&change[rows]);
            if !impulse.is_zero() {
                self.jacobian.push(s, system, &strip, &impulse, &mut self.wrenches);
            }
        }
    }
}

#[inline(always)]
fn is_closed(strip: &Strip, gains: &[Gain]) -> bool {
    !strip.equality && !gains[strip.rows()].iter().all(Gain::is_open)
}

/// G within a strip, and G's column for a normal row that lies outside it.
#[inline(always)]
fn gain_tile(strip: &Strip, gains: &[Gain]) -> (Tile, Lanes) {
    let (rows, mut own, mut outside) = (strip.rows(), ZERO_TILE, ZERO);
    for (lane, gain) in gains[rows.clone()].iter().enumerate() {
        own[gain.partner as usize - rows.start][lane] = gain.cross;
        own[lane][lane] = gain.own;
        let follows = gain.lead * gains[gain.normal as usize].own;
        if gain.normal as usize >= rows.start {
            own[0][lane] += follows;
        } else {
            outside[lane] = follows;
        }
    }
    (own, outside)
}

struct Loaded<'a> {
    space: &'a mut BodySpace,
    problem: &'a Problem,
    system: &'a BodySystem,
}

impl Space for Loaded<'_> {
    fn factor(&mut self, gains: &[Gain]) -> Result<u64, SolveError> {
        let Self { space, problem, system } = self;
        space.analyse(gains);
        vectorized!(|s| {
            space.layout.assemble(s, &space.jacobian, problem, system);
            if gains.iter().any(|gain| gain.lead != 0.0) {
                let matrix = &mut space.layout.linear.matrix;
                matrix.upper.clone_from(&matrix.lower);
            }
            for index in 0..space.jacobian.strips.len() {
                if is_closed(&space.jacobian.strips[index], gains) {
                    space.stiffen(s, system, index, gains);
                }
            }
        });
        space.layout.linear.factor()
    }

    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point) {
        let Self { space, problem, system } = self;
        step.v.fill(0.0);
        vectorized!(|s| {
            space.load_unknowns(s, system, gains, rhs);
            space.layout.linear.solve(s, &mut space.unknowns);
            space.read_impulses(s, system, gains, rhs, &mut step.p);
            let velocities = step.v.as_chunks_mut().0;
            for ((wrench, mass), v) in
                space.wrenches.iter_mut().zip(system.masses()).zip(&mut *velocities)
            {
                std::mem::take(wrench).accelerate(s, mass, v);
            }
            for strip in &space.jacobian.strips {
                space.jacobian.times(s, system, strip, velocities).store(&mut step.u[strip.rows()]);
            }
        });
        let soft = problem.compliance().iter().zip(&step.p);
        step.u.iter_mut().zip(soft).for_each(|(u, (c, p))| *u += c * p);
    }

    fn loses_digits(&self) -> bool {
        true
    }
}
