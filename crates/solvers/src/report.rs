//! What a solve says about itself.

use std::fmt;

use linkwork_assembly::Residual;

/// How a solve ended. Later variants are worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The residual is within the tolerance.
    #[default]
    Converged,
    /// The iterations or the budget ran out first. The solution is the best one seen.
    IterationLimit,
    /// More iterations would not help: the problem may have no solution, or round-off is in the
    /// way. The solution is the best one seen.
    Stalled,
    /// The problem or the iteration produced a value that is not finite.
    NonFinite,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration_limit",
            Self::Stalled => "stalled",
            Self::NonFinite => "non_finite",
        })
    }
}

/// The outcome of one solve.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// [`Problem::residual`](linkwork_assembly::Problem::residual) of the solution.
    pub residual: Residual,
    /// Sweeps, Newton steps or pivots: whatever the solver repeats.
    pub iterations: usize,
    /// Matrix factorisations since the last report.
    pub factorizations: usize,
    /// An estimate of the multiplications done, which is the same on every machine. It is zero for a
    /// solver that does not count them.
    pub operations: u64,
    /// Whether the rows [gave way](crate::Settings::gives_way).
    pub gave_way: bool,
    /// The residual after each iteration, if [`Settings::history`](crate::Settings::history) asks.
    pub history: Vec<f64>,
}

impl Report {
    /// A report whose status follows from the residual: converged, non-finite or out of iterations.
    pub fn new(residual: Residual, tolerance: f64, iterations: usize) -> Self {
        let status = if residual.value <= tolerance {
            Status::Converged
        } else if residual.value.is_finite() {
            Status::IterationLimit
        } else {
            Status::NonFinite
        };
        Self { status, residual, iterations, ..Self::default() }
    }

    /// Whether the residual is within the tolerance.
    pub fn converged(&self) -> bool {
        self.status == Status::Converged
    }
}
