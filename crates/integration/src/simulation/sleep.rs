//! Leaving islands alone once they have come to rest.

use super::Simulation;
use crate::{BodyId, Error, Island, State};

/// An island sleeps when all its bodies have been still for this long, s.
const DROWSINESS: f64 = 0.5;
/// A body is still below this speed, in m/s and in rad/s.
const STILL_SPEED: f64 = 1e-4;

impl State {
    /// An island that touches a body in motion includes it, so it is awake.
    pub(crate) fn is_asleep(&self, island: &Island) -> bool {
        island.moving_bodies().all(|body| self.has_rested(body)) && !island.data.is_disturbed()
    }

    fn has_rested(&self, body: usize) -> bool {
        self.rest_times.get(body).is_some_and(|&time| time >= DROWSINESS)
    }

    pub(crate) fn wake(&mut self, body: usize) {
        if let Some(time) = self.rest_times.get_mut(body) {
            *time = 0.0;
        }
    }

    pub(crate) fn wake_joint(&mut self, joint: usize) {
        if !self.rest_times.is_empty() {
            self.model
                .layout()
                .bodies_of(joint)
                .iter()
                .for_each(|&body| self.rest_times[body as usize] = 0.0);
        }
    }
}

impl Simulation {
    /// Whether a body has been still for long enough to sleep. See [`Options::sleeping`](crate::Options::sleeping).
    pub fn is_resting(&self, body: BodyId) -> Result<bool, Error> {
        Ok(self.state.has_rested(self.model().parts().bodies.index(body)?))
    }

    pub(super) fn update_rest_times(&mut self, h: f64) {
        let State { variables, rest_times, .. } = &mut self.state;
        if !self.options.sleeping {
            return rest_times.clear();
        }
        rest_times.resize(variables.velocities.len(), 0.0);
        for slot in self.partition.slots.iter().filter(|slot| !slot.is_asleep) {
            let is_quiet = slot.island.may_sleep();
            for body in slot.island.moving_bodies() {
                let velocity = &variables.velocities[body];
                let is_still =
                    is_quiet && velocity.linear.norm().max(velocity.angular.norm()) < STILL_SPEED;
                rest_times[body] = if is_still { rest_times[body] + h } else { 0.0 };
            }
        }
    }
}
