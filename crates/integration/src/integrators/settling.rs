//! Repeating an implicit scheme's passes until they settle, and halving a step where they do not.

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

/// How the passes of one attempt ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Settled,
    /// The solver did not converge.
    Unsolved,
    /// The step is too long for the passes.
    Diverged,
}

/// Repeats `pass`, which is told whether it is the first, and returns its solve's status and its change.
pub(super) fn settle(
    mut pass: impl FnMut(bool) -> Result<(Status, f64), Error>,
) -> Result<Outcome, Error> {
    let (mut least, mut last_gain, mut status) = (f64::INFINITY, 0, Status::Converged);
    for count in 0..MOST_PASSES {
        let change;
        (status, change) = pass(count == 0)?;
        if change < 0.5 * least {
            (least, last_gain) = (change, count);
        }
        if change <= 1.0 || (change <= NEARLY_SETTLED && count >= last_gain + 2) {
            // Rows that contradict each other, as at a singular pose, may not do so in a shorter step.
            return Ok(if status == Status::Stalled {
                Outcome::Unsolved
            } else {
                Outcome::Settled
            });
        } else if !change.is_finite() || count >= last_gain + PATIENCE {
            break;
        }
    }
    Ok(if status == Status::Converged { Outcome::Diverged } else { Outcome::Unsolved })
}

/// Tries to advance an island by a time, with no body turning by more than an angle, which is
/// infinite for the shortest substep. It commits if and only if it settles.
type Attempt<'a> = &'a dyn Fn(&mut Island, f64, f64) -> Result<Outcome, Error>;

/// Advances by `h`, in halves where it must, and returns whether that worked. If even the shortest
/// substep fails, the rest of the step is [`Stable`]'s and is reported as not converged.
pub(super) fn step_in_halves(island: &mut Island, h: f64, attempt: Attempt) -> Result<bool, Error> {
    let left = step_or_halve(island, h, 0, attempt)?;
    if left > 0.0 {
        island.flag(Status::IterationLimit);
        Stable::new().step(island, left)?;
    }
    Ok(left == 0.0)
}

/// Returns the time that is left.
fn step_or_halve(
    island: &mut Island,
    h: f64,
    halvings: u32,
    attempt: Attempt,
) -> Result<f64, Error> {
    // Beyond a quarter turn of each body, the angle between two of them loses count.
    let most_turn = if halvings < MOST_HALVINGS { FRAC_PI_2 } else { f64::INFINITY };
    let most_halvings = match attempt(island, h, most_turn)? {
        Outcome::Settled => return Ok(0.0),
        Outcome::Unsolved => MOST_UNSOLVED_HALVINGS,
        Outcome::Diverged => MOST_HALVINGS,
    };
    if halvings >= most_halvings || island.is_over_budget() {
        return Ok(h);
    }
    match step_or_halve(island, 0.5 * h, halvings + 1, attempt)? {
        0.0 => step_or_halve(island, 0.5 * h, halvings + 1, attempt),
        left => Ok(left + 0.5 * h),
    }
}
