//! What steers a run.

use linkwork::integration::{Error, Simulation};
use linkwork::replay::Recording;

/// Acts on a simulation between its steps. `()` leaves it alone.
pub trait Driver {
    /// Sets the inputs of the next step.
    fn control(&mut self, _simulation: &mut Simulation) -> Result<(), Error> {
        Ok(())
    }

    /// Adds to what a replay shows of the state that it has just recorded.
    fn annotate(&self, _simulation: &Simulation, _recording: &mut Recording) {}
}

impl Driver for () {}
