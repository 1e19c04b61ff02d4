//! A change of the given position that opens linear couplings.
//!
//! The step first closes them by the least displacement, and leaves the bodies' velocities as they were
//! given. The closed form takes those at the closed position. What it misses lies along one direction for
//! each coupling, so only those few are differenced.

use linkwork_integration::trace::Phase;
use nalgebra::DMatrix;

use crate::equations::balance::{Offsets, Subject};
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Outputs, Term};
use crate::tape::{Slot, Tape};

/// The largest change of a position, m or rad.
const NUDGE: f64 = 1e-5;
/// A coupling whose pivot is below this share of its own inverse mass repeats the others.
const REDUNDANT: f64 = 1e-8;

/// Both have a column for each coupling.
pub(crate) struct Openings {
    /// Jᵀ, and M⁻¹ Jᵀ (J M⁻¹ Jᵀ)⁻¹: the least displacement that opens that coupling by one.
    rows: DMatrix<f64>,
    directions: DMatrix<f64>,
}

impl Openings {
    pub(super) fn new(mass: DMatrix<f64>, rows: DMatrix<f64>) -> Option<Self> {
        let responses = mass.cholesky()?.solve(&rows);
        let inverse_mass = rows.tr_mul(&responses);
        let (diagonal, factors) = (inverse_mass.diagonal(), inverse_mass.cholesky()?);
        let is_new = |k: usize| factors.l_dirty()[(k, k)].powi(2) > REDUNDANT * diagonal[k];
        let directions = factors.solve(&responses.transpose()).transpose();
        (0..diagonal.len()).all(is_new).then_some(Self { rows, directions })
    }

    /// Each coupling's freedoms, with their coefficients.
    fn terms(&self, row: usize) -> impl Iterator<Item = (u32, f64)> {
        (0..self.rows.nrows())
            .map(move |j| (j as u32, self.rows[(j, row)]))
            .filter(|own| own.1 != 0.0)
    }

    /// Writes the closed position from the given one, which is in the first slots. Returns its first slot.
    pub fn close(&self, tape: &mut Tape) -> Slot {
        let start = tape.allocate(self.rows.nrows());
        for (j, entries) in (0..).zip(self.directions.row_iter()) {
            tape.add(start + j, j, 1.0);
            for (row, entry) in entries.iter().enumerate() {
                self.terms(row).for_each(|(given, c)| tape.add(start + j, given, -entry * c));
            }
        }
        start
    }

    /// Adds the slopes of a phase's outputs by the given position.
    pub fn expand(
        &self,
        subject: &mut Subject,
        solution: &Solution,
        (phase, impulses): (Phase, &Outputs<f64>),
        out: &mut Expansion,
    ) {
        for (row, direction) in self.directions.column_iter().enumerate() {
            let nudge = NUDGE / direction.amax();
            let [ahead, behind] = [nudge, -nudge].map(|scale| {
                let mut offsets = Offsets::default();
                offsets[Block::Given as usize].extend(direction.iter().map(|own| scale * own));
                subject.evaluate(solution, phase, impulses, &offsets).items
            });
            let sides = out.terms.items.iter_mut().zip(ahead.iter().zip(&behind));
            for (terms, (a, b)) in sides.filter(|own| own.1.0 != own.1.1) {
                let term = |(index, c)| Term {
                    block: Block::Given,
                    index,
                    factor: c * (a - b) / (2.0 * nudge),
                };
                terms.extend(self.terms(row).map(term));
            }
        }
    }
}
