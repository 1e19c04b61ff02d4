//! Several solvers or integrators, built in or your own, on the same input.

mod page;
mod ranking;
mod run;
mod solve;
mod table;
mod timing;

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use linkwork_integration::{Integrator, Simulation};
use linkwork_solvers::{Settings, Solver};

use crate::ProblemFile;
pub use run::Run;
pub use solve::Solve;

/// A solver, and the integrator to use in place of the simulation's own.
type Method = (Arc<dyn Solver>, Option<Arc<dyn Integrator>>);

/// The methods to compare. One that fails, or even panics, is a row of the results.
pub struct Comparison<'a> {
    methods: Vec<Method>,
    time_limit: Duration,
    curves: bool,
    progress: Box<dyn Fn(f64) -> ControlFlow<()> + 'a>,
}

/// What a [`Comparison`] measured.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Results {
    /// The heading of the page.
    pub title: String,
    /// One for each method, if a simulation was run.
    pub runs: Vec<Run>,
    /// One for each solver: on the given problem or, with curves, on the runs' hardest step.
    pub solves: Vec<Solve>,
    /// What was run and what was solved, in sentences.
    notes: Vec<String>,
}

impl Default for Comparison<'_> {
    fn default() -> Self {
        let progress = Box::new(|_| ControlFlow::Continue(()));
        Self { methods: Vec::new(), time_limit: Duration::MAX, curves: false, progress }
    }
}

impl<'a> Comparison<'a> {
    /// A comparison with no methods yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a solver, which runs with the simulation's own integrator.
    #[must_use]
    pub fn solver(mut self, solver: Arc<dyn Solver>) -> Self {
        self.methods.push((solver, None));
        self
    }

    /// Adds a solver with an integrator.
    #[must_use]
    pub fn method(mut self, solver: Arc<dyn Solver>, integrator: Arc<dyn Integrator>) -> Self {
        self.methods.push((solver, Some(integrator)));
        self
    }

    /// Stops each run, and each sweep of tolerances, once it has taken this much wall time.
    /// A step or a solve that has begun is finished.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Also measures what the page's curves need: each run twice more for the spread of its
    /// time, and at two and four times the step, and each solver's history and its work at a range of tolerances.
    #[must_use]
    pub fn with_curves(self) -> Self {
        Self { curves: true, ..self }
    }

    /// Calls `progress` often with the share that is done, from 0 to 1. It may end the comparison.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Runs a copy of `start` for `steps` steps with each method.
    pub fn run(&self, start: &Simulation, steps: u64) -> Results {
        let mut results = Results { title: start.model().name().to_owned(), ..Results::default() };
        let mut hardest = None;
        for (index, method) in self.methods.iter().enumerate() {
            let progress =
                |share| (self.progress)((index as f64 + share) / self.methods.len() as f64);
            let (run, step) = self.run_method(start, steps, method, &progress);
            results.runs.push(run);
            hardest = hardest.or(step);
        }
        let timestep = start.options().timestep;
        results.notes.push(format!("{steps} steps of {:.4} ms.", 1e3 * timestep));
        if let Some((step, problem)) = hardest {
            let rows = problem.row_count();
            results
                .notes
                .push(format!("Single solves are of step {step} ({rows} rows), from cold."));
            let mut settings =
                start.options().tolerance.map(Settings::with_tolerance).unwrap_or_default();
            settings.iterations = start.options().iterations;
            let file =
                ProblemFile { problem, warm_start: None, is_fclib: false, warnings: Vec::new() };
            results.solves = self.solve_with_each(&file, &settings, &|_| (self.progress)(1.0));
        }
        results
    }

    /// Solves one problem with each solver.
    pub fn solve(&self, file: &ProblemFile, settings: &Settings) -> Results {
        let measure = if file.is_fclib { "FCLIB's error" } else { "the residual" };
        let (rows, tolerance) = (file.problem.row_count(), settings.tolerance);
        Results {
            title: "Solvers".to_owned(),
            runs: Vec::new(),
            solves: self.solve_with_each(file, settings, &self.progress),
            notes: vec![format!("{rows} rows, solved until {measure} is below {tolerance:e}.")],
        }
    }
}

/// Turns an error or a panic into its message.
fn attempt<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let describe = |panic: Box<dyn Any + Send>| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        format!("panicked: {}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("?"))
    };
    catch_unwind(AssertUnwindSafe(work)).map_err(describe)?.map_err(|error| error.to_string())
}
