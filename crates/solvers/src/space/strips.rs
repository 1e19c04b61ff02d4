//! J of rigid bodies, cut into strips of up to three rows and laid out for vector instructions.

use std::ops::Range;

use linkwork_assembly::{BodyMass, BodySystem, Law, Problem};

use crate::linear::simd::{Lanes, Simd, Tile, ZERO};

/// Up to three consecutive rows of one group.
#[derive(Clone, Copy, Default)]
pub(super) struct Strip {
    pub group: u32,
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

/// The 3 × 6 part of J that one strip has on one body, stored both ways.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub columns: [Lanes; 6],
    pub rows: [[f64; 6]; 3],
    pub body: u32,
    pub strip: u32,
}

impl Block {
    #[inline(always)]
    fn set(&mut self, rows: &[[f64; 6]]) {
        let row = |index: usize| rows.get(index).unwrap_or(&[0.0; 6]);
        let (a, b, c) = (row(0), row(1), row(2));
        self.rows = [*a, *b, *c];
        for k in 0..6 {
            self.columns[k] = Lanes::new(a[k], b[k], c[k]);
        }
    }

    /// J v, summed in the same order as [`Problem::row_velocities`].
    #[inline(always)]
    pub fn times(&self, s: impl Simd, v: &[f64; 6]) -> Lanes {
        let c = &self.columns;
        let even = s.times(&[c[0], c[2], c[4]], [v[0], v[2], v[4]]);
        s.add(even, s.times(&[c[1], c[3], c[5]], [v[1], v[3], v[5]]))
    }

    /// total += Jᵀ p.
    #[inline(always)]
    pub fn add_impulse(&self, s: impl Simd, p: &Lanes, total: &mut Wrench) {
        let [a, b, c] = &self.rows;
        let head = [window::<0>(a), window::<0>(b), window::<0>(c)];
        let tail = [window::<2>(a), window::<2>(b), window::<2>(c)];
        total.0[0] = s.add(total.0[0], s.times(&head, [p[0], p[1], p[2]]));
        total.0[1] = s.add(total.0[1], s.times(&tail, [p[0], p[1], p[2]]));
    }

    /// The linear (0) or angular (1) half of J.
    #[inline(always)]
    pub fn half(&self, half: usize) -> Tile {
        [self.columns[3 * half], self.columns[3 * half + 1], self.columns[3 * half + 2]]
    }

    /// The transpose of [`half`](Self::half).
    #[inline(always)]
    pub fn half_transposed(&self, half: usize) -> Tile {
        let [a, b, c] = &self.rows;
        let at = 3 * half;
        [Lanes::load(&a[at..]), Lanes::load(&b[at..]), Lanes::load(&c[at..])]
    }

    /// The halves of J M⁻¹.
    #[inline(always)]
    pub fn response(&self, s: impl Simd, mass: &BodyMass) -> [Tile; 2] {
        let ([x, y, z], angular) = (mass.inverse_inertia.data.0, self.half(1));
        [
            s.scale_columns(&self.half(0), &Lanes([mass.inverse_mass; 4])),
            [s.times(&angular, x), s.times(&angular, y), s.times(&angular, z)],
        ]
    }

    /// J M⁻¹ Kᵀ, from the response of another block K on the same body.
    #[inline(always)]
    pub fn coupling(&self, s: impl Simd, response: &[Tile; 2]) -> Tile {
        let mut sum = s.outer(&self.half(0), &response[0]);
        s.add_tile(&mut sum, &s.outer(&self.half(1), &response[1]));
        sum
    }
}

#[inline(always)]
fn window<const AT: usize>(row: &[f64; 6]) -> Lanes {
    Lanes([row[AT], row[AT + 1], row[AT + 2], row[AT + 3]])
}

/// An impulse and angular impulse on a body, as entries 0..4 and 2..6.
#[derive(Clone, Copy, Default)]
pub(super) struct Wrench([Lanes; 2]);

impl Wrench {
    /// Returns the linear and angular parts, and leaves zero.
    #[inline(always)]
    pub fn take(&mut self) -> [Lanes; 2] {
        let [head, tail] = std::mem::take(self).0;
        [Lanes::new(head[0], head[1], head[2]), Lanes::new(tail[1], tail[2], tail[3])]
    }
}

#[derive(Default)]
pub(super) struct Strips {
    pub strips: Vec<Strip>,
    pub blocks: Vec<Block>,
    /// One a body, and zero between uses.
    pub wrenches: Vec<Wrench>,
}

impl Strips {
    /// Copies the equality groups, and the others too if `all`. Returns whether any strip has other
    /// bodies or another kind than before.
    #[inline(always)]
    pub fn load(&mut self, problem: &Problem, system: &BodySystem, all: bool) -> bool {
        let (mut strips, mut blocks) = (0, 0);
        let mut changed = self.wrenches.len() != system.masses().len();
        self.wrenches.resize(system.masses().len(), Wrench::default());
        for (index, group) in problem.groups().iter().enumerate() {
            let (rows, equality) = (group.rows(), matches!(group.law(), Law::Equality));
            let mut offset = if all || equality { 0 } else { rows.len() };
            while offset < rows.len() {
                let first_block = blocks as u32;
                for (body, entries) in system.blocks(group) {
                    let block = slot(&mut self.blocks, blocks, &mut changed);
                    changed |= (block.body, block.strip) != (body as u32, strips as u32);
                    (block.body, block.strip) = (body as u32, strips as u32);
                    block.set(&entries[offset..]);
                    blocks += 1;
                }
                let strip = slot(&mut self.strips, strips, &mut changed);
                changed |= strip.equality != equality;
                *strip = Strip {
                    group: index as u32,
                    first_row: (rows.start + offset) as u32,
                    first_block,
                    block_count: blocks as u32 - first_block,
                    len: (rows.len() - offset).min(3) as u8,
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
    pub fn times(&self, s: impl Simd, strip: &Strip, velocities: &[[f64; 6]]) -> Lanes {
        let mut sum = ZERO;
        for block in &self.blocks[strip.blocks()] {
            sum = s.add(sum, block.times(s, &velocities[block.body as usize]));
        }
        sum
    }

    /// Adds one strip's Jᵀ p to the wrenches.
    #[inline(always)]
    pub fn push(&mut self, s: impl Simd, strip: &Strip, p: &Lanes) {
        for block in &self.blocks[strip.blocks()] {
            block.add_impulse(s, p, &mut self.wrenches[block.body as usize]);
        }
    }

    /// Adds M⁻¹ times the wrenches to the velocities, and zeroes them.
    #[inline(always)]
    pub fn flush(&mut self, masses: &[BodyMass], velocities: &mut [[f64; 6]]) {
        for ((wrench, mass), v) in self.wrenches.iter_mut().zip(masses).zip(velocities) {
            let ([force, torque], [x, y, z]) = (wrench.take(), &mass.inverse_inertia.data.0);
            for k in 0..3 {
                v[k] += mass.inverse_mass * force[k];
                v[3 + k] += x[k] * torque[0] + y[k] * torque[1] + z[k] * torque[2];
            }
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
