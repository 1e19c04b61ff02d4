//! The impulses of a traced step, by phase and row.

use std::ops::Range;

use linkwork_integration::trace::{Phase, Row, Trace};

use super::mechanism::Mechanism;

const PHASES: usize = Phase::Projection as usize + 1;

pub(super) struct Impulses {
    sums: Vec<f64>,
    /// Where a phase's actuators, locked rows and contacts start after its coordinates, and where it ends.
    firsts: [usize; 4],
}

impl Impulses {
    pub fn new(trace: &Trace, mechanism: &Mechanism) -> Self {
        let actuators = 6 * mechanism.coordinates.len();
        let locked = actuators + 2 * mechanism.model.actuators().len();
        let contacts = locked + mechanism.units.len();
        let end = contacts + 6 * trace.contacts.len();
        let mut all =
            Self { sums: vec![0.0; PHASES * end], firsts: [actuators, locked, contacts, end] };
        for (phase, row, own) in &trace.impulses {
            let place = all.place(*phase, *row);
            all.sums[place].iter_mut().zip(own).for_each(|(sum, part)| *sum += part);
        }
        all
    }

    #[inline]
    pub fn of(&self, phase: Phase, row: Row) -> &[f64] {
        &self.sums[self.place(phase, row)]
    }

    #[inline]
    fn place(&self, phase: Phase, row: Row) -> Range<usize> {
        let [actuators, locked, contacts, end] = self.firsts;
        let (first, stride, index, count) = match row {
            Row::Passive(k) => (0, 6, k, 1),
            Row::Effort(k) => (1, 6, k, 1),
            Row::Drive(k) => (2, 6, k, 1),
            Row::Friction(k) => (3, 6, k, 1),
            Row::LowerStop(k) => (4, 6, k, 1),
            Row::UpperStop(k) => (5, 6, k, 1),
            Row::Actuator(k) => (actuators, 2, k, 1),
            Row::Activation(k) => (actuators + 1, 2, k, 1),
            Row::Locked(k) => (locked, 1, k, 1),
            Row::Contact(k) => (contacts, 6, k, 6),
        };
        let start = phase as usize * end + first + stride * index as usize;
        start..start + count
    }
}
