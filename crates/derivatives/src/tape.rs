//! A linear map as a list of elementary operations, which runs forward or in reverse.
//!
//! Every operation adds multiples of some neighbouring slots to another. A linear solve is written as the
//! operations of its elimination, so one list serves for Jacobians and for gradients.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};

/// The most columns that go through the tape together. Their sums fill twelve registers of AVX.
const WIDEST: usize = 48;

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
    pub fn jacobian(&self, outputs: &[Slot]) -> DMatrix<f64> {
        let inputs = self.inputs as usize;
        let mut entries = vec![0.0; outputs.len() * inputs];
        // A pass takes about as long for few columns as for half of the most, so they share evenly.
        match inputs.div_ceil(inputs.div_ceil(WIDEST).max(1)) {
            ..=16 => self.push_forward::<16>(outputs, &mut entries),
            17..=32 => self.push_forward::<32>(outputs, &mut entries),
            33..=40 => self.push_forward::<40>(outputs, &mut entries),
            _ => self.push_forward::<WIDEST>(outputs, &mut entries),
        }
        DMatrix::from_vec(outputs.len(), inputs, entries)
    }

    /// Writes that Jacobian by columns, `WIDTH` at a time.
    fn push_forward<const WIDTH: usize>(&self, outputs: &[Slot], entries: &mut [f64]) {
        let (rows, mut slots) = (outputs.len().max(1), Vec::new());
        for (first, columns) in (0..).step_by(WIDTH).zip(entries.chunks_mut(WIDTH * rows)) {
            slots.clear();
            slots.resize_with(self.size as usize, || Lanes([0.0; WIDTH]));
            pulp::Arch::new().dispatch(Forward { tape: self, first, slots: &mut slots });
            for (lane, column) in columns.chunks_mut(rows).enumerate() {
                slots[first + lane].0[lane] = 1.0;
                column.iter_mut().zip(outputs).for_each(|(x, &k)| *x = slots[k as usize].0[lane]);
            }
        }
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

/// One slot's entries in the columns that go together.
#[repr(align(64))]
struct Lanes<const WIDTH: usize>([f64; WIDTH]);

impl<const WIDTH: usize> Lanes<WIDTH> {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, factor: f64, other: &Self) {
        let (sums, terms) = (S::as_mut_simd_f64s(&mut self.0).0, S::as_simd_f64s(&other.0).0);
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), *term, *sum);
        }
    }
}

/// A run for the columns of the inputs from `first` on, in the processor's widest registers.
struct Forward<'a, const WIDTH: usize> {
    tape: &'a Tape,
    first: usize,
    slots: &'a mut [Lanes<WIDTH>],
}

impl<const WIDTH: usize> WithSimd for Forward<'_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { tape, first, slots }, mut start) = (self, 0);
        // An input touches only its own column.
        for &Seed { to, from, factor } in &tape.seeds {
            if let Some(entry) = slots[to as usize].0.get_mut((from as usize).wrapping_sub(first)) {
                *entry += factor;
            }
        }
        for &Operation { to, from, count } in &tape.operations {
            let (to, from) = (to as usize, from as usize);
            let factors = &tape.factors[start..][..count as usize];
            start += factors.len();
            if from < tape.inputs as usize {
                let lanes = slots[to].0.get_mut(from.saturating_sub(first)..).unwrap_or_default();
                let own = factors.get(first.saturating_sub(from)..).unwrap_or_default();
                lanes.iter_mut().zip(own).for_each(|(entry, factor)| *entry += factor);
                continue;
            }
            let mut sum = Lanes([0.0; WIDTH]);
            for (&factor, term) in factors.iter().zip(&slots[from..]).filter(|own| *own.0 != 0.0) {
                sum.add(simd, factor, term);
            }
            slots[to].add(simd, 1.0, &sum);
        }
    }
}
