//! The extension point for time stepping, and the built-in schemes.

mod closing;
mod conserving;
mod generalized_alpha;
mod settling;
mod stable;
mod textbook;

pub use conserving::Conserving;
pub use generalized_alpha::GeneralizedAlpha;
pub use stable::Stable;
pub use textbook::Textbook;

use crate::{Error, Island};

/// A time-stepping scheme, written as a sequence of an [`Island`]'s stages or of the general ones of
/// a [`Substep`](crate::Substep). It holds only settings, so threads can share it.
pub trait Integrator: Send + Sync {
    /// A short name for tables and messages.
    fn name(&self) -> &str;

    /// Advances one island by `h` seconds, with one or more commits that add up to that.
    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error>;

    /// Whether its steps end with the joints closed. If so, a simulation closes them after poses are
    /// set, and reports velocities that obey them.
    fn closes_joints(&self) -> bool {
        true
    }

    /// Whether it would carry along for ever any velocity that violates the joints. If so, a
    /// simulation removes that part from velocities that did not come from its own last step.
    fn needs_consistent_start(&self) -> bool {
        false
    }
}
