//! The default scheme: symplectic Euler, iterated until the joints close.

use linkwork_solvers::Status;

use crate::{Bias, Error, Inertia, Integrator, Island};

const MOST_PASSES: usize = 20;
const MOST_HALVINGS: u32 = 6;
/// Passes that stall within this factor of the tolerance have met round-off, or joints that
/// slightly contradict each other. A shorter step would not help.
const NEARLY_CLOSED: f64 = 100.0;

/// First order, with joints closed to the gap tolerance at every step under any load.
///
/// After the solve it measures the joints at the new poses and solves again for their error, with
/// the same factors. Vibration that tension makes too fast for the step is damped, through
/// [`Inertia::Stiffened`]; slower motion keeps its energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stable;

/// How the passes of one attempt ended.
#[derive(PartialEq)]
enum Outcome {
    Closed,
    /// Open, but the best that this solver or this mechanism allows.
    Open,
    /// The step is too long for the linear model.
    Diverged,
}

impl Stable {
    /// The scheme has no settings.
    pub const fn new() -> Self {
        Self
    }

    fn step_or_halve(island: &mut Island, h: f64, halvings: u32) -> Result<(), Error> {
        let mut outcome = Self::attempt(island, h, MOST_PASSES)?;
        if outcome == Outcome::Diverged {
            if halvings < MOST_HALVINGS {
                Self::step_or_halve(island, 0.5 * h, halvings + 1)?;
                return Self::step_or_halve(island, 0.5 * h, halvings + 1);
            }
            // The last pass may be far off, while the first is at least a linear step.
            outcome = Self::attempt(island, h, 1)?;
        }
        if outcome != Outcome::Closed {
            island.flag(Status::IterationLimit);
        }
        island.bounce(h)?;
        island.commit(h)
    }

    fn attempt(island: &mut Island, h: f64, most_passes: usize) -> Result<Outcome, Error> {
        loop {
            island.predict(h, Inertia::Stiffened)?;
            island.linearize();
            island.assemble(h, Bias::Closed)?;
            let outcome = Self::close_joints(island, h, most_passes)?;
            if outcome == Outcome::Diverged || !island.overran_stop(h) {
                return Ok(outcome);
            }
        }
    }

    fn close_joints(island: &mut Island, h: f64, most_passes: usize) -> Result<Outcome, Error> {
        let tolerance = island.gap_tolerance(h);
        let (mut last_gap, mut is_fresh) = (f64::INFINITY, false);
        for pass in 1.. {
            let is_solved = island.solve(h)? == Status::Converged;
            let gap = island.advance(h)?;
            let is_shrinking = gap < 0.5 * last_gap;
            if gap <= tolerance {
                return Ok(Outcome::Closed);
            } else if pass == most_passes || !gap.is_finite() {
                break;
            } else if is_shrinking {
                island.correct(h)?;
            } else if !is_solved || (is_fresh && gap < NEARLY_CLOSED * tolerance) {
                return Ok(Outcome::Open);
            } else if is_fresh && gap > last_gap {
                break;
            } else {
                island.relinearize(h)?;
            }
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
