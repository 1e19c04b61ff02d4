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
