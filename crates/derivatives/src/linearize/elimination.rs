//! Solving linear equations onto the tape.

use pulp::{Simd, WithSimd};

use crate::tape::{Slot, Tape};

/// A diagonal entry serves as the pivot while it is this share of the largest in its column.
const THRESHOLD: f64 = 1e-3;
/// The entries of a row that are eliminated together, or skipped if all are zero.
const RUN: usize = 4;

/// A square system of linear equations between slots, each of the form Σ factor · slot = 0.
#[derive(Default)]
pub(super) struct Equations {
    /// The factors of the unknowns, by rows that are padded to whole runs.
    matrix: Vec<f64>,
    size: usize,
    stride: usize,
    first: Slot,
    /// For each equation, the slot that sums its known terms, and −1 over its pivot.
    sums: Vec<Slot>,
    scales: Vec<f64>,
    /// The rows that have an entry in the column that is being eliminated, with that entry.
    filled: Vec<(usize, f64)>,
}

impl Equations {
    /// Starts `size` equations in as many new slots, and returns the first of those.
    pub fn start(&mut self, tape: &mut Tape, size: usize) -> Slot {
        let sums = tape.allocate(size);
        (self.size, self.stride) = (size, size.next_multiple_of(RUN));
        self.sums.clear();
        self.sums.extend(sums..sums + size as u32);
        self.scales.resize(size, 0.0);
        self.filled.resize(size, (0, 0.0));
        self.matrix.clear();
        self.matrix.resize(size * self.stride, 0.0);
        self.first = tape.allocate(size);
        self.first
    }

    #[inline(always)]
    pub fn add(&mut self, tape: &mut Tape, equation: usize, slot: Slot, factor: f64) {
        match slot.wrapping_sub(self.first) as usize {
            k if k < self.size => self.matrix[equation * self.stride + k] += factor,
            _ => tape.add(self.sums[equation], slot, factor),
        }
    }

    /// Adds the slots that start at `first`. Either all of them are unknown, or none is.
    #[inline(always)]
    pub fn add_all(&mut self, tape: &mut Tape, equation: usize, first: Slot, factors: &[f64]) {
        match first.wrapping_sub(self.first) as usize {
            k if k < self.size => {
                let row = &mut self.matrix[equation * self.stride + k..];
                row.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += factor);
            }
            _ => tape.add_all(self.sums[equation], first, factors),
        }
    }

    /// Writes the solution onto the tape, unless the matrix is singular.
    ///
    /// It eliminates from the last unknown to the first, and skips zeros. So a tree whose leaves come
    /// last causes no fill, which a dense factorisation from a library could not exploit.
    pub fn solve(&mut self, tape: &mut Tape) -> Option<()> {
        pulp::Arch::new().dispatch(&mut *self)?;
        let (first, row) = (self.first, |k: usize| &self.matrix[k * self.stride..][..self.size]);
        for k in (0..self.size).rev() {
            let unknown = first + k as u32;
            tape.add(unknown, self.sums[k], self.scales[k]);
            tape.add_all(unknown, unknown + 1, &row(k)[k + 1..]);
        }
        (0..self.size).for_each(|k| tape.add_all(first + k as u32, first, &row(k)[..k]));
        Some(())
    }

    /// Scales a pivot's row to −1, and adds its entries before the pivot to the rows above it. Those keep
    /// their entries in its column, which are the multiples that they took.
    #[inline(always)]
    fn eliminate(&mut self, k: usize) -> Option<()> {
        let Self { matrix, stride, sums, scales, filled, .. } = self;
        let (stride, (above, rest)) = (*stride, matrix.split_at_mut(k * *stride));
        let (pivot_row, mut count) = (&mut rest[..stride], 0);
        for index in 0..k {
            filled[count] = (index, above[index * stride + k]);
            count += usize::from(filled[count].1 != 0.0);
        }
        let filled = &mut filled[..count];
        if filled.iter().any(|own| THRESHOLD * own.1.abs() > pivot_row[k].abs()) {
            let best = filled.iter_mut().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            best.1 = pivot_row[k];
            pivot_row.swap_with_slice(&mut above[best.0 * stride..][..stride]);
            sums.swap(best.0, k);
        }
        let scale = Some(-1.0 / pivot_row[k]).filter(|scale| scale.is_finite())?;
        scales[k] = scale;
        let above = above.as_chunks_mut::<RUN>().0;
        for (place, run) in pivot_row.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            *run = run.map(|entry| entry * scale);
            if place * RUN >= k || run.iter().fold(true, |all, entry| all & (*entry == 0.0)) {
                continue;
            }
            let before: [f64; RUN] =
                std::array::from_fn(|i| if place * RUN + i < k { run[i] } else { 0.0 });
            for &(index, factor) in &*filled {
                let own = &mut above[index * (stride / RUN) + place];
                *own = std::array::from_fn(|i| own[i] + factor * before[i]);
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
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn a_solve_gives_the_inverse_both_ways_even_with_a_zero_diagonal() {
        let (size, mut random) = (29, fastrand::Rng::with_seed(1));
        let mut entry = |i, j| if i == j || random.bool() { 0.0 } else { random.f64() - 0.5 };
        let [matrix, known] = [(); 2].map(|()| DMatrix::from_fn(size, size, &mut entry));
        let (mut tape, mut equations) = (Tape::default(), Equations::default());
        tape.clear(size);
        let first = equations.start(&mut tape, size);
        for i in 0..size {
            equations.add_all(&mut tape, i, 0, known.row(i).transpose().as_slice());
            (0..size).for_each(|j| equations.add(&mut tape, i, first + j as u32, matrix[(i, j)]));
        }
        equations.solve(&mut tape).unwrap();
        let outputs = Vec::from_iter(first..first + size as u32);
        let expected = -matrix.try_inverse().unwrap() * known;
        assert!((tape.jacobian(&outputs) - &expected).amax() < 1e-9);
        let mut slots = Vec::new();
        tape.pull_back(&outputs[3..], &[1.0], &mut slots);
        assert!((0..size).all(|j| (slots[j] - expected[(3, j)]).abs() < 1e-9));
    }
}
