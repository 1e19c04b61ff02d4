//! A linear map as a list of elementary operations, which runs forward or in reverse.
//!
//! Every operation adds a multiple of one slot to another. A linear solve is written as the
//! operations of its elimination, so one list serves for Jacobians and for gradients.

use nalgebra::DMatrix;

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
    size: u32,
}

impl Tape {
    /// Starts again, with the inputs in the first slots.
    pub fn clear(&mut self, inputs: usize) {
        self.operations.clear();
        self.size = inputs as u32;
    }

    /// The first of `count` new slots, which hold zero.
    pub fn allocate(&mut self, count: usize) -> Slot {
        self.size += count as u32;
        self.size - count as u32
    }

    #[inline]
    pub fn add(&mut self, to: Slot, from: Slot, factor: f64) {
        if factor != 0.0 {
            self.operations.push(Operation { to, from, factor });
        }
    }

    /// The derivatives of some slots, by rows, with respect to the first `inputs` slots.
    pub fn jacobian(&self, outputs: &[Slot], inputs: usize) -> DMatrix<f64> {
        let mut jacobian = DMatrix::zeros(outputs.len(), inputs);
        let mut slots = vec![[0.0; WIDTH]; self.size as usize];
        for first in (0..inputs).step_by(WIDTH) {
            let count = WIDTH.min(inputs - first);
            slots.fill([0.0; WIDTH]);
            (0..count).for_each(|lane| slots[first + lane][lane] = 1.0);
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || self.run_forward(&mut slots),
            );
            for (lane, mut column) in
                jacobian.columns_mut(first, count).column_iter_mut().enumerate()
            {
                column.iter_mut().zip(outputs).for_each(|(x, &k)| *x = slots[k as usize][lane]);
            }
        }
        jacobian
    }

    #[inline(always)]
    fn run_forward(&self, slots: &mut [[f64; WIDTH]]) {
        let Some(mut to) = self.operations.first().map(|first| first.to) else { return };
        let mut sum = slots[to as usize];
        for operation in &self.operations {
            if operation.to != to {
                slots[to as usize] = sum;
                (to, sum) = (operation.to, slots[operation.to as usize]);
            }
            let from = &slots[operation.from as usize];
            for lane in 0..WIDTH {
                sum[lane] += operation.factor * from[lane];
            }
        }
        slots[to as usize] = sum;
    }

    /// Turns the gradient by some slots into that by the inputs, which come first in `slots`.
    pub fn pull_back(&self, outputs: &[Slot], gradient: &[f64], slots: &mut Vec<f64>) {
        slots.clear();
        slots.resize(self.size as usize, 0.0);
        outputs.iter().zip(gradient).for_each(|(&k, x)| slots[k as usize] += x);
        for operation in self.operations.iter().rev() {
            slots[operation.from as usize] += operation.factor * slots[operation.to as usize];
        }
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

    #[inline]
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
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || (0..self.size).rev().try_for_each(|k| self.eliminate(tape, k)),
        )?;
        for (k, row) in self.matrix.chunks(self.size.max(1)).enumerate() {
            let (unknown, scale) = (self.first + k as u32, -1.0 / row[k]);
            tape.add(unknown, self.sums[k], scale);
            for (slot, entry) in (self.first..).zip(&row[..k]) {
                tape.add(unknown, slot, scale * entry);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn eliminate(&mut self, tape: &mut Tape, k: usize) -> Option<()> {
        let size = self.size;
        let (above, rest) = self.matrix.split_at_mut(k * size);
        let (pivot_row, mut best, mut largest) = (&mut rest[..size], 0, 0.0);
        for (index, row) in above.chunks_exact(size).enumerate() {
            if row[k].abs() > largest {
                (best, largest) = (index, row[k].abs());
            }
        }
        if pivot_row[k].abs() < THRESHOLD * largest {
            pivot_row.swap_with_slice(&mut above[best * size..][..size]);
            self.sums.swap(best, k);
        }
        let scale = Some(-1.0 / pivot_row[k]).filter(|scale| scale.is_finite())?;
        for (row, &sum) in above.chunks_exact_mut(size).zip(&self.sums) {
            if row[k] != 0.0 {
                let factor = scale * row[k];
                row[..k].iter_mut().zip(&pivot_row[..k]).for_each(|(x, y)| *x += factor * y);
                tape.add(sum, self.sums[k], factor);
            }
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
        assert!((tape.jacobian(&outputs, size) - &inverse).amax() < 1e-9);
        let mut slots = Vec::new();
        tape.pull_back(&outputs[3..], &[1.0], &mut slots);
        assert!((0..size).all(|j| (slots[j] - inverse[(3, j)]).abs() < 1e-9));
    }
}
