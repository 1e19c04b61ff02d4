//! The default solver.

use std::sync::Arc;

use crate::factored::Factoring;
use crate::factorization::Backend;
use crate::newton::NewtonWorkspace;
use crate::{Factorization, SolveError, Solver, Workspace};

/// Does the least work that reaches the tolerance: nothing if the warm start will do, a direct
/// solve for joints, sweeps and single-precision factors for a disturbed pile, and
/// [`Newton`](crate::Newton) steps for the rest.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Auto;

impl Auto {
    /// The solver.
    pub const fn new() -> Self {
        Self
    }
}

impl Factoring for Auto {
    fn workspace_with(&self, backend: &Backend) -> Box<dyn Workspace> {
        Box::new(NewtonWorkspace::sweeping(backend))
    }
}

impl Solver for Auto {
    fn name(&self) -> &str {
        "auto"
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

    fn is_direct(&self) -> bool {
        true
    }

    fn allows_tree_elimination(&self) -> bool {
        true
    }
}
