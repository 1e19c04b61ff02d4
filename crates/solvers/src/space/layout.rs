//! The matrix of the joints and of the bodies that cannot be eliminated in advance:
//!
//! ```text
//! [  M      −Jᵀ         ] [Δv]   [f]
//! [ −J   −J M⁻¹ Jᵀ − C  ] [Δp] = [u]
//! ```
//!
//! A body is *kept*, as two tiles of the first row, if an inequality touches it or it is a hub.
//! Every other body is *condensed* into J M⁻¹ Jᵀ, which is cheaper where it adds little fill.

use linkwork_assembly::{BodyMass, Problem};

use super::strips::{Block, Strips};
use crate::linear::simd::{Lanes, Simd, Tile, ZERO, ZERO_TILE};
use crate::linear::{Graph, TileMatrix, bucket, refill, span};

/// A body with more strips than this is a hub: condensing it would fill a large dense block.
const HUB_STRIPS: usize = 12;

/// The tile of a condensed body or an inequality strip, which have none.
pub(super) const NO_TILE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Layout {
    pub matrix: TileMatrix,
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
    /// Chooses the tiles and their order. `pairs` are the bodies that inequalities couple.
    pub fn analyse(&mut self, jacobian: &Strips, pairs: &[(u32, u32)]) {
        let Strips { strips, blocks, wrenches } = jacobian;
        let joint_blocks = (0..).zip(blocks).filter(|(_, b)| strips[b.strip as usize].equality);
        let by_body = joint_blocks.map(|(index, block)| (block.body, (index, block.strip)));
        bucket(wrenches.len(), by_body, &mut self.attached_start, &mut self.attached);
        self.add_nodes(jacobian);
        self.connect_joints();
        for &(a, b) in pairs {
            self.graph.connect(self.body_tiles[a as usize], self.body_tiles[b as usize]);
        }
        self.matrix.analyse(&mut self.graph);
        for tile in self.strip_tiles.iter_mut().chain(&mut self.body_tiles) {
            if *tile != NO_TILE {
                *tile = self.matrix.pattern.tile(*tile);
            }
        }
        self.attached.iter_mut().for_each(|(_, strip)| *strip = self.strip_tiles[*strip as usize]);
        self.list_slots();
    }

    /// Leaves graph nodes where the tiles will be.
    fn add_nodes(&mut self, jacobian: &Strips) {
        self.graph.clear();
        refill(&mut self.body_tiles, jacobian.wrenches.len(), NO_TILE);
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
        let pattern = &self.matrix.pattern;
        for (body, &first) in self.body_tiles.iter().enumerate() {
            let attached = &mut self.attached[span(&self.attached_start, body)];
            attached.sort_unstable_by_key(|&(_, tile)| tile);
            for (index, &(_, tile)) in attached.iter().enumerate() {
                let slot = |other: u32| pattern.slot(other.max(tile), other.min(tile)) as u32;
                if first == NO_TILE {
                    self.slots.extend(attached[index..].iter().map(|&(_, other)| slot(other)));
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
        masses: &[BodyMass],
    ) {
        self.matrix.clear(true);
        self.matrix.scales.fill(ZERO);
        let TileMatrix { pattern, lower, scales, .. } = &mut self.matrix;
        let mut slots = self.slots.iter();
        for (body, (mass, &first)) in masses.iter().zip(&self.body_tiles).enumerate() {
            let attached = &self.attached[span(&self.attached_start, body)];
            for (index, &(block, tile)) in attached.iter().enumerate() {
                let block = &jacobian.blocks[block as usize];
                let response = block.response(s, mass);
                if first == NO_TILE {
                    for (&(other, _), &slot) in attached[index..].iter().zip(&mut slots) {
                        let coupling = jacobian.blocks[other as usize].coupling(s, &response);
                        s.sub_tile(&mut lower[slot as usize], &coupling);
                    }
                    continue;
                }
                for (half, &slot) in (0..2).zip(&mut slots) {
                    let part =
                        if tile > first { block.half(half) } else { block.half_transposed(half) };
                    s.sub_tile(&mut lower[slot as usize], &part);
                }
                let scale = &mut scales[tile as usize];
                *scale = s.sub(*scale, diagonal(&block.coupling(s, &response)));
            }
            if first != NO_TILE {
                for (tile, part) in (first..).zip(mass_tiles(mass)) {
                    lower[pattern.diagonal(tile)] = part;
                    scales[tile as usize] = diagonal(&part);
                }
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
