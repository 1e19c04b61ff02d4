//! J of rigid bodies, cut into strips of up to three rows.

use std::ops::Range;

use linkwork_assembly::{BodySystem, Law, Problem};

use super::rows::{BlockRows, Wrench};
use crate::simd::{Lanes, Simd, ZERO_TILE};

/// Up to three consecutive rows of one group.
#[derive(Clone, Copy, Default)]
pub(super) struct Strip {
    first_row: u32,
    first_block: u32,
    block_count: u32,
    len: u8,
    pub equality: bool,
}

impl Strip {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..self.first_row as usize + self.len as usize
    }

    #[inline(always)]
    pub fn blocks(&self) -> Range<usize> {
        self.first_block as usize..self.first_block as usize + self.block_count as usize
    }
}

/// Where the problem keeps the 3 × 6 part of J that one strip has on one body.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub body: u32,
    pub strip: u32,
    first_entry: u32,
    len: u32,
}

impl Block {
    #[inline(always)]
    pub fn rows<'a>(&self, system: &'a BodySystem) -> BlockRows<'a> {
        let first = self.first_entry as usize;
        BlockRows::new(&system.entries()[first..first + self.len as usize])
    }
}

#[derive(Default)]
pub(super) struct Strips {
    pub strips: Vec<Strip>,
    pub blocks: Vec<Block>,
    pub body_count: usize,
}

impl Strips {
    /// Lists the equality groups, and the others too if `all`. Returns whether any strip has other
    /// bodies or another kind than before.
    pub fn load(&mut self, problem: &Problem, system: &BodySystem, all: bool) -> bool {
        let (mut strips, mut blocks, mut next_entry) = (0, 0, 0);
        let mut changed = self.body_count != system.masses().len();
        self.body_count = system.masses().len();
        for group in problem.groups() {
            let (rows, bodies) = (group.rows(), system.bodies(group));
            let (first_entry, count) = (next_entry, rows.len() as u32);
            next_entry += count * bodies.len() as u32;
            let equality = matches!(group.law(), Law::Equality);
            let mut offset = if all || equality { 0 } else { count };
            while offset < count {
                let (first_block, len) = (blocks as u32, (count - offset).min(3));
                let mut first_entry = first_entry + offset;
                for &body in bodies {
                    let block = slot(&mut self.blocks, blocks, &mut changed);
                    changed |= (block.body != body) | (block.strip != strips as u32);
                    *block = Block { body, strip: strips as u32, first_entry, len };
                    (blocks, first_entry) = (blocks + 1, first_entry + count);
                }
                let strip = slot(&mut self.strips, strips, &mut changed);
                changed |= strip.equality != equality;
                *strip = Strip {
                    first_row: rows.start as u32 + offset,
                    first_block,
                    block_count: bodies.len() as u32,
                    len: len as u8,
                    equality,
                };
                (strips, offset) = (strips + 1, offset + 3);
            }
        }
        changed |= (strips, blocks) != (self.strips.len(), self.blocks.len());
        self.strips.truncate(strips);
        self.blocks.truncate(blocks);
        changed
    }

    /// J v over one strip.
    #[inline(always)]
    pub fn times(
        &self,
        s: impl Simd,
        system: &BodySystem,
        strip: &Strip,
        velocities: &[[f64; 6]],
    ) -> Lanes {
        let mut sums = ZERO_TILE;
        for block in &self.blocks[strip.blocks()] {
            block.rows(system).add_terms(s, &velocities[block.body as usize], &mut sums);
        }
        s.column_sums(&sums)
    }

    /// Adds one strip's Jᵀ p to the wrenches.
    #[inline(always)]
    pub fn push(
        &self,
        s: impl Simd,
        system: &BodySystem,
        strip: &Strip,
        p: &Lanes,
        wrenches: &mut [Wrench],
    ) {
        for block in &self.blocks[strip.blocks()] {
            wrenches[block.body as usize].add(s, &block.rows(system).impulse(s, p));
        }
    }
}

/// An entry of a list that is being overwritten in order.
#[inline(always)]
fn slot<'a, T: Default>(list: &'a mut Vec<T>, index: usize, grew: &mut bool) -> &'a mut T {
    if index == list.len() {
        list.push(T::default());
        *grew = true;
    }
    &mut list[index]
}
