//! Why a solver refused a problem.

use linkwork_assembly::ProblemError;

/// A solve that could not be attempted. One that merely missed its tolerance returns a
/// [`Report`](crate::Report) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// The solver does not handle this kind of problem.
    #[error("the {solver} solver cannot solve {what}; use {instead}")]
    #[non_exhaustive]
    Unsupported {
        /// The solver's name.
        solver: String,
        /// What the problem has that the solver lacks.
        what: String,
        /// The built-in solvers that have it.
        instead: &'static str,
    },
    /// The problem is malformed.
    #[error(transparent)]
    Problem(#[from] ProblemError),
    /// The settings, the warm start or the order of calls is wrong.
    #[error("{0}")]
    Usage(String),
    /// An error of a solver written outside this crate.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

impl SolveError {
    /// `solver` cannot solve `what`.
    pub fn unsupported(solver: impl Into<String>, what: impl Into<String>) -> Self {
        let instead = "auto, newton, pgs or admm";
        Self::Unsupported { solver: solver.into(), what: what.into(), instead }
    }
}
