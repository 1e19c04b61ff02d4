//! FCLIB files, and solving them to FCLIB's error.

use std::path::Path;

use linkwork_assembly::{Problem, ProblemError, Solution};
use linkwork_formats::fclib;
use linkwork_solvers::{Report, Settings, SolveError, Solver, Status};

use super::{ProblemFile, ProblemFileError};

pub(super) fn load_either(path: &Path) -> Result<ProblemFile, ProblemFileError> {
    if !fclib::is_hdf5(path) {
        match ProblemFile::load_native(path) {
            // A broken file that is named as HDF5 gets that reader's diagnosis.
            Err(error) if is_named_hdf5(path) && lacks_header(&error) => {}
            native => return Ok(native?),
        }
    }
    let fclib::Loaded { problem, warnings, .. } = fclib::load(path)?;
    Ok(ProblemFile { problem, warm_start: None, is_fclib: true, warnings })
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
pub(super) fn solve_to_error(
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
