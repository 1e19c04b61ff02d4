//! What the iterative solvers share: the check of a warm start, and the best iterate so far.

use linkwork_assembly::{Problem, Residual, Solution};

use crate::SolveError;

/// Checks that a solution has this problem's sizes.
pub(crate) fn expect_fit(problem: &Problem, solution: &Solution) -> Result<(), SolveError> {
    let found = (solution.impulses.len(), solution.velocities.len());
    let needed = (problem.row_count(), problem.free_velocities().len());
    if found == needed {
        return Ok(());
    }
    Err(SolveError::Usage(format!(
        "the warm start has {} impulses and {} velocities, but the problem needs {} and {}",
        found.0, found.1, needed.0, needed.1
    )))
}

/// The error of a workspace that is given a problem other than the one it prepared.
pub(crate) fn not_prepared() -> SolveError {
    SolveError::Usage("this is not the problem that the workspace last prepared".into())
}

/// The iterate with the least residual so far.
#[derive(Debug, Default)]
pub(crate) struct Best {
    solution: Solution,
    residual: Residual,
}

impl Best {
    pub(crate) fn reset(&mut self, solution: &Solution, residual: Residual) {
        copy(solution, &mut self.solution);
        self.residual = residual;
    }

    /// Keeps `solution` unless it is worse. Of equals the later wins, as its other rows have gained.
    pub(crate) fn offer(&mut self, solution: &Solution, residual: Residual) {
        if residual.value <= self.residual.value {
            self.reset(solution, residual);
        }
    }

    /// Writes the best iterate to `solution`, and returns its residual.
    pub(crate) fn restore(&self, solution: &mut Solution) -> Residual {
        copy(&self.solution, solution);
        self.residual
    }
}

/// A derived `clone_from` would allocate.
pub(crate) fn copy(from: &Solution, to: &mut Solution) {
    to.impulses.clone_from(&from.impulses);
    to.velocities.clone_from(&from.velocities);
}
