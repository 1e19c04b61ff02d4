//! Questions about the whole mechanism at rest in time: closing its joints, and the velocities that
//! obey them. They use one island of every body, and the direct solver.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use linkwork_math::Twist;
use linkwork_solvers::{Cholesky, Solver};

use super::Simulation;
use crate::step::data::Data;
use crate::step::exchange::{Output, scatter};
use crate::step::project::Projection;
use crate::{Error, Gap, Island, Options, State};

/// Joints are closed this far, since a step turns a gap g into a velocity g / h.
const CLOSED: f64 = 1e-13;
const MOST_CLOSING_STEPS: usize = 60;

/// An island of every moving body.
struct Whole {
    island: Island,
    projection: Option<Box<Projection>>,
}

impl Whole {
    /// Writes the poses of the moving bodies, and the coordinates.
    fn scatter_positions(&self, state: &mut State) {
        let all = &mut state.variables;
        scatter(&self.island.data, &mut Output::Positions(&mut all.poses, &mut all.values));
    }
}

#[derive(Default)]
pub(super) struct Projector {
    whole: Mutex<Option<Box<Whole>>>,
    /// The projected velocities of the present state, once they have been asked for.
    velocities: OnceLock<Vec<Twist>>,
}

impl Projector {
    pub fn forget_island(&mut self) {
        self.whole = Mutex::default();
    }

    pub fn forget_velocities(&mut self) {
        self.velocities.take();
    }
}

impl Simulation {
    /// Runs `work` on an island of every moving body, at the present state.
    pub(super) fn project<T>(
        &self,
        work: impl FnOnce(&mut Projection, &mut Data) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut kept = self.projector.whole.lock().unwrap_or_else(PoisonError::into_inner);
        let mut whole = kept.take().map_or_else(|| self.whole_island(), Ok)?;
        let Whole { island, projection } = &mut *whole;
        island.gather(&self.state);
        let outcome =
            work(Projection::in_slot(projection, island.data.solver.as_ref()), &mut island.data);
        *kept = Some(whole);
        outcome
    }

    fn whole_island(&self) -> Result<Box<Whole>, Error> {
        let solver: Arc<dyn Solver> = Arc::new(Cholesky::new());
        let options =
            Options { softness: self.options.softness, ..Options::new(self.options.timestep) };
        let mut island = Island::new(self.model(), &solver, &options);
        let mechanisms: Vec<u32> = (0..self.model().layout().mechanisms.len() as u32).collect();
        island.set_members(&mechanisms, &self.state)?;
        Ok(Box::new(Whole { island, projection: None }))
    }

    /// Moves the bodies to the nearest poses that close every joint, and to the nearest velocities
    /// that keep them closed, both weighted by mass. A step does the first part by itself after
    /// poses were set.
    pub fn assemble(&mut self) -> Result<(), Error> {
        self.settle(true)?;
        self.project_velocities();
        Ok(())
    }

    /// Removes from the velocities whatever violates the joints.
    pub(super) fn project_velocities(&mut self) {
        self.state.flags.unprojected = true;
        self.projector.forget_velocities();
        self.adopt_projected_velocities();
    }

    /// Brings the coordinates up to date with the poses, after closing the joints if asked to.
    pub(super) fn settle(&mut self, close: bool) -> Result<(), Error> {
        if !self.model().parts().joints.items.is_empty() {
            let extent = self
                .state
                .variables
                .poses
                .iter()
                .fold(1.0, |most, pose| pose.center().amax().max(most));
            let gap = self.project(|projection, data| {
                projection.close(data, CLOSED * extent, if close { MOST_CLOSING_STEPS } else { 0 })
            })?;
            let is_open = gap.largest() > self.options.gap_tolerance.max(CLOSED * extent);
            if close && is_open && !self.state.flags.loose {
                return Err(self.blame_loop(gap));
            }
            let kept = self.projector.whole.get_mut().unwrap_or_else(PoisonError::into_inner);
            kept.iter().for_each(|whole| whole.scatter_positions(&mut self.state));
            // Most runs never project again, and this island is as large as all the others together.
            kept.take_if(|_| self.state.steps == 0);
            self.state.flags.loose &= is_open;
        }
        self.state.flags.poses_edited = false;
        Ok(())
    }

    /// The error for joints that would not close. The attempt spread the gap over a whole loop; with
    /// the tree's joints closed again, it is all in the joint that closes that loop.
    fn blame_loop(&self, spread: Gap) -> Error {
        let mut nearest = self.clone();
        let kept = self.projector.whole.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().for_each(|whole| whole.scatter_positions(&mut nearest.state));
        let gathered = nearest
            .set_coordinates([])
            .and_then(|()| nearest.project(|projection, data| projection.close(data, 0.0, 0)));
        let gap = gathered
            .ok()
            .filter(|gap| gap.largest() > self.options.gap_tolerance)
            .unwrap_or(spread);
        let joint =
            gap.joint.and_then(|id| self.model().joint(id).ok()).map(|joint| joint.name.clone());
        let unit = if gap.linear >= gap.angular { "m" } else { "rad" };
        Error::CannotClose { joint: joint.unwrap_or_default(), gap: gap.largest(), unit }
    }

    /// The velocity of every centre of mass, as it is reported. A step's own velocities carry the
    /// bodies from one closed pose to the next, so they lag the final pose; these obey its joints.
    pub(super) fn reported_velocities(&self) -> &[Twist] {
        let all = &self.state.variables;
        if !self.state.flags.unprojected || self.model().parts().joints.items.is_empty() {
            return &all.velocities;
        }
        self.projector.velocities.get_or_init(|| {
            let mut velocities = all.velocities.clone();
            // If the projection fails, the step's own velocities are the best that is known.
            let _ = self.project(|projection, data| {
                projection.pose_velocities(data)?;
                let solved: Vec<Twist> = projection.solve_for_velocities(data)?.collect();
                if solved.iter().all(Twist::is_finite) {
                    data.moving_bodies()
                        .zip(solved)
                        .for_each(|(body, velocity)| velocities[body] = velocity);
                }
                Ok(())
            });
            velocities
        })
    }

    /// Makes the reported velocities the state's own, before the user changes poses or velocities.
    pub(super) fn adopt_projected_velocities(&mut self) {
        self.reported_velocities();
        if let Some(velocities) = self.projector.velocities.take() {
            self.state.variables.velocities = velocities;
        }
        (self.state.flags.unprojected, self.state.flags.rates_known) = (false, false);
        self.state.flags.consistent = false;
    }

    /// Stores the coordinates' rates, before the velocities get a change that armature must resist.
    pub(super) fn pin_rates(&mut self) -> Result<(), Error> {
        if !self.state.flags.rates_known && !self.model().parts().joints.items.is_empty() {
            self.project(|_, _| Ok(()))?;
            let kept = self.projector.whole.get_mut().unwrap_or_else(PoisonError::into_inner);
            let mut rates = Output::Coordinates(&mut self.state.variables.coordinates);
            kept.iter().for_each(|whole| scatter(&whole.island.data, &mut rates));
        }
        self.state.flags.rates_known = true;
        Ok(())
    }
}
