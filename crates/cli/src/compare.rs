//! `linkwork compare`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use linkwork::compare::{Comparison, Results, Run, Solve};
use linkwork::integration::Integrator;
use linkwork::solvers::{Factorization, Solver};
use serde_json::{Value, json};

use crate::args::{
    ModelArgs, SteppingArgs, factorization_parser, integrator_parser, solver_parser, split_name,
};
use crate::failure::Failure;
use crate::output::{Output, ending};
use crate::{Answer, input, number, run, terminal};

const BAR_LENGTH: u64 = 1000;

/// Applies a comparison to the input, whichever kind that is.
type Measure<'a> = Box<dyn Fn(&Comparison) -> Results + 'a>;

#[derive(Args)]
#[command(mut_arg("model", |arg| {
    arg.value_name("MODEL|PROBLEM").help("A model file, a built-in scene or a saved problem")
}))]
pub struct CompareArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// Also write a page with the table and plots
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Stop each method after this many seconds of wall time
    #[arg(long, value_name = "S", value_parser = number::positive, default_value = "10")]
    limit: f64,
    /// The solvers to compare, with commas between them [default: all but lemke]
    #[arg(long, value_parser = solver_parser(), value_delimiter = ',', help_heading = "Solver")]
    solver: Vec<Arc<dyn Solver>>,
    /// The factorisations to compare, likewise
    #[arg(long, value_parser = factorization_parser(), value_delimiter = ',', help_heading = "Solver")]
    factorization: Vec<Arc<dyn Factorization>>,
    /// The integrators to compare, likewise
    #[arg(long, value_parser = integrator_parser(), value_delimiter = ',', help_heading = "Solver")]
    integrator: Vec<Arc<dyn Integrator>>,
    #[command(flatten)]
    stepping: SteppingArgs,
}

pub fn compare(args: &CompareArgs) -> Result<Answer, Failure> {
    let path = &args.model.model;
    let (warnings, measure): (_, Measure) = if input::is_problem(path) {
        if args.stepping.is_used() || !args.integrator.is_empty() {
            let cause = "a saved problem takes no integrator and no flag of a simulation";
            return Err(Failure::input(cause));
        }
        let (file, warnings) = input::problem(path)?;
        let solve = move |comparison: &Comparison| {
            let mut results = comparison.solve(&file, &args.stepping.stopping.settings());
            results.title = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            results
        };
        (warnings, Box::new(solve))
    } else {
        let (model, warnings) = input::model(&args.model)?;
        let start = args.stepping.start(&model, !args.model.no_contacts)?;
        let steps = args.stepping.steps(&start, run::DEFAULT_TIME)?;
        (warnings, Box::new(move |comparison| comparison.run(&start, steps)))
    };

    terminal::catch_interrupts();
    let page = args.out.as_deref().map(|out| match ending(out).as_str() {
        "html" => Output::open(out, &mut vec![path.clone()]),
        _ => Err(Failure::flag("--out", format!("{} must end in .html", out.display()))),
    });
    let page = page.transpose()?;
    let results = measure(&comparison(args));

    let mut text = terminal::table(&results.table());
    text += &format!("\n{}", terminal::printable(&results.verdict()));
    let mut failure = terminal::interrupted().then_some(Failure::Interrupted);
    if let Some(mut page) = page {
        match page.write(|file| results.write_html(file)) {
            Ok(()) => text += &format!("\nwrote {}", page.path().display()),
            Err(error) => failure = Some(error),
        }
    }
    let json = json!({
        "runs": results.runs.iter().map(run_json).collect::<Vec<_>>(),
        "solves": results.solves.iter().map(solve_json).collect::<Vec<_>>(),
        "best": results.best(),
        "warnings": warnings,
    });
    Ok(Answer { text, json, failure })
}

fn comparison(args: &CompareArgs) -> Comparison<'static> {
    let bar = terminal::progress_bar(BAR_LENGTH);
    let progress = move |share: f64| {
        bar.set_position((share * BAR_LENGTH as f64) as u64);
        if terminal::interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let limit = Duration::try_from_secs_f64(args.limit).unwrap_or(Duration::MAX);
    let mut comparison = Comparison::new().with_time_limit(limit).with_progress(progress);
    if args.out.is_some() {
        comparison = comparison.with_curves();
    }
    for (solver, integrator) in methods(args) {
        for solver in with_each(solver, &args.factorization) {
            comparison = comparison.method(solver, integrator.clone());
        }
    }
    comparison
}

/// A solver with each of these factorisations, or as it is if there are none or it factors nothing.
fn with_each(
    solver: Arc<dyn Solver>,
    factorizations: &[Arc<dyn Factorization>],
) -> Vec<Arc<dyn Solver>> {
    let each = factorizations.iter().map(|method| solver.with_factorization(method.clone()));
    let solvers: Vec<_> = each.flatten().collect();
    if solvers.is_empty() { vec![solver] } else { solvers }
}

/// Every pair of the named solvers and integrators, with the default for a kind that is not named.
/// If nothing is, each solver with the default integrator, then the other way round.
fn methods(args: &CompareArgs) -> Vec<(Arc<dyn Solver>, Arc<dyn Integrator>)> {
    let pairs = |solvers: &[Arc<dyn Solver>], integrators: &[Arc<dyn Integrator>]| -> Vec<_> {
        let with =
            |i: &Arc<dyn Integrator>| solvers.iter().cloned().zip(vec![i.clone(); solvers.len()]);
        integrators.iter().flat_map(with).collect()
    };
    let (mut solvers, integrators) =
        (linkwork::built_in_solvers(), linkwork::built_in_integrators());
    // Lemke's method is a reference for small problems without friction.
    solvers.retain(|solver| solver.name() != "lemke");
    let (default_solver, (default_integrator, others)) = (&solvers[..1], integrators.split_at(1));
    match (args.solver.as_slice(), args.integrator.as_slice()) {
        ([], []) if args.factorization.is_empty() => {
            [pairs(&solvers, default_integrator), pairs(default_solver, others)].concat()
        }
        ([], []) => pairs(default_solver, default_integrator),
        (solvers, []) => pairs(solvers, default_integrator),
        ([], integrators) => pairs(default_solver, integrators),
        (solvers, integrators) => pairs(solvers, integrators),
    }
}

fn run_json(run: &Run) -> Value {
    json!({
        "solver": split_name(&run.solver).0,
        "factorization": split_name(&run.solver).1,
        "integrator": run.integrator,
        "steps": run.summary.steps,
        "step_seconds": run.summary.step_time.as_secs_f64(),
        "max_joint_gap": run.summary.max_joint_gap,
        "max_penetration": run.summary.max_penetration,
        "energy_change": run.energy_change,
        "iterations": run.summary.iterations,
        "unconverged_steps": run.summary.unconverged_steps,
        "failure": run.failure,
        "sound": run.is_sound(),
    })
}

fn solve_json(solve: &Solve) -> Value {
    let report = solve.outcome.as_ref().ok();
    json!({
        "solver": split_name(&solve.solver).0,
        "factorization": split_name(&solve.solver).1,
        "status": report.map(|report| report.status.to_string()),
        "error": report.map(|report| report.residual.value),
        "iterations": report.map(|report| report.iterations),
        "seconds": solve.time.as_secs_f64(),
        "failure": solve.outcome.as_ref().err(),
    })
}
