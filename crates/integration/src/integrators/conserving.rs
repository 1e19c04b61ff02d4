//! The energy-momentum scheme: the midpoint rule on two-pose Jacobians.

use linkwork_solvers::Status;

use crate::{Error, Integrator, Island, Stable};

const MOST_PASSES: usize = 40;
/// Passes that may go by without halving the least change so far.
const PATIENCE: usize = 5;
const MOST_HALVINGS: u32 = 10;
/// Passes that stall within this factor of their tolerance have met round-off.
const NEARLY_SETTLED: f64 = 100.0;

/// Second order, and keeps energy and momentum with any joints, loops, armature and springs.
///
/// Bodies move by their mean velocity, and rows act along the two-pose Jacobian, for which
/// φ⁺ − φ = h J v exactly. So a closed joint does no work. A step whose passes do not settle is
/// halved, which keeps the energy too. Impacts on contacts and limits are first order, and only
/// lose energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conserving;

impl Conserving {
    /// The scheme has no settings.
    pub const fn new() -> Self {
        Self
    }

    /// Advances by `h`, in halves where it must. Returns the time that is left if even the
    /// shortest part fails.
    fn step_or_halve(island: &mut Island, h: f64, halvings: u32) -> Result<f64, Error> {
        island.start_midpoint(h);
        if Self::settle(island, h)? {
            island.commit_midpoint(h)?;
            return Ok(0.0);
        }
        island.abandon_midpoint();
        if halvings == MOST_HALVINGS {
            return Ok(h);
        }
        match Self::step_or_halve(island, 0.5 * h, halvings + 1)? {
            0.0 => Self::step_or_halve(island, 0.5 * h, halvings + 1),
            left => Ok(left + 0.5 * h),
        }
    }

    /// Repeats passes until the mean velocities stop changing, and says whether they did.
    fn settle(island: &mut Island, h: f64) -> Result<bool, Error> {
        let (mut least, mut last_gain) = (f64::INFINITY, 0);
        for pass in 0..MOST_PASSES {
            island.assemble_midpoint(h)?;
            let is_solved = island.solve_midpoint(h)? == Status::Converged;
            let change = island.advance_midpoint(h)?;
            let is_shrinking = change < 0.5 * least;
            if change <= 1.0 || (!is_shrinking && change <= NEARLY_SETTLED) {
                return Ok(true);
            } else if is_shrinking {
                (least, last_gain) = (change, pass);
            } else if !change.is_finite() {
                break;
            } else if pass >= last_gain + PATIENCE {
                // A shorter step would not help a solver that is out of iterations.
                return Ok(!is_solved && change <= 10.0 * least);
            }
            island.extrapolate_midpoint(h)?;
        }
        Ok(false)
    }
}

impl Integrator for Conserving {
    fn name(&self) -> &str {
        "conserving"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        let left = Self::step_or_halve(island, h, 0)?;
        if left > 0.0 {
            island.flag(Status::IterationLimit);
            return Stable::new().step(island, left);
        }
        island.ease_apart(h)
    }

    fn needs_consistent_start(&self) -> bool {
        true
    }
}
