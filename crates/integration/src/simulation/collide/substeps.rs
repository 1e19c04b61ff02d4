//! Taking an island's step again in substeps, each with contacts of its own.
//!
//! A contact's gap is right to first order in the angle through which its bodies turn. When a body
//! turns fast and ends the step sunk into something, only a shorter step can follow its corners.

use linkwork_collision::{Contact as Found, Detector, Sweep};
use linkwork_constraints::BodyPose;
use linkwork_math::{Pose, Wrench, quat_from_rotation_vector};

use super::describe::describe;
use super::search::{TOUCHING, fall, widen};
use super::{Collisions, Inputs, adhesion};
use crate::model::Spring;
use crate::simulation::partition::{Partition, Slot};
use crate::step::compensation::{Sums, sum_up};
use crate::step::local_contact::ContactProperties;
use crate::{Contact, Error, State};

/// The numbers of substeps to try. Each cuts the error of a substep by sixteen.
const COUNTS: [u32; 3] = [4, 16, 64];
/// Turning that takes a surface no further than this from its tangent is not checked, m.
const BEND: f64 = 2.5e-4;
/// A body has sunk if it is deeper than this, m, and deeper than it started.
const DEPTH: f64 = 1e-3;
/// Beyond this turn in a substep, rad, a gap's rate says so little that a depth of [`BEND`] counts too.
const WILD_TURN: f64 = 0.5;
/// A blow at one end of a body can throw the other at this many times its speed. A substep is not
/// taken again, so its slack covers that.
const REBOUND: f64 = 2.0;

/// What the check knows of a body.
#[derive(Clone, Copy, Default)]
struct Watch {
    /// Its island's place among the slots, while that island is in doubt.
    slot: Option<usize>,
    /// Whether its island's step was taken in substeps.
    is_split: bool,
    /// Its greatest angular speed, and its deepest overlap at the start and since.
    spin: f64,
    start_depth: f64,
    depth: f64,
}

/// One contact over all the substeps in which it was found.
struct Total {
    /// As it was when it bore the most, but with the mean force of the whole step.
    contact: Contact,
    bodies: [usize; 2],
    most: f64,
}

#[derive(Default)]
pub(super) struct Substeps {
    /// By body; empty if no body turns fast.
    watches: Vec<Watch>,
    /// The slots that are in doubt.
    slots: Vec<usize>,
    /// Their sums at the start of the step.
    starts: Vec<Sums>,
    /// Every body at the start of the substep.
    poses: Vec<BodyPose>,
    frames: Vec<Pose>,
    sweeps: Vec<Sweep>,
    found: Vec<Found>,
    /// The contacts of this substep and of the one before.
    contacts: Vec<Contact>,
    properties: Vec<ContactProperties>,
    last: Vec<Contact>,
    /// Sorted by colliders and feature.
    totals: Vec<Total>,
}

impl Collisions {
    /// Takes the step of each island in which a turning body has sunk again, in substeps.
    pub fn split_steps(&mut self, inputs: Inputs, partition: &mut Partition) -> Result<(), Error> {
        let (substeps, detector) = (&mut self.substeps, &mut self.search.detector);
        if !substeps.find_turning(inputs, &partition.slots) {
            return Ok(());
        }
        for contact in self.search.found.iter().filter(|own| is_hard(inputs, own)) {
            for body in contact.bodies {
                let depth = &mut substeps.watches[body].start_depth;
                *depth = depth.max(-contact.gap);
            }
        }
        let mut taken = 1;
        for count in COUNTS {
            substeps.detect(inputs, detector, &partition.slots, inputs.options.timestep, 0.0);
            if !substeps.keep_sunk(inputs, &partition.slots, taken) {
                break;
            }
            substeps.retake(inputs, detector, &mut partition.slots, count)?;
            taken = count;
        }
        Ok(())
    }

    /// Replaces the contacts of the islands that took substeps with those that they met on the way.
    pub fn merge_substeps(&mut self) {
        let Substeps { watches, totals, .. } = &mut self.substeps;
        if !watches.iter().any(|watch| watch.is_split) {
            return;
        }
        let is_split = |own: &ContactProperties| own.bodies.iter().any(|&k| watches[k].is_split);
        let mut properties = self.properties.iter();
        self.contacts.retain(|_| !properties.next().is_some_and(is_split));
        self.contacts.extend(totals.drain(..).map(|total| total.contact));
        self.contacts.sort_unstable_by_key(|contact| (contact.colliders, contact.feature));
    }
}

/// A soft contact is meant to be deep.
fn is_hard(Inputs { state: State { model, .. }, options, .. }: Inputs, contact: &Found) -> bool {
    !model.layout().surfaces.are_special(options.softness) || {
        let material = model.geometry().material(model.parts(), contact.id.colliders);
        Spring::choose(material.compliance, &material.impedance, options.softness).is_none()
    }
}

/// Whether turning at `spin` bends the path of a body's surface, summed over `count` substeps.
#[inline]
fn bends(Inputs { state, options, .. }: Inputs, body: usize, spin: f64, count: u32) -> bool {
    let radius = state.model.geometry().bending_radii[body];
    0.5 * (spin * options.timestep).powi(2) * radius > BEND * f64::from(count)
}

impl Substeps {
    /// Puts in doubt each island in which a body that has a contact turns fast, and says if any is.
    fn find_turning(&mut self, inputs: Inputs, slots: &[Box<Slot>]) -> bool {
        let all = &inputs.state.variables;
        self.watches.clear();
        self.slots.clear();
        self.totals.clear();
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| !slot.is_asleep) {
            let data = &slot.island.data;
            let mut is_turning = false;
            for local in data.contacts.iter().flat_map(|contact| contact.bodies) {
                let Some(end) = data.now.velocities.get(local as usize) else { continue };
                let body = data.plan.bodies[local as usize] as usize;
                let start = all.velocities[body].angular.norm_squared();
                let spin = end.angular.norm_squared().max(start).sqrt();
                if bends(inputs, body, spin, 1) {
                    self.watches.resize(all.poses.len(), Watch::default());
                    (self.watches[body].spin, is_turning) = (spin, true);
                }
            }
            if is_turning {
                self.slots.push(index);
                data.moving_bodies().for_each(|body| self.watches[body].slot = Some(index));
            }
        }
        !self.slots.is_empty()
    }

    /// Finds the contacts of the islands in doubt where they are now, `elapsed` into the step, for a
    /// substep of length `h`. It notes how deep and how fast each body is.
    fn detect(
        &mut self,
        inputs @ Inputs { state, options, threads, .. }: Inputs,
        detector: &mut Detector,
        slots: &[Box<Slot>],
        elapsed: f64,
        h: f64,
    ) {
        let (model, all) = (&state.model, &state.variables);
        let (layout, geometry) = (model.layout(), model.geometry());
        self.poses.clone_from(&all.poses);
        self.sweeps.clear();
        self.sweeps.resize(all.poses.len(), Sweep::default());
        for body in layout.kinematic_bodies.iter().map(|&body| body as usize) {
            let (past, next) = (all.velocities[body] * elapsed, all.velocities[body] * h);
            let pose =
                all.poses[body].moved(&past.linear, &quat_from_rotation_vector(&past.angular));
            self.sweeps[body] = Sweep::new(next.linear, 0.0).turning(next.angular, *pose.center());
            self.poses[body] = pose;
        }
        for island in self.slots.iter().map(|&index| &slots[index].island) {
            let (poses, velocities) = island.motion();
            for ((body, pose), velocity) in island.moving_bodies().zip(poses).zip(velocities) {
                let (spin, watch) = (velocity.angular.norm(), &mut self.watches[body]);
                let travel = h * (velocity.linear.norm() + geometry.turning_radii[body] * spin);
                let slack = TOUCHING + fall(model, h) + REBOUND * travel;
                self.sweeps[body] = Sweep::new(velocity.linear * h, slack)
                    .turning(velocity.angular * h, *pose.center());
                (self.poses[body], watch.spin) = (*pose, watch.spin.max(spin));
            }
        }
        widen(&mut self.sweeps, model, options);
        self.frames.clear();
        self.frames.extend(self.poses.iter().map(BodyPose::pose));

        // Other islands have taken their steps, and were too far away to matter.
        let (watches, is_held) = (&self.watches, |body: usize| layout.mechanism_of[body].is_none());
        let wanted = |[a, b]: [usize; 2]| match (watches[a].slot, watches[b].slot) {
            (Some(first), Some(second)) => first == second,
            (first, second) => first.is_some() && is_held(b) || second.is_some() && is_held(a),
        };
        let moment = (&self.frames[..], &self.sweeps[..]);
        detector.detect_between(threads, &geometry.scene, moment, wanted, &mut self.found);
        for contact in self.found.iter().filter(|own| is_hard(inputs, own)) {
            for body in contact.bodies {
                self.watches[body].depth = self.watches[body].depth.max(-contact.gap);
            }
        }
    }

    /// Keeps in doubt the islands in which a body sank in `count` substeps, and says if any did.
    fn keep_sunk(&mut self, inputs: Inputs, slots: &[Box<Slot>], count: u32) -> bool {
        let watches = &mut self.watches;
        self.slots.retain(|&index| {
            let bodies = || slots[index].island.moving_bodies();
            let has_sunk = !slots[index].island.is_over_budget()
                && bodies().any(|body| {
                    let Watch { spin, start_depth, depth, .. } = watches[body];
                    let is_wild = spin * inputs.options.timestep > WILD_TURN * f64::from(count);
                    let allowed = if is_wild { BEND } else { DEPTH };
                    depth > allowed.max(start_depth + TOUCHING) && bends(inputs, body, spin, count)
                });
            for body in bodies() {
                let watch = &mut watches[body];
                (watch.slot, watch.depth) = (has_sunk.then_some(index), 0.0);
                watch.is_split |= has_sunk;
            }
            has_sunk
        });
        !self.slots.is_empty()
    }

    /// Takes the steps of the islands in doubt from their start, in `count` substeps.
    fn retake(
        &mut self,
        inputs: Inputs,
        detector: &mut Detector,
        slots: &mut [Box<Slot>],
        count: u32,
    ) -> Result<(), Error> {
        let Inputs { state, options, integrator, .. } = inputs;
        let h = options.timestep / f64::from(count);
        self.totals.retain(|total| total.bodies.iter().all(|&k| self.watches[k].slot.is_none()));
        self.starts.clear();
        for &index in &self.slots {
            let island = &mut slots[index].island;
            let spent = island.data.report.operations;
            island.gather(state);
            island.data.report.operations = spent;
            self.starts.push(sum_up(&island.data));
            // A trace keeps the whole step that was tried first, whose contacts it has.
            island.data.notes.is_on = false;
        }
        self.contacts.clone_from(&state.contacts);
        for substep in 0..count {
            self.detect(inputs, detector, slots, h * f64::from(substep), h);
            std::mem::swap(&mut self.contacts, &mut self.last);
            let lists = (&mut self.contacts, &mut self.properties);
            describe(&self.found, (&self.poses, &self.last), &state.model, options, lists);
            adhesion::add_pulls(
                &self.found,
                (&state.model, state),
                &mut self.contacts,
                &mut self.properties,
            );
            self.slots.iter().for_each(|&index| slots[index].island.data.remove_contacts());
            for (index, (contact, own)) in self.contacts.iter().zip(&self.properties).enumerate() {
                if let Some(slot) = own.bodies.iter().find_map(|&body| self.watches[body].slot) {
                    slots[slot].island.data.add_contact(state, index, contact, own);
                }
            }
            for &index in &self.slots {
                let island = &mut slots[index].island;
                integrator.step(island, h)?;
                for (contact, impulse) in island.data.contact_impulses() {
                    self.contacts[contact].wrench = impulse * (1.0 / h);
                }
            }
            adhesion::shift(&mut self.contacts, &self.properties, -1.0);
            self.add_to_totals(1.0 / f64::from(count));
        }
        for (&index, start) in self.slots.iter().zip(&self.starts) {
            let island = &mut slots[index].island;
            island.take_back_gain(start);
            island.finish(integrator.name(), state)?;
            island.data.contacts.iter_mut().for_each(|contact| contact.index = usize::MAX);
        }
        Ok(())
    }

    /// Counts the forces of a substep that is this `share` of the step.
    fn add_to_totals(&mut self, share: f64) {
        let key = |contact: &Contact| (contact.colliders, contact.feature);
        for (contact, own) in self.contacts.iter().zip(&self.properties) {
            let place =
                self.totals.binary_search_by_key(&key(contact), |total| key(&total.contact));
            let place = place.unwrap_or_else(|place| {
                let contact = Contact { wrench: Wrench::ZERO, ..*contact };
                self.totals.insert(place, Total { contact, bodies: own.bodies, most: 0.0 });
                place
            });
            let (total, load) = (&mut self.totals[place], contact.wrench.force.norm());
            let wrench = total.contact.wrench + contact.wrench * share;
            if load > total.most {
                (total.contact, total.most) = (*contact, load);
            }
            total.contact.wrench = wrench;
        }
    }
}
