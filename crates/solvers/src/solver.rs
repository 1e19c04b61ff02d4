//! The extension point: a problem in, impulses and a report out.

use std::sync::Arc;

use linkwork_assembly::{Law, Problem, Solution};

use crate::{Factorization, Report, Settings, SolveError, Team};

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
        is_coulomb_or_simpler(law)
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

    /// This solver with another way to factor its matrices, or an error if it factors none. A
    /// built-in one is then named after both, as in `newton/faer`.
    fn with_factorization(
        &self,
        factorization: Arc<dyn Factorization>,
    ) -> Result<Arc<dyn Solver>, SolveError> {
        let (solver, other) = (self.name(), factorization.name());
        Err(SolveError::Usage(format!(
            "the {solver} solver factors no matrix, so it has no use for {other}"
        )))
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
        expect_laws(self.name(), problem, |law| self.supports(law))?;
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

    /// [`solve`](Self::solve), with threads that it may use. They change no bit of the answer.
    #[doc(hidden)]
    fn solve_with(
        &mut self,
        team: Option<&dyn Team>,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        let _ = team;
        self.solve(problem, settings, solution)
    }

    /// Says that no solve follows before the next `prepare`, so that its memory may serve another.
    fn release(&mut self) {}
}

/// Whether a law is an equality, a bound or Coulomb's cone.
pub(crate) fn is_coulomb_or_simpler(law: &Law) -> bool {
    matches!(law, Law::Equality | Law::Bounded { .. } | Law::Cone { .. })
}

/// Refuses a problem with a law that the solver of this name lacks.
pub(crate) fn expect_laws(
    solver: &str,
    problem: &Problem,
    supports: impl Fn(&Law) -> bool,
) -> Result<(), SolveError> {
    let mut laws = problem.groups().iter().map(|group| group.law());
    let what = match laws.find(|law| !supports(law)) {
        None => return Ok(()),
        Some(Law::Equality) => "equalities",
        Some(Law::Bounded { .. }) => "inequalities (limits, contacts or bounded drives)",
        Some(Law::Cone { .. }) => "inequalities with friction cones",
        Some(Law::ConvexCone { .. }) => {
            let (solver, what) = (solver.into(), "the convex relaxation of friction".into());
            return Err(SolveError::Unsupported { solver, what, instead: "pgs or admm" });
        }
        Some(_) => "this law",
    };
    Err(SolveError::unsupported(solver, what))
}
