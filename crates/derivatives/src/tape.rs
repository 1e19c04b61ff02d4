//! A linear map as a list of elementary operations, which runs forward or in reverse.
//!
//! Every operation adds multiples of some neighbouring slots to another. A linear solve is written as the
//! operations of its elimination, so one list serves for Jacobians and for gradients.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};

/// The columns that go through the tape together.
const WIDTH: usize = 24;

/// A place on the tape.
pub(crate) type Slot = u32;

/// It adds `count` slots, which start at `from`, with as many factors.
#[derive(Clone, Copy)]
struct Operation {
    to: Slot,
    from: Slot,
    count: u32,
}

#[derive(Default)]
pub(crate) struct Tape {
    operations: Vec<Operation>,
    /// Those of each operation in turn.
    factors: Vec<f64>,
    inputs: u32,
    size: u32,
}

impl Tape {
    /// Starts again, with the inputs in the first slots.
    pub fn clear(&mut self, inputs: usize) {
        self.operations.clear();
        self.factors.clear();
        (self.inputs, self.size) = (inputs as u32, inputs as u32);
    }

    /// The first of `count` new slots, which hold zero.
    pub fn allocate(&mut self, count: usize) -> Slot {
        self.size += count as u32;
        self.size - count as u32
    }

    #[inline(always)]
    pub fn add(&mut self, to: Slot, from: Slot, factor: f64) {
        if factor != 0.0 {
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
    pub fn jacobian(&self, outputs: &[Slot]) -> DMatrix<f64> {
        let (inputs, mut slots) = (self.inputs as usize, Vec::new());
        let mut entries = Vec::with_capacity(outputs.len() * inputs);
        for first in (0..inputs).step_by(WIDTH) {
            let count = WIDTH.min(inputs - first);
            slots.clear();
            slots.resize(self.size as usize, Lanes([0.0; WIDTH]));
            (0..count).for_each(|lane| slots[first + lane].0[lane] = 1.0);
            pulp::Arch::new().dispatch(Forward { tape: self, first, slots: &mut slots });
            for lane in 0..count {
                entries.extend(outputs.iter().map(|&k| slots[k as usize].0[lane]));
            }
        }
        DMatrix::from_vec(outputs.len(), inputs, entries)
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
    }
}

/// One slot's entries in the columns that go together.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; WIDTH]);

/// A run for the columns of the inputs from `first` on, in the processor's widest registers.
struct Forward<'a> {
    tape: &'a Tape,
    first: usize,
    slots: &'a mut [Lanes],
}

impl WithSimd for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { tape, first, slots }, mut start) = (self, 0);
        for &Operation { to, from, count } in &tape.operations {
            let (to, from) = (to as usize, from as usize);
            let factors = &tape.factors[start..][..count as usize];
            start += factors.len();
            if from < tape.inputs as usize {
                // An input touches only its own column.
                for input in from.max(first)..(from + factors.len()).min(first + WIDTH) {
                    slots[to].0[input - first] += factors[input - from];
                }
                continue;
            }
            let mut sum = slots[to];
            for (&factor, term) in factors.iter().zip(&slots[from..]) {
                let sums = S::as_mut_simd_f64s(&mut sum.0).0;
                for (sum, term) in sums.iter_mut().zip(S::as_simd_f64s(&term.0).0) {
                    *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), *term, *sum);
                }
            }
            slots[to] = sum;
        }
    }
}
