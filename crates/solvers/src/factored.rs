//! A built-in solver with a factorisation that the user chose.

use std::sync::Arc;

use linkwork_assembly::Law;

use crate::factorization::Backend;
use crate::{Factorization, SolveError, Solver, Workspace};

/// A solver whose workspace takes any back end.
pub(crate) trait Factoring: Solver + Copy + 'static {
    fn workspace_with(&self, backend: &Backend) -> Box<dyn Workspace>;

    /// What [`Solver::with_factorization`] returns.
    fn factored_by(self, factorization: Arc<dyn Factorization>) -> Arc<dyn Solver> {
        let name = format!("{}/{}", self.name(), factorization.name());
        match Backend::of(factorization) {
            Backend::Auto => Arc::new(self),
            backend => Arc::new(Factored { solver: self, name, backend }),
        }
    }
}

struct Factored<S> {
    solver: S,
    name: String,
    backend: Backend,
}

impl<S: Factoring> Solver for Factored<S> {
    fn name(&self) -> &str {
        &self.name
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        self.solver.workspace_with(&self.backend)
    }

    fn supports(&self, law: &Law) -> bool {
        self.solver.supports(law)
    }

    fn is_direct(&self) -> bool {
        self.solver.is_direct()
    }

    fn with_factorization(
        &self,
        factorization: Arc<dyn Factorization>,
    ) -> Result<Arc<dyn Solver>, SolveError> {
        self.solver.with_factorization(factorization)
    }
}
