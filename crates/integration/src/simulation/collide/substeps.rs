//! Taking an island's step again in substeps, each with contacts of its own.
//!
//! A contact's gap is right to first order in the angle through which its bodies turn. When a body
//! turns fast and ends the step sunk into something, or may have passed through it, only a shorter step
//! can follow its corners. A soft contact has sunk by what it is deeper than its row predicted.

use linkwork_collision::{Contact as Found, Detector, Sweep};
use linkwork_constraints::BodyPose;
use linkwork_math::{Pose, Twist, Wrench};

use super::bending::{Turning, may_have_passed, predicted_depth, soft_material, stored};
use super::describe::describe;
use super::search::{TOUCHING, close_seams, fall, widen};
use super::{Collisions, Inputs, adhesion};
use crate::model::Spring;
use crate::simulation::partition::{Partition, Slot};
use crate::step::compensation::{Sums, sum_up};
use crate::step::data::Data;
use crate::step::exchange::gather_memory;
use crate::step::local_contact::{ContactProperties, LocalContact};
use crate::{Contact, Error, State};

/// The numbers of substeps to try. Each cuts the error of a substep by sixteen.
const COUNTS: [u32; 4] = [4, 16, 64, 256];
/// More substeps than this are taken only for the energy of a spring.
const MOST_FOR_DEPTH: u32 = 64;
/// Turning that takes a surface no further than this from its tangent is not checked, m.
const BEND: f64 = 2.5e-4;
/// A body has sunk if it is deeper than this, m, and deeper than it started.
const DEPTH: f64 = 1e-3;
/// Beyond this turn in a substep, rad, a gap's rate says so little that a depth of [`BEND`] counts too.
const WILD_TURN: f64 = 0.5;
/// Turning may load the springs of soft contacts with this share of an island's energy in a step.
const UNPAID: f64 = 0.005;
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
    /// The fastest turning of it, or of a kinematic body that it touches, over a whole step.
    turning: Turning,
    /// Its deepest hard overlap at the start.
    start_depth: f64,
    seen: Seen,
}

/// What one try at the step showed of a body.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// Its deepest hard overlap, and the most that a soft one was deeper than predicted.
    depth: f64,
    excess: f64,
    /// The energy that this excess put into springs, and the most that one of them held without it.
    unpaid: f64,
    stored: f64,
    may_have_passed: bool,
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
        if !substeps.find_turning(inputs, &partition.slots, &self.properties) {
            return Ok(());
        }
        for contact in self.search.found.iter().filter(|own| soft_material(inputs, own).is_none()) {
            for body in contact.bodies {
                let depth = &mut substeps.watches[body].start_depth;
                *depth = depth.max(-contact.gap);
            }
        }
        let mut taken = 1;
        for count in COUNTS {
            substeps.detect(inputs, detector, &partition.slots, inputs.options.timestep, 0.0);
            substeps.note_depths(inputs, &partition.slots, taken);
            if !substeps.keep_sunk(&partition.slots, taken) {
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

/// The angles by which a contact's bodies turn in the time `h`, at the faster of their velocities at
/// the start of the step and now.
#[inline]
fn angles(
    state: &State,
    data: &Data,
    contact: &LocalContact,
    bodies: [usize; 2],
    h: f64,
) -> [f64; 2] {
    [0, 1].map(|k| {
        let start = state.variables.velocities[bodies[k]].angular.norm_squared();
        let now = data.now.velocities.get(contact.bodies[k] as usize);
        h * now.map_or(start, |now| now.angular.norm_squared().max(start)).sqrt()
    })
}

/// The energy that turning may put into an island's springs: a share of its kinetic energy, and what
/// falling from rest for one step would give it.
fn allowance(data: &Data) -> f64 {
    let sums = sum_up(data);
    let speed = data.model.gravity().norm() * data.options.timestep;
    UNPAID * sums.kinetic + 0.5 * sums.whole.mass * speed * speed
}

impl Substeps {
    /// Puts in doubt each island in which a body of a contact turns fast, and says if any is.
    fn find_turning(
        &mut self,
        inputs: Inputs,
        slots: &[Box<Slot>],
        properties: &[ContactProperties],
    ) -> bool {
        let (state, h) = (inputs.state, inputs.options.timestep);
        self.watches.clear();
        self.slots.clear();
        self.totals.clear();
        let (layout, velocities) = (state.model.layout(), &state.variables.velocities);
        let bends = |body: usize, now: &Twist| {
            let spin = now.angular.norm_squared().max(velocities[body].angular.norm_squared());
            0.5 * h * h * spin * state.model.geometry().bending_radii[body] > BEND
        };
        let mut kinematic = layout.kinematic_bodies.iter().map(|&body| body as usize);
        let concerns_all =
            layout.surfaces.has_compliance || kinematic.any(|body| bends(body, &Twist::ZERO));
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| !slot.is_asleep) {
            let data = &slot.island.data;
            let mut bodies = data.moving_bodies().zip(&data.now.velocities);
            if data.contacts.is_empty()
                || !concerns_all && !bodies.any(|(body, now)| bends(body, now))
            {
                continue;
            }
            let (mut is_turning, mut allowed_energy) = (false, None);
            for contact in &data.contacts {
                let bodies = properties[contact.index].bodies;
                let angles = angles(state, data, contact, bodies, h);
                let turnings = [0, 1].map(|k| Turning::new(state, bodies[k], angles[k]));
                let turning = turnings[0].max(turnings[1]);
                // A stiff spring takes much energy from a slight bend.
                let loads = |spring: &Spring| {
                    let energy = |bend: f64| stored(spring.compliance(), bend - contact.gap);
                    let excess = energy(turning.bend) - (1.0 + UNPAID) * energy(0.0);
                    excess > 0.0 && excess > *allowed_energy.get_or_insert_with(|| allowance(data))
                };
                if turning.bend > BEND || data.spring(contact).is_some_and(loads) {
                    self.watches.resize(state.variables.poses.len(), Watch::default());
                    let has_passed = may_have_passed(state, data, contact, (bodies, angles), h);
                    let is_moving = contact.bodies.map(|local| local != u32::MAX);
                    for k in (0..2).filter(|&k| is_moving[k]) {
                        let watch = &mut self.watches[bodies[k]];
                        watch.turning =
                            watch.turning.max(if is_moving[1 - k] { turnings[k] } else { turning });
                        watch.seen.may_have_passed |= has_passed;
                    }
                    is_turning = true;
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
    /// substep of length `h`. It notes how fast each body turns.
    fn detect(
        &mut self,
        Inputs { state, options, threads, .. }: Inputs,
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
            let pose = all.poses[body].after(&all.velocities[body], elapsed);
            let next = all.velocities[body] * h;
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
                self.poses[body] = *pose;
                watch.turning =
                    watch.turning.max(Turning::new(state, body, spin * options.timestep));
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
        close_seams(detector, (model, options.softness), moment, &mut self.found);
    }

    /// Notes how deep the contacts just found are, after one of `count` substeps.
    fn note_depths(&mut self, inputs: Inputs, slots: &[Box<Slot>], count: u32) {
        for pair in self.found.chunk_by(|a, b| a.id.colliders == b.id.colliders) {
            let (first, bodies) = (&pair[0], pair[0].bodies);
            let depth = pair.iter().fold(0.0_f64, |deepest, own| deepest.max(-own.gap));
            let slot = bodies.iter().find_map(|&body| self.watches[body].slot);
            let Some((material, slot)) = soft_material(inputs, first).zip(slot) else {
                for body in bodies {
                    self.watches[body].seen.depth = self.watches[body].seen.depth.max(depth);
                }
                continue;
            };
            let predicted = predicted_depth(inputs.state, &slots[slot].island.data, first);
            let energy = |depth| stored(material.compliance, depth);
            for body in bodies {
                let Watch { turning, seen, .. } = &mut self.watches[body];
                // Shorter steps mend only what turning explains.
                let explained =
                    depth.clamp(predicted, predicted + turning.split(count).bend.max(0.0));
                seen.excess = seen.excess.max(depth - predicted);
                seen.unpaid += energy(explained) - energy(predicted);
                seen.stored = seen.stored.max(energy(predicted));
            }
        }
    }

    /// Notes the thin shapes that may have passed each other in the substep just taken, of length `h`.
    fn note_passes(&mut self, state: &State, data: &Data, h: f64) {
        for contact in &data.contacts {
            let bodies = self.properties[contact.index].bodies;
            let angles = angles(state, data, contact, bodies, h);
            if may_have_passed(state, data, contact, (bodies, angles), h) {
                bodies.iter().for_each(|&body| self.watches[body].seen.may_have_passed = true);
            }
        }
    }

    /// Keeps in doubt the islands in which a body sank in `count` substeps, and says if any did.
    fn keep_sunk(&mut self, slots: &[Box<Slot>], count: u32) -> bool {
        let watches = &mut self.watches;
        self.slots.retain(|&index| {
            let island = &slots[index].island;
            let mut allowed_energy = None;
            let has_sunk = !island.is_over_budget()
                && island.moving_bodies().any(|body| {
                    let Watch { turning, start_depth, seen, .. } = watches[body];
                    let Turning { angle, bend } = turning.split(count);
                    let allowed = if angle > WILD_TURN { BEND } else { DEPTH };
                    let is_deep =
                        seen.depth > allowed.max(start_depth + TOUCHING) || seen.excess > allowed;
                    let mut allowance =
                        || *allowed_energy.get_or_insert_with(|| allowance(&island.data));
                    (is_deep || seen.may_have_passed)
                        && bend * f64::from(count) > BEND
                        && count < MOST_FOR_DEPTH
                        || seen.unpaid > 0.0 && seen.unpaid > UNPAID * seen.stored + allowance()
                });
            for body in island.moving_bodies() {
                let watch = &mut watches[body];
                (watch.slot, watch.seen) = (has_sunk.then_some(index), Seen::default());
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
            // What a kinematic body pushes may be jammed, and would spend any budget in vain.
            let funded = if island.data.is_disturbed() { 0 } else { count };
            island.gather(state);
            gather_memory(&mut island.data, state, integrator.name());
            (island.data.report.operations, island.data.funded_substeps) = (spent, funded);
            self.starts.push(sum_up(&island.data));
            // A trace keeps the whole step that was tried first, whose contacts it has.
            island.data.notes.is_on = false;
        }
        self.contacts.clone_from(&state.contacts);
        for substep in 0..count {
            self.detect(inputs, detector, slots, h * f64::from(substep), h);
            if substep > 0 {
                self.note_depths(inputs, slots, count);
            }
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
            for k in 0..self.slots.len() {
                let island = &mut slots[self.slots[k]].island;
                integrator.step(island, h)?;
                self.note_passes(state, &island.data, h);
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
