//! The proximal semismooth Newton solver.

mod batch;
mod call;
mod exact;
mod full;
mod iterate;
mod iteration;
mod lane;
mod laws;
mod piece;
mod pile;
mod pile_steps;
mod proximal;
mod response;
mod schedule;
mod search;
mod soft;
mod working_set;
mod workspace;

pub(crate) use workspace::NewtonWorkspace;

use std::sync::Arc;

use crate::factored::Factoring;
use crate::factorization::Backend;
use crate::{Factorization, SolveError, Solver, Workspace};

/// Solves joints, limits and frictional contacts together, at any mass ratio.
///
/// It takes active-set Newton steps while they make progress, and otherwise solves a series of
/// proximal problems with a line search. Each iteration is one Newton step, and the default limit
/// is 1,000.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Newton;

impl Newton {
    /// The solver.
    pub const fn new() -> Self {
        Self
    }
}

impl Factoring for Newton {
    fn workspace_with(&self, backend: &Backend) -> Box<dyn Workspace> {
        Box::new(NewtonWorkspace::new(backend))
    }
}

impl Solver for Newton {
    fn name(&self) -> &str {
        "newton"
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
}
