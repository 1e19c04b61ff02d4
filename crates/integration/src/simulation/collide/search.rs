//! Finding the contacts within reach of each body's motion.

use linkwork_collision::{Contact as Found, Detector, Sweep};
use linkwork_math::{Pose, Twist};

use super::Collisions;
use crate::simulation::partition::Partition;
use crate::simulation::threads::Threads;
use crate::{Island, Options, State};

/// Surfaces this close always have a contact, m.
const TOUCHING: f64 = 1e-5;
/// The share of a body's expected travel by which it may stray before the step is checked.
const STRAYING: f64 = 0.25;
/// A contact that was out of reach must end deeper than this for the step to be taken again, m.
const MISSED_DEPTH: f64 = 5e-4;

#[derive(Default)]
pub(super) struct Search {
    detector: Detector,
    poses: Vec<Pose>,
    sweeps: Vec<Sweep>,
    /// Each body's displacement in the step just tried, and a sweep that covers it.
    motions: Vec<Twist>,
    wider: Vec<Sweep>,
    pub found: Vec<Found>,
    found_again: Vec<Found>,
}

impl Collisions {
    /// Finds every contact that could close if each body went on much as it does now.
    pub fn collide(&mut self, state: &State, options: &Options, threads: &Threads) {
        let (model, all, search) = (&state.model, &state.variables, &mut self.search);
        search.found.clear();
        search.sweeps.clear();
        self.renewed.clear();
        if options.contacts && !model.geometry().scene.is_inert() {
            let (h, gravity) = (options.timestep, model.gravity().norm());
            search.poses.clear();
            search.poses.extend(all.poses.iter().map(|pose| pose.pose()));
            let bodies = all
                .velocities
                .iter()
                .zip(&model.geometry().turning_radii)
                .zip(&model.layout().mechanism_of);
            search.sweeps.extend(bodies.map(|((velocity, radius), mechanism)| {
                let pushed = mechanism
                    .map_or(0.0, |_| STRAYING * velocity.linear.norm() + 1.5 * gravity * h);
                Sweep::new(
                    velocity.linear * h,
                    TOUCHING + h * (radius * velocity.angular.norm() + pushed),
                )
            }));
            search.detector.detect_with(
                threads,
                &model.geometry().scene,
                &search.poses,
                &search.sweeps,
                &mut search.found,
            );
        }
        self.describe_found(state, options);
    }

    /// Whether a body of an island that has taken its step went further than its sweep allowed for.
    pub fn has_strayed(&self, state: &State, island: &Island) -> bool {
        let sweeps = &self.search.sweeps;
        let is_beyond = |(body, motion)| {
            reach(state, body, &motion, &sweeps[body]) > sweeps[body].slack + MISSED_DEPTH
        };
        !sweeps.is_empty() && motions(state, island).any(is_beyond)
    }

    /// Whether a body that was struck or pushed further than expected ran into something. If so, the
    /// contacts of the islands concerned are renewed to include it.
    pub fn missed_any(
        &mut self,
        state: &State,
        options: &Options,
        partition: &Partition,
        threads: &Threads,
    ) -> bool {
        let (geometry, all, search) = (state.model.geometry(), &state.variables, &mut self.search);
        if !partition.slots.iter().any(|slot| slot.has_strayed) {
            return false;
        }
        search.motions.clear();
        search.motions.extend(all.velocities.iter().map(|velocity| *velocity * options.timestep));
        search.wider.clone_from(&search.sweeps);
        for slot in &partition.slots {
            for (body, motion) in motions(state, &slot.island) {
                let sweep = &mut search.wider[body];
                sweep.slack = sweep.slack.max(1.5 * reach(state, body, &motion, sweep));
                search.motions[body] = motion;
            }
        }
        search.detector.detect_with(
            threads,
            &geometry.scene,
            &search.poses,
            &search.wider,
            &mut search.found_again,
        );
        let is_missed = |contact: &Found| {
            let [a, b] = contact.bodies.map(|body| {
                search.motions[body].shifted(&(contact.point - all.poses[body].center())).linear
            });
            let end_gap = contact.gap.max(0.0) + contact.normal.dot(&(b - a));
            end_gap < -MISSED_DEPTH
                && search.found.binary_search_by_key(&contact.id, |known| known.id).is_err()
        };
        self.renewed.resize(all.poses.len(), false);
        self.renewed.fill(false);
        for contact in search.found_again.iter().filter(|contact| is_missed(contact)) {
            for island in contact.bodies.iter().filter_map(|&body| partition.island_of(state, body))
            {
                for body in island.moving_bodies() {
                    (self.renewed[body], search.sweeps[body]) = (true, search.wider[body]);
                }
            }
        }
        if !self.renewed.contains(&true) {
            return false;
        }
        // The other islands keep their contacts, and so their step.
        let is_renewed = |contact: &Found| contact.bodies.iter().any(|&body| self.renewed[body]);
        search.found.retain(|contact| !is_renewed(contact));
        search.found.extend(search.found_again.iter().copied().filter(is_renewed));
        search.found.sort_unstable_by_key(|contact| contact.id);
        self.describe_found(state, options);
        true
    }
}

/// The displacement of each body of an island that has taken its step.
fn motions(state: &State, island: &Island) -> impl Iterator<Item = (usize, Twist)> {
    island.moving_bodies().zip(island.motion().0).map(|(body, end)| {
        let start = &state.variables.poses[body];
        let turn = end.orientation() * start.orientation().inverse();
        (body, Twist::new(end.center() - start.center(), turn.imag() * 2f64.copysign(turn.w)))
    })
}

/// How far a body's surface has gone from where its sweep expected it.
#[inline]
fn reach(state: &State, body: usize, motion: &Twist, sweep: &Sweep) -> f64 {
    (motion.linear - sweep.translation).norm()
        + state.model.geometry().turning_radii[body] * motion.angular.norm()
}
