//! A saved problem in either format, solved to that format's own measure of error.

use std::path::Path;

use linkwork_assembly::{Problem, ProblemError, Solution};
use linkwork_formats::{Warning, fclib};
use linkwork_solvers::{Report, Settings, SolveError, Solver, Status};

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
    /// Whether errors are [`fclib::error`] rather than [`Problem::residual`].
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
    /// Reads either format, telling them apart by their contents.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProblemFileError> {
        let path = path.as_ref();
        if !fclib::is_hdf5(path) {
            match Problem::load(path) {
                Ok((problem, warm_start)) => return Ok(Self { warm_start, ..problem.into() }),
                // A broken file that is named as HDF5 gets that reader's diagnosis.
                Err(error) if is_named_hdf5(path) && lacks_header(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let fclib::Loaded { problem, warnings, .. } = fclib::load(path)?;
        Ok(Self { problem, warm_start: None, is_fclib: true, warnings })
    }

    /// Solves the problem. For an FCLIB file the tolerance, the status and the report's residual
    /// are in terms of FCLIB's error, while the history stays the solver's own residual.
    pub fn solve(
        &self,
        solver: &dyn Solver,
        settings: &Settings,
    ) -> Result<(Solution, Report), SolveError> {
        let start = self.warm_start.clone().unwrap_or_else(|| self.problem.cold_start().impulses);
        if self.is_fclib {
            solve_to_fclib_error(&self.problem, solver, settings, start)
        } else {
            solver.solve_from(&self.problem, settings, &start)
        }
    }
}

fn is_named_hdf5(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    path.is_file() && (ending == "hdf5" || ending == "h5")
}

fn lacks_header(error: &ProblemError) -> bool {
    match error {
        ProblemError::InFile { error, .. } | ProblemError::AtLine { error, .. } => {
            lacks_header(error)
        }
        other => matches!(other, ProblemError::Invalid { field, .. } if field == "header"),
    }
}

/// A solver stops on its residual, so this lowers that tolerance until the error is met too.
fn solve_to_fclib_error(
    problem: &Problem,
    solver: &dyn Solver,
    settings: &Settings,
    mut impulses: Vec<f64>,
) -> Result<(Solution, Report), SolveError> {
    const ROUNDS: usize = 12;
    settings.validate()?;
    let q = problem.free_row_velocities();
    let scale = q.iter().copied().fold(0.0, f64::hypot) / (q.len().max(1) as f64).sqrt();
    let mut round = *settings;
    round.tolerance *= if scale > 0.0 { scale } else { 1.0 };
    let (mut total, mut best) = (Report::default(), Solution::default());
    for count in 0..ROUNDS {
        round.target = round.tolerance;
        round.iterations = settings.iterations.map(|limit| limit.saturating_sub(total.iterations));
        let (solution, report) = solver.solve_from(problem, &round, &impulses)?;
        let error = fclib::error(problem, &solution.impulses).unwrap_or(f64::INFINITY);
        total.iterations += report.iterations;
        total.factorizations += report.factorizations;
        total.history.extend(&report.history);
        total.status = if report.converged() { Status::Stalled } else { report.status };
        impulses.clone_from(&solution.impulses);
        if count == 0 || error <= total.residual.value {
            (total.residual, best) = (report.residual, solution);
            total.residual.value = error;
        }
        if error <= settings.tolerance {
            total.status = Status::Converged;
        }
        if total.converged() || !report.converged() || report.residual.value == 0.0 {
            break;
        }
        round.tolerance = report.residual.value * (0.3 * settings.tolerance / error).min(0.1);
    }
    Ok((best, total))
}
