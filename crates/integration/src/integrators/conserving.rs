//! The energy-momentum scheme: the midpoint rule on two-pose Jacobians.

use std::f64::consts::FRAC_PI_2;

use linkwork_solvers::Status;

use crate::{Error, Integrator, Island, Stable};

const MOST_PASSES: usize = 40;
/// Passes that may go by without halving the least change so far.
const PATIENCE: usize = 5;
const MOST_HALVINGS: u32 = 8;
/// Shorter steps seldom help a solver that does not converge.
const MOST_UNSOLVED_HALVINGS: u32 = 2;
/// Passes that stall within this factor of their tolerance have met round-off.
const NEARLY_SETTLED: f64 = 100.0;

/// Second order, and keeps energy and momentum with any joints, loops, armature and springs.
///
/// Bodies move by their mean velocity, and rows act along the two-pose Jacobian, for which
/// φ⁺ − φ = h J v exactly. So a closed joint does no work. A step whose passes do not settle is
/// halved, which keeps the energy too. Impacts on contacts and limits are first order, and only
/// lose energy.
///
/// If no halving helps, the rest of the step is [`Stable`]'s, and is reported as not converged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conserving;

/// How the passes of one attempt ended.
#[derive(PartialEq)]
enum Outcome {
    Settled,
    /// The solver did not converge.
    Unsolved,
    /// The step is too long for the passes.
    Diverged,
}

impl Conserving {
    /// The scheme has no settings.
    pub const fn new() -> Self {
        Self
    }

    /// Advances by `h`, in halves where it must. Returns the time that is left if even the
    /// shortest part fails.
    fn step_or_halve(island: &mut Island, h: f64, halvings: u32) -> Result<f64, Error> {
        island.start_midpoint(h);
        let outcome = Self::settle(island, h)?;
        // Beyond a quarter turn of each body, the angle between two of them loses count.
        let turns_too_far = halvings < MOST_HALVINGS && island.largest_turn(h) > FRAC_PI_2;
        if outcome == Outcome::Settled && !turns_too_far {
            island.commit_midpoint(h)?;
            return Ok(0.0);
        }
        island.abandon_midpoint();
        let most =
            if outcome == Outcome::Unsolved { MOST_UNSOLVED_HALVINGS } else { MOST_HALVINGS };
        if halvings >= most {
            return Ok(h);
        }
        match Self::step_or_halve(island, 0.5 * h, halvings + 1)? {
            0.0 => Self::step_or_halve(island, 0.5 * h, halvings + 1),
            left => Ok(left + 0.5 * h),
        }
    }

    /// Repeats passes until the mean velocities stop changing.
    fn settle(island: &mut Island, h: f64) -> Result<Outcome, Error> {
        let (mut least, mut last_gain, mut is_solved) = (f64::INFINITY, 0, true);
        for pass in 0..MOST_PASSES {
            island.assemble_midpoint(h)?;
            is_solved = island.solve_midpoint(h)? == Status::Converged;
            let change = island.advance_midpoint(h)?;
            if change < 0.5 * least {
                (least, last_gain) = (change, pass);
            }
            if change <= 1.0 || (change <= NEARLY_SETTLED && pass >= last_gain + 2) {
                return Ok(Outcome::Settled);
            } else if !change.is_finite() || pass >= last_gain + PATIENCE {
                break;
            }
            island.extrapolate_midpoint(h)?;
        }
        Ok(if is_solved { Outcome::Diverged } else { Outcome::Unsolved })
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
        island.ease_apart_conserving(h)
    }

    fn needs_consistent_start(&self) -> bool {
        true
    }
}
