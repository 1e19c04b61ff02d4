//! The default scheme: symplectic Euler, iterated until the joints close.

use std::f64::consts::FRAC_PI_2;

use linkwork_solvers::Status;

use crate::{Bias, Error, Inertia, Integrator, Island};

const MOST_PASSES: usize = 20;
const MOST_RELOADS: usize = 6;
const MOST_HALVINGS: u32 = 6;
/// Passes that leave this share of the gap, with a factor of `FAR` still to go, cost more than new
/// Jacobians do.
const SLOW: f64 = 0.2;
const FAR: f64 = 1e3;
/// Passes that stall within this factor of the tolerance have met round-off, or joints that
/// slightly contradict each other. A shorter step would not help. Contacts that are still settling
/// look the same, so a few more passes are tried.
const NEARLY_CLOSED: f64 = 100.0;
const MOST_LINGERING: usize = 4;

/// First order, with joints closed to the gap tolerance at every step under any load.
///
/// After the solve it measures the joints at the new poses and solves again for their error, with
/// the same factors. Vibration that tension makes too fast for the step is damped, through
/// [`Inertia::Stiffened`]; slower motion keeps its energy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stable;

/// How the passes of one attempt ended.
#[derive(PartialEq)]
enum Outcome {
    Closed,
    /// Open, but the best that this solver or this mechanism allows.
    Open,
    /// The joints bear far more than the added inertia allowed for.
    Underrated,
    /// The step is too long for the linear model.
    Diverged,
}

impl Stable {
    /// The scheme has no settings.
    pub const fn new() -> Self {
        Self
    }

    fn step_or_halve(island: &mut Island, h: f64, halvings: u32) -> Result<(), Error> {
        let outcome = Self::attempt(island, h)?;
        // Beyond a quarter turn a step, angles lose count and a spinning top gains energy.
        let is_too_long = outcome == Outcome::Diverged || island.largest_turn(h) > FRAC_PI_2;
        if is_too_long && halvings < MOST_HALVINGS {
            Self::step_or_halve(island, 0.5 * h, halvings + 1)?;
            return Self::step_or_halve(island, 0.5 * h, halvings + 1);
        }
        if outcome == Outcome::Diverged {
            // The last pass may be far off, while a linear step with no bias can only lose energy.
            island.predict(h, Inertia::Stiffened)?;
            island.assemble(h, Bias::Baumgarte { alpha: 0.0, beta: 0.0 })?;
            island.solve(h)?;
            island.advance(h)?;
        }
        island.bounce(h)?;
        island.commit(h)?;
        if outcome != Outcome::Closed {
            island.flag(Status::IterationLimit);
            island.close_gaps(h)?;
        }
        Ok(())
    }

    /// Closes the joints, and starts again where the load or the stops were misjudged.
    fn attempt(island: &mut Island, h: f64) -> Result<Outcome, Error> {
        let mut reloads = 0;
        loop {
            island.predict(h, Inertia::Stiffened)?;
            island.assemble(h, Bias::Closed)?;
            match Self::close_joints(island, h)? {
                Outcome::Underrated if reloads < MOST_RELOADS => reloads += 1,
                Outcome::Underrated | Outcome::Diverged => return Ok(Outcome::Diverged),
                _ if island.overran_stop(h) => {}
                outcome => return Ok(outcome),
            }
        }
    }

    fn close_joints(island: &mut Island, h: f64) -> Result<Outcome, Error> {
        let tolerance = island.gap_tolerance(h);
        let (mut last_gap, mut is_fresh, mut has_stalled) = (f64::INFINITY, false, false);
        let mut lingering = 0;
        for pass in 1..=MOST_PASSES {
            let is_solved = island.solve(h)? == Status::Converged;
            let gap = island.advance(h)?;
            let (is_closed, is_shrinking) = (gap <= tolerance, gap < 0.5 * last_gap);
            if is_solved && (is_closed || !is_shrinking) && island.underrated_load(h) {
                return Ok(Outcome::Underrated);
            } else if (has_stalled || !is_shrinking || !is_solved) && island.joints_add_energy() {
                break;
            } else if is_closed {
                return Ok(Outcome::Closed);
            } else if is_shrinking && gap > SLOW * last_gap && gap > FAR * tolerance {
                island.relinearize(h)?;
            } else if is_shrinking {
                island.correct(h)?;
            } else if !gap.is_finite() {
                break;
            } else if !is_solved {
                return Ok(Outcome::Open);
            } else if is_fresh && gap < NEARLY_CLOSED * tolerance {
                if lingering == MOST_LINGERING || pass + 2 >= MOST_PASSES {
                    return Ok(Outcome::Open);
                }
                lingering += 1;
                island.correct(h)?;
            } else if is_fresh && gap > last_gap {
                break;
            } else {
                island.relinearize(h)?;
            }
            has_stalled |= gap > SLOW * last_gap;
            (last_gap, is_fresh) = (gap, !is_shrinking);
        }
        Ok(Outcome::Diverged)
    }
}

impl Integrator for Stable {
    fn name(&self) -> &str {
        "stable"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        Self::step_or_halve(island, h, 0)?;
        island.ease_apart(h)
    }
}
