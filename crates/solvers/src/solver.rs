//! The extension point: a problem in, impulses and a report out.

use linkwork_assembly::{Law, Problem, Solution};

use crate::{Report, SolveError};

/// When a solve stops.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The residual at or below which a solve has converged, in m/s or rad/s.
    pub tolerance: f64,
    /// A lower residual that is worth having where it comes cheaply. A resting contact creeps at
    /// its residual, so a simulation sets this well below the tolerance. A solver may ignore it.
    pub target: f64,
    /// The most iterations, or `None` for the solver's own limit.
    pub iterations: Option<usize>,
    /// Whether to fill in [`Report::history`].
    pub history: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::with_tolerance(1e-6)
    }
}

impl Settings {
    /// Stop at this residual, or at the solver's own iteration limit.
    pub const fn with_tolerance(tolerance: f64) -> Self {
        Self { tolerance, target: tolerance, iterations: None, history: false }
    }

    /// Checks that the tolerance and the target are finite and not negative.
    pub fn validate(&self) -> Result<(), SolveError> {
        for (name, value) in [("tolerance", self.tolerance), ("target", self.target)] {
            if !(0.0..f64::INFINITY).contains(&value) {
                let cause = format!("the {name} must be finite and not negative, not {value}");
                return Err(SolveError::Usage(cause));
            }
        }
        Ok(())
    }
}

/// A method of solving [`Problem`]s. It holds only settings, so threads can share it; the memory
/// that a solve needs is in a [`Workspace`].
pub trait Solver: Send + Sync {
    /// A short name for tables and messages.
    fn name(&self) -> &str;

    /// Scratch memory for one problem at a time. A simulation keeps one for each island.
    fn workspace(&self) -> Box<dyn Workspace>;

    /// Whether the solver handles groups with this law. By default it claims equalities, bounds and
    /// cones, and no law added after those.
    fn supports(&self, law: &Law) -> bool {
        matches!(law, Law::Equality | Law::Bounded { .. } | Law::Cone { .. })
    }

    /// Whether it solves a problem of equalities alone exactly, so that a warm start gains nothing.
    fn is_direct(&self) -> bool {
        false
    }

    /// Whether a simulation may eliminate the rows of a spanning tree itself, and solve what is left
    /// without this solver. Otherwise the solver is given every row of every step.
    fn allows_tree_elimination(&self) -> bool {
        false
    }

    /// Checks a problem and the settings, then solves from a cold start.
    fn solve(
        &self,
        problem: &Problem,
        settings: &Settings,
    ) -> Result<(Solution, Report), SolveError> {
        self.solve_from(problem, settings, &problem.cold_start().impulses)
    }

    /// Checks a problem and the settings, then solves from a guess at the impulses.
    fn solve_from(
        &self,
        problem: &Problem,
        settings: &Settings,
        impulses: &[f64],
    ) -> Result<(Solution, Report), SolveError> {
        problem.validate()?;
        settings.validate()?;
        if let Some(group) = problem.groups().iter().find(|group| !self.supports(group.law())) {
            let what = match group.law() {
                Law::Equality => "equalities",
                Law::Bounded { .. } => "inequalities (limits, contacts or bounded drives)",
                Law::Cone { .. } => "inequalities with friction cones",
                _ => "this law",
            };
            return Err(SolveError::unsupported(self.name(), what));
        }
        let mut solution = problem.warm_start(impulses)?;
        let mut workspace = self.workspace();
        workspace.prepare(problem)?;
        let report = workspace.solve(problem, settings, &mut solution)?;
        Ok((solution, report))
    }
}

/// A solver's scratch memory. It prepares a problem once and solves several right-hand sides.
///
/// For exact replay, results may depend on the calls since the last `prepare` but on nothing
/// before it. Whatever is kept for longer, such as an ordering, must be what a new workspace would
/// compute.
pub trait Workspace: Send {
    /// Announces a new M, J, C or set of laws.
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        let _ = problem;
        Ok(())
    }

    /// Improves `solution` in place, and leaves the best one found.
    ///
    /// `problem` is the one last prepared, except that its bias and free velocities may differ.
    /// On entry the solution's velocities agree with its impulses. Add changes to them, as
    /// [`Problem::apply`] does: rebuilding them from the total impulse loses digits under a heavy load.
    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError>;

    /// Says that no solve follows before the next `prepare`, so that its memory may serve another.
    fn release(&mut self) {}
}
