//! A linear map as a list of elementary operations, which runs forward or in reverse.
//!
//! Every operation adds multiples of some neighbouring slots to another. A linear solve is written as the
//! operations of its elimination, so one list serves for Jacobians and for gradients.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};

/// The columns in a line of the cache.
const LINE: usize = 8;
/// The most lines that go through the tape together. Their sums fill twelve registers of AVX.
const MOST_LINES: usize = 6;

/// A place on the tape.
pub(crate) type Slot = u32;

/// It adds `count` slots, which start at `from`, with as many factors.
#[derive(Clone, Copy)]
struct Operation {
    to: Slot,
    from: Slot,
    count: u32,
}

/// A multiple of one input, added to a slot.
#[derive(Clone, Copy)]
struct Seed {
    to: Slot,
    from: Slot,
    factor: f64,
}

#[derive(Default)]
pub(crate) struct Tape {
    /// They come before the operations.
    seeds: Vec<Seed>,
    operations: Vec<Operation>,
    /// Those of each operation in turn.
    factors: Vec<f64>,
    inputs: u32,
    size: u32,
    /// The memory of a forward run.
    lines: Vec<Line>,
}

impl Tape {
    /// Starts again, with the inputs in the first slots.
    pub fn clear(&mut self, inputs: usize) {
        self.seeds.clear();
        self.operations.clear();
        self.factors.clear();
        (self.inputs, self.size) = (inputs as u32, inputs as u32);
    }

    /// The first of `count` new slots, which hold zero.
    pub fn allocate(&mut self, count: usize) -> Slot {
        self.size += count as u32;
        self.size - count as u32
    }

    /// An input may only be added to a slot that nothing has read yet.
    #[inline(always)]
    pub fn add(&mut self, to: Slot, from: Slot, factor: f64) {
        if factor != 0.0 && from < self.inputs {
            self.seeds.push(Seed { to, from, factor });
        } else if factor != 0.0 {
            self.operations.push(Operation { to, from, count: 1 });
            self.factors.push(factor);
        }
    }

    /// Adds the slots that start at `from`, with these factors. Either all of them are inputs, or none is.
    #[inline(always)]
    pub fn add_all(&mut self, to: Slot, from: Slot, factors: &[f64]) {
        // The test of the bits takes one branch, and that of the number two.
        let is_used = |own: &f64| own.to_bits() << 1 != 0;
        let Some(last) = factors.iter().rposition(is_used) else { return };
        let first = factors.iter().position(is_used).unwrap_or(last);
        let (from, count) = (from + first as u32, (last + 1 - first) as u32);
        self.operations.push(Operation { to, from, count });
        self.factors.extend_from_slice(&factors[first..=last]);
    }

    /// The derivatives of some slots, by rows, with respect to the inputs.
    pub fn jacobian(&mut self, outputs: &[Slot]) -> DMatrix<f64> {
        let (inputs, lines) = (self.inputs as usize, (self.inputs as usize).div_ceil(LINE));
        let mut entries = Vec::with_capacity(outputs.len() * inputs);
        // A narrow pass waits on its own sums, so the passes are few and share the columns evenly.
        match lines.div_ceil(lines.div_ceil(MOST_LINES).max(1)) {
            ..=2 => self.push_forward::<2>(outputs, &mut entries),
            3..=4 => self.push_forward::<4>(outputs, &mut entries),
            5 => self.push_forward::<5>(outputs, &mut entries),
            _ => self.push_forward::<MOST_LINES>(outputs, &mut entries),
        }
        DMatrix::from_vec(outputs.len(), inputs, entries)
    }

    /// Appends that Jacobian by columns, `N` lines of them at a time.
    fn push_forward<const N: usize>(&mut self, outputs: &[Slot], entries: &mut Vec<f64>) {
        let (inputs, mut lines) = (self.inputs as usize, std::mem::take(&mut self.lines));
        lines.resize(self.size as usize * N, ZERO);
        let slots = lines.as_chunks_mut::<N>().0;
        for first in (0..inputs).step_by(N * LINE) {
            slots[inputs..].as_flattened_mut().fill(ZERO);
            pulp::Arch::new().dispatch(Forward { tape: self, first, slots });
            for (column, input) in (first..inputs).take(N * LINE).enumerate() {
                entries.extend(outputs.iter().map(|&k| match k as usize {
                    k if k < inputs => f64::from(k == input),
                    k => slots[k][column / LINE].0[column % LINE],
                }));
            }
        }
        self.lines = lines;
    }

    /// Turns the gradient by some slots into that by the inputs, which come first in `slots`.
    pub fn pull_back(&self, outputs: &[Slot], gradient: &[f64], slots: &mut Vec<f64>) {
        slots.clear();
        slots.resize(self.size as usize, 0.0);
        outputs.iter().zip(gradient).for_each(|(&k, x)| slots[k as usize] += x);
        let mut factors = &self.factors[..];
        for &Operation { to, from, count } in self.operations.iter().rev() {
            let (earlier, own) = factors.split_at(factors.len() - count as usize);
            let slope = slots[to as usize];
            slots[from as usize..].iter_mut().zip(own).for_each(|(sum, x)| *sum += slope * x);
            factors = earlier;
        }
        for &Seed { to, from, factor } in &self.seeds {
            slots[from as usize] += factor * slots[to as usize];
        }
    }
}

/// One slot's entries in some neighbouring columns.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f64; LINE]);

const ZERO: Line = Line([0.0; LINE]);

#[inline(always)]
fn add_lines<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [Line; N],
    factor: f64,
    terms: &[Line; N],
) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        let (sums, terms) = (S::as_mut_simd_f64s(&mut sums.0).0, S::as_simd_f64s(&terms.0).0);
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), *term, *sum);
        }
    }
}

/// A run for the columns of the inputs from `first` on, in the processor's widest registers. An input
/// touches only its own column, so its slot is never read.
struct Forward<'a, const N: usize> {
    tape: &'a Tape,
    first: usize,
    slots: &'a mut [[Line; N]],
}

impl<const N: usize> WithSimd for Forward<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { tape, first, slots }, mut start) = (self, 0);
        for &Seed { to, from, factor } in &tape.seeds {
            let column = (from as usize).wrapping_sub(first);
            if let Some(line) = slots[to as usize].get_mut(column / LINE) {
                line.0[column % LINE] += factor;
            }
        }
        for &Operation { to, from, count } in &tape.operations {
            let (to, from) = (to as usize, from as usize);
            let factors = &tape.factors[start..][..count as usize];
            start += factors.len();
            if from < tape.inputs as usize {
                let own = factors.get(first.saturating_sub(from)..).unwrap_or_default();
                for (column, factor) in (from.saturating_sub(first)..N * LINE).zip(own) {
                    slots[to][column / LINE].0[column % LINE] += factor;
                }
                continue;
            }
            let mut sum = [ZERO; N];
            for (&factor, term) in factors.iter().zip(&slots[from..]).filter(|own| *own.0 != 0.0) {
                add_lines(simd, &mut sum, factor, term);
            }
            add_lines(simd, &mut slots[to], 1.0, &sum);
        }
    }
}
