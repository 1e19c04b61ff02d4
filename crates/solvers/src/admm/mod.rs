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
//! Coulomb's law. Equality rows are not split: the linear solve holds them exactly.

mod cone;
mod workspace;

use crate::{Solver, Workspace};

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

impl Solver for Admm {
    fn name(&self) -> &str {
        "admm"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(workspace::AdmmWorkspace::default())
    }
}
