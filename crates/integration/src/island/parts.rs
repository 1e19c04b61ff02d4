//! A step that was taken in several parts reports the mean of their forces.

use super::Island;
use crate::Error;

impl Island {
    /// Every force that the last part left.
    fn forces_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        let contacts = self.contacts.iter_mut().map(|contact| &mut contact.wrench);
        (self.now.row_forces.iter_mut())
            .chain(self.now.coordinates.iter_mut().flat_map(|state| &mut state.forces))
            .chain(self.now.actuators.iter_mut().map(|state| &mut state.force))
            .chain(contacts.flat_map(|wrench| wrench.force.iter_mut().chain(&mut wrench.torque)))
    }

    /// Counts a part of length `h` whose forces are in place.
    pub(super) fn add_part(&mut self, h: f64) {
        if h != self.options.timestep {
            let mut impulses = std::mem::take(&mut self.scratch.impulses);
            if self.elapsed == 0.0 {
                impulses.clear();
                impulses.extend(self.forces_mut().map(|_| 0.0));
            }
            impulses.iter_mut().zip(self.forces_mut()).for_each(|(sum, force)| *sum += h * *force);
            self.scratch.impulses = impulses;
        }
        self.elapsed += h;
        self.report.substeps += 1;
    }

    /// Ends the step that `integrator` took.
    pub(crate) fn finish(&mut self, integrator: &str) -> Result<(), Error> {
        self.system.release();
        let (elapsed, h) = (self.elapsed, self.options.timestep);
        if (elapsed - h).abs() > 1e-9 * h {
            let cause = format!("its commits add up to {elapsed} s, but the step is {h} s");
            return Err(Error::invalid(format!("integrator {integrator:?}"), cause));
        }
        if self.report.substeps > 1 {
            let impulses = std::mem::take(&mut self.scratch.impulses);
            self.forces_mut().zip(&impulses).for_each(|(force, sum)| *force = sum / h);
            self.scratch.impulses = impulses;
        }
        Ok(())
    }
}
