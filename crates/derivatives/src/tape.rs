//! A linear map as a list of elementary operations, which runs forward or in reverse.
//!
//! Every operation adds a multiple of one slot to another. A linear solve is written as the
//! operations of its elimination, so one list serves for Jacobians and for gradients.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};

/// The columns that go through the tape together.
const WIDTH: usize = 16;
/// A diagonal entry serves as the pivot while it is this share of the largest in its column.
const THRESHOLD: f64 = 1e-3;

/// A place on the tape.
pub(crate) type Slot = u32;

#[derive(Clone, Copy)]
struct Operation {
    to: Slot,
    from: Slot,
    factor: f64,
}

#[derive(Default)]
pub(crate) struct Tape {
    operations: Vec<Operation>,
    /// Those that read an input, by the [`WIDTH`] inputs that go together. Each touches one column.
    seeds: Vec<Vec<Operation>>,
    inputs: u32,
    size: u32,
}

impl Tape {
    /// Starts again, with the inputs in the first slots.
    pub fn clear(&mut self, inputs: usize) {
        self.operations.clear();
        self.seeds.resize(inputs.div_ceil(WIDTH), Vec::new());
        self.seeds.iter_mut().for_each(Vec::clear);
        (self.inputs, self.size) = (inputs as u32, inputs as u32);
    }

    /// The first of `count` new slots, which hold zero.
    pub fn allocate(&mut self, count: usize) -> Slot {
        self.size += count as u32;
        self.size - count as u32
    }

    /// Adds to a slot that nothing has read yet.
    #[inline(always)]
    pub fn add(&mut self, to: Slot, from: Slot, factor: f64) {
        if factor != 0.0 {
            let list = match from < self.inputs {
                true => &mut self.seeds[from as usize / WIDTH],
                false => &mut self.operations,
            };
            list.push(Operation { to, from, factor });
        }
    }

    /// The derivatives of some slots, by rows, with respect to the inputs.
    pub fn jacobian(&self, outputs: &[Slot]) -> DMatrix<f64> {
        let (inputs, mut slots) =
            (self.inputs as usize, vec![Lanes::default(); self.size as usize]);
        let (rows, mut entries) = (outputs.len(), vec![0.0; outputs.len() * inputs]);
        for (first, seeds) in (0..inputs).step_by(WIDTH).zip(&self.seeds) {
            let count = WIDTH.min(inputs - first);
            slots.fill(Lanes::default());
            (0..count).for_each(|lane| slots[first + lane].0[lane] = 1.0);
            seeds
                .iter()
                .for_each(|own| slots[own.to as usize].0[own.from as usize % WIDTH] += own.factor);
            pulp::Arch::new().dispatch(Forward(&self.operations, &mut slots));
            for (row, &k) in outputs.iter().enumerate() {
                for (lane, entry) in slots[k as usize].0[..count].iter().enumerate() {
                    entries[(first + lane) * rows + row] = *entry;
                }
            }
        }
        DMatrix::from_vec(rows, inputs, entries)
    }

    /// Turns the gradient by some slots into that by the inputs, which come first in `slots`.
    pub fn pull_back(&self, outputs: &[Slot], gradient: &[f64], slots: &mut Vec<f64>) {
        slots.clear();
        slots.resize(self.size as usize, 0.0);
        outputs.iter().zip(gradient).for_each(|(&k, x)| slots[k as usize] += x);
        let mut undo =
            |own: &Operation| slots[own.from as usize] += own.factor * slots[own.to as usize];
        self.operations.iter().rev().for_each(&mut undo);
        self.seeds.iter().flatten().for_each(undo);
    }
}

/// One slot's entries in the columns that go together.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; WIDTH]);

/// A run of operations, in the processor's widest registers.
struct Forward<'a>(&'a [Operation], &'a mut [Lanes]);

impl WithSimd for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(operations, slots) = self;
        let Some(mut to) = operations.first().map(|first| first.to) else { return };
        let mut sum = slots[to as usize];
        for operation in operations {
            if operation.to != to {
                slots[to as usize] = sum;
                (to, sum) = (operation.to, slots[operation.to as usize]);
            }
            let (factor, from) =
                (simd.splat_f64s(operation.factor), &slots[operation.from as usize]);
            let (sums, terms) = (S::as_mut_simd_f64s(&mut sum.0).0, S::as_simd_f64s(&from.0).0);
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = simd.mul_add_e_f64s(factor, *term, *sum);
            }
        }
        slots[to as usize] = sum;
    }
}

/// A square system of linear equations between slots, each of the form Σ factor · slot = 0.
#[derive(Default)]
pub(crate) struct Equations {
    /// The factors of the unknowns, by rows.
    matrix: Vec<f64>,
    size: usize,
    first: Slot,
    /// For each equation, the slot that sums its known terms.
    sums: Vec<Slot>,
    /// The rows that have an entry in the column that is being eliminated.
    filled: Vec<usize>,
}

impl Equations {
    /// Starts `size` equations in as many new slots, and returns the first of those.
    pub fn start(&mut self, tape: &mut Tape, size: usize) -> Slot {
        let sums = tape.allocate(size);
        self.sums.clear();
        self.sums.extend(sums..sums + size as u32);
        self.matrix.clear();
        self.matrix.resize(size * size, 0.0);
        (self.size, self.first) = (size, tape.allocate(size));
        self.first
    }

    #[inline(always)]
    pub fn add(&mut self, tape: &mut Tape, equation: usize, slot: Slot, factor: f64) {
        match slot.wrapping_sub(self.first) as usize {
            unknown if unknown < self.size => self.matrix[equation * self.size + unknown] += factor,
            _ => tape.add(self.sums[equation], slot, factor),
        }
    }

    /// Writes the solution onto the tape, unless the matrix is singular.
    ///
    /// It eliminates from the last unknown to the first, and skips zeros. So a tree whose leaves come
    /// last causes no fill, which a dense factorisation from a library could not exploit.
    pub fn solve(&mut self, tape: &mut Tape) -> Option<()> {
        pulp::Arch::new().dispatch(&mut *self)?;
        let rows = || self.matrix.chunks(self.size.max(1)).enumerate();
        for (k, row) in rows().rev() {
            for (&sum, &factor) in self.sums[k + 1..].iter().zip(&row[k + 1..]) {
                tape.add(self.sums[k], sum, factor);
            }
        }
        for (k, row) in rows() {
            let (unknown, scale) = (self.first + k as u32, -1.0 / row[k]);
            tape.add(unknown, self.sums[k], scale);
            for (slot, entry) in (self.first..).zip(&row[..k]) {
                tape.add(unknown, slot, scale * entry);
            }
        }
        Some(())
    }

    /// Clears a column above the diagonal, and leaves the multiples of its row there.
    #[inline(always)]
    fn eliminate(&mut self, k: usize) -> Option<()> {
        let Self { matrix, size, sums, filled, .. } = self;
        let (size, (above, rest)) = (*size, matrix.split_at_mut(k * *size));
        let (pivot_row, mut count) = (&mut rest[..size], 0);
        filled.resize(size, 0);
        for index in 0..k {
            filled[count] = index;
            count += usize::from(above[index * size + k] != 0.0);
        }
        let (mut best, mut largest) = (0, 0.0);
        for &index in &filled[..count] {
            if above[index * size + k].abs() > largest {
                (best, largest) = (index, above[index * size + k].abs());
            }
        }
        if pivot_row[k].abs() < THRESHOLD * largest {
            pivot_row.swap_with_slice(&mut above[best * size..][..size]);
            sums.swap(best, k);
        }
        let scale = Some(-1.0 / pivot_row[k]).filter(|scale| scale.is_finite())?;
        for &index in &filled[..count] {
            let (row, rest) = above[index * size..].split_at_mut(k);
            rest[0] *= scale;
            let factor = rest[0];
            for (x, y) in row.iter_mut().zip(&pivot_row[..k]) {
                *x += factor * y;
            }
        }
        Some(())
    }
}

/// The elimination, in the processor's widest registers.
impl WithSimd for &mut Equations {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Option<()> {
        for k in (0..self.size).rev() {
            self.eliminate(k)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solve_gives_the_inverse_both_ways_even_with_a_zero_diagonal() {
        let (size, mut random) = (21, fastrand::Rng::with_seed(1));
        let mut entry = |i, j| if i == j || random.bool() { 0.0 } else { random.f64() - 0.5 };
        let matrix = DMatrix::from_fn(size, size, &mut entry);
        let (mut tape, mut equations) = (Tape::default(), Equations::default());
        tape.clear(size);
        let first = equations.start(&mut tape, size);
        for i in 0..size {
            equations.add(&mut tape, i, i as u32, -1.0);
            (0..size).for_each(|j| equations.add(&mut tape, i, first + j as u32, matrix[(i, j)]));
        }
        equations.solve(&mut tape).unwrap();
        let (outputs, inverse) = (Vec::from_iter(first..first + 21), matrix.try_inverse().unwrap());
        assert!((tape.jacobian(&outputs) - &inverse).amax() < 1e-9);
        let mut slots = Vec::new();
        tape.pull_back(&outputs[3..], &[1.0], &mut slots);
        assert!((0..size).all(|j| (slots[j] - inverse[(3, j)]).abs() < 1e-9));
    }
}
