//! The matrix of the joints and of the bodies that cannot be eliminated in advance:
//!
//! ```text
//! [  M      −Jᵀ         ] [Δv]   [f]
//! [ −J   −J M⁻¹ Jᵀ − C  ] [Δp] = [u]
//! ```
//!
//! A body is *kept*, as two tiles of the first row, if an inequality touches it or it is a hub.
//! Every other body is *condensed* into J M⁻¹ Jᵀ, which is cheaper where it adds little fill.

use linkwork_assembly::{BodyMass, BodySystem, Problem};

use super::rows::BlockRows;
use super::strips::{Block, Strips};
use crate::buffers::{bucket, refill, span};
use crate::factorization::{Backend, LinearSystem};
use crate::linear::{Graph, TileMatrix};
use crate::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE};

/// A body with more strips than this is a hub: condensing it would fill a large dense block.
const HUB_STRIPS: usize = 12;

/// The tile of a condensed body or an inequality strip, which have none.
pub(super) const NO_TILE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Layout {
    pub linear: LinearSystem,
    /// The tile of each strip.
    pub strip_tiles: Vec<u32>,
    /// The first of each body's two tiles.
    pub body_tiles: Vec<u32>,
    /// For each body, its blocks in equality strips and their tiles, in elimination order.
    attached: Vec<(u32, u32)>,
    attached_start: Vec<u32>,
    /// The slots that assembly fills, in the order that it fills them.
    slots: Vec<u32>,
    graph: Graph,
}

impl Layout {
    pub fn new(backend: &Backend) -> Self {
        Self { linear: LinearSystem::new(backend), ..Self::default() }
    }

    /// Chooses the tiles and their order. `pairs` are the bodies that inequalities couple.
    pub fn analyse(&mut self, jacobian: &Strips, pairs: &[(u32, u32)]) {
        let Strips { strips, blocks, body_count } = jacobian;
        let joint_blocks = (0..).zip(blocks).filter(|(_, b)| strips[b.strip as usize].equality);
        let by_body = joint_blocks.map(|(index, block)| (block.body, (index, block.strip)));
        bucket(*body_count, by_body, &mut self.attached_start, &mut self.attached);
        self.add_nodes(jacobian);
        self.connect_joints();
        for &(a, b) in pairs {
            self.graph.connect(self.body_tiles[a as usize], self.body_tiles[b as usize]);
        }
        self.linear.analyse(&mut self.graph);
        for tile in self.strip_tiles.iter_mut().chain(&mut self.body_tiles) {
            if *tile != NO_TILE {
                *tile = self.linear.matrix.pattern.tile(*tile);
            }
        }
        self.attached.iter_mut().for_each(|(_, strip)| *strip = self.strip_tiles[*strip as usize]);
        self.list_slots();
    }

    /// Leaves graph nodes where the tiles will be.
    fn add_nodes(&mut self, jacobian: &Strips) {
        self.graph.clear();
        refill(&mut self.body_tiles, jacobian.body_count, NO_TILE);
        for block in &jacobian.blocks {
            let body = block.body as usize;
            let kept = !jacobian.strips[block.strip as usize].equality
                || span(&self.attached_start, body).len() > HUB_STRIPS;
            if kept && self.body_tiles[body] == NO_TILE {
                self.body_tiles[body] = self.graph.add_node(2, false);
            }
        }
        self.strip_tiles.clear();
        for strip in &jacobian.strips {
            let kept = |block: &Block| self.body_tiles[block.body as usize] != NO_TILE;
            let waiting = jacobian.blocks[strip.blocks()].iter().all(kept);
            let node = if strip.equality { self.graph.add_node(1, waiting) } else { NO_TILE };
            self.strip_tiles.push(node);
        }
    }

    fn connect_joints(&mut self) {
        for (body, &body_node) in self.body_tiles.iter().enumerate() {
            let attached = &self.attached[span(&self.attached_start, body)];
            for (index, &(_, strip)) in attached.iter().enumerate() {
                let node = self.strip_tiles[strip as usize];
                if body_node != NO_TILE {
                    self.graph.connect(node, body_node);
                    continue;
                }
                for &(_, other) in &attached[..index] {
                    self.graph.connect(node, self.strip_tiles[other as usize]);
                }
            }
        }
    }

    fn list_slots(&mut self) {
        self.slots.clear();
        let pattern = &self.linear.matrix.pattern;
        for (body, &first) in self.body_tiles.iter().enumerate() {
            let attached = &mut self.attached[span(&self.attached_start, body)];
            attached.sort_unstable_by_key(|&(_, tile)| tile);
            for (index, &(_, tile)) in attached.iter().enumerate() {
                let slot = |other: u32| pattern.slot(other.max(tile), other.min(tile)) as u32;
                if first == NO_TILE {
                    self.slots.extend(attached[..=index].iter().map(|&(_, other)| slot(other)));
                } else {
                    self.slots.extend([slot(first), slot(first + 1)]);
                }
            }
        }
    }

    /// A body's blocks in equality strips, each with its strip's tile.
    #[inline(always)]
    pub fn attached(&self, body: usize) -> &[(u32, u32)] {
        &self.attached[span(&self.attached_start, body)]
    }

    /// Fills in the symmetric matrix.
    #[inline(always)]
    pub fn assemble(
        &mut self,
        s: impl Simd,
        jacobian: &Strips,
        problem: &Problem,
        system: &BodySystem,
    ) {
        self.linear.matrix.clear(true);
        self.linear.matrix.scales.fill(ZERO);
        let TileMatrix { pattern, lower, scales, .. } = &mut self.linear.matrix;
        let mut slots = self.slots.iter();
        let mut earlier = [(BlockRows::new(&[]), true); HUB_STRIPS];
        let spans = self.attached_start.windows(2);
        for ((mass, &first), ends) in system.masses().iter().zip(&self.body_tiles).zip(spans) {
            let attached = &self.attached[ends[0] as usize..ends[1] as usize];
            if first == NO_TILE {
                for (index, &(block, _)) in attached.iter().enumerate() {
                    let rows = jacobian.blocks[block as usize].rows(system);
                    earlier[index] = (rows, rows.is_angular());
                    condense(s, mass, &earlier[..=index], &mut slots, lower);
                }
                continue;
            }
            for &(block, tile) in attached {
                let rows = jacobian.blocks[block as usize].rows(system);
                for (half, &slot) in (0..2).zip(&mut slots) {
                    let part =
                        if tile > first { rows.half(s, half) } else { rows.half_transposed(half) };
                    s.sub_tile(&mut lower[slot as usize], &part);
                }
                let mut own = ZERO_TILE;
                rows.sub_coupling(s, 0, &rows.linear_response(s, mass), &mut own);
                rows.sub_coupling(s, 1, &rows.angular_response(s, mass), &mut own);
                scales[tile as usize] = s.add(scales[tile as usize], diagonal(&own));
            }
            for (tile, part) in (first..).zip(mass_tiles(mass)) {
                lower[pattern.diagonal(tile)] = part;
                scales[tile as usize] = diagonal(&part);
            }
        }
        for (strip, &tile) in jacobian.strips.iter().zip(&self.strip_tiles) {
            if tile != NO_TILE {
                let (target, scale) =
                    (&mut lower[pattern.diagonal(tile)], &mut scales[tile as usize]);
                // A row of padding is given a compliance, so that its pivot is an ordinary one.
                let c = &problem.compliance()[strip.rows()];
                let c = |row: usize| c.get(row).copied().unwrap_or(1.0);
                s.sub_tile(target, &diagonal_tile(c(0), c(1), c(2)));
                *scale = s.add(*scale, diagonal(target));
            }
        }
    }
}

/// Subtracts K M⁻¹ Jᵀ from the next slots, with K the last of a body's blocks and J each in turn.
/// A block comes with whether it [is angular](BlockRows::is_angular).
#[inline(always)]
fn condense(
    s: impl Simd,
    mass: &BodyMass,
    blocks: &[(BlockRows, bool)],
    slots: &mut std::slice::Iter<u32>,
    lower: &mut [Tile],
) {
    let Some(&(last, is_angular)) = blocks.last() else { return };
    let angular = last.angular_response(s, mass);
    let linear = if is_angular { ZERO_TILE } else { last.linear_response(s, mass) };
    for (&(rows, is_other_angular), &slot) in blocks.iter().zip(slots) {
        let mut sum = lower[slot as usize];
        rows.sub_coupling(s, 1, &angular, &mut sum);
        if !(is_angular | is_other_angular) {
            rows.sub_coupling(s, 0, &linear, &mut sum);
        }
        lower[slot as usize] = sum;
    }
}

#[inline(always)]
fn diagonal(tile: &Tile) -> Lanes {
    Lanes::new(tile[0][0], tile[1][1], tile[2][2])
}

#[inline(always)]
fn diagonal_tile(x: f64, y: f64, z: f64) -> Tile {
    let mut tile = ZERO_TILE;
    (tile[0][0], tile[1][1], tile[2][2]) = (x, y, z);
    tile
}

#[inline(always)]
fn mass_tiles(mass: &BodyMass) -> [Tile; 2] {
    let [x, y, z] = &mass.inertia.data.0;
    [
        diagonal_tile(mass.mass, mass.mass, mass.mass),
        [Lanes::load(x), Lanes::load(y), Lanes::load(z)],
    ]
}
