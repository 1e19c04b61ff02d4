//! The energy-momentum scheme: the midpoint rule on two-pose Jacobians.

use super::settling::{Outcome, settle, step_in_halves};
use crate::{Error, Integrator, Island};

/// The share of the kinetic energy that a step may leave across the joints. More means that a link
/// snapped round unseen, and the commit would hand that energy to the wrong motion.
const MOST_VIOLATION: f64 = 0.05;
/// That share grows as the square of a step's turn, so below this one, in radians, it is not measured.
const GENTLE_TURN: f64 = 0.2;

/// Second order, and keeps energy and momentum with any joints, loops, armature and springs.
///
/// Bodies move by their mean velocity, and rows act along the two-pose Jacobian, for which
/// φ⁺ − φ = h J v exactly. So a closed joint does no work. A step whose passes do not settle is
/// halved, which keeps the energy too. Impacts on contacts and limits are first order, and only
/// lose energy.
///
/// If no halving helps, the rest of the step is [`Stable`](crate::Stable)'s, and is reported as not converged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conserving;

impl Conserving {
    /// The scheme has no settings.
    pub const fn new() -> Self {
        Self
    }

    /// Whether the trial follows the motion well enough to be kept.
    fn is_resolved(island: &mut Island, h: f64, most_turn: f64) -> Result<bool, Error> {
        let turn = island.largest_turn(h);
        let is_exempt = turn < GENTLE_TURN || most_turn.is_infinite();
        Ok(turn <= most_turn && (is_exempt || island.midpoint_violation(h)? <= MOST_VIOLATION))
    }

    fn attempt(island: &mut Island, h: f64, most_turn: f64) -> Result<Outcome, Error> {
        island.start_midpoint(h);
        let outcome = settle(|is_first| {
            if !is_first {
                island.extrapolate_midpoint(h)?;
            }
            island.assemble_midpoint(h)?;
            Ok((island.solve_midpoint(h)?, island.advance_midpoint(h)?))
        })?;
        if outcome == Outcome::Settled && Self::is_resolved(island, h, most_turn)? {
            return island.commit_midpoint(h).map(|()| outcome);
        }
        island.abandon_midpoint();
        Ok(if outcome == Outcome::Settled { Outcome::Diverged } else { outcome })
    }
}

impl Integrator for Conserving {
    fn name(&self) -> &str {
        "conserving"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        if step_in_halves(island, h, &Self::attempt)? {
            island.ease_apart_conserving(h)
        } else {
            Ok(())
        }
    }

    fn needs_consistent_start(&self) -> bool {
        true
    }
}
