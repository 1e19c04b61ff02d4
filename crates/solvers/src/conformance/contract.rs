//! The rules that every solver keeps on every problem.

use linkwork_assembly::{Problem, Solution};

use super::cases::Case;
use crate::{Report, Settings, SolveError, Solver, Workspace};

pub(super) type Checked = Result<(), SolveError>;
type Rule = fn(&dyn Solver, &Case, &[Case]) -> Checked;

pub(super) const RULES: [(&str, Rule); 5] = [
    ("answer", finds_the_answer),
    ("warm start", improves_on_a_warm_start),
    ("second right-hand side", solves_a_second_right_hand_side),
    ("used workspace", forgets_earlier_problems),
    ("history", history_changes_nothing),
];

const TIGHT: Settings = Settings { iterations: Some(10_000), ..Settings::with_tolerance(1e-9) };

pub(super) fn require(holds: bool, cause: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(SolveError::Other(cause().into())) }
}

fn close(a: &[f64], b: &[f64], tolerance: f64) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}

/// One solve, with the checks that hold however it ends.
fn solve(
    workspace: &mut dyn Workspace,
    problem: &Problem,
    settings: &Settings,
    mut solution: Solution,
) -> Result<(Solution, Report), SolveError> {
    let start = problem.residual(&solution).value;
    let report = workspace.solve(problem, settings, &mut solution)?;
    let (said, actual) = (report.residual.value, problem.residual(&solution).value);
    require((said - actual).abs() <= 1e-13 + 1e-9 * actual, || {
        format!("it reports a residual of {said:e}, but its solution has {actual:e}")
    })?;
    require(report.converged() == (said <= settings.tolerance), || {
        format!("its status is {} at a residual of {said:e}", report.status)
    })?;
    require(actual <= start.max(settings.tolerance) * (1.0 + 1e-9), || {
        format!("it raised the residual of its warm start from {start:e} to {actual:e}")
    })?;
    let size = solution.impulses.iter().fold(1.0, |most: f64, p| most.max(p.abs()));
    let rebuilt = problem.warm_start(&solution.impulses)?;
    require(close(&rebuilt.velocities, &solution.velocities, 1e-10 * size), || {
        "its velocities are not those that its impulses give".into()
    })?;
    Ok((solution, report))
}

fn prepared(solver: &dyn Solver, problem: &Problem) -> Result<Box<dyn Workspace>, SolveError> {
    let mut workspace = solver.workspace();
    workspace.prepare(problem)?;
    Ok(workspace)
}

/// A problem with no solution runs to the solver's own limit.
fn settings_for(case: &Case) -> Settings {
    if case.velocities.is_some() { TIGHT } else { Settings { iterations: None, ..TIGHT } }
}

fn solve_cold(
    workspace: &mut dyn Workspace,
    case: &Case,
) -> Result<(Solution, Report), SolveError> {
    solve(workspace, &case.problem, &settings_for(case), case.problem.cold_start())
}

fn expect_answer(case: &Case, (solution, report): &(Solution, Report)) -> Checked {
    let Some(expected) = &case.velocities else {
        return require(!report.converged(), || "it claims to solve what has no solution".into());
    };
    require(report.converged(), || {
        format!("it ended as {} at a residual of {:e}", report.status, report.residual.value)
    })?;
    require(close(&solution.velocities, expected, 1e-6), || {
        format!("its velocities are {:?}, not {expected:?}", solution.velocities)
    })
}

fn finds_the_answer(solver: &dyn Solver, case: &Case, _: &[Case]) -> Checked {
    expect_answer(case, &solve_cold(&mut *prepared(solver, &case.problem)?, case)?)
}

fn improves_on_a_warm_start(solver: &dyn Solver, case: &Case, _: &[Case]) -> Checked {
    let problem = &case.problem;
    let workspace = &mut *prepared(solver, problem)?;
    let (answer, _) = solve_cold(workspace, case)?;
    let once = Settings { iterations: Some(1), ..TIGHT };
    for scale in [1.0, 1.001, -2.0] {
        let guess: Vec<f64> = answer.impulses.iter().map(|p| scale * p).collect();
        let guess = problem.warm_start(&guess)?;
        solve(workspace, problem, &once, guess.clone())?;
        expect_answer(case, &solve(workspace, problem, &settings_for(case), guess)?)?;
    }
    Ok(())
}

fn solves_a_second_right_hand_side(solver: &dyn Solver, case: &Case, _: &[Case]) -> Checked {
    let mut first = case.problem.clone();
    first.bias_mut().iter_mut().for_each(|b| *b *= 0.5);
    first.free_velocities_mut().iter_mut().for_each(|v| *v *= 0.25);
    let workspace = &mut *prepared(solver, &first)?;
    let (warm, _) = solve(workspace, &first, &settings_for(case), first.cold_start())?;
    let warm = case.problem.warm_start(&warm.impulses)?;
    expect_answer(case, &solve(workspace, &case.problem, &settings_for(case), warm)?)
}

fn forgets_earlier_problems(solver: &dyn Solver, case: &Case, all: &[Case]) -> Checked {
    let (fresh, _) = solve_cold(&mut *prepared(solver, &case.problem)?, case)?;
    let mut used = solver.workspace();
    let brief = Settings { iterations: Some(30), ..TIGHT };
    for Case { problem, .. } in all.iter().chain([case]) {
        let supported = problem.groups().iter().all(|group| solver.supports(group.law()));
        if supported && used.prepare(problem).is_ok() {
            // Only what the solve leaves behind matters here.
            let _ = used.solve(problem, &brief, &mut problem.cold_start());
        }
    }
    used.prepare(&case.problem)?;
    let (again, _) = solve_cold(&mut *used, case)?;
    require(again == fresh, || "a used workspace gives other bits than a new one".into())
}

fn history_changes_nothing(solver: &dyn Solver, case: &Case, _: &[Case]) -> Checked {
    let problem = &case.problem;
    let (plain, _) = solve_cold(&mut *prepared(solver, problem)?, case)?;
    let settings = Settings { history: true, ..settings_for(case) };
    let workspace = &mut *prepared(solver, problem)?;
    let (traced, report) = solve(workspace, problem, &settings, problem.cold_start())?;
    require(traced == plain, || "asking for the history changes the solution".into())?;
    require(report.iterations == 0 || !report.history.is_empty(), || "it has no history".into())
}
