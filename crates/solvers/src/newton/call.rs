//! What the stages of one solve share: the problem, the settings and the work done.

use linkwork_assembly::Problem;

use crate::{Settings, Team};

/// The default limit on iterations.
const ITERATIONS: usize = 1000;
/// The multiplications for each row in one iteration, apart from its factorisation.
pub(super) const ROW_OPERATIONS: u64 = 150;

pub(super) struct Call<'a> {
    pub problem: &'a Problem,
    pub settings: Settings,
    pub team: Option<&'a dyn Team>,
    pub iterations: usize,
    pub factorizations: usize,
    pub operations: u64,
    pub history: Vec<f64>,
}

impl<'a> Call<'a> {
    pub fn new(problem: &'a Problem, settings: &Settings, team: Option<&'a dyn Team>) -> Self {
        let settings = Settings { target: settings.target.min(settings.tolerance), ..*settings };
        let (iterations, factorizations, operations, history) = Default::default();
        Self { problem, settings, team, iterations, factorizations, operations, history }
    }

    pub fn is_out_of_iterations(&self) -> bool {
        self.iterations >= self.settings.iterations.unwrap_or(ITERATIONS)
    }

    /// Whether the iterations or the budget have run out.
    pub fn is_exhausted(&self) -> bool {
        self.is_out_of_iterations()
            || self.settings.budget.is_some_and(|most| self.operations >= most)
    }

    /// Adds the work of another call.
    pub fn include(&mut self, other: &Call) {
        self.iterations += other.iterations;
        self.factorizations += other.factorizations;
        self.operations += other.operations;
    }

    /// Counts an iteration on this many rows.
    pub fn record(&mut self, rows: usize, residual: f64) {
        self.iterations += 1;
        self.operations += ROW_OPERATIONS * rows as u64;
        if self.settings.history {
            self.history.push(residual);
        }
    }

    pub fn record_factorization(&mut self, operations: u64) {
        self.factorizations += 1;
        self.operations += operations;
    }

    /// Whether an iterate should replace the best one. Short of the tolerance it must gain 1%: where
    /// there is no solution, impulses grow for ever for next to no gain.
    #[inline(always)]
    pub fn improves_on(&self, best_residual: f64, residual: f64) -> bool {
        let needed = if residual <= self.settings.tolerance { 1.0 } else { 0.99 };
        residual < needed * best_residual
    }
}
