//! Proximal ADMM with the De Saxcé correction.
//!
//! It splits the impulses into f, which obeys the dynamics, and y, which obeys the laws, with the
//! multiplier z on f = y. With a diagonal penalty R and a proximal weight η, one iteration is
//!
//! ```text
//! (W + R + η) Δf = z − u(f) − Γ(z) − R (f − y)
//! y = project(f − z / R),   z ← z − R (f − y)
//! ```
//!
//! z tends to u + Γ(u). Γ adds Σ μ ‖uₜ‖ to each normal row, which turns the convex cone problem into
//! Coulomb's law; a convex cone has no Γ. Equality rows are not split: the linear solve holds them
//! exactly.

mod workspace;

use std::sync::Arc;

use linkwork_assembly::Law;

use crate::factored::Factoring;
use crate::factorization::Backend;
use crate::solver::is_coulomb_or_simpler;
use crate::{Factorization, SolveError, Solver, Workspace};

/// The proximal alternating direction method of multipliers, with exact Coulomb friction.
///
/// Each iteration is one solve with sparse factors, which are renewed when the penalty adapts. It
/// needs far fewer iterations than [`Pgs`](crate::Pgs) on ill-conditioned problems, and more than
/// [`Newton`](crate::Newton). The default limit is 3,000.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Admm;

impl Admm {
    /// The solver.
    pub const fn new() -> Self {
        Self
    }
}

impl Factoring for Admm {
    fn workspace_with(&self, backend: &Backend) -> Box<dyn Workspace> {
        Box::new(workspace::AdmmWorkspace::new(backend))
    }
}

impl Solver for Admm {
    fn name(&self) -> &str {
        "admm"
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
        is_coulomb_or_simpler(law) || matches!(law, Law::ConvexCone { .. })
    }
}
