//! The default scheme: symplectic Euler, iterated until the joints close.

use std::f64::consts::FRAC_PI_2;

use linkwork_solvers::Status;

use super::closing::{Action, History, Pass};
use crate::{Bias, Error, Inertia, Integrator, Island};

const MOST_RELOADS: usize = 6;
const MOST_HALVINGS: u32 = 6;
/// Where a link turns by more than this in a step, rad, small gains of energy can come in every step.
const BRISK_TURN: f64 = 0.2;

/// First order, with joints closed to the gap tolerance at every step that converges.
///
/// After the solve it measures the joints at the new poses and solves again for their error, with
/// the same factors. Vibration that tension makes too fast for the step is damped, through
/// [`Inertia::Stiffened`]; slower motion keeps its energy to first order. A step that would gain
/// energy is halved, and what a passive island gains even so is taken back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stable;

/// How the passes of one attempt ended.
#[derive(Clone, Copy, PartialEq)]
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
        let turn = island.largest_turn(h);
        let is_too_long =
            outcome == Outcome::Diverged || turn > FRAC_PI_2 || island.gains_energy(h);
        let must_halve = is_too_long && halvings < MOST_HALVINGS && !island.is_over_budget();
        let finish = |island: &mut Island| match must_halve {
            true => (0..2).try_for_each(|_| Self::step_or_halve(island, 0.5 * h, halvings + 1)),
            false => Self::accept(island, h, outcome),
        };
        if halvings == 0 && (is_too_long || turn > BRISK_TURN) {
            island.without_gain(h, finish)
        } else {
            finish(island)
        }
    }

    fn accept(island: &mut Island, h: f64, outcome: Outcome) -> Result<(), Error> {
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
        let mut history = History::new(island.gap_tolerance(h));
        loop {
            let is_solved = island.solve(h)? == Status::Converged;
            let pass = Pass { gap: island.advance(h)?, is_solved };
            if history.should_check_load(pass) && island.underrated_load(h) {
                return Ok(Outcome::Underrated);
            } else if history.should_check_energy(pass) && island.joints_add_energy() {
                return Ok(Outcome::Diverged);
            }
            let action;
            (action, history) = history.next(pass);
            match action {
                Action::Correct => island.correct(h)?,
                Action::Relinearize => island.relinearize(h)?,
                Action::Accept => return Ok(Outcome::Closed),
                Action::AcceptOpen => return Ok(Outcome::Open),
                Action::GiveUp => return Ok(Outcome::Diverged),
            }
        }
    }
}

impl Integrator for Stable {
    fn name(&self) -> &str {
        "stable"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        if island.sweep(h)? {
            return Ok(());
        }
        Self::step_or_halve(island, h, 0)?;
        island.ease_apart_conserving(h)
    }
}
