//! Finding the contacts within reach of each body's motion.

use linkwork_collision::{Contact as Found, Detector, Sweep};
use linkwork_math::Pose;

use super::Collisions;
use crate::simulation::partition::Partition;
use crate::simulation::threads::Threads;
use crate::{Contact, Island, Model, Options, Softness, State};

/// Surfaces this close always have a contact, m.
pub const TOUCHING: f64 = 1e-5;
/// The share of its expected travel by which a free body may stray. For a link it is the share of
/// its travel relative to what it may touch, since the links of a mechanism change speed together.
const STRAYING: f64 = 0.25;
/// A contact that was out of reach must end deeper than this for the step to be taken again, m.
const MISSED_DEPTH: f64 = 5e-4;

#[derive(Default)]
pub(super) struct Search {
    pub detector: Detector,
    poses: Vec<Pose>,
    /// Each body's expected motion, and its real one in the step just tried.
    pub sweeps: Vec<Sweep>,
    motions: Vec<Sweep>,
    has_strayed: Vec<bool>,
    pub found: Vec<Found>,
    found_again: Vec<Found>,
    tried: Vec<Contact>,
}

impl Collisions {
    /// Finds every contact that could close if each body went on much as it does now.
    pub fn collide(&mut self, state: &State, options: &Options, threads: &Threads) {
        let (model, search) = (&state.model, &mut self.search);
        search.found.clear();
        self.renewed.clear();
        let scene = &model.geometry().scene;
        if options.contacts && !scene.is_inert() {
            search.expect(state, options.timestep);
            widen(&mut search.sweeps, model, options);
            let Search { detector, poses, sweeps, found, .. } = search;
            detector.detect_with(threads, scene, poses, sweeps, found);
            close_seams(detector, (model, options.softness), (poses, sweeps), found);
        } else {
            search.sweeps.clear();
        }
        self.describe_found(state, options, &state.contacts);
    }

    /// Whether a body of an island that has taken its step went further than its sweep allowed for.
    pub fn has_strayed(&self, state: &State, island: &Island) -> bool {
        let sweeps = &self.search.sweeps;
        let is_beyond = |(body, motion)| is_beyond(state, body, &motion, &sweeps[body]);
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
        if !partition.slots.iter().any(|slot| slot.has_strayed) {
            return false;
        }
        self.search.detect_along_motions(state, options, partition, threads);
        let Search { detector, poses, sweeps, motions, found, found_again, .. } = &mut self.search;
        let is_missed = |contact: &&Found| {
            end_gap(contact, motions) < -MISSED_DEPTH
                && found.binary_search_by_key(&contact.id, |known| known.id).is_err()
        };
        let renewed = &mut self.renewed;
        renewed.clear();
        renewed.resize(poses.len(), false);
        for body in found_again.iter().filter(is_missed).flat_map(|contact| contact.bodies) {
            let island = partition.island_of(state, body).filter(|_| !renewed[body]);
            for body in island.into_iter().flat_map(Island::moving_bodies) {
                let needed = 1.5 * deviation(state, body, &motions[body], &sweeps[body]);
                (renewed[body], sweeps[body].slack) = (true, sweeps[body].slack.max(needed));
            }
        }
        if !renewed.contains(&true) {
            return false;
        }
        // The other islands keep their contacts, and so their step.
        let is_renewed = |[a, b]: [usize; 2]| renewed[a] | renewed[b];
        let scene = &state.model.geometry().scene;
        detector.detect_between(threads, scene, (poses, sweeps), is_renewed, found_again);
        close_seams(detector, (&state.model, options.softness), (poses, sweeps), found_again);
        found.retain(|contact| !is_renewed(contact.bodies));
        found.append(found_again);
        found.sort_unstable_by_key(|contact| contact.id);
        self.describe_again(state, options, partition);
        true
    }

    /// Describes the contacts with the forces of the try just made, which are nearer than the last step's.
    fn describe_again(&mut self, state: &State, options: &Options, partition: &Partition) {
        for slot in partition.slots.iter().filter(|slot| !slot.is_asleep) {
            let own = slot.island.data.contacts.iter();
            own.for_each(|own| self.contacts[own.index].wrench = own.wrench);
        }
        self.subtract_adhesion(state);
        let tried = std::mem::take(&mut self.search.tried);
        let tried = std::mem::replace(&mut self.contacts, tried);
        self.describe_found(state, options, &tried);
        self.search.tried = tried;
    }
}

impl Search {
    /// Notes each solid body's pose, and its motion over the time `h` at its present velocity, with room
    /// for gravity and surprises.
    fn expect(&mut self, state: &State, h: f64) {
        let (model, all) = (&state.model, &state.variables);
        let (layout, geometry, fall) = (model.layout(), model.geometry(), fall(model, h));
        self.poses.resize(all.poses.len(), Pose::identity());
        self.sweeps.resize(all.poses.len(), Sweep::default());
        let bodies = all.poses.iter().zip(&all.velocities).zip(&geometry.is_solid).enumerate();
        for ((body, ((pose, velocity), is_solid)), (frame, sweep)) in
            bodies.zip(self.poses.iter_mut().zip(&mut self.sweeps))
        {
            if !is_solid {
                *sweep = Sweep::default();
                continue;
            }
            let motion = *velocity * h;
            let moved =
                |slack| Sweep::new(motion.linear, slack).turning(motion.angular, *pose.center());
            *frame = pose.pose();
            *sweep = match layout.mechanism_of[body]
                .map(|own| layout.mechanisms[own as usize].bodies.len())
            {
                None => moved(TOUCHING),
                Some(1) => {
                    let travel =
                        motion.linear.norm() + geometry.turning_radii[body] * motion.angular.norm();
                    moved(TOUCHING + fall + STRAYING * travel)
                }
                Some(_) => moved(TOUCHING + fall).with_relative_slack(STRAYING),
            };
        }
    }

    /// Finds again what the bodies that strayed met on the way that they really took.
    fn detect_along_motions(
        &mut self,
        state: &State,
        options: &Options,
        partition: &Partition,
        threads: &Threads,
    ) {
        let Self { detector, poses, sweeps, motions: real, has_strayed, found_again, .. } = self;
        real.clone_from(sweeps);
        has_strayed.clear();
        has_strayed.resize(poses.len(), false);
        for (body, motion) in partition.slots.iter().flat_map(|slot| motions(state, &slot.island)) {
            (real[body], has_strayed[body]) =
                (motion, is_beyond(state, body, &motion, &sweeps[body]));
        }
        let wanted = |[a, b]: [usize; 2]| has_strayed[a] | has_strayed[b];
        let scene = &state.model.geometry().scene;
        detector.detect_between(threads, scene, (poses, real), wanted, found_again);
        close_seams(detector, (&state.model, options.softness), (poses, real), found_again);
    }
}

/// Makes flush shapes one surface for the contacts that are soft, and for those that adhere at a distance.
#[inline]
pub fn close_seams(
    detector: &mut Detector,
    (model, softness): (&Model, Softness),
    moment: (&[Pose], &[Sweep]),
    found: &mut Vec<Found>,
) {
    let (surfaces, geometry) = (&model.layout().surfaces, model.geometry());
    if surfaces.adheres || surfaces.may_be_soft(softness) {
        // A body that has sunk into a mat does strike a hard floor that is flush with it.
        let kind = |colliders| {
            let own = geometry.material(model.parts(), colliders);
            let is_soft = own.is_soft(softness);
            (is_soft || surfaces.adheres && own.reach > 0.0).then_some(is_soft)
        };
        detector.close_seams(&geometry.scene, moment, &kind, found);
    }
}

/// Makes room for the margins and the adhesion that act before surfaces touch.
#[inline]
pub fn widen(sweeps: &mut [Sweep], model: &Model, options: &Options) {
    let reaches = model.layout().surfaces.reaches(options.softness);
    sweeps.iter_mut().zip(reaches).for_each(|(sweep, reach)| sweep.slack += reach);
}

/// Room for what gravity adds to a body's travel in the time `h`.
pub fn fall(model: &Model, h: f64) -> f64 {
    1.5 * model.gravity().norm() * h * h
}

/// The motion of each solid body of an island that has taken its step.
#[inline]
fn motions(state: &State, island: &Island) -> impl Iterator<Item = (usize, Sweep)> {
    let is_solid = &state.model.geometry().is_solid[..];
    island.moving_bodies().zip(island.motion().0).filter(|own| is_solid[own.0]).map(
        |(body, end)| {
            let start = &state.variables.poses[body];
            let turn = end.orientation() * start.orientation().inverse();
            // The start of the series of 2 asin, which will do for a sweep.
            let turn = turn.imag() * (2.0 + turn.imag().norm_squared() / 3.0).copysign(turn.w);
            (body, Sweep::new(end.center() - start.center(), 0.0).turning(turn, *start.center()))
        },
    )
}

/// How far a body's surface has gone from where its sweep expected it.
#[inline(always)]
fn deviation(state: &State, body: usize, motion: &Sweep, sweep: &Sweep) -> f64 {
    (motion.translation - sweep.translation).norm()
        + state.model.geometry().turning_radii[body] * (motion.rotation - sweep.rotation).norm()
}

/// Whether a body left its sweep, with the slack that it has towards something that stands still.
#[inline(always)]
fn is_beyond(state: &State, body: usize, motion: &Sweep, sweep: &Sweep) -> bool {
    let geometry = state.model.geometry();
    let excess = deviation(state, body, motion, sweep) - sweep.slack - MISSED_DEPTH;
    let travel = || sweep.translation.norm() + geometry.turning_radii[body] * sweep.rotation.norm();
    excess > 0.0 && (!is_link(state, body) || excess > STRAYING * travel())
}

/// Whether a body moves, and is joined to another that does.
#[inline]
fn is_link(state: &State, body: usize) -> bool {
    let layout = state.model.layout();
    layout.mechanism_of[body].is_some_and(|own| layout.mechanisms[own as usize].bodies.len() > 1)
}

/// How a contact's gap ends after these motions, to first order. An overlap counts as touching.
fn end_gap(contact: &Found, motions: &[Sweep]) -> f64 {
    let [a, b] = contact.bodies.map(|body| {
        let Sweep { translation, rotation, pivot, .. } = &motions[body];
        translation + rotation.cross(&(contact.point - pivot))
    });
    contact.gap.max(0.0) + contact.normal.dot(&(b - a))
}
