//! Each solver on one problem.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use linkwork_solvers::{Report, Settings, Solver};

use super::timing::{TIMINGS, Timings};
use super::{Comparison, attempt};
use crate::ProblemFile;

const SWEPT_TOLERANCES: [f64; 6] = [1e-1, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10];
/// A quick solve is repeated for about this long, and its best time counts.
const TIMING_SPAN: Duration = Duration::from_millis(5);
const MOST_REPEATS: usize = 20;
/// A slower one is timed a few times, if that takes no longer than this.
const SPREAD_SPAN: Duration = Duration::from_secs(1);

/// How one solver did on a problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solve {
    /// The solver's name.
    pub solver: String,
    /// The wall time of one solve.
    pub time: Duration,
    /// The solver's report, or why it has none.
    pub outcome: Result<Report, String>,
    pub(super) timings: Timings,
    /// The residual after each iteration.
    pub(super) history: Vec<f64>,
    /// Seconds and error at each tolerance of the sweep.
    pub(super) work: Vec<(f64, f64)>,
}

impl Comparison<'_> {
    pub(super) fn solve_with_each(
        &self,
        file: &ProblemFile,
        settings: &Settings,
        progress: &dyn Fn(f64) -> ControlFlow<()>,
    ) -> Vec<Solve> {
        let mut solves = Vec::new();
        for (index, (solver, _)) in self.methods.iter().enumerate() {
            let is_repeated = self.methods[..index].iter().any(|m| Arc::ptr_eq(&m.0, solver));
            let may_go_on = || progress(index as f64 / self.methods.len() as f64).is_continue();
            if !is_repeated && may_go_on() {
                let mut solve = timed(file, solver.as_ref(), settings);
                if self.curves && solve.outcome.is_ok() {
                    self.sweep(&mut solve, file, solver.as_ref(), *settings, &may_go_on);
                }
                solves.push(solve);
            }
        }
        solves
    }

    fn sweep(
        &self,
        solve: &mut Solve,
        file: &ProblemFile,
        solver: &dyn Solver,
        settings: Settings,
        may_go_on: &dyn Fn() -> bool,
    ) {
        // Keeping a history costs time, so that solve is not the timed one.
        let mut traced = settings;
        traced.history = true;
        solve.history = attempt(|| file.solve(solver, &traced)).unwrap_or_default().1.history;

        let start = Instant::now();
        for tolerance in SWEPT_TOLERANCES {
            let mut swept = Settings::with_tolerance(tolerance);
            swept.iterations = settings.iterations;
            let Solve { time, outcome: Ok(report), .. } = timed(file, solver, &swept) else {
                break;
            };
            solve.work.push((time.as_secs_f64(), report.residual.value));
            if !report.converged() || start.elapsed() > self.time_limit || !may_go_on() {
                break;
            }
        }
    }
}

fn timed(file: &ProblemFile, solver: &dyn Solver, settings: &Settings) -> Solve {
    let once = || {
        let start = Instant::now();
        let outcome = attempt(|| file.solve(solver, settings)).map(|(_, report)| report);
        (start.elapsed(), outcome)
    };
    let (first, outcome) = once();
    let mut timings = Timings(vec![first]);
    for count in 1..=MOST_REPEATS {
        let span = if count < TIMINGS { SPREAD_SPAN } else { TIMING_SPAN };
        if outcome.is_ok() && timings.has_room(span) {
            timings.0.push(once().0);
        }
    }
    let (solver, time) = (solver.name().to_owned(), timings.least());
    Solve { solver, time, outcome, timings, history: Vec::new(), work: Vec::new() }
}
