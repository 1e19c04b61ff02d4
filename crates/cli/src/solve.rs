//! `linkwork solve`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::json;

use crate::args::{SolverArgs, StoppingArgs, split_name};
use crate::failure::Failure;
use crate::{Answer, input, terminal};

#[derive(Args)]
pub struct SolveArgs {
    /// An FCLIB file, or one that `run --dump-problem` wrote
    problem: PathBuf,
    #[command(flatten)]
    method: SolverArgs,
    #[command(flatten)]
    stopping: StoppingArgs,
}

pub fn solve(args: &SolveArgs) -> Result<Answer, Failure> {
    let (file, warnings) = input::problem(&args.problem)?;
    let (solver, settings) = (args.method.solver()?, args.stopping.settings());
    let start = Instant::now();
    let (solution, report) = file.solve(solver.as_ref(), &settings).map_err(Failure::failed)?;
    let seconds = start.elapsed().as_secs_f64();

    let (error, status) = (report.residual.value, report.status.to_string());
    let measure = if file.is_fclib { "FCLIB's measure" } else { "the largest residual" };
    let text = terminal::fields([
        (
            "problem",
            format!("{} rows in {} groups", file.problem.row_count(), file.problem.groups().len()),
        ),
        ("solver", solver.name().to_owned()),
        ("status", status.clone()),
        ("error", format!("{error:.2e} ({measure})")),
        (
            "iterations",
            format!("{}, with {} factorisations", report.iterations, report.factorizations),
        ),
        ("time", format!("{:.3} ms", 1e3 * seconds)),
    ]);
    let json = json!({
        "solver": split_name(solver.name()).0,
        "factorization": split_name(solver.name()).1,
        "status": status,
        "error": error,
        "iterations": report.iterations,
        "factorizations": report.factorizations,
        "seconds": seconds,
        "impulses": solution.impulses,
        "warnings": warnings,
    });
    let failure = (!report.converged()).then(|| {
        let tolerance = settings.tolerance;
        Failure::Failed(format!("the solve ended at {error:.2e}, not {tolerance:e} ({status})"))
    });
    Ok(Answer { text, json, failure })
}
