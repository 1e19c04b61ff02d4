//! When a solve stops.

use crate::error::SolveError;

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
    /// Whether to fill in [`Report::history`](crate::Report::history).
    pub history: bool,
    /// The most [operations](crate::Report::operations) to spend on the problem as posed, or `None`
    /// for no limit. `auto` and `newton` finish the iteration that passes it; others may ignore it.
    pub budget: Option<u64>,
    /// What `auto`, `newton` and `cholesky` do if they cannot meet the tolerance. If this is false,
    /// they return the iterate with the least residual, whatever its impulses. If it is true, they
    /// let the rows give way slightly and solve that problem, which always has a moderate answer.
    /// The report still has the residual of the problem as posed, and so says how far a row gave way.
    pub gives_way: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::with_tolerance(1e-6)
    }
}

impl Settings {
    /// Stop at this residual, or at the solver's own iteration limit.
    pub const fn with_tolerance(tolerance: f64) -> Self {
        Self {
            tolerance,
            target: tolerance,
            iterations: None,
            history: false,
            budget: None,
            gives_way: false,
        }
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
