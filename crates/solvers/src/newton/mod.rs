//! The proximal semismooth Newton solver.

mod batch;
mod condensed;
mod full;
mod iteration;
mod laws;
mod part;
mod pile;
mod proximal;
mod schedule;
mod search;
mod workspace;

pub(crate) use workspace::NewtonWorkspace;

use crate::{Solver, Workspace};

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

impl Solver for Newton {
    fn name(&self) -> &str {
        "newton"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(NewtonWorkspace::default())
    }

    fn is_direct(&self) -> bool {
        true
    }
}
