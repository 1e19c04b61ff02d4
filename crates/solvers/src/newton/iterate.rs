//! The state of a nonsmooth Newton iteration, in any [`Space`].

use linkwork_assembly::{Group, Problem, Solution, with_row_count};

use super::call::Call;
use super::laws::Laws;
use crate::error::SolveError;
use crate::space::{Point, Space};

#[derive(Default)]
pub(super) struct Iterate {
    pub laws: Laws,
    pub point: Point,
    /// Whether the space holds the factors of the laws' last linearisation.
    pub factored: bool,
    /// The point with the least residual so far.
    pub best: Point,
    pub best_residual: f64,
    pub step: Point,
    pub rhs: Vec<f64>,
}

impl Iterate {
    /// Sets the point's impulses and row velocities to those of some groups.
    pub fn load<'a>(
        &mut self,
        problem: &Problem,
        groups: impl Iterator<Item = &'a Group>,
        solution: &Solution,
    ) {
        self.point.p.clear();
        self.point.u.clear();
        for group in groups {
            with_row_count!(group.rows().len(), |N| {
                self.point.p.extend_from_slice(&solution.impulses[group.rows().start..][..N]);
                self.point.u.extend_from_slice(&problem.row_velocities(group, solution)[..N]);
            });
        }
    }

    /// Makes the point the best one so far, and sizes the step.
    pub fn begin(&mut self) {
        self.best.copy_from(&self.point);
        self.step.zero_like(&self.point);
        self.rhs.resize(self.point.p.len(), 0.0);
    }

    pub fn factor(&mut self, space: &mut dyn Space, call: &mut Call) -> Result<(), SolveError> {
        self.factored = false;
        call.record_factorization(space.factor(&self.laws.gains)?);
        self.factored = true;
        Ok(())
    }

    /// Measures the point after a step, and keeps it if it is the best.
    pub fn assess(&mut self, call: &mut Call) -> f64 {
        let residual = self.laws.residual(&self.point);
        call.record(self.rhs.len(), residual);
        if call.improves_on(self.best_residual, residual) {
            self.best_residual = residual;
            self.best.copy_from(&self.point);
        }
        residual
    }
}
