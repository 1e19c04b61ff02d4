//! The default solver.

use crate::newton::NewtonWorkspace;
use crate::{Solver, Workspace};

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

impl Solver for Auto {
    fn name(&self) -> &str {
        "auto"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(NewtonWorkspace::sweeping())
    }

    fn is_direct(&self) -> bool {
        true
    }

    fn allows_tree_elimination(&self) -> bool {
        true
    }
}
