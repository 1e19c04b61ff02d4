//! Newton steps on all the rows of a problem.

use linkwork_assembly::{Form, Law, Problem, Residual, Solution};

use super::call::{Call, ROW_OPERATIONS};
use super::iteration::Iteration;
use super::pile::{Pile, aim, is_slipping};
use crate::factorization::Backend;
use crate::pgs::Sweeper;
use crate::space::{BodySpace, ImpulseSpace};
use crate::{Settings, SolveError};

/// The sweeps that precede exact Newton steps, which together cost about three of those.
const SWEEPS: usize = 48;
/// The same before the cheaper steps of a [`Pile`].
const PILE_SWEEPS: usize = 16;
/// A start is poor, and gets sweeps, if its residual is this many tolerances.
const POOR: f64 = 100.0;
/// The greatest share of the rows that may be equalities. Sweeps are slow to cross joints.
const FEW_JOINTS: f64 = 0.3;

/// Iterates on all the rows at once, with sparse factors.
#[derive(Default)]
pub(super) struct Full {
    /// Whether the equalities are too few to spoil sweeps.
    is_mostly_contacts: bool,
    /// Whether the iteration and its space describe the present problem.
    is_loaded: bool,
    is_redundant: bool,
    /// Whether a pile may use its single-precision factors.
    has_own_kernels: bool,
    iteration: Iteration,
    bodies: BodySpace,
    impulses: ImpulseSpace,
    sweeper: Sweeper,
    pile: Pile,
}

impl Full {
    pub fn new(backend: &Backend) -> Self {
        let (bodies, impulses) = (BodySpace::new(backend), ImpulseSpace::new(backend));
        Self { bodies, impulses, has_own_kernels: backend.is_built_in(), ..Self::default() }
    }

    /// Announces a new problem, whose joints may be redundant. The work is put off until it is needed.
    pub fn prepare(&mut self, problem: &Problem, is_redundant: bool) {
        self.is_redundant = is_redundant;
        (self.is_loaded, self.pile.is_loaded) = (false, false);
        let equalities = problem.groups().iter().filter(|group| *group.law() == Law::Equality);
        let joint_rows: usize = equalities.map(|group| group.rows().len()).sum();
        self.is_mostly_contacts = (joint_rows as f64) <= FEW_JOINTS * problem.row_count() as f64;
        self.sweeper.prepare(problem);
    }

    /// Solves by the cheapest steps that will do. `start` is the solution's residual, or less.
    pub fn settle(
        &mut self,
        call: &mut Call,
        start: f64,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        let (problem, settings) = (call.problem, Settings { history: false, ..call.settings });
        let pile = match problem.form() {
            Form::Bodies(system) if self.has_own_kernels && Pile::suits(problem, system) => {
                Some(system)
            }
            _ => None,
        };
        // A further right-hand side of a pile is close to the last, and its steps are laid out.
        let mut residual = if self.pile.is_loaded {
            problem.residual(solution)
        } else if self.is_mostly_contacts && start > POOR * settings.tolerance {
            // Sweeps settle what is local, such as a new contact. They count as one iteration.
            let sweeps = if pile.is_some() { PILE_SWEEPS } else { SWEEPS };
            let residual = self.sweeper.run(problem, &settings, solution, sweeps)?.residual;
            call.record(problem.row_count(), residual.value);
            call.operations += (sweeps * problem.row_count()) as u64 * ROW_OPERATIONS / 4;
            residual
        } else {
            return self.solve(call, solution);
        };
        if let Some(system) = pile {
            if residual.value > settings.tolerance && is_slipping(problem, solution) {
                residual = self.pile.solve(call, system, solution, residual);
            }
            if residual.value <= aim(&settings, solution) {
                return Ok(residual);
            }
        }
        self.solve(call, solution)
    }

    fn load(&mut self, problem: &Problem) {
        let iterate = &mut self.iteration.iterate;
        iterate.laws.clear();
        iterate.factored = false;
        for group in problem.groups() {
            let (diagonal, compliance) =
                (problem.diagonal(group), &problem.compliance()[group.rows()]);
            iterate.laws.push(group.law(), compliance, &diagonal, &diagonal);
        }
        match problem.form() {
            Form::Bodies(system) => self.bodies.load(problem, system, self.is_redundant),
            _ => self.impulses.load(problem),
        }
    }

    /// Takes Newton steps in double precision.
    pub fn solve(
        &mut self,
        call: &mut Call,
        solution: &mut Solution,
    ) -> Result<Residual, SolveError> {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.load(call.problem);
        }
        let (Self { iteration, bodies, impulses, .. }, problem) = (self, call.problem);
        iteration.iterate.load(problem, problem.groups().iter(), solution);
        iteration.iterate.point.v.clone_from(&solution.velocities);
        match problem.form() {
            Form::Bodies(system) => iteration.run(&mut bodies.of(problem, system), call)?,
            _ => iteration.run(&mut impulses.of(problem), call)?,
        };
        solution.impulses.copy_from_slice(&iteration.iterate.point.p);
        solution.velocities.copy_from_slice(&iteration.iterate.point.v);
        Ok(problem.residual(solution))
    }
}
