//! Projected Gauss-Seidel: each group in turn obeys its law while the others are held.

mod local;
mod packed;

use linkwork_assembly::{Form, Law, Problem, Solution, with_row_count};

use crate::best::{Best, expect_fit};
use crate::solver::is_coulomb_or_simpler;
use crate::{Report, Settings, SolveError, Solver, Status, Workspace};
use local::Local;
use packed::Packed;

/// Sweeps between measurements of the residual, each of which costs about one sweep.
const CHECK_INTERVAL: usize = 16;

/// Matrix-free projected Gauss-Seidel, for every law and form.
///
/// A sweep is cheap and linear in the rows, but the sweeps needed grow with the mass ratio and with
/// the length of a chain or stack. The residual is measured at the start, every 16 sweeps and at
/// the end, and the best of those iterates is returned.
#[derive(Clone, Copy, Debug)]
pub struct Pgs {
    sweeps: usize,
}

impl Default for Pgs {
    fn default() -> Self {
        Self::with_sweeps(100)
    }
}

impl Pgs {
    /// At most 100 sweeps a solve, unless [`Settings::iterations`] says otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// At most `sweeps` sweeps a solve, unless [`Settings::iterations`] says otherwise.
    pub fn with_sweeps(sweeps: usize) -> Self {
        Self { sweeps }
    }
}

impl Solver for Pgs {
    fn name(&self) -> &str {
        "pgs"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(PgsWorkspace { sweeps: self.sweeps, sweeper: Sweeper::default() })
    }

    fn supports(&self, law: &Law) -> bool {
        is_coulomb_or_simpler(law) || matches!(law, Law::ConvexCone { .. })
    }
}

struct PgsWorkspace {
    sweeps: usize,
    sweeper: Sweeper,
}

impl Workspace for PgsWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        self.sweeper.prepare(problem);
        Ok(())
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        let sweeps = settings.iterations.unwrap_or(self.sweeps);
        self.sweeper.run(problem, settings, solution, sweeps)
    }
}

/// The sweeps of [`Pgs`], for any solver of this crate.
#[derive(Debug, Default)]
pub(crate) struct Sweeper {
    /// Whether `packed` and `locals` describe the current problem.
    ready: bool,
    packed: Packed,
    /// One [`Local`] after another.
    locals: Vec<f64>,
    /// u when the residual was last measured.
    row_velocities: Vec<f64>,
    best: Best,
}

impl Sweeper {
    /// Announces a new problem. The work is put off until a sweep is needed.
    pub(crate) fn prepare(&mut self, _: &Problem) {
        self.ready = false;
    }

    /// Sweeps at most `limit` times and leaves the best iterate.
    pub(crate) fn run(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
        limit: usize,
    ) -> Result<Report, SolveError> {
        expect_fit(problem, solution)?;
        let start = problem.evaluate(solution, &mut self.row_velocities);
        let (tolerance, target) = (settings.tolerance, settings.target.min(settings.tolerance));
        if start.value <= target || !start.value.is_finite() || limit == 0 {
            return Ok(Report::new(start, tolerance, 0));
        }
        self.build(problem)?;
        self.best.reset(solution, start);
        let (mut history, mut previous) = (Vec::new(), f64::INFINITY);
        let (mut sweeps, mut stalled) = (0, false);
        while sweeps < limit {
            let change = self.sweep(problem, solution);
            sweeps += 1;
            if settings.history {
                history.push(self.peek(problem, solution));
            }
            let rate = change / std::mem::replace(&mut previous, change);
            let left = limit - sweeps;
            // Past the tolerance, go on towards the target only while sweeps gain quickly.
            let done = change <= target || (change <= tolerance && rate > 0.7);
            if done || left == 0 || sweeps % CHECK_INTERVAL == 0 {
                self.packed.commit(&mut solution.velocities);
                let residual = problem.evaluate(solution, &mut self.row_velocities);
                self.best.offer(solution, residual);
                stalled = change == 0.0 || !residual.value.is_finite();
                if (done && residual.value <= tolerance) || stalled {
                    break;
                }
            }
        }
        let mut report = Report::new(self.best.restore(solution), tolerance, sweeps);
        report.history = history;
        if stalled && !report.converged() {
            report.status = Status::Stalled;
        }
        Ok(report)
    }

    fn build(&mut self, problem: &Problem) -> Result<(), SolveError> {
        if std::mem::replace(&mut self.ready, true) {
            return self.packed.expect_fit(problem);
        }
        self.locals.clear();
        self.packed.build(problem, &mut self.locals);
        if !matches!(problem.form(), Form::Bodies(_)) {
            for group in problem.groups() {
                let block = problem.diagonal_block(group);
                with_row_count!(group.rows().len(), |N| {
                    let block = std::array::from_fn(|i| std::array::from_fn(|j| block[i][j]));
                    Local::<N>::push(group.law(), block, &mut self.locals);
                });
            }
        }
        Ok(())
    }

    /// One sweep. Returns the largest change that a group made to its own row velocities.
    fn sweep(&mut self, problem: &Problem, solution: &mut Solution) -> f64 {
        if let Form::Bodies(_) = problem.form() {
            let (locals, start) = (&self.locals, &self.row_velocities);
            return self.packed.sweep(problem, locals, start, &mut solution.impulses);
        }
        let (mut locals, mut largest) = (&self.locals[..], 0.0_f64);
        for group in problem.groups() {
            let u = problem.row_velocities(group, solution);
            with_row_count!(group.rows().len(), |N| {
                let old: [f64; N] = std::array::from_fn(|k| solution.impulses[group.rows()][k]);
                let local = Local::<N>::take(&mut locals);
                let (new, size) = local.relax(group.law(), old, std::array::from_fn(|k| u[k]));
                let change: [f64; N] = std::array::from_fn(|k| new[k] - old[k]);
                problem.apply(group, &change, solution);
                // old + (new − old) can round to just outside a bound.
                solution.impulses[group.rows()].copy_from_slice(&new);
                largest = largest.max(size);
            });
        }
        largest
    }

    /// The current residual, found on a copy so that asking for a history changes no result.
    fn peek(&self, problem: &Problem, solution: &Solution) -> f64 {
        let mut copy = solution.clone();
        self.packed.add_changes(&mut copy.velocities);
        problem.residual(&copy).value
    }
}
