//! A saved problem in either format, solved to that format's own measure of error.

#[cfg(feature = "fclib")]
mod fclib;

use std::path::Path;

use linkwork_assembly::{Problem, ProblemError, Solution};
use linkwork_formats::Warning;
use linkwork_solvers::{Report, Settings, SolveError, Solver};

/// Why a problem file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProblemFileError {
    /// A file that is not HDF5, read as linkwork's own format.
    #[error(transparent)]
    Native(#[from] ProblemError),
    /// An FCLIB file.
    #[error(transparent)]
    Fclib(#[from] linkwork_formats::Error),
}

/// A problem that [`Problem::save`] wrote, or one in FCLIB's format.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProblemFile {
    /// The problem, with its rows in the file's order.
    pub problem: Problem,
    /// The impulses that [`solve`](Self::solve) starts from, or `None` for a cold start.
    pub warm_start: Option<Vec<f64>>,
    /// Whether errors are FCLIB's rather than [`Problem::residual`].
    pub is_fclib: bool,
    /// Whatever is odd about the file.
    pub warnings: Vec<Warning>,
}

/// A problem in memory, with a cold start and the residual as its error.
impl From<Problem> for ProblemFile {
    fn from(problem: Problem) -> Self {
        Self { problem, warm_start: None, is_fclib: false, warnings: Vec::new() }
    }
}

impl ProblemFile {
    /// Reads either format, telling them apart by their contents. FCLIB needs the feature `fclib`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProblemFileError> {
        #[cfg(feature = "fclib")]
        return fclib::load_either(path.as_ref());
        #[cfg(not(feature = "fclib"))]
        Ok(Self::load_native(path.as_ref())?)
    }

    fn load_native(path: &Path) -> Result<Self, ProblemError> {
        Problem::load(path).map(|(problem, warm_start)| Self { warm_start, ..problem.into() })
    }

    /// Solves the problem. For an FCLIB file the tolerance, the status and the report's residual
    /// are in terms of FCLIB's error, while the history stays the solver's own residual.
    pub fn solve(
        &self,
        solver: &dyn Solver,
        settings: &Settings,
    ) -> Result<(Solution, Report), SolveError> {
        let start = self.warm_start.clone().unwrap_or_else(|| self.problem.cold_start().impulses);
        #[cfg(feature = "fclib")]
        if self.is_fclib {
            return fclib::solve_to_error(&self.problem, solver, settings, start);
        }
        solver.solve_from(&self.problem, settings, &start)
    }
}
