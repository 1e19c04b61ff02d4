//! The direct solver for equalities.

use std::sync::Arc;

use linkwork_assembly::{Law, Problem, Solution};

use crate::factored::Factoring;
use crate::factorization::Backend;
use crate::newton::NewtonWorkspace;
use crate::{Factorization, Report, Settings, SolveError, Solver, Workspace};

/// Solves equalities exactly with a sparse L D Lᵀ, in linear time on any tree of joints.
///
/// A row that repeats others gets no impulse. The ordering is kept while the joints connect the
/// same bodies, and the factors until the next [`prepare`](Workspace::prepare). Each iteration is
/// one back-substitution.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Cholesky;

impl Cholesky {
    /// The solver.
    pub const fn new() -> Self {
        Self
    }
}

impl Factoring for Cholesky {
    fn workspace_with(&self, backend: &Backend) -> Box<dyn Workspace> {
        Box::new(EqualitiesOnly(NewtonWorkspace::new(backend)))
    }
}

impl Solver for Cholesky {
    fn name(&self) -> &str {
        "cholesky"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        self.workspace_with(&Backend::Auto)
    }

    fn with_factorization(
        &self,
        factorization: Arc<dyn Factorization>,
    ) -> Result<Arc<dyn Solver>, SolveError> {
        Ok(self.factored_by(factorization))
    }

    fn supports(&self, law: &Law) -> bool {
        matches!(law, Law::Equality)
    }

    fn is_direct(&self) -> bool {
        true
    }
}

/// On equalities alone, Newton's method is a direct solve with iterative refinement.
struct EqualitiesOnly(NewtonWorkspace);

fn refuse_inequalities(problem: &Problem) -> Result<(), SolveError> {
    if problem.has_inequalities() {
        return Err(SolveError::unsupported(
            "cholesky",
            "inequalities such as limits and contacts",
        ));
    }
    Ok(())
}

impl Workspace for EqualitiesOnly {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        refuse_inequalities(problem)?;
        self.0.prepare(problem)
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        refuse_inequalities(problem)?;
        self.0.solve(problem, settings, solution)
    }

    fn release(&mut self) {
        self.0.release();
    }
}
